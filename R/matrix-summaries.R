# Summaries of a gpuMatrix, and what is done with them.

#' @export
Summary.gpuMatrix <- function(..., na.rm = FALSE) {
  generic <- dispatched_generic()
  call <- call(generic, quote(x))
  arguments <- list(...)
  # The least and greatest values do not tell the finite ones.
  shorten <- if (isTRUE(arguments$finite)) as_plain else function(x) digest_of(x, generic, call)
  do.call(generic, c(lapply(arguments, shorten), na.rm = na.rm))
}

# A short vector of which `generic` gives what it would of `x`.
digest_of <- function(x, generic, call) {
  if (!is_gpu_matrix(x)) {
    return(x)
  }
  digest <- run_operator(list(x), call, function(on) on$digest(x, generic))
  is_whole <- x@type != "double" && generic != "mean"
  if (is_whole && is.double(digest) && all(abs(digest) <= .Machine$integer.max, na.rm = TRUE)) {
    storage.mode(digest) <- "integer"
  }
  digest
}

#' @export
mean.gpuMatrix <- function(x, trim = 0, na.rm = FALSE, ...) {
  values <- if (identical(trim, 0)) digest_of(x, "mean", sys.call()) else as.matrix(x)
  mean(values, trim, na.rm)
}

line_sums <- function(x, margin, mean, na_rm, dims, call) {
  na_rm <- check_flag(na_rm, "`na.rm`", call)
  check_whole_number(dims, 1L, 1L, "`dims`", call)
  sums <- run_operator(list(x), call, function(on) on$sums(x, margin, mean, na_rm))
  stats::setNames(sums, dimnames(x)[[margin]])
}

#' @exportMethod rowSums
setMethod("rowSums", "gpuMatrix", function(x, na.rm = FALSE, dims = 1, ...) {
  line_sums(x, 1L, FALSE, na.rm, dims, sys.call())
})

#' @exportMethod colSums
setMethod("colSums", "gpuMatrix", function(x, na.rm = FALSE, dims = 1, ...) {
  line_sums(x, 2L, FALSE, na.rm, dims, sys.call())
})

#' @exportMethod rowMeans
setMethod("rowMeans", "gpuMatrix", function(x, na.rm = FALSE, dims = 1, ...) {
  line_sums(x, 1L, TRUE, na.rm, dims, sys.call())
})

#' @exportMethod colMeans
setMethod("colMeans", "gpuMatrix", function(x, na.rm = FALSE, dims = 1, ...) {
  line_sums(x, 2L, TRUE, na.rm, dims, sys.call())
})

#' @export
scale.gpuMatrix <- function(x, center = TRUE, scale = TRUE) {
  call <- sys.call()
  center <- check_standard(center, ncol(x), "`center`", call)
  scale <- check_standard(scale, ncol(x), "`scale`", call)
  if (isFALSE(center) && isFALSE(scale)) {
    return(x)
  }
  standard <- run_operator(list(x), call, function(on) {
    standard <- standardise(on, on$load(x), center, scale, colnames(x))
    replace(standard, "x", list(on$keep(standard$x, "double", dimnames(x))))
  })
  used <- Filter(Negate(is.null), standard[c("center", "scale")])
  names(used) <- paste0("scaled:", names(used))
  result <- with_attributes_of(standard$x, x)
  for (name in names(used)) {
    attr(result, name) <- used[[name]]
  }
  result
}

#' @exportMethod sweep
setMethod("sweep", "gpuMatrix", function(x, MARGIN, STATS, FUN = "-", # nolint: object_name_linter.
                                         check.margin = TRUE, ...) {
  call <- sys.call()
  operator <- if (is_string(FUN)) get(FUN, parent.frame(), mode = "function") else match.fun(FUN)
  statistics <- as.vector(as_operand(STATS, "STATS", call))
  margin <- if (is.character(MARGIN)) match(MARGIN, names(dimnames(x))) else MARGIN
  if (!is_number(margin) || !margin %in% 1:2 || length(statistics) != dim(x)[[margin]]) {
    # Base R spreads, and warns of, whatever is not one value for each row or column.
    spread <- function(positions, values) values
    values <- as_argument_errors(call = call, {
      base::sweep(positions_in(x), MARGIN, as_plain(STATS), spread, check.margin)
    })
    return(operator(x, values, ...))
  }
  operator(x, spread_over(x, margin, statistics, call), ...)
})

# A gpuMatrix like `x` that repeats a value along each row, or each column.
spread_over <- function(x, margin, values, call) {
  lines <- if (margin == 1L) matrix(values) else by_column(values)
  ones <- rep(1L, dim(x)[[3L - margin]])
  run_operator(list(x), call, function(on) {
    spread <- if (margin == 1L) on$pick(lines, NULL, ones) else on$pick(lines, ones, NULL)
    on$keep(spread, typeof(values), NULL)
  })
}
