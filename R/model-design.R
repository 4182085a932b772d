# Spares lm() and glm() their two copies of large data: one by na.omit(), and one as the design.

# With fewer rows than this, the copies take less time than avoiding them.
min_rows_in_place <- 1e4

# TRUE only for doubles with no class that are all finite.
is_surely_finite <- function(values) {
  if (!is.double(values) || is.object(values)) {
    return(FALSE)
  }
  if (length(values) < 10 * min_rows_in_place) {
    return(is.finite(sum(values)))
  }
  settings <- resolve_settings("cpu", "double", NULL)
  is.finite(run_on_host(function(ctx) max_abs_cpp(values, ctx), settings))
}

# na.omit() of a model frame. It also takes the times off a time series, so a frame with classes
# other than factors still goes through it.
omit_if_any_missing <- function(frame) {
  is_clean <- function(values) {
    is_surely_finite(values) || (is.factor(values) || is.null(attributes(values))) && !anyNA(values)
  }
  if (all(vapply(frame, is_clean, NA))) frame else stats::na.omit(frame)
}

restore_for_data_table <- function(data) {
  if (inherits(data, "data.table")) options(na.action = "na.omit")
  data
}

# model.matrix(). If each term is a variable of doubles, it is a view of the frame's columns.
design_in_place <- function(terms, frame, contrasts = NULL, ...) {
  labels <- attr(terms, "term.labels")
  design <- if (nrow(frame) >= min_rows_in_place && is.null(contrasts) &&
    all(attr(terms, "order") == 1L, labels %in% names(frame)[-attr(terms, "response")])) {
    has_intercept <- attr(terms, "intercept") == 1L
    columns <- c(if (has_intercept) list(rep(1, nrow(frame))), .subset(frame, labels))
    frame_matrix_cpp(columns, list(row.names(frame), c(if (has_intercept) "(Intercept)", labels)))
  }
  if (is.null(design)) {
    return(stats::model.matrix(terms, frame, contrasts, ...))
  }
  attr(design, "assign") <- seq_len(ncol(design)) - has_intercept
  design
}
