# Centres and scales columns as scale() does, on an engine.

# Checks a `center` or `scale` argument: TRUE, FALSE, or a number for each column.
check_center_scale <- function(values, columns, what, call) {
  if (isTRUE(values) || isFALSE(values)) {
    return(values)
  }
  if (!is.numeric(values) || length(values) != columns) {
    stop_argument(call, "%s must be TRUE, FALSE or %d numbers, one a column.", what, columns)
  }
  if (is.object(values)) stats::setNames(as_doubles(values), names(values)) else values
}

# Returns list(x, center, scale), where the last two are the values used, or NULL. May free `x`.
standardise <- function(engine, x, center, scale, names) {
  named <- function(values) stats::setNames(values, names)
  if (isTRUE(center)) {
    center <- named(engine$sums(x, 2L, mean = TRUE, na_rm = TRUE))
  }
  if (!isFALSE(center)) {
    x <- map_and_free(engine, x, "-", by_column(as.double(center)))
  }
  if (isTRUE(scale)) {
    column_sums <- function(terms) {
      sums <- engine$sums(terms, 2L, na_rm = TRUE)
      engine$free(terms)
      sums
    }
    counts <- nrow(x) - column_sums(engine$map("is.na", x))
    scale <- named(sqrt(column_sums(engine$map("^", x, 2)) / pmax(counts - 1, 1)))
  }
  if (!isFALSE(scale)) {
    x <- map_and_free(engine, x, "/", by_column(as.double(scale)))
  }
  list(x = x, center = if (!isFALSE(center)) center, scale = if (!isFALSE(scale)) scale)
}
