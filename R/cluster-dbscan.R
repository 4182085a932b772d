#' DBSCAN
#'
#' Finds clusters of points that lie densely, and leaves the others as noise, as `dbscan::dbscan()`
#' does. It compares every pair, and so keeps its speed with many columns, where a k-d tree does
#' not. With only a few columns and no GPU, the dbscan package's tree is the faster.
#'
#' In double precision the labels are those of `dbscan::dbscan(gpuDist(x, method), ...)`, those of
#' border points too. `dbscan::dbscan(x)` compares squared distances, and so can differ for a pair
#' that is exactly `eps` apart.
#'
#' The call holds 8 bytes for each pair within `eps`. With over 8,192 points, an `eps` that takes in
#' nine pairs of ten gives an error at once, as does one whose pairs would not fit in memory. No
#' distance may be `NA`.
#'
#' @param x Points: a dense or sparse matrix or a data frame, with a row for each. Or distances: a
#'   `"dist"` object, or a result of [gpuDist()] on disk.
#' @param eps The radius of a point's neighbourhood. The distances of [gpuKnn()] with
#'   `k = minPts - 1` help to choose it.
#' @param minPts The number of points, itself included, that a core point has within `eps`.
#' @param weights A weight for each point, to be summed in place of counting. A sum that is short of
#'   `minPts` only by rounding reaches it.
#' @param borderPoints Whether a point within `eps` of a core point joins its cluster, or is noise.
#' @param ... Not used. The dbscan package's options for its search are refused.
#' @param method The [metric][gpustats-metrics], for points.
#' @inheritParams gpuDist
#' @return A list of class `"dbscan"`. Its element `cluster` has each point's cluster, or 0 for
#'   noise. The package dbscan has its `print()` and `predict()`.
#' @seealso [gpuHdbscan()], which needs no `eps`.
#' @examples
#' fit <- gpuDbscan(iris[1:4], eps = 0.7, minPts = 5)
#' table(fit$cluster, iris$Species)
#' @export
gpuDbscan <- function(x, eps, minPts = 5, weights = NULL, borderPoints = TRUE, ...,
                      method = "euclidean", device = getOption("gpustats.device", "auto"),
                      precision = getOption("gpustats.precision", "double"), p = 2) {
  call <- sys.call()
  settings <- resolve_settings(device, precision, call)
  refuse_dots(call, "Leave it out. The metric is `method`.", ...)
  if (!missing(x) && inherits(x, "frNN")) {
    stop_argument(call, "`x` is an frNN object, which is not supported. Pass the points and `eps`.")
  }
  if (missing(eps)) {
    stop_argument(call, "`eps` is missing. Pass the radius of a neighbourhood.")
  }
  rules <- list(
    radius = check_tolerance(eps, "`eps`", call),
    min_weight = check_whole_number(minPts, 0L, .Machine$integer.max, "`minPts`", call),
    takes_border_points = check_flag(borderPoints, "`borderPoints`", call)
  )
  source <- as_source(x, check_metric(method, p, "`method`", call), !missing(method), settings)
  rules["weights"] <- list(check_point_weights(weights, source, call))
  result <- list(
    cluster = find_dense_clusters(source, rules, settings), eps = rules$radius,
    minPts = as_number(minPts), metric = c(source$method, "unknown")[[1L]],
    borderPoints = rules$takes_border_points
  )
  # The methods of older versions read the metric under another name.
  if (load_methods_of("dbscan") && package_version(getNamespaceVersion("dbscan")[[1L]]) < "1.2") {
    names(result)[[4L]] <- "dist"
  }
  structure(result, class = c("dbscan_fast", "dbscan"))
}

check_point_weights <- function(weights, source, call) {
  if (is.null(weights)) {
    return(NULL)
  }
  weights <- as.double(as_numbers(weights, "weights", call))
  require_same_size(length(weights), "weights", source, call)
  if (!is.finite(sum(abs(weights)))) {
    stop_argument(call, "`weights` must be finite numbers. Drop the points that have none.")
  }
  weights
}

# With no more pairs than this, a radius is not refused however many of them it joins.
min_refused_pairs <- 2^25

find_dense_clusters <- function(source, rules, settings) {
  call <- settings$call
  if (source$size == 0L) {
    stop_argument(call, "`x` has no points. Pass at least one.")
  }
  pairs <- choose(source$size, 2)
  rules$max_pairs <- pairs
  if (pairs > min_refused_pairs) {
    check_distances_from(source, 1L, distance_faults$missing, settings)
    room <- available_memory_cpp() - working_bytes - 24 * source$size
    rules$max_pairs <- min(pairs, max(room / 9, min_checked_bytes / 8))
    share <- estimate_share_within(source, rules$radius, settings)
    if (share >= 0.9 || share * pairs > 2 * rules$max_pairs) {
      stop_radius_too_large(rules, share, call)
    }
  }
  clusters <- integer(source$size)
  native <- function(data, metric, ctx) dbscan_cpp(clusters, data, metric, rules, ctx)
  run_stats <- run_on_source(native, source, settings)
  if (run_stats$too_many_pairs) stop_radius_too_large(rules, 0, call)
  stop_if_faulty(source, run_stats$faulty_point, distance_faults$missing, settings)
  clusters
}

# From 16 evenly spaced columns of the lower triangle.
estimate_share_within <- function(source, radius, settings) {
  points <- ceiling((1:16 - 0.5) / 16 * source$size)
  within <- vapply(points, FUN.VALUE = 0, function(point) {
    sum(distances_from(source, point, settings, from = point) <= radius, na.rm = TRUE)
  })
  sum(within) / sum(source$size - points)
}

stop_radius_too_large <- function(rules, share, call) {
  pairs <- if (share >= 0.9) {
    "nearly every pair of points"
  } else {
    sprintf("more pairs than the %s that fit in memory", format_count(round(rules$max_pairs)))
  }
  message <- paste0(
    sprintf("`eps = %s` joins %s. ", format(rules$radius), pairs),
    if (rules$radius > 0) "Lower it: the distances of gpuKnn() show how near the neighbours are. ",
    "If many points are equal, pass each distinct point once, with its count in `weights`."
  )
  stop_gpustats(message, if (share >= 0.9) "argument" else "memory", call)
}
