# The options and the warning of the biweight midcorrelation.

# Adds `max_outliers` to a job of that `method`, and warns of its variables whose MAD is zero.
# `args` are the user's names for x and y.
with_bicor_options <- function(job, max_outliers, settings, args = c("x", "y")) {
  call <- settings$call
  is_share <- function(x) x >= 0 && x <= 1
  max_outliers <- check_number(max_outliers, is_share, "`maxPOutliers`", "from 0 to 1", call)
  if (job$method != "bicor") {
    if (max_outliers != 1) stop_argument(call, "`maxPOutliers` is for \"bicor\". Leave it out.")
    return(job)
  }
  sets <- input_matrices(job$variables)
  for (i in seq_along(sets)) {
    columns <- find_without_spread(sets[[i]], job$variables$rows, settings)$zero_mad
    if (length(columns) > 0L) warn_of_zero_mad(format_columns(sets[[i]], columns), args[[i]], call)
  }
  c(job, max_outliers = max_outliers)
}

# For the metric, whose variables are the rows of the named `sets`.
warn_of_zero_mad_rows <- function(sets, settings) {
  for (arg in names(sets)) {
    points <- reorient(sets[[arg]], by_row = TRUE, settings)
    rows <- find_without_spread(points, NULL, settings, by_row = TRUE)$zero_mad
    if (length(rows) > 0L) warn_of_zero_mad(format_rows(rows), arg, settings$call)
  }
}

warn_of_zero_mad <- function(where, arg, call) {
  warn(call, "bicor: zero MAD in %s of `%s`, so Pearson's correlation is used there.", where, arg)
}
