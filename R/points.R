# A matrix with a point in each row. A vector is points on a line.
as_points <- function(x, arg, call, resident = FALSE) {
  x <- as_numbers(x, arg, call, resident)
  if (has_two_dims(x)) x else as.matrix(x)
}

# Two sets of points with the same columns, in a list named by `args`. Beside a matrix that has as
# many columns as it has values, a vector is one point, as `x[1, ]` is.
as_two_sets <- function(x, y, args, call, resident = FALSE) {
  sets <- list(as_numbers(x, args[[1L]], call, resident), as_numbers(y, args[[2L]], call, resident))
  sets <- Map(function(own, other) {
    if (has_two_dims(own)) {
      own
    } else if (has_two_dims(other) && ncol(other) > 1L && length(own) == ncol(other)) {
      matrix(own, 1L, dimnames = list(NULL, names(own)))
    } else {
      as.matrix(own)
    }
  }, sets, rev(sets))
  check_same_columns(sets[[1L]], sets[[2L]], args, call)
  stats::setNames(sets, args)
}

# Of the matrix of pairs of one set of points, or of two.
pair_dim <- function(sets) {
  c(nrow(sets[[1L]]), nrow(sets[[length(sets)]]))
}

check_same_columns <- function(x, y, args, call) {
  if (ncol(x) != ncol(y)) {
    stop_argument(
      call, "`%s` has %d columns and `%s` has %d. Give them the same columns.",
      args[[1L]], ncol(x), args[[2L]], ncol(y)
    )
  }
  if (any(colnames(x) != colnames(y), na.rm = TRUE) && setequal(colnames(x), colnames(y))) {
    stop_argument(
      call, "`%1$s` and `%2$s` name the same columns in different orders. Reorder those of `%2$s`.",
      args[[1L]], args[[2L]]
    )
  }
}

# Taken for points, the rows of their square matrix would give a plausible wrong answer.
refuse_distances <- function(x, arg, remedy, call) {
  if (!missing(x) && inherits(x, "dist")) {
    stop_argument(call, "`%s` holds distances, not points. %s", arg, remedy)
  }
}

require_columns <- function(x, arg, call) {
  if (ncol(x) == 0L) {
    stop_argument(call, "`%s` has no columns. Pass at least one.", arg)
  }
}

# The sets of points as the metric's kernel takes them. `sets` is named by the user's arguments.
prepare_points <- function(sets, metric, settings) {
  for (arg in names(sets)) {
    if (isS4(sets[[arg]]) && !reads_in_place(sets[[arg]], metric, settings)) {
      sets[[arg]] <- as_plain(sets[[arg]])
    }
  }
  if (!metric$checks && metric$name != "mahalanobis") {
    return(sets)
  }
  settings <- for_a_host_step(settings)
  if (metric$name == "mahalanobis") {
    return(lapply(sets, whitener(sets[[1L]], names(sets)[[1L]], settings)))
  }
  Map(function(x, arg) prepare_rows(x, arg, metric, settings), sets, names(sets))
}

# Whether the kernel is to read a gpuMatrix where it lies: the host must have no need to look at it.
reads_in_place <- function(x, metric, settings) {
  if (!is_resident(x) || starts_on_host(metric, settings)) {
    return(FALSE)
  }
  settings$verbose <- FALSE
  identical(whereabouts_cpp(x@values)$gpu, the$gpu) &&
    is.finite(run_algebra(list(x), Inf, settings, function(on) on$largest(x))) &&
    !gains_by_integers(x, metric)
}

starts_on_host <- function(metric, settings) {
  metric$checks || metric$presences || metric$name == "mahalanobis" ||
    settings$device == "cpu" || settings$precision == "single"
}

# Only the host makes codes of whole numbers. Where doubles are slow, that repays the round trip.
gains_by_integers <- function(x, metric) {
  corner <- lapply(dim(x), function(extent) seq_len(min(extent, 64L)))
  metric$reduces && has_slow_doubles(current_card()) &&
    looks_whole(as.matrix(x[corner[[1L]], corner[[2L]], drop = FALSE]))
}

# Prepared points as native code takes them on the device of `run`.
points_for <- function(x, run) {
  if (run$device == "cuda" && is_resident(x)) {
    new_handle(whereabouts_cpp(x@values)$pointer, dim(x))
  } else {
    as_plain(x)
  }
}

prepare_rows <- function(x, arg, metric, settings) {
  call <- settings$call
  if (metric$columns > 0L && ncol(x) != metric$columns) {
    stop_argument(
      call, "For \"%s\", `%s` must have %d columns, not %d: %s.",
      metric$name, arg, metric$columns, ncol(x), metric$rule
    )
  }
  dim <- if (metric$rewrites) dim(x) + c(0L, metric$summaries) else c(0L, 0L)
  rewritten <- new_result(prod(dim), list(dim = dim), call, sprintf("A copy of `%s`", arg))
  verdicts <- run_on("cpu", function(run) prepare_cpp(rewritten, x, metric$name, run), settings)
  rows_that_are <- function(verdict) which(verdicts == c(degenerate = 2L, illegal = 3L)[[verdict]])
  if (length(rows_that_are("illegal")) > 0L) {
    stop_argument(
      call, "For \"%s\", each row of `%s` must hold %s. Mend or drop %s.",
      metric$name, arg, metric$rule, format_rows(rows_that_are("illegal"))
    )
  }
  if (length(rows_that_are("degenerate")) > 0L) {
    rows <- format_rows(rows_that_are("degenerate"))
    warn(call, "In %s of `%s`, %s.", rows, arg, metric$degeneracy)
  }
  if (metric$rewrites) rewritten else x
}

# A function that maps points to where Euclidean distances are the Mahalanobis distances of `x`.
# Our own product treats every row alike, as a BLAS need not, so duplicates stay 0 apart.
whitener <- function(x, arg, settings) {
  require_columns(x, arg, settings$call)
  require_memory(32 * length(x), sprintf("Whitening `%s`", arg), settings$call)
  complete <- x[is.finite(rowSums(x)), , drop = FALSE]
  if (nrow(complete) < 2L) {
    stop_argument(settings$call, "For \"mahalanobis\", `%s` needs two or more complete rows.", arg)
  }
  centre <- colMeans(complete)
  centred <- function(y) y - rep(centre, each = nrow(y))
  axes <- svd(centred(complete), nu = 0L)
  deviations <- axes$d / sqrt(nrow(complete) - 1)
  kept <- deviations > .Machine$double.eps^0.25 * max(deviations[[1L]], 1)
  if (any(deviations[!kept] > 1e-12 * max(deviations[[1L]], abs(centre)))) {
    warn(settings$call, paste(
      "`%1$s` hardly varies in some directions, which are left out.",
      "If its columns are only on small or unequal scales, pass `scale(%1$s)`."
    ), arg)
  }
  # One axis is kept in any case, so that points that do not vary are 0 apart.
  weights <- ifelse(kept, 1 / deviations, 0)[seq_len(max(sum(kept), 1L))]
  map <- axes$v[, seq_along(weights), drop = FALSE] * rep(weights, each = ncol(x))
  function(y) {
    white <- multiply(centred(y), map, "product", settings)
    white[!is.finite(rowSums(y)), ] <- NA
    white
  }
}
