# Checks and transforms points for a metric, before its kernel runs.

# The sets of points as the metric's kernel takes them. `sets` is named by the user's arguments.
prepare_points <- function(sets, metric, settings) {
  for (arg in names(sets)) {
    if (is_gpu_matrix(sets[[arg]]) && !reads_in_place(sets[[arg]], metric, settings)) {
      sets[[arg]] <- as_plain(sets[[arg]])
    }
  }
  warn_of_underflow(sets, metric$power, settings$call)
  if (metric$name == "bicor") warn_of_zero_mad_rows(sets, settings)
  if (metric$pairwise) {
    dense <- Filter(Negate(is_sparse), sets)
    require_memory(24 * sum(lengths(dense)), "A working copy of the data", settings$call)
    sets <- lapply(sets, reorient, by_row = TRUE, settings)
  }
  if (!metric$checks && !metric$name %in% column_metrics) {
    return(sets)
  }
  settings <- host_settings(settings)
  switch(metric$name,
    mahalanobis = whiten(sets, settings),
    gower = scale_for_gower(sets, settings),
    Map(function(x, arg) prepare_rows(x, arg, metric, settings), sets, names(sets))
  )
}

# The metrics whose points R prepares, from statistics of whole columns.
column_metrics <- c("mahalanobis", "gower")

# Preparing sparse points can take as long as reading all their zeros, so too many distances are
# refused before that.
require_room_first <- function(count, sets, call) {
  if (any(vapply(sets, is_sparse, NA))) {
    require_memory(8 * count, sprintf("The %s distances", format_count(count)), call)
  }
}

# Warns if abs(difference)^power underflows for all the data. The check takes a pass over them, so
# it is skipped for powers up to 2, where that does not happen in ordinary units.
warn_of_underflow <- function(sets, power, call) {
  if (power <= 2) {
    return()
  }
  end_of <- function(x, extreme) {
    extreme(stored_values(x), if (length(stored_values(x)) < length(x)) 0, na.rm = TRUE)
  }
  ends <- function(extreme) suppressWarnings(vapply(sets, end_of, 0, extreme))
  spread <- max(ends(max)) - min(ends(min))
  if (isTRUE(spread > 0 && spread^power < .Machine$double.xmin)) {
    warn(call, "To the power `p`, every difference underflows. Scale the data up, or lower `p`.")
  }
}

# Whether the kernel can read a gpuMatrix directly from GPU memory, with no copy to the host.
reads_in_place <- function(x, metric, settings) {
  if (!is_resident(x) || needs_host_pass(metric, settings)) {
    return(FALSE)
  }
  settings$verbose <- FALSE
  max_abs <- function(engine) engine$max_abs(x)
  is_on_current_gpu(x) &&
    is.finite(run_algebra(list(x), Inf, settings, max_abs, uses = "kernels")) &&
    !prefers_integer_kernels(x, metric)
}

needs_host_pass <- function(metric, settings) {
  any(
    metric$checks, metric$presences, metric$pairwise, metric$name %in% column_metrics,
    settings$device == "cpu", settings$precision == "single"
  )
}

# Whether to download `x` so that it can be packed as integers, which only the host does. On a GPU
# with slow doubles, the integer kernels repay the round trip.
prefers_integer_kernels <- function(x, metric) {
  corner <- lapply(dim(x), function(extent) seq_len(min(extent, 64L)))
  metric$has_integer_kernel && has_slow_doubles(current_card()) &&
    looks_whole(as.matrix(x[corner[[1L]], corner[[2L]], drop = FALSE]))
}

# Prepared points as native code takes them on the device of `ctx`.
points_for <- function(x, ctx) {
  if (ctx$device == "cuda" && is_resident(x)) {
    array_handle(device_location_cpp(x@values)$pointer, dim(x))
  } else {
    as_plain(x)
  }
}

prepare_rows <- function(x, arg, metric, settings) {
  call <- settings$call
  if (metric$columns > 0L && ncol(x) != metric$columns) {
    stop_argument(
      call, "For \"%s\", `%s` must have %d columns, not %d: %s.",
      metric$name, arg, metric$columns, ncol(x), metric$requirement
    )
  }
  done <- (if (is_sparse(x)) transform_sparse_rows else transform_rows)(x, arg, metric, settings)
  rows <- done$rows
  if (length(rows$invalid) > 0L) {
    stop_argument(
      call, "For \"%s\", each row of `%s` must hold %s. Mend or drop %s.%s",
      metric$name, arg, metric$requirement, format_rows(rows$invalid),
      if (metric$name == "aitchison") pseudocount_remedy else ""
    )
  }
  if (length(rows$degenerate) > 0L) {
    warn(call, "In %s of `%s`, %s.", format_rows(rows$degenerate), arg, metric$degenerate_message)
  }
  if (metric$name %in% correlation_metrics && any(lengths(rows) > 0L) && anyNA(x)) {
    warn(
      call, "In %s of `%s`, a value is missing, so their distances are NA. %s",
      format_rows(rows$missing), arg, pairwise_remedy
    )
  }
  if (metric$transforms) done$points else x
}

# Returns list(points, rows): the transformed points, and the numbers of the rows by their status.
transform_rows <- function(x, arg, metric, settings) {
  call <- settings$call
  dim <- if (metric$transforms) dim(x) + c(0L, metric$row_norms) else c(0L, 0L)
  # Each thread holds eight rows, and workspace to sort one.
  threads <- min(settings$threads, ceiling(nrow(x) / 8))
  held <- ncol(x) * (min(nrow(x), 8 * threads) + 2 * threads)
  require_memory(8 * (prod(dim) + held), sprintf("A working copy of `%s`", arg), call)
  transformed <- new_result(prod(dim), list(dim = dim), call, sprintf("A copy of `%s`", arg))
  transform <- function(ctx) transform_rows_cpp(transformed, x, metric$name, ctx)
  list(points = transformed, rows = run_on("cpu", transform, settings))
}

transform_sparse_rows <- function(x, arg, metric, settings) {
  points <- compress(x, by_row = TRUE, settings)
  allocate <- function(size) new_result(size, NULL, settings$call, sprintf("A copy of `%s`", arg))
  result <- list(values = NULL, fills = NULL, norms = NULL)
  if (metric$transforms) {
    # If compress() has copied the values, they are overwritten.
    result$values <- if (x$by_row) allocate(length(x$values)) else points$values
    result$fills <- allocate(nrow(x))
    if (metric$row_norms > 0L) result$norms <- allocate(nrow(x))
  }
  transform <- function(ctx) transform_sparse_rows_cpp(result, points, metric$name, ctx)
  rows <- run_on("cpu", transform, settings)
  for (name in names(result)) {
    points[[name]] <- result[[name]]
  }
  list(points = points, rows = rows)
}

pairwise_remedy <- "To use the columns that each pair has, pass `use = \"pairwise.complete.obs\"`."
pseudocount_remedy <- " If there are zeros, add a pseudocount, such as 1, to every value."
