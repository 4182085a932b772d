# Each check returns the value in the form that the caller needs. `what` names it to the user.

# Matches by unique prefix, as base R does. The choices in `first` keep the prefixes that they would
# have alone.
check_choice <- function(x, choices, what, call, first = character()) {
  exact <- if (is.character(x) && length(x) == 1L) match(x, choices, 0L) else 0L
  if (exact > 0L) {
    return(choices[[exact]])
  }
  found <- if (is_string(x)) c(first[pmatch(x, first, 0L)], choices[pmatch(x, choices, 0L)])
  if (length(found) == 0L) {
    stop_argument(call, "%s must be one of %s.", what, toString(dQuote(choices, q = FALSE)))
  }
  found[[1L]]
}

check_flag <- function(x, what, call) {
  if (!(is.logical(x) || is.numeric(x)) || length(x) != 1L || is.na(x)) {
    stop_argument(call, "%s must be TRUE or FALSE.", what)
  }
  as.logical(x)
}

check_whole_number <- function(x, lowest, highest, what, call) {
  if (!is_number(x) || x < lowest || x > highest || x != trunc(x)) {
    stop_argument(call, "%s must be a whole number from %d to %d.", what, lowest, highest)
  }
  as.integer(x)
}

check_tolerance <- function(x, what, call) {
  if (!is_number(x) || x < 0) {
    stop_argument(call, "%s must be a number that is not negative.", what)
  }
  x
}

is_string <- function(x) {
  is.character(x) && length(x) == 1L && !is.na(x)
}

is_number <- function(x) {
  is.numeric(x) && length(x) == 1L && !is.na(x)
}

is_count <- function(x) {
  is_number(x) && x >= 1 && x == trunc(x)
}

is_share <- function(x) {
  is_number(x) && x >= 0 && x <= 1
}
