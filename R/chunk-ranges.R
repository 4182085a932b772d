# A span is c(from, to): the columns of a result after the first `from`, up to and including the
# `to`th. Several spans are the rows of a matrix. They may overlap only in the next two functions.

no_ranges <- matrix(0, 0L, 2L)

# The spans that `spans` leave out of the first `extent` columns, in order.
complement_ranges <- function(ranges, extent) {
  ranges <- ranges[order(ranges[, 1L]), , drop = FALSE]
  outside <- cbind(c(0, cummax(ranges[, 2L])), c(ranges[, 1L], extent), deparse.level = 0L)
  outside[outside[, 1L] < outside[, 2L], , drop = FALSE]
}

# The same columns, in order and in as few spans as possible.
merge_ranges <- function(ranges, extent) {
  complement_ranges(complement_ranges(ranges, extent), extent)
}

count_columns <- function(ranges) {
  ranges <- rbind(ranges)
  sum(ranges[, 2L] - ranges[, 1L])
}

# As people count: "1-500, 701-900".
format_ranges <- function(ranges) {
  toString(sprintf("%.0f-%.0f", ranges[, 1L] + 1, ranges[, 2L]))
}

# NULL unless `text` is what format_ranges() makes of some joined spans.
parse_ranges <- function(text, extent) {
  numbers <- as.double(regmatches(text, gregexpr("[0-9]+", text))[[1L]])
  ends <- numbers - rep_len(c(1, 0), length(numbers))
  if (length(ends) %% 2L == 0L && !is.unsorted(c(-1, ends, extent + 1), strictly = TRUE)) {
    ranges <- matrix(ends, ncol = 2L, byrow = TRUE)
    if (format_ranges(ranges) == text) ranges
  }
}
