#' @rdname gpuLm
#' @export
gpuLsfit <- function(x, y, wt = NULL, intercept = TRUE, useSingle = FALSE,
                     tolerance = gpuLm.defaultTol(useSingle), yname = NULL,
                     device = getOption("gpustats.device", "auto"),
                     precision = getOption("gpustats.precision", "double")) {
  call <- sys.call()
  settings <- model_settings(if (!missing(useSingle)) useSingle, device, precision, call)
  useSingle <- settings$precision == "single"
  tolerance <- check_tolerance(tolerance, "`tolerance`", call)
  intercept <- check_flag(intercept, "`intercept`", call)
  x <- as_design(x, call)
  y <- require_nonempty(as_operand(y, "y", call), "y", call)
  require_fit_memory(x, 2, 2 + 8 * NCOL(y), call)
  x <- with_named_columns(as.matrix(x), intercept, call)
  y <- require_rows(as.matrix(y), "y", nrow(x), call)
  yname <- response_names(yname, ncol(y), call)
  wt <- if (!is.null(wt)) require_rows(as.vector(as_operand(wt, "wt", call)), "wt", nrow(x), call)

  complete <- complete_rows(x, y, wt, call)
  as_observations(y, "y", nrow(x), call, complete)
  as_observations(wt, "wt", nrow(x), call, complete)
  if (!all(complete)) {
    x <- x[complete, , drop = FALSE]
    y <- y[complete, , drop = FALSE]
  }
  sqrt_w <- if (!is.null(wt)) sqrt(as_weights(wt[complete], "wt", nrow(x), call))
  fit <- fit_keeping_rows(x, y, sqrt_w, tolerance, settings)
  if (fit$qr$rank < ncol(x)) {
    warn(call, "'X' matrix was collinear")
  }

  residuals <- matrix(NA_real_, length(complete), ncol(y))
  residuals[complete, ] <- fit$residuals
  by_response <- function(values, labels, names = yname) {
    if (is.null(names)) {
      return(stats::setNames(c(values), labels))
    }
    structure(values, dimnames = list(labels, names))
  }
  qt <- by_response(fit$effects, rownames(y), if (ncol(y) > 1L) yname)
  c(
    list(
      coefficients = by_response(fit$coefficients, colnames(x)),
      residuals = by_response(residuals, NULL)
    ),
    if (!is.null(wt)) list(wt = replace(wt, !complete, NA)),
    list(intercept = intercept, qr = structure(c(list(qt = qt), fit$qr), class = "qr"))
  )
}

with_named_columns <- function(x, intercept, call) {
  if (is.null(colnames(x))) {
    colnames(x) <- if (ncol(x) == 1L) "X" else sprintf("X%d", seq_len(ncol(x)))
  }
  require_nonempty(if (intercept) cbind(Intercept = 1, x) else x, "x", call)
}

response_names <- function(yname, count, call) {
  if (is.null(yname)) {
    return(if (count > 1L) paste0("Y", seq_len(count)))
  }
  if (!is.atomic(yname) || length(yname) != count) {
    stop_argument(call, "`yname` must be NULL, or a name for each of the %d responses.", count)
  }
  yname
}

complete_rows <- function(x, y, wt, call) {
  complete <- if (anyNA(list(x, y, wt), recursive = TRUE)) {
    stats::complete.cases(x, y, wt)
  } else {
    rep(TRUE, nrow(x))
  }
  if (sum(complete) < ncol(x)) {
    stop_argument(
      call, "only %d complete cases, but %d variables. Pass more rows, or use gpuLm.fit().",
      sum(complete), ncol(x)
    )
  }
  if (!all(complete)) {
    deleted <- sum(!complete)
    warn(call, "%d missing %s deleted", deleted, ngettext(deleted, "value", "values"))
  }
  complete
}

# Unlike lm(), lsfit() keeps rows of weight 0 in its QR, as zeros.
fit_keeping_rows <- function(x, y, sqrt_w, tol, settings) {
  run_algebra(list(x), factorisation_flops(x), settings, kind = "qr", function(engine) {
    design <- load_finite(engine, x, "x", settings)
    fit <- weighted_fit(engine, design, unname(y), sqrt_w, TRUE, tol)
    if (!is.null(sqrt_w)) {
      fit$residuals <- fit$residuals[sqrt_w > 0, , drop = FALSE]
      fit <- with_all_residuals(engine, design, y, fit, sqrt_w[sqrt_w > 0], sqrt_w > 0)
    }
    names <- if (fit$qr$rank < ncol(x)) list(NULL, colnames(x)) else dimnames(x)
    qr_attributes <- list(dim = dim(x), dimnames = names)
    fields <- c("qr", "qraux", "rank", "pivot", "tol")
    fit$qr <- as_qr(engine, fit$qr, qr_attributes, fields, tol = tol)
    fit
  })
}
