# Column ranges. A range is c(from, to), 0-based and half-open: in R's terms, the columns
# (from + 1):to. Several ranges are the rows of a matrix. Only complement_ranges() and
# merge_ranges() accept ranges that overlap.

no_ranges <- matrix(0, 0L, 2L)

# The ranges of the first `extent` columns that `ranges` do not cover, in order.
complement_ranges <- function(ranges, extent) {
  ranges <- ranges[order(ranges[, 1L]), , drop = FALSE]
  outside <- cbind(c(0, cummax(ranges[, 2L])), c(ranges[, 1L], extent), deparse.level = 0L)
  outside[outside[, 1L] < outside[, 2L], , drop = FALSE]
}

# The union of `ranges`, in order and in as few ranges as possible.
merge_ranges <- function(ranges, extent) {
  complement_ranges(complement_ranges(ranges, extent), extent)
}

count_columns <- function(ranges) {
  ranges <- rbind(ranges)
  sum(ranges[, 2L] - ranges[, 1L])
}

# As text, 1-based and inclusive: "1-500, 701-900".
format_ranges <- function(ranges) {
  toString(sprintf("%.0f-%.0f", ranges[, 1L] + 1, ranges[, 2L]))
}

# The inverse of format_ranges(). NULL unless `text` has merged ranges within `extent` columns.
parse_ranges <- function(text, extent) {
  numbers <- as.double(regmatches(text, gregexpr("[0-9]+", text))[[1L]])
  ends <- numbers - rep_len(c(1, 0), length(numbers))
  if (length(ends) %% 2L == 0L && !is.unsorted(c(-1, ends, extent + 1), strictly = TRUE)) {
    ranges <- matrix(ends, ncol = 2L, byrow = TRUE)
    if (format_ranges(ranges) == text) ranges
  }
}
