# Checks the design, responses and weights of the model functions.

as_design <- function(x, call) {
  x <- as_matrix_operand(x, "x", call)
  if (nrow(x) == 0L) {
    stop_argument(call, "0 (non-NA) cases: `x` has no rows. Pass at least one.")
  }
  x
}

require_rows <- function(values, arg, rows, call) {
  if (NROW(values) != rows || length(dim(values)) > 2L) {
    stop_argument(
      call, "incompatible dimensions: `%s` (%s) must have a row for each of the %s rows of `x`.",
      arg, format_shape(values), format_count(rows)
    )
  }
  values
}

# Checks a vector or matrix with this many `rows`, of which those `used` must be finite. NULL stays
# NULL. A class such as "ts" is kept, since base R passes it on to the residuals.
as_observations <- function(values, arg, rows, call, used = TRUE) {
  if (!missing(values) && is.null(values)) {
    return(NULL)
  }
  values <- as_numbers(values, arg, call, keep_class = arg == "y" || is.numeric(values))
  require_rows(values, arg, rows, call)
  if (!is_surely_finite(values)) {
    refuse_faulty_rows(!is.finite(without_class(values)) & used, arg, seq_len(rows), call)
  }
  values
}

# An error that names the rows, by their `labels`, if any element of `faulty` is TRUE.
refuse_faulty_rows <- function(faulty, arg, labels, call) {
  if (any(faulty)) {
    rows <- sort(unique((which(faulty) - 1) %% length(labels) + 1))
    stop_argument(
      call, "`%s` has a missing or infinite value in %s. Drop such rows, or fill them in.",
      arg, format_rows(labels[rows])
    )
  }
}

# Checks the memory for this many `copies` of the design, and `vectors` with a value for each row.
require_fit_memory <- function(x, copies, vectors, call) {
  delayedAssign("what", sprintf("Fitting a model to %s values", format_shape(x)))
  require_memory(8 * (copies * length(x) + vectors * nrow(x)), what, call)
}

as_weights <- function(weights, arg, rows, call) {
  weights <- base::drop(as_observations(weights, arg, rows, call))
  if (!is.null(weights) && (length(weights) != rows || any(weights < 0))) {
    stop_argument(call, "`%s` must be one number for each row, and none may be negative.", arg)
  }
  weights
}
