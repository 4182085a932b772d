# A span is c(from, to): the columns of a result after the first `from`, up to and including the
# `to`th. Several spans are the rows of a matrix. They may overlap only in the next two functions.

no_spans <- matrix(0, 0L, 2L)

# The spans that `spans` leave out of the first `extent` columns, in order.
spans_outside <- function(spans, extent) {
  spans <- spans[order(spans[, 1L]), , drop = FALSE]
  outside <- cbind(c(0, cummax(spans[, 2L])), c(spans[, 1L], extent), deparse.level = 0L)
  outside[outside[, 1L] < outside[, 2L], , drop = FALSE]
}

# The same columns, in order and in as few spans as possible.
join_spans <- function(spans, extent) {
  spans_outside(spans_outside(spans, extent), extent)
}

count_columns <- function(spans) {
  spans <- rbind(spans)
  sum(spans[, 2L] - spans[, 1L])
}

# As people count: "1-500, 701-900".
format_spans <- function(spans) {
  toString(sprintf("%.0f-%.0f", spans[, 1L] + 1, spans[, 2L]))
}

# NULL unless `text` is what format_spans() makes of some joined spans.
parse_spans <- function(text, extent) {
  numbers <- as.double(regmatches(text, gregexpr("[0-9]+", text))[[1L]])
  ends <- numbers - rep_len(c(1, 0), length(numbers))
  if (length(ends) %% 2L == 0L && !is.unsorted(c(-1, ends, extent + 1), strictly = TRUE)) {
    spans <- matrix(ends, ncol = 2L, byrow = TRUE)
    if (format_spans(spans) == text) spans
  }
}
