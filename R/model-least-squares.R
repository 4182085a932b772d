# Weighted least squares on an engine, shared by gpuLm(), gpuLsfit() and gpuGlm().

# Weighted least squares on the rows of `x` that are `used`. `x` is in the engine. `y` and `sqrt_w`,
# the square roots of the weights or NULL, have only those rows. The coefficients are in the order
# of the columns, with NA for a column that depends on those before it.
weighted_fit <- function(engine, x, y, sqrt_w, used, tol) {
  design <- if (all(used)) x else engine$subset(x, which(used))
  if (!is.null(sqrt_w)) {
    weighted <- engine$map("*", design, as.vector(sqrt_w))
    if (!all(used)) {
      engine$free(design)
    }
    design <- weighted
    on.exit(engine$free(weighted))
    y <- y * as.vector(sqrt_w)
  }
  fit <- engine$least_squares(design, y, tol)
  coefficients <- matrix(NA_real_, ncol(x), NCOL(y))
  coefficients[fit$qr$pivot[seq_len(fit$qr$rank)], ] <- fit$coefficients
  replace(fit, "coefficients", list(coefficients))
}

zero_for_na <- function(coefficients) {
  replace(coefficients, is.na(coefficients), 0)
}

# Adds to a weighted_fit() the unweighted `residuals` of every row of `y`, and the `predictions` for
# the rows that were not used. `sqrt_w` must have no zero.
with_all_residuals <- function(engine, x, y, fit, sqrt_w, used) {
  residuals <- if (is.null(sqrt_w)) fit$residuals else fit$residuals / sqrt_w
  if (!all(used)) {
    of_used <- residuals
    residuals <- matrix(as.double(y), nrow(x))
    residuals[used, ] <- of_used
    unused <- engine$subset(x, which(!used))
    fitted <- engine$product(unused, zero_for_na(fit$coefficients), "product")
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

# The dim and dimnames of `x[used, ]`.
attributes_of_rows <- function(x, used) {
  names <- dimnames(x)
  if (!is.null(names[[1L]]) && !all(used)) {
    names[[1L]] <- names[[1L]][used]
  }
  list(dim = c(sum(used), ncol(x)), dimnames = names)
}

# As in lm(): the names of the first `rank` pivoted columns, and then empty strings.
effect_names <- function(names, qr, rows) {
  c(names[qr$pivot[seq_len(qr$rank)]], character(rows - qr$rank))
}
