#' Hierarchical clustering
#'
#' A fast [hclust()] with the same tree, ties included, and no limit of 65,536 points.
#' `gpuDistClust()` starts from the points and keeps their distances on the device, which is faster
#' and needs no room for them in R.
#'
#' In double precision on x86-64, `merge`, `height` and `order` are `identical()` to those of
#' `hclust(gpuDist(points))`, whatever the device and the threads. `precision = "single"` applies to
#' the distances of `gpuDistClust()` alone; the merging is always done in double.
#'
#' All the distances must fit in the device's memory at once: `4 * n^2` bytes for `n` points, so 40
#' GB for 100,000. Where they do not fit on the GPU, `device = "auto"` takes the CPU. Where they do
#' not fit there either, or with `device = "cuda"`, the call is refused at once.
#'
#' @section Linkages:
#' [hclust()]'s eight are `"ward.D"`, `"ward.D2"`, `"single"`, `"complete"`, `"average"`,
#' `"mcquitty"`, `"median"` and `"centroid"`. gputools' names add four. When clusters of sizes `nA`
#' and `nB` merge at height `h`, a cluster that was `dA` and `dB` from them is then at:
#'
#' | Linkage | Distance | The same as |
#' |---|---|---|
#' | `"ward"` | | `"ward.D"` |
#' | `"wpgma"` | `(dA + dB) / 2` | `"mcquitty"` |
#' | `"flexible"` | `(1 - beta) * (dA + dB) / 2 + beta * h` | `"flexible"` of `cluster::agnes()` |
#' | `"flexible group"` | as that, with the mean weighted by `nA` and `nB` | its `"gaverage"` |
#'
#' agnes takes `par.method = (1 - beta) / 2` for the first and `beta` for the second. gputools
#' itself exchanged the sizes in `"ward"`, and gave single linkage for `"flexible group"`.
#'
#' @param distances A `"dist"` object, as from [dist()], [gpuDist()] or [as.dist()], with no missing
#'   or infinite value. Or the `big.matrix` that `gpuDist(file = )` gives.
#' @param method,clustmethod A linkage, or the start of one.
#' @param members As in [hclust()]: `NULL`, or the size of the cluster that each point stands for.
#' @param beta For the two flexible linkages, from -1 to below 1. The default is gputools'; -0.25
#'   and -0.1 are the usual choices in ecology.
#' @param distmethod One of the [gpustats-metrics], or the start of one.
#' @inheritParams gpuDist
#' @return An object of class `"hclust"`, for [plot()], [cutree()], [as.dendrogram()] and so on.
#' @examples
#' tree <- gpuDistClust(USArrests, clustmethod = "average")
#' identical(tree$merge, hclust(dist(USArrests), "average")$merge)
#' plot(tree)
#' cutree(tree, 3)
#'
#' heatmap(as.matrix(mtcars), scale = "column", distfun = gpuDist, hclustfun = gpuHclust)
#' @export
gpuHclust <- function(distances, method = "complete", members = NULL, beta = 0.5,
                      device = getOption("gpustats.device", "auto"),
                      precision = getOption("gpustats.precision", "double")) {
  call <- sys.call()
  settings <- resolve_settings(device, precision, call)
  linkage <- check_linkage(method, beta, "`method`", call)
  if (!missing(distances) && is_big_matrix(distances, "distances", call)) {
    size <- nrow(distances)
    distances <- big_distances_reader(distances, "distances", call)
  } else {
    size <- check_distances(distances, call)
  }
  sizes <- check_members(members, size, call)
  tree <- run_hclust(distances, NULL, linkage, sizes, settings)
  as_hclust(tree, attr(distances, "Labels"), linkage, match.call(), attr(distances, "method"))
}

#' @rdname gpuHclust
#' @export
gpuDistClust <- function(points, distmethod = "euclidean", clustmethod = "complete", p = 2,
                         beta = 0.5, members = NULL,
                         device = getOption("gpustats.device", "auto"),
                         precision = getOption("gpustats.precision", "double"),
                         use = "everything") {
  call <- sys.call()
  settings <- resolve_settings(device, precision, call)
  if (is_string(distmethod) && distmethod %in% c(linkage_methods, names(linkage_aliases))) {
    stop_argument(
      call, "`distmethod` is the metric, and \"%1$s\" is a linkage. Pass `clustmethod = \"%1$s\"`.",
      distmethod
    )
  }
  metric <- check_metric(distmethod, p, "`distmethod`", call, use)
  linkage <- check_linkage(clustmethod, beta, "`clustmethod`", call)
  refuse_distances(points, "points", "Pass them to gpuHclust().", call)
  points <- as_points(points, "points", call, resident = TRUE, metric = metric)
  require_two_points(nrow(points), "points", call)
  require_columns(points, "points", call)
  sizes <- check_members(members, nrow(points), call)
  metric <- resolve_pairwise(metric, list(points))
  # No GPU holds the distances of this many points.
  if (nrow(points) > 4e5) require_room_first(choose(nrow(points), 2), list(points), call)
  x <- prepare_points(list(points = points), metric, settings)$points
  tree <- run_hclust(x, metric, linkage, sizes, settings)
  as_hclust(tree, rownames(points), linkage, match.call(), metric$name)
}

# Native code takes these by name.
linkage_methods <- c(
  "ward.D", "single", "complete", "average", "mcquitty", "median", "centroid", "flexible",
  "flexible group"
)
linkage_aliases <- c(ward.D2 = "ward.D", ward = "ward.D", wpgma = "mcquitty")
base_linkages <- c(linkage_methods[1:7], "ward.D2")

check_linkage <- function(method, beta, what, call) {
  name <- check_choice(
    method, c(linkage_methods, names(linkage_aliases)), what, call,
    first = base_linkages
  )
  is_valid <- function(beta) beta >= -1 && beta < 1
  beta <- check_number(beta, is_valid, "`beta`", "a number from -1 to below 1", call)
  method <- if (name %in% linkage_methods) name else linkage_aliases[[name]]
  list(name = name, method = method, squares = name == "ward.D2", beta = beta)
}

# Returns the number of points. As in hclust(), only the `Size` attribute is needed, not the class.
check_distances <- function(distances, call) {
  size <- if (!missing(distances)) attr(distances, "Size")
  if (!is_number(size) || !typeof(distances) %in% c("double", "integer", "logical")) {
    stop_argument(call, paste(
      "`distances` must be a \"dist\" object. Use as.dist() on a square matrix of distances,",
      "or gpuDistClust() on points."
    ))
  }
  size <- check_whole_number(size, 0L, .Machine$integer.max, "The `Size` of `distances`", call)
  require_two_points(size, "distances", call)
  pairs <- size * (size - 1) / 2
  if (length(distances) != pairs) {
    signal <- if (length(distances) < pairs) stop_argument else warn
    signal(
      call, "`distances` has %s values, but its `Size` of %d calls for %s. Compute it again.",
      format_count(length(distances)), size, format_count(pairs)
    )
  }
  size
}

require_two_points <- function(size, arg, call) {
  if (size < 2L) {
    stop_argument(call, "`%s` must have at least two points to cluster, not %d.", arg, size)
  }
}

check_members <- function(members, size, call) {
  if (is.null(members)) {
    return(rep(1, size))
  }
  members <- as_doubles(members)
  if (length(members) != size || !all(is.finite(members) & members > 0)) {
    stop_argument(call, "`members` must be NULL or %d numbers above 0, one for each point.", size)
  }
  members
}

# The cost of the distances and the merging. Merging time is proportional to the number of pairs on
# the CPU, and to the number of points on the GPU.
hclust_cost <- function(data, metric, size, settings) {
  pairs <- size * (size - 1) / 2
  cost <- if (is.null(metric)) {
    new_cost(pairs, 0, c(size, size), 8 * pairs)
  } else {
    metric_cost(metric, pairs, list(data), settings, returned = 0)
  }
  cost$instructions <- cost$instructions + 40 * pairs
  replace(cost, c("cpu", "gpu"), list(3.5e-8 * pairs, 3e-4 + 7e-6 * size))
}

# Returns list(merge, height, order). `data` holds points, or if `metric` is NULL it is distances or
# a big_distances_reader().
run_hclust <- function(data, metric, linkage, sizes, settings) {
  call <- settings$call
  size <- length(sizes)
  pairs <- size * (size - 1) / 2
  tree <- new_tree(size)
  native <- function(ctx) {
    copies <- (ctx$device == "cpu") + isTRUE(metric$pairwise)
    require_memory(8 * pairs * copies, sprintf("Clustering %s points", format_count(size)), call)
    hclust_cpp(tree, points_for(data, ctx), as.list(metric), linkage, sizes, ctx)
  }
  run_stats <- run_metric_job(native, metric, hclust_cost(data, metric, size, settings), settings)
  stop_if_not_finite(run_stats$failure, metric, linkage, call)
  tree
}

new_tree <- function(size) {
  list(merge = matrix(0L, size - 1L, 2L), height = double(size - 1L), order = integer(size))
}

stop_if_not_finite <- function(failure, metric, linkage, call) {
  arg <- if (is.null(metric)) "distances" else "points"
  if (failure[[1L]] == 1) {
    remedy <- if (any(metric$name %in% correlation_metrics) && !metric$pairwise) {
      paste(pairwise_remedy, "A row that is constant has no correlation, and must go.")
    } else {
      "Drop such points, fill in their missing values, or scale down values that overflow."
    }
    stop_argument(
      call, "In `%s`, the distance between points %d and %d is NA, NaN or infinite%s. %s",
      arg, failure[[2L]], failure[[3L]], if (linkage$squares) " once squared" else "", remedy
    )
  }
  if (failure[[1L]] > 1) {
    stop_argument(call, "The distances between clusters overflow. Scale `%s` down.", arg)
  }
}

as_hclust <- function(tree, labels, linkage, call, metric) {
  fields <- list(labels = labels, method = linkage$name, call = call, dist.method = metric)
  structure(c(tree, fields), class = "hclust")
}
