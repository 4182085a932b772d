#' The t statistics of correlations
#'
#' `coeffs * sqrt((goodPairs - 2) / (1 - coeffs^2))`, the statistic of [cor.test()]. It has
#' `goodPairs - 2` degrees of freedom. This is not a test of two samples: for that, use
#' [gpuRowTtest()].
#'
#' A correlation of 1 gives `Inf`. One beyond 1 in absolute value gives `NaN`, with a warning.
#'
#' The formula takes less time than moving its values would, so it runs on the CPU's threads in
#' double precision. `device = "cuda"` only insists that there is a GPU.
#'
#' @param goodPairs The number of observations behind each correlation, or one number for all.
#' @param coeffs The correlations.
#' @inheritParams gpuDist
#' @return A vector with no attributes, as long as `coeffs`.
#' @examples
#' t <- gpuTtest(32, cor(mtcars$mpg, mtcars$wt))
#' 2 * pt(-abs(t), df = 30)
#' @export
gpuTtest <- function(goodPairs, coeffs, device = getOption("gpustats.device", "auto"),
                     precision = getOption("gpustats.precision", "double")) {
  call <- sys.call()
  settings <- resolve_settings(device, precision, call)
  read <- function(x, arg) {
    x <- if (!missing(x) && inherits(x, "dist")) unclass(x) else as_numbers(x, arg, call)
    if (is.double(x)) x else as.double(x)
  }
  counts <- read(goodPairs, "goodPairs")
  coeffs <- read(coeffs, "coeffs")
  if (length(coeffs) == 1L) {
    coeffs <- rep_len(coeffs, length(counts))
  }
  if (!length(counts) %in% c(1L, length(coeffs))) {
    stop_argument(
      call, "`goodPairs` has %s values and `coeffs` has %s. Give as many, or a single one.",
      format_count(length(counts)), format_count(length(coeffs))
    )
  }
  if (settings$device == "cuda") {
    require_gpu(call)
  }
  result <- new_result(length(coeffs), NULL, call)
  on.exit(result <- NULL)
  native <- function(ctx) t_statistics_cpp(result, coeffs, counts, ctx)
  if (run_on("cpu", native, settings)$beyond_one) {
    warn(call, "`coeffs` has values beyond 1 in size, whose t statistics are NaN.")
  }
  result
}
