# Converts the classes that users pass to plain numeric vectors and matrices.

# Converts `x` to a double, integer or logical vector or array, with no copy if it is one already.
# `arg` is the name of the user's argument. With `resident`, a gpuMatrix is returned as it is, and
# with `sparse`, a sparse matrix stays so. Any other result has no class, and so no methods, unless
# `keep_class` is set. With `in_place`, a data frame's columns are not copied until some code needs
# them contiguous. Such a matrix must not reach the user, since data.table changes columns in place.
as_numbers <- function(x, arg, call, resident = FALSE, keep_class = FALSE, sparse = FALSE,
                       in_place = FALSE) {
  if (missing(x)) {
    stop_argument(call, "`%s` is missing. Pass a numeric matrix or data frame.", arg)
  }
  if (!is.object(x)) {
    return(check_numbers(x, arg, call))
  }
  kept <- keep_representation(x, arg, call, resident, sparse)
  if (!is.null(kept)) {
    return(kept)
  }
  viewed <- if (in_place) view_columns(x)
  if (!is.null(viewed)) {
    return(viewed)
  }
  x <- unpack_object(x, arg, call)
  check_numbers(if (keep_class) x else without_class(x), arg, call)
}

# as_numbers() for a gpuMatrix, and for a sparse matrix that stays so. It is NULL for any other
# object.
keep_representation <- function(x, arg, call, resident, sparse) {
  if (is_gpu_matrix(x)) {
    return(if (resident) x else as.matrix(x))
  }
  if (is_sparse(x)) {
    return(x)
  }
  checked <- if (is_sparse_input(x)) as_sparse(x, arg, call)
  if (sparse) checked
}

# as.matrix() of a data frame of plain numbers, as a view of its columns. Only those that are not
# doubles are copied. It is NULL for any other `x`.
view_columns <- function(x) {
  if (!all(is.data.frame(x), !isS4(x), class(x) %in% plain_frame_classes)) {
    return(NULL)
  }
  columns <- unclass(x)
  is_double <- vapply(columns, is.double, NA)
  if (!any(is_double) || length(columns[[1L]]) != .row_names_info(x, 2L)) {
    return(NULL)
  }
  columns[!is_double] <- lapply(columns[!is_double], function(column) {
    if (is.vector(column, "integer") || is.vector(column, "logical")) as.double(column)
  })
  frame_matrix_cpp(columns, list(if (.row_names_info(x) > 0L) row.names(x), names(x)))
}

plain_frame_classes <- c("data.frame", "tbl", "tbl_df", "spec_tbl_df", "data.table")

check_numbers <- function(x, arg, call) {
  if (is.raw(x)) {
    require_memory(4 * length(x), sprintf("As integers, `%s`", arg), call)
    storage.mode(x) <- "integer"
  }
  if (!is.double(x) && !typeof(x) %in% c("integer", "logical")) {
    stop_not_numbers(x, arg, call)
  }
  if (length(dim(x)) != 2L && length(x) > .Machine$integer.max) {
    stop_argument(
      call, "`%s` is a vector of %s values, and the limit is %s. Give it two dimensions.",
      arg, format_count(length(x)), format_count(.Machine$integer.max)
    )
  }
  x
}

# Keeps only the shape and names of a classed object. Setting attributes does not copy the values.
without_class <- function(x) {
  if (is.object(x)) {
    attributes(x) <- attributes(x)[intersect(names(attributes(x)), c("dim", "dimnames", "names"))]
  }
  x
}

# As as.matrix() does for a vector or an array with no class, but without copying the values.
as_one_column <- function(x, names = base::names(x)) {
  attributes(x) <- list(dim = c(length(x), 1L), dimnames = if (!is.null(names)) list(names, NULL))
  x
}

# The values below the diagonal in some columns of a square matrix or big.matrix, as in a `dist`.
lower_triangle <- function(x, columns = seq_len(nrow(x) - 1L)) {
  size <- nrow(x)
  unlist(lapply(columns, function(j) x[(j + 1L):size, j]), use.names = FALSE)
}

# Containers that are refused, since the points could be either their features or their samples.
container_hints <- c(
  ExpressionSet = paste(
    "an ExpressionSet.",
    "Pass exprs() of it for a row per feature, or t(exprs()) for a row per sample."
  ),
  SummarizedExperiment = paste(
    "a SummarizedExperiment.",
    "Pass assay() of it for a row per feature, or t(assay()) for a row per sample."
  ),
  Seurat = paste(
    "a Seurat object.",
    "Pass Embeddings() of it for a row per cell, or GetAssayData() for a row per feature."
  ),
  phyloseq = "a phyloseq object. Pass otu_table() of it, or t() of that if its taxa are in rows."
)

unpack_object <- function(x, arg, call) {
  if (is.factor(x)) {
    stop_not_numbers(x, arg, call)
  }
  hints <- container_hints[inherits(x, names(container_hints), which = TRUE) > 0L]
  if (length(hints) > 0L) {
    stop_argument(call, "`%s` is %s", arg, hints[[1L]])
  }
  if (inherits(x, "otu_table") && isTRUE(x@taxa_are_rows)) {
    warn(call, paste(
      "`%1$s` has its taxa in rows, and is read so: its rows are taxa, not samples.",
      "Pass phyloseq::t(%1$s) for a row per sample, or as(%1$s, \"matrix\") to keep them."
    ), arg)
  }
  if (!is.atomic(x) || isS4(x) || inherits(x, c("dist", "ftable"))) {
    x <- as_dense_matrix(x, arg, call)
  }
  if (is.object(x)) decode_values(x, arg, call) else x
}

as_dense_matrix <- function(x, arg, call) {
  if (is.data.frame(x)) {
    x <- check_columns(x, arg, call)
  }
  refuse <- function(reason) {
    stop_argument(
      call, "`%s` can't be made a matrix (%s). Pass a numeric matrix or data frame.", arg, reason
    )
  }
  dense <- replace_errors(with = refuse, {
    is_big <- is_big_matrix(x, arg, call)
    shape <- if (inherits(x, "dist")) rep(attr(x, "Size"), 2L) else c(NROW(x), NCOL(x))
    what <- sprintf("As a dense %s matrix, `%s`", paste(format_count(shape), collapse = " x "), arg)
    require_memory(8 * prod(shape), what, call)
    if (is_big) x[, , drop = FALSE] else as.matrix(x)
  })
  if (!is.atomic(dense)) {
    stop_not_numbers(x, arg, call)
  }
  if (isS4(dense)) dense@.Data else dense
}

# Whether `x` is a big.matrix. One that has been saved, or sent to another process, has lost the
# pointer to its values, and is an error.
is_big_matrix <- function(x, arg, call) {
  is_big <- isS4(x) && inherits(x, "big.matrix")
  if (is_big && bigmemory::is.nil(x@address)) {
    stop_argument(
      call, "`%s` is a big.matrix of another session. Open it with bigmemory::attach.big.matrix().",
      arg
    )
  }
  is_big
}

# Native code reads the stored values of a vector, but its class may give them another meaning, as
# with 64-bit integers or user-defined missing values. This returns the values that the class's
# methods describe, which is `x` itself if the two agree.
decode_values <- function(x, arg, call) {
  stored <- without_class(x)
  if (inherits(x, "integer64")) {
    return(integer64_to_double(x, arg, call))
  }
  extents <- function(x) as.double(if (is.null(dim(x))) length(x) else dim(x))
  # A method may fail, as proxy's dim() does on a `dist` with no size.
  if (!identical(tryCatch(extents(x), error = identity), extents(stored))) {
    stop_argument(
      call, "`%s` is %s, whose dim() or length() differs from what it stores. %s", arg,
      describe_kind(x), "Pass a plain numeric matrix."
    )
  }
  require_memory(4 * length(stored), sprintf("Finding the missing values of `%s`", arg), call)
  marks <- is.na(x)
  hidden <- if (length(marks) == length(stored)) which(without_class(marks))
  hidden <- hidden[!is.na(stored[hidden])]
  if (length(hidden) == 0L) x else replace(stored, hidden, NA)
}

# Checks that a data frame's columns are numeric or logical, and returns it with their classes
# removed. `for_categories` is the caller's own remedy for a factor or text, if it has one.
check_columns <- function(frame, arg, call, for_categories = NULL) {
  numeric <- vapply(frame, function(column) is.numeric(column) || is.logical(column), NA)
  if (!all(numeric)) {
    is_text <- vapply(frame, function(column) is.character(column) || is.factor(column), NA)
    remedies <- c(
      "Drop such a column, or make it the row names if it is a label.",
      if (any(is_text)) for_categories,
      if (any(is_text)) {
        "If it holds numbers with decimal commas, read the file again with `dec = \",\"`."
      },
      if (!all(numeric | is_text)) "For a date or a time, as.numeric() gives its number."
    )
    stop_argument(
      call, "`%s` must have only numeric columns, but %s. %s", arg,
      describe_columns(frame, which(!numeric)), paste(remedies, collapse = " ")
    )
  }
  classed <- vapply(frame, is.object, NA)
  if (!any(classed)) {
    return(frame)
  }
  columns <- as.list(frame)
  columns[classed] <- lapply(columns[classed], function(column) {
    without_class(decode_values(column, arg, call))
  })
  structure(columns, class = "data.frame", row.names = .row_names_info(frame, 0L))
}

describe_columns <- function(frame, columns) {
  shown <- utils::head(columns, 5L)
  kinds <- vapply(unclass(frame)[shown], describe_kind, "")
  text <- toString(sprintf("column %d (`%s`) is %s", shown, names(frame)[shown], kinds))
  more <- length(columns) - length(shown)
  if (more > 0L) sprintf("%s, and %d more are not numeric", text, more) else text
}

# bit64 keeps its integers in the bits of doubles, which as.matrix() would read as tiny numbers.
integer64_to_double <- function(x, arg, call) {
  if (!requireNamespace("bit64", quietly = TRUE)) {
    stop_argument(call, "`%s` holds 64-bit integers. Install the package bit64 to read them.", arg)
  }
  values <- as.double(x)
  attributes(values) <- attributes(without_class(x))
  values
}

describe_kind <- function(x) {
  if (is.character(x)) {
    "text"
  } else if (is.factor(x)) {
    "a factor"
  } else if (is.null(x)) {
    "NULL"
  } else {
    paste("of class", if (is.object(x)) class(x)[[1L]] else typeof(x))
  }
}

stop_not_numbers <- function(x, arg, call) {
  stop_argument(
    call, "`%s` must hold real numbers, but it is %s. Pass a numeric matrix or data frame.",
    arg, describe_kind(x)
  )
}
