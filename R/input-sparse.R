# Sparse matrices: reads and checks the package Matrix's classes, and converts between CSC and CSR.

# A sparse matrix as the package holds it. It is plain data, so a worker needs no package to read
# it. The fields are those of SparseMatrix in src/base/sparse.h, and indices count from 0. dim(),
# dimnames(), length() and anyNA() answer as for the dense matrix.
new_sparse <- function(starts, indices, values, shape, by_row, labels = NULL) {
  structure(class = "gpustats_sparse", list(
    starts = starts, indices = indices, values = values, shape = shape, by_row = by_row,
    labels = labels
  ))
}

is_sparse <- function(x) {
  is.list(x) && !isS4(x) && inherits(x, "gpustats_sparse")
}

#' @export
dim.gpustats_sparse <- function(x) {
  if (is.null(x$map)) x$shape + c(0L, !is.null(x$norms)) else c(x$shape[[1L]], nrow(x$map))
}

#' @export
dimnames.gpustats_sparse <- function(x) {
  x$labels
}

#' @export
length.gpustats_sparse <- function(x) {
  prod(dim(x))
}

#' @export
anyNA.gpustats_sparse <- function(x, recursive = FALSE) {
  anyNA(x$values)
}

# The transpose, which shares all its memory.
transpose_sparse <- function(x) {
  new_sparse(x$starts, x$indices, x$values, rev(x$shape), !x$by_row, rev(x$labels))
}

# The values that a matrix of either kind holds in memory.
stored_values <- function(x) {
  if (is_sparse(x)) x$values else x
}

# The numbers of the rows and of the columns of some entries.
locate_entries <- function(x, entries) {
  places <- list(x$indices[entries] + 1L, findInterval(entries - 1L, x$starts))
  stats::setNames(if (x$by_row) rev(places) else places, c("rows", "columns"))
}

is_sparse_input <- function(x) {
  isS4(x) && inherits(x, "sparseMatrix") && !any(x@Dim == 0L, na.rm = TRUE)
}

# A dgCMatrix or dgRMatrix is read where it lies. Any other class takes one copy.
as_sparse <- function(x, arg, call) {
  refuse <- function(reason) {
    stop_argument(
      call, "`%s` is not a valid sparse matrix: %s. Make it again with Matrix::sparseMatrix().",
      arg, reason
    )
  }
  if (length(x@Dim) != 2L || !isTRUE(all(x@Dim > 0L))) {
    refuse("its slot `Dim` is not two counts")
  }
  is_compressed <- inherits(x, c("CsparseMatrix", "RsparseMatrix"))
  if (is_compressed) {
    check_compressed(x, refuse, call)
  }
  if (!is_compressed || !inherits(x, "generalMatrix")) {
    x <- replace_errors(with = refuse, {
      methods::validObject(x)
      methods::as(methods::as(x, "CsparseMatrix"), "generalMatrix")
    })
  }
  read_slots(x, arg, call)
}

# For a general matrix in a compressed form, which has been checked.
read_slots <- function(x, arg, call) {
  by_row <- inherits(x, "RsparseMatrix")
  indices <- if (by_row) x@j else x@i
  count <- x@p[[length(x@p)]]
  if (!inherits(x, "dMatrix")) {
    require_memory(8 * count, sprintf("As doubles, `%s`", arg), call)
  }
  values <- if (methods::.hasSlot(x, "x")) x@x else rep(1, count)
  if (!is.double(values)) values <- as.double(values)
  # Matrix allows the slots to be longer than their entries.
  if (length(values) > count || length(indices) > count) {
    indices <- indices[seq_len(count)]
    values <- values[seq_len(count)]
  }
  labels <- dimnames(x)
  new_sparse(x@p, indices, values, x@Dim, by_row, if (any(lengths(labels) > 0L)) labels)
}

sparse_faults <- c(
  starts = "its slot `p` does not fit its entries", range = "an index is out of range",
  order = "the indices of a row or column are out of order, or repeated"
)

# Native code trusts the indices after this check.
check_compressed <- function(x, refuse, call) {
  by_row <- inherits(x, "RsparseMatrix")
  indices <- if (by_row) x@j else x@i
  shape <- if (by_row) x@Dim else rev(x@Dim)
  stored <- min(length(indices), if (methods::.hasSlot(x, "x")) length(x@x))
  check <- function(ctx) sparse_fault_cpp(x@p, indices, stored, shape[[2L]], ctx)
  fault <- if (length(x@p) != shape[[1L]] + 1) {
    "starts"
  } else {
    run_on_host(check, resolve_settings("cpu", "double", call))
  }
  if (fault != "none") {
    refuse(sparse_faults[[fault]])
  }
}

# The arrays of a compressed matrix that `native(starts, allocate)` writes, as r::LateOutputs
# describes.
write_compressed <- function(lines, native, call) {
  arrays <- list()
  starts <- new_result(lines + 1, NULL, call, integer = TRUE)
  native(starts, function(count) {
    require_memory(12 * count, "A sparse matrix", call)
    arrays <<- list(
      indices = new_result(count, NULL, call, integer = TRUE),
      values = new_result(count, NULL, call)
    )
  })
  c(list(starts = starts), arrays)
}

# A dense or sparse matrix in CSR form, or in CSC form. It is copied unless it has that form.
compress <- function(x, by_row, settings) {
  if (is_sparse(x) && x$by_row == by_row) {
    return(x)
  }
  lines <- dim(x)[[2L - by_row]]
  arrays <- write_compressed(lines, call = settings$call, function(starts, allocate) {
    run_on_host(function(ctx) compress_cpp(starts, allocate, x, by_row, ctx), settings)
  })
  new_sparse(arrays$starts, arrays$indices, arrays$values, dim(x), by_row, dimnames(x))
}

# compress() for a sparse matrix. A dense one is returned as it is.
reorient <- function(x, by_row, settings) {
  if (is_sparse(x)) compress(x, by_row, settings) else x
}

# The number of terms in a product of the entries alone, or NULL if both factors are dense or that
# would be slower than expanding them. `factors` is from product_factors().
count_sparse_terms <- function(factors, settings) {
  sparse <- is_sparse(factors$left$values) + is_sparse(factors$right$values)
  if (sparse == 0L) {
    return(NULL)
  }
  count <- function(ctx) count_sparse_terms_cpp(factors$left, factors$right, ctx)
  terms <- run_on_host(count, settings)
  if (terms * sparse_term_costs[[sparse]] < prod(factors$dim, factors$inner_dim)) terms
}

# A term of a product with one sparse factor, and with two, takes the CPU about as long as this many
# dense ones.
sparse_term_costs <- c(3, 16)
