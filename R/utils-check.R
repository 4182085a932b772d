# Argument checks. Each returns the value in the form that the caller needs. `what` is its name in
# the error message.

# Matches by unique prefix, as base R does. The choices in `first` are tried first, so that adding
# others does not make their prefixes ambiguous.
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
  flag <- if (is.logical(x) && length(x) == 1L) as.vector(x) else as_number(x) != 0
  if (is.na(flag)) {
    stop_argument(call, "%s must be TRUE or FALSE.", what)
  }
  flag
}

check_whole_number <- function(x, lowest, highest, what, call) {
  x <- as_number(x)
  if (is.na(x) || x < lowest || x > highest || x != trunc(x)) {
    stop_argument(call, "%s must be a whole number from %d to %d.", what, lowest, highest)
  }
  as.integer(x)
}

check_tolerance <- function(x, what, call) {
  check_number(x, function(x) x >= 0, what, "a number that is not negative", call)
}

# `rule` says in words what `is_valid()` accepts.
check_number <- function(x, is_valid, what, rule, call) {
  x <- as_number(x)
  if (is.na(x) || !is_valid(x)) {
    stop_argument(call, "%s must be %s.", what, rule)
  }
  x
}

# A numeric parameter as plain doubles, or NULL if it is not numeric, as a logical is not.
as_doubles <- function(x) {
  if (is.numeric(x)) as.double(if (is.object(x)) decode_values(x, "parameter", NULL) else x)
}

# `x` as a double if it is one number, and otherwise NA.
as_number <- function(x) {
  if (is.numeric(x) && length(x) == 1L) as_doubles(x) else NA_real_
}

is_string <- function(x) {
  is.character(x) && length(x) == 1L && !is.na(x)
}

is_number <- function(x) {
  !is.na(as_number(x))
}

# Warns of unused arguments. The dot in `.call` keeps users' argument names from matching it.
warn_of_dots <- function(.call, ...) {
  if (...length() > 0L) {
    extra <- format_some(sQuote(allNames(match.call(expand.dots = FALSE)$...)), "extra argument")
    warn(.call, "%s will be disregarded", extra)
  }
}

# Refuses the arguments of a namesake that we lack. `given` is named by them, and TRUE for each that
# the user has set.
refuse_unsupported <- function(given, call, remedy = "Leave it out.") {
  if (any(given)) {
    stop_argument(call, "`%s` is not supported. %s", names(which(given))[[1L]], remedy)
  }
}

# Refuses any argument in `...`. The dots in the other names keep users' names from matching them.
refuse_dots <- function(.call, .remedy, ...) {
  extra <- sub("^$", "...", allNames(match.call(expand.dots = FALSE)$...))
  refuse_unsupported(stats::setNames(nzchar(extra), extra), .call, .remedy)
}

# Whether `x` is the start of `name`, as an argument that R matches may be.
is_prefix_of <- function(x, name) {
  is_string(x) && nzchar(x) && startsWith(name, x)
}

# Loads a namesake's package if it is installed, since it has the methods of the classes that we
# return.
load_methods_of <- function(package) {
  suppressPackageStartupMessages(requireNamespace(package, quietly = TRUE))
}

require_package <- function(name, version, arg, call) {
  if (!requireNamespace(name, quietly = TRUE) || utils::packageVersion(name) < version) {
    stop_argument(
      call, "`%s` needs the package %s, %s or later. Run install.packages(\"%2$s\").",
      arg, name, version
    )
  }
}
