# A double, integer or logical vector or array with the values of `x`. One that is so already is
# not copied. `arg` is the name of the user's argument. With `resident`, a gpuMatrix stays one.
as_numbers <- function(x, arg, call, resident = FALSE) {
  if (missing(x)) {
    stop_argument(call, "`%s` is missing. Pass a numeric matrix or data frame.", arg)
  }
  if (is_gpu_matrix(x)) {
    return(if (resident) x else as.matrix(x))
  }
  if (is.object(x)) {
    x <- unpack_object(x, arg, call)
  }
  if (is.raw(x)) {
    storage.mode(x) <- "integer"
  }
  if (!typeof(x) %in% c("double", "integer", "logical")) {
    stop_not_numbers(x, arg, call)
  }
  if (length(dim(x)) != 2L && length(x) > .Machine$integer.max) {
    stop_argument(
      call, "`%s` is a vector of %s values, and the limit is %s. Give it two dimensions.",
      arg, format_count(length(x)), format_count(.Machine$integer.max)
    )
  }
  x
}

unpack_object <- function(x, arg, call) {
  if (is.factor(x)) {
    stop_not_numbers(x, arg, call)
  }
  # Not unpacked, since the points could as well be its features as its samples.
  if (inherits(x, "ExpressionSet")) {
    stop_argument(
      call, "`%s` is an ExpressionSet. %s", arg,
      "Pass exprs() of it for a row per feature, or t(exprs()) for a row per sample."
    )
  }
  if (inherits(x, "integer64")) {
    return(integer64_to_double(x, arg, call))
  }
  if (is.atomic(x) && !isS4(x) && !inherits(x, c("dist", "ftable"))) {
    return(x)
  }
  if (is.data.frame(x)) {
    x <- check_columns(x, arg, call)
  }
  shape <- if (inherits(x, "dist")) rep(attr(x, "Size"), 2L) else c(NROW(x), NCOL(x))
  what <- sprintf("As a dense %s matrix, `%s`", paste(format_count(shape), collapse = " x "), arg)
  require_memory(8 * prod(shape), what, call)
  dense <- tryCatch(as.matrix(x), error = function(error) {
    stop_argument(
      call, "`%s` can't be made a matrix (%s). Pass a numeric matrix or data frame.",
      arg, conditionMessage(error)
    )
  })
  if (is.list(dense)) stop_not_numbers(x, arg, call) else dense
}

check_columns <- function(frame, arg, call) {
  numeric <- vapply(frame, function(column) is.numeric(column) || is.logical(column), NA)
  if (!all(numeric)) {
    stop_argument(
      call, "`%s` must have only numeric columns, but %s. %s", arg,
      describe_columns(frame, which(!numeric)),
      paste(
        "Drop such a column, or make it the row names if it is a label.",
        "If it holds numbers with decimal commas, read the file again with `dec = \",\"`."
      )
    )
  }
  wide <- which(vapply(frame, inherits, NA, "integer64"))
  for (i in wide) {
    frame[[i]] <- integer64_to_double(frame[[i]], arg, call)
  }
  frame
}

describe_columns <- function(frame, columns) {
  shown <- utils::head(columns, 5L)
  kinds <- vapply(unclass(frame)[shown], describe_kind, "")
  text <- toString(sprintf("column %d (`%s`) is %s", shown, names(frame)[shown], kinds))
  more <- length(columns) - length(shown)
  if (more > 0L) sprintf("%s, and %d more are not numeric", text, more) else text
}

# bit64 keeps its integers in the bits of doubles, which as.matrix() would read as tiny numbers.
integer64_to_double <- function(x, arg, call) {
  if (!requireNamespace("bit64", quietly = TRUE)) {
    stop_argument(call, "`%s` holds 64-bit integers. Install the package bit64 to read them.", arg)
  }
  values <- as.double(x)
  attributes(values) <- attributes(unclass(x))
  values
}

describe_kind <- function(x) {
  if (is.character(x)) {
    "text"
  } else if (is.factor(x)) {
    "a factor"
  } else if (is.null(x)) {
    "NULL"
  } else {
    paste("of class", if (is.object(x)) class(x)[[1L]] else typeof(x))
  }
}

stop_not_numbers <- function(x, arg, call) {
  stop_argument(
    call, "`%s` must hold real numbers, but it is %s. Pass a numeric matrix or data frame.",
    arg, describe_kind(x)
  )
}
