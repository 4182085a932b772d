# Reads the labels that put observations in groups.

# `x` as a factor, with its names. A factor keeps its unused levels. `members` says what is
# labelled, as in "each column of `x`".
as_factor <- function(x, arg, members, call) {
  if (missing(x)) {
    stop_argument(call, "`%s` is missing. Pass a label for %s.", arg, members)
  }
  if (is.data.frame(x) && length(x) == 1L) {
    x <- x[[1L]]
  }
  if (is.null(x) || is.list(x)) {
    stop_argument(
      call, "`%s` is %s. Pass a vector or factor with a label for %s.", arg, describe_kind(x),
      members
    )
  }
  if (!is.factor(x) && !is.character(x) && !inherits(x, c("Date", "POSIXct"))) {
    x <- as_numbers(x, arg, call)
    # factor() would make NaN a level.
    x[is.na(x)] <- NA
  }
  as.factor(x)
}

# An error unless `arg`, of this size, has a value for each of the points in `given`.
require_same_size <- function(size, arg, given, call) {
  if (size != given$size) {
    stop_argument(
      call, "`%s` has %s points, but `%s` has %s. Give both the same points, in the same order.",
      given$arg, format_count(given$size), arg, format_count(size)
    )
  }
}

# Points are matched by position, as in vegan. Labels in another order suggest a mistake.
warn_of_order <- function(labels, arg, given, call) {
  own <- as.character(given$labels)
  if (length(own) == length(labels) && setequal(own, labels) && any(own != labels, na.rm = TRUE)) {
    warn(call, paste(
      "`%s` and `%s` have the same labels in different orders, but are matched by position.",
      "Put them in the same order."
    ), given$arg, arg)
  }
}
