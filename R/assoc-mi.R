#' Mutual information by B-splines
#'
#' The mutual information between columns, in bits, by the estimator of Daub et al. (2004). It is
#' neither normalised nor corrected for bias.
#'
#' Each column is mapped to `z = (x - min(x)) / (max(x) - min(x)) * (bins - splineOrder + 1)`. A
#' value is shared among the bins by the B-splines at `z`, whose knots are the whole numbers, with
#' both ends repeated. The largest value belongs wholly to the last bin. Order 1 is a histogram of
#' equal widths. With higher orders, a column's information with itself is less than its entropy. A
#' constant column shares none with any.
#'
#' The arithmetic is always in double. Results are within `1e-12` bits up to 10,000 rows. Beyond
#' that, on data with few distinct values, the error grows in step with the rows. Beside the result,
#' the call holds `splineOrder + 1` copies of the data.
#'
#' @param x,y Numeric matrices or data frames with a variable in each column, or vectors. All values
#'   must be finite. With `y = NULL`, the columns of `x` are paired with each other.
#' @param bins The number of bins, up to 1,000.
#' @param splineOrder The order of the splines, which is their degree plus one. At most `bins`, and
#'   at most 50.
#' @inheritParams gpuDist
#' @return A matrix with a **row for each column of `y`** and a column for each column of `x`, with
#'   their names. That is the transpose of [gpuCor()]'s layout.
#' @references Daub, C. O., Steuer, R., Selbig, J. and Kloska, S. (2004). Estimating mutual
#'   information using B-spline functions. *BMC Bioinformatics* 5, 118.
#' @examples
#' x <- seq(-1, 1, by = 0.01)
#' gpuMi(cbind(line = x, parabola = x^2), bins = 10, splineOrder = 3)
#' @export
gpuMi <- function(x, y = NULL, bins = 2, splineOrder = 1,
                  device = getOption("gpustats.device", "auto"),
                  precision = getOption("gpustats.precision", "double")) {
  call <- sys.call()
  settings <- resolve_settings(device, precision, call)
  bins <- check_whole_number(bins, 1L, 1000L, "`bins`", call)
  order <- check_whole_number(
    splineOrder, 1L, min(bins, 50L), "`splineOrder`, which cannot exceed `bins`,", call
  )
  variables <- as_variables(x, y, call)
  rows <- nrow(variables$x)
  if (rows == 0L) {
    stop_argument(call, "`x` has no rows. Pass at least one.")
  }
  require_finite(variables, "Drop those rows or columns, or fill the values in.", settings)
  if (!is.null(y)) {
    variables[c("x", "y")] <- variables[c("y", "x")]
  }
  attributes <- pair_attributes(variables)
  size <- prod(attributes$dim)
  require_assoc_memory(variables, order + 1 + bins / rows, 8 * size, settings)
  result <- new_result(size, attributes, call)
  on.exit(result <- NULL)
  if (size > 0) {
    cost <- per_pair_cost(variables, 4 * order^2 + 40 * bins^2 / rows)
    native <- function(ctx) mutual_information_cpp(result, variables, bins, order, ctx)
    run_job(native, cost, settings)
  }
  result
}
