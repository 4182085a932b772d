# Summaries of a gpuMatrix, its row and column sums and means, scale() and sweep().

#' @export
Summary.gpuMatrix <- function(..., na.rm = FALSE) {
  generic <- dispatched_generic()
  call <- call(generic, quote(x))
  arguments <- list(...)
  if (length(arguments) == 1L) {
    return(baseenv()[[generic]](reduce_for_summary(arguments[[1L]], generic, call), na.rm = na.rm))
  }
  # range(finite = TRUE) needs every value, since the minimum and maximum may be infinite.
  reduce <- function(x) {
    if (isTRUE(arguments$finite)) as_plain(x) else reduce_for_summary(x, generic, call)
  }
  do.call(generic, c(lapply(arguments, reduce), na.rm = na.rm))
}

# Reduces a gpuMatrix to a short vector on which `generic` gives the same result.
reduce_for_summary <- function(x, generic, call) {
  if (!is_gpu_matrix(x)) {
    return(x)
  }
  direct <- if (generic == "sum" || generic == "mean") direct_reduction(x, generic, call)
  if (!is.null(direct)) {
    return(direct)
  }
  reduced <- run_operator(list(x), call, function(engine) engine$reduce_summary(x, generic))
  is_whole <- x@type != "double" && generic != "mean"
  if (is_whole && is.double(reduced) && all(abs(reduced) <= .Machine$integer.max, na.rm = TRUE)) {
    storage.mode(reduced) <- "integer"
  }
  reduced
}

#' @export
mean.gpuMatrix <- function(x, trim = 0, na.rm = FALSE, ...) {
  values <- if (identical(trim, 0)) reduce_for_summary(x, "mean", sys.call()) else as.matrix(x)
  mean(values, trim, na.rm)
}

margin_sums <- function(x, margin, mean, na_rm, dims, call) {
  na_rm <- check_flag(na_rm, "`na.rm`", call)
  check_whole_number(dims, 1L, 1L, "`dims`", call)
  sums <- direct_sums(x, margin, if (mean) "mean" else "sum", call)
  if (is.null(sums)) {
    sums <- run_operator(list(x), call, function(engine) engine$sums(x, margin, mean, na_rm))
  }
  stats::setNames(sums, dimnames(x)[[margin]])
}

#' @exportMethod rowSums
setMethod("rowSums", "gpuMatrix", function(x, na.rm = FALSE, dims = 1, ...) {
  margin_sums(x, 1L, FALSE, na.rm, dims, sys.call())
})

#' @exportMethod colSums
setMethod("colSums", "gpuMatrix", function(x, na.rm = FALSE, dims = 1, ...) {
  margin_sums(x, 2L, FALSE, na.rm, dims, sys.call())
})

#' @exportMethod rowMeans
setMethod("rowMeans", "gpuMatrix", function(x, na.rm = FALSE, dims = 1, ...) {
  margin_sums(x, 1L, TRUE, na.rm, dims, sys.call())
})

#' @exportMethod colMeans
setMethod("colMeans", "gpuMatrix", function(x, na.rm = FALSE, dims = 1, ...) {
  margin_sums(x, 2L, TRUE, na.rm, dims, sys.call())
})

#' @export
scale.gpuMatrix <- function(x, center = TRUE, scale = TRUE) {
  call <- sys.call()
  center <- check_center_scale(center, ncol(x), "`center`", call)
  scale <- check_center_scale(scale, ncol(x), "`scale`", call)
  if (isFALSE(center) && isFALSE(scale)) {
    return(x)
  }
  scaled <- run_operator(list(x), call, function(engine) {
    scaled <- standardise(engine, engine$load(x), center, scale, colnames(x))
    replace(scaled, "x", list(engine$keep(scaled$x, "double", dimnames(x))))
  })
  used <- Filter(Negate(is.null), scaled[c("center", "scale")])
  names(used) <- paste0("scaled:", names(used))
  result <- with_attributes_of(scaled$x, x)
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
    # Unless `STATS` has one value per row or column, base R recycles it and gives the warnings.
    spread <- function(positions, values) values
    values <- as_argument_errors(call = call, {
      base::sweep(positions_in(x), MARGIN, as_plain(STATS), spread, check.margin)
    })
    return(operator(x, values, ...))
  }
  operator(x, expand_margin(x, margin, statistics, call), ...)
})

# A gpuMatrix shaped like `x`, whose ith row (`margin` 1) or column (2) repeats `values[i]`.
expand_margin <- function(x, margin, values, call) {
  slice <- if (margin == 1L) matrix(values) else by_column(values)
  ones <- rep(1L, dim(x)[[3L - margin]])
  run_operator(list(x), call, function(engine) {
    expanded <- engine$subset(slice, if (margin == 2L) ones, if (margin == 1L) ones)
    engine$keep(expanded, typeof(values), NULL)
  })
}
