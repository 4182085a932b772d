# With gaps, a pair takes time in the cube of this.
most_covariates <- 500L

# A list of `rows`, those with no covariate missing or NULL for all, and `basis`: orthonormal
# columns that span the intercept, which comes first, and the covariates in those rows.
covariate_basis <- function(covariates, count, call) {
  parts <- read_covariates(covariates, count, call)
  complete <- Reduce(`&`, lapply(parts, stats::complete.cases), TRUE)
  rows <- if (!all(complete)) which(complete)
  if (!is.null(rows)) {
    count <- length(rows)
    parts <- lapply(parts, function(part) {
      if (is.factor(part)) droplevels(part[rows]) else part[rows, , drop = FALSE]
    })
  }
  if (count < 3L) {
    stop_argument(
      call, "A p-value needs 3 rows of `x`%s, but there are %d. Pass more.",
      if (length(parts) > 0L) " with no covariate missing" else "", count
    )
  }
  widths <- vapply(parts, function(x) if (is.factor(x)) nlevels(x) - 1L else ncol(x), 0L)
  if (sum(widths) > most_covariates) {
    stop_too_wide(widths, sprintf("the limit is %d", most_covariates), call)
  }
  require_memory(40 * count * (sum(widths) + 1), "Adjusting for `covariates`", call)
  axes <- qr(do.call(cbind, c(list(rep(1, count)), lapply(unname(parts), centred_regressors))))
  if (axes$rank > count - 2L) {
    stop_too_wide(widths, sprintf("%d rows then leave no degree of freedom", count), call)
  }
  list(rows = rows, basis = qr.qy(axes, diag(1, count, axes$rank)))
}

# A list of factors and numeric matrices, named as an error would name them.
read_covariates <- function(covariates, count, call) {
  parts <- if (is.data.frame(covariates)) {
    stats::setNames(as.list(covariates), sprintf("covariates$%s", names(covariates)))
  } else if (!is.null(covariates)) {
    list(covariates = covariates)
  }
  Map(function(part, arg) {
    part <- if (is_groups(part)) as_groups(part, arg, call) else as_points(part, arg, call)
    if (NROW(part) != count) {
      stop_argument(
        call, "`covariates` has %s rows and `x` has %s. Give them the same rows.",
        format_count(NROW(part)), format_count(count)
      )
    }
    if (any(is.infinite(part))) {
      stop_argument(call, "`%s` holds an infinity. Mend it, or make it NA to drop the row.", arg)
    }
    part
  }, parts, names(parts))
}

is_groups <- function(x) {
  is.factor(x) || (is.character(x) && is.null(dim(x)))
}

as_groups <- function(x, arg, call) {
  if (is.character(x) && any(grepl("^ *[-+]?[0-9]*[.,][0-9]+ *$", x, useBytes = TRUE))) {
    stop_argument(
      call, "`%s` holds decimal numbers as text. Make it numeric, or a factor if they are groups.",
      arg
    )
  }
  factor(x)
}

# Centred, a covariate with a large mean is not taken for a copy of the intercept.
centred_regressors <- function(part) {
  columns <- if (is.factor(part)) {
    outer(as.integer(part), seq_len(nlevels(part))[-1L], `==`)
  } else {
    unclass(part)
  }
  less <- function(x, row) x - rep(as.double(row), each = nrow(x))
  columns <- less(columns, columns[1L, ])
  less(columns, colMeans(columns))
}

stop_too_wide <- function(widths, reason, call) {
  stop_argument(
    call, "`covariates` come to %d columns, %d of them from `%s`, and %s. %s",
    sum(widths), max(widths), names(widths)[[which.max(widths)]], reason,
    "Drop some, and any that is a label."
  )
}
