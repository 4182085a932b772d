# What the model functions share.

#' The defaults of the model functions
#'
#' What [gpuLm()], [gpuGlm()] and their relatives use unless told otherwise, under gputools' names.
#'
#' @param useSingle Whether the fit is in single precision.
#' @param epsilon,maxit,trace As in [glm.control()].
#' @return `gpuLm.defaultTol()` gives the tolerance of the QR factorisation, `gpuGlm.defaultEps()`
#'   that of convergence, and `gpuGlm.control()` a list like that of `glm.control()`.
#' @examples
#' gpuLm.defaultTol(useSingle = TRUE)
#' gpuGlm(am ~ wt, binomial, mtcars, control = gpuGlm.control(maxit = 50))
#' @export
gpuLm.defaultTol <- function(useSingle = FALSE) { # nolint: object_name_linter.
  if (check_flag(useSingle, "`useSingle`", sys.call())) 1e-4 else 1e-7
}

#' @rdname gpuLm.defaultTol
#' @export
gpuGlm.defaultEps <- function(useSingle = FALSE) { # nolint: object_name_linter.
  if (check_flag(useSingle, "`useSingle`", sys.call())) 1e-5 else 1e-8
}

#' @rdname gpuLm.defaultTol
#' @export
gpuGlm.control <- function(useSingle = FALSE, # nolint: object_name_linter.
                           epsilon = gpuGlm.defaultEps(useSingle), maxit = 25, trace = FALSE) {
  call <- sys.call()
  is_valid <- function(maxit) maxit >= 1 && maxit <= .Machine$integer.max
  check_flag(if (is.atomic(trace)) as.logical(trace), "`trace`", call)
  list(
    epsilon = check_number(epsilon, function(x) x > 0, "`epsilon`", "a number above 0", call),
    maxit = check_number(maxit, is_valid, "`maxit`", "a number of iterations, 1 or more", call),
    trace = trace
  )
}

# `use_single` is NULL unless the user gave it, and then it decides the precision.
model_settings <- function(use_single, device, precision, call) {
  if (!is.null(use_single)) {
    precision <- if (check_flag(use_single, "`useSingle`", call)) "single" else "double"
  }
  resolve_settings(device, precision, call)
}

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

# A vector or matrix with so many rows, of which those `used` are finite; or NULL for NULL. It keeps
# a class such as "ts", which base R passes on to the residuals.
as_observations <- function(values, arg, rows, call, used = TRUE) {
  if (!missing(values) && is.null(values)) {
    return(NULL)
  }
  values <- as_numbers(values, arg, call, keep_class = arg == "y" || is.numeric(values))
  require_rows(values, arg, rows, call)
  require_no_rows(!is.finite(without_class(values)) & used, arg, seq_len(rows), call)
  values
}

# `faulty` marks values in the rows with these `labels`.
require_no_rows <- function(faulty, arg, labels, call) {
  if (any(faulty)) {
    rows <- sort(unique((which(faulty) - 1) %% length(labels) + 1))
    stop_argument(
      call, "`%s` has a missing or infinite value in %s. Drop such rows, or fill them in.",
      arg, format_rows(labels[rows])
    )
  }
}

# A fit holds about so many copies of the design, and so many vectors with a value for each row.
require_room_for_fit <- function(x, copies, vectors, call) {
  what <- sprintf("Fitting a model to %s values", format_shape(x))
  require_memory(8 * (copies * length(x) + vectors * nrow(x)), what, call)
}

as_weights <- function(weights, arg, rows, call) {
  weights <- base::drop(as_observations(weights, arg, rows, call))
  if (!is.null(weights) && (length(weights) != rows || any(weights < 0))) {
    stop_argument(call, "`%s` must be one number for each row, and none may be negative.", arg)
  }
  weights
}

# Least squares on the rows of `x`, which is in the engine, that are `used`, each times its `root`
# of a weight. `y` and `root` have only those rows. The coefficients are in the order of the
# columns, with NA for one that depends on those before it.
weighted_fit <- function(engine, x, y, root, used, tol) {
  design <- if (all(used)) x else engine$pick(x, which(used))
  if (!is.null(root)) {
    weighted <- engine$map("*", design, as.vector(root))
    if (!all(used)) {
      engine$drop(design)
    }
    design <- weighted
    on.exit(engine$drop(weighted))
    y <- y * as.vector(root)
  }
  fit <- engine$least_squares(design, y, tol)
  coefficients <- matrix(NA_real_, ncol(x), NCOL(y))
  coefficients[fit$qr$pivot[seq_len(fit$qr$rank)], ] <- fit$coefficients
  replace(fit, "coefficients", list(coefficients))
}

zero_for_na <- function(coefficients) {
  replace(coefficients, is.na(coefficients), 0)
}

# A weighted_fit() in which `root` is not 0, with the `residuals` of every row of `y`, not weighted,
# and the `predictions` for the rows that were not used.
with_all_residuals <- function(engine, x, y, fit, root, used) {
  residuals <- matrix(as.double(y), nrow(x))
  residuals[used, ] <- if (is.null(root)) fit$residuals else fit$residuals / root
  if (!all(used)) {
    fitted <- engine$product(engine$pick(x, which(!used)), zero_for_na(fit$coefficients), "product")
    fit$predictions <- engine$fetch(fitted)
    residuals[!used, ] <- residuals[!used, ] - fit$predictions
  }
  replace(fit, "residuals", list(residuals))
}

require_full_rank <- function(qr, x, singular_ok, call) {
  if (!singular_ok && qr$rank < ncol(x)) {
    stop_argument(
      call, "singular fit encountered. Drop %s of the design, or allow it with `singular.ok`.",
      format_columns(x, sort(qr$pivot[seq_len(ncol(x)) > qr$rank]))
    )
  }
}

# What `x[used, ]` would have.
attributes_of_rows <- function(x, used) {
  names <- dimnames(x)
  if (!is.null(names[[1L]])) {
    names[[1L]] <- names[[1L]][used]
  }
  list(dim = c(sum(used), ncol(x)), dimnames = names)
}

# The columns of the rank, and then nothing.
effect_names <- function(names, qr, rows) {
  c(names[qr$pivot[seq_len(qr$rank)]], character(rows - qr$rank))
}
