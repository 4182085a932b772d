# Indexing a gpuMatrix. Each index is first applied by base R to a matrix of positions, so that R's
# rules and errors hold.

# A matrix shaped like `x` that holds 1:length(x). It takes no memory, being an ALTREP sequence.
positions_in <- function(x, dimnames = base::dimnames(x)) {
  positions <- seq_len(length(x))
  attributes(positions) <- list(dim = dim(x), dimnames = dimnames)
  positions
}

# The numbers of the rows or columns that `index` picks, with their names.
resolve_index <- function(x, margin, index, call) {
  numbers <- matrix(seq_len(dim(x)[[margin]]), dimnames = list(dimnames(x)[[margin]], NULL))
  if (!missing(index)) {
    index <- as_plain(index)
    numbers <- as_argument_errors(numbers[index, , drop = FALSE], call)
  }
  list(numbers = c(numbers), names = rownames(numbers))
}

#' @export
`[.gpuMatrix` <- function(x, i, j, ..., drop = TRUE) {
  call <- sys.call()
  indices <- nargs() - 1L - !missing(drop)
  if (indices > 2L) {
    stop_argument(call, "incorrect number of dimensions: a gpuMatrix has two.")
  }
  if (indices < 2L) {
    return(if (missing(i)) x else elements_at(x, as_plain(i), call))
  }
  rows <- resolve_index(x, 1L, i, call)
  columns <- resolve_index(x, 2L, j, call)
  names <- stats::setNames(list(rows$names, columns$names), names(dimnames(x)))
  dim <- c(length(rows$numbers), length(columns$numbers))
  selected <- if (any(dim == 0L)) {
    to_gpu_matrix(array(vector(x@type), dim, names), operator_settings(list(x), call))
  } else {
    run_operator(list(x), call, function(engine) {
      engine$keep(engine$subset(x, rows$numbers, columns$numbers), x@type, names)
    })
  }
  if (!isFALSE(as.logical(drop)) && any(dim == 1L)) base::drop(as.matrix(selected)) else selected
}

elements_at <- function(x, index, call) {
  force(index)
  positions <- as_argument_errors(positions_in(x)[index], call)
  if (length(positions) == 0L) {
    return(vector(x@type))
  }
  as.vector(run_operator(list(x), call, function(engine) engine$elements(x, positions)), x@type)
}

#' @export
`[<-.gpuMatrix` <- function(x, i, j, ..., value) {
  call <- quote(`[<-`(x))
  settings <- operator_settings(list(x), call)
  whole <- as.matrix(x)
  value <- as_plain(value)
  all_if_missing <- function(index, extent) if (missing(index)) seq_len(extent) else as_plain(index)
  indices <- if (nargs() == 3L) {
    list(all_if_missing(i, length(x)))
  } else {
    list(all_if_missing(i, nrow(x)), all_if_missing(j, ncol(x)), ...)
  }
  whole <- as_argument_errors(do.call(`[<-`, c(list(whole), indices, list(value = value))), call)
  if (has_two_dims(whole)) to_gpu_matrix(as_operand(whole, "value", call), settings) else whole
}

#' @export
`[[.gpuMatrix` <- function(x, ...) {
  call <- sys.call()
  elements_at(x, as_argument_errors(positions_in(x)[[...]], call), call)
}

#' @exportMethod diag
setMethod("diag", "gpuMatrix", function(x, nrow, ncol, names = TRUE) {
  call <- sys.call()
  if (!missing(nrow) || !missing(ncol)) {
    stop_argument(call, "`nrow` and `ncol` cannot be given with a matrix. Leave them out.")
  }
  numbers <- seq_len(min(dim(x)))
  labels <- lapply(dimnames(x), `[`, numbers)
  is_named <- check_flag(names, "`names`", call) && length(unique(labels)) == 1L
  stats::setNames(elements_at(x, cbind(numbers, numbers), call), if (is_named) labels[[1L]])
})

#' @exportMethod drop
setMethod("drop", "gpuMatrix", function(x) if (any(dim(x) == 1L)) drop(as.matrix(x)) else x)

#' @export
t.gpuMatrix <- function(x) {
  with_attributes_of(run_operator(list(x), sys.call(), function(engine) {
    engine$keep(engine$transpose(x), x@type, rev(dimnames(x)))
  }), x)
}
