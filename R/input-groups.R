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
