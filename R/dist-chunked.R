# gpuDist() and gpuCrossDist() with `file` or `workers`. `sets` has one set of points, or two.

distance_task <- function(sets, metric, packed, settings) {
  sets <- unname(prepare_points(sets, metric, settings))
  dim <- pair_dim(sets)
  cost <- metric_cost(metric, prod(dim) / if (packed) 2 else 1, sets, settings)
  new_chunked_task("distance_panel", list(sets = sets, metric = metric), dim, cost, packed)
}

identify_distances <- function(sets, metric, settings) {
  name <- if (length(sets) == 1L) "gpuDist" else "gpuCrossDist"
  identify_call(name, sets, metric_arguments(metric, sets), settings)
}

# The number of distances in a range of columns. A packed triangle has none on the diagonal.
count_distances <- function(task, range) {
  count_elements(task, range) - if (task$triangular) diff(range) else 0
}

distance_panel <- function(data, range, state) {
  values <- state$get_buffer(count_distances(state$task, range))
  y <- if (length(data$sets) == 2L) data$sets[[2L]]
  run_stats <- state$compute(function(ctx) {
    dist_cpp(values, data$sets[[1L]], y, state$task$triangular, range, data$metric, ctx)
  })
  list(values = list(distances = values), warns = run_stats$warns)
}

store_distances <- function(sets, dimnames, metric, chunking, settings) {
  identity <- identify_distances(sets, metric, settings)
  task <- distance_task(sets, metric, FALSE, settings)
  stored <- store_chunks(task, dimnames, identity, chunking, settings)
  warn_of_metric(stored$warns, metric, settings$call)
  stored$matrix
}

gather_distances <- function(sets, attributes, metric, workers, settings) {
  task <- distance_task(sets, metric, length(sets) == 1L, settings)
  start <- function(checkpoint) {
    size <- count_distances(task, c(0, task$columns))
    checkpoint$distances <- new_result(size, attributes, settings$call)
  }
  add <- function(checkpoint, chunk) {
    before <- count_distances(task, c(0, chunk$range[[1L]]))
    copy_chunk(checkpoint, chunk$values, before, settings = settings)
  }
  labels <- attributes[names(attributes) != "call"]
  checkpoint <- gather_chunks(
    task, start, add, list(identify_distances(sets, metric, settings), labels), workers, settings
  )
  warn_of_metric(checkpoint$warns, metric, settings$call)
  take_result(checkpoint, "distances")
}
