# gpuDist() and gpuCrossDist() with `file` or `workers`. `sets` has one set of points, or two.

distance_task <- function(sets, metric, packed, settings) {
  sets <- unname(prepare_points(sets, metric, settings))
  dim <- pair_dim(sets)
  work <- metric_work(metric, prod(dim) / if (packed) 2 else 1, sets, settings)
  new_task("distance_part", list(sets = sets, metric = metric), dim, work, packed)
}

identify_distances <- function(sets, metric, settings) {
  name <- if (length(sets) == 1L) "gpuDist" else "gpuCrossDist"
  identify_call(name, sets, metric_arguments(metric), settings)
}

# The values in some of the columns. A packed result has none on the diagonal.
count_distances <- function(task, span) {
  count_cells(task, span) - if (task$triangular) diff(span) else 0
}

distance_part <- function(data, span, site) {
  values <- site$room(count_distances(site$task, span))
  y <- if (length(data$sets) == 2L) data$sets[[2L]]
  outcome <- site$compute(function(run) {
    dist_cpp(values, data$sets[[1L]], y, site$task$triangular, span, data$metric, run)
  })
  list(values = list(distances = values), warns = outcome$warns)
}

store_distances <- function(sets, dimnames, metric, scale, settings) {
  identity <- identify_distances(sets, metric, settings)
  task <- distance_task(sets, metric, FALSE, settings)
  stored <- store_parts(task, dimnames, identity, scale, settings)
  warn_of_metric(stored$warns, metric, settings$call)
  stored$matrix
}

gather_distances <- function(sets, attributes, metric, workers, settings) {
  task <- distance_task(sets, metric, length(sets) == 1L, settings)
  start <- function(ledger) {
    size <- count_distances(task, c(0, task$columns))
    ledger$distances <- new_result(size, attributes, settings$call)
  }
  add <- function(ledger, receipt) {
    before <- count_distances(task, c(0, receipt$span[[1L]]))
    paste_part(ledger, receipt$values, before, settings = settings)
  }
  labels <- attributes[names(attributes) != "call"]
  ledger <- gather_parts(
    task, start, add, list(identify_distances(sets, metric, settings), labels), workers, settings
  )
  warn_of_metric(ledger$warns, metric, settings$call)
  hand_over(ledger, "distances")
}
