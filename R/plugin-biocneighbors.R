# The methods of GpuKnnParam(). BiocNeighbors has had three interfaces, which differ in where the
# index arrives:
#   1.x         as `BNINDEX` of findKNN() and its kin, or else `X` and `BNPARAM` do
#   2.0 to 2.4  as their `X`
#   later       as `BNINDEX` of findKnnFromIndex() and its kin
# nolint start: object_name_linter. The arguments are BiocNeighbors'.

define_knn_plugin <- function() {
  namespace <- asNamespace("BiocNeighbors")
  define_subclass("GpuKnnParam", "BiocNeighborParam", "BiocNeighbors", param_slots)
  slots <- c(points = "matrix", param = "GpuKnnParam")
  define_subclass("GpuKnnIndex", "BiocNeighborIndex", "BiocNeighbors", slots)
  handlers <- list(
    buildIndex = build_index, findKNN = search_nearest, queryKNN = search_nearest,
    findNeighbors = search_within, queryNeighbors = search_within, findDistance = search_farthest,
    queryDistance = search_farthest, findKnnFromIndex = search_nearest,
    queryKnnFromIndex = search_nearest, findNeighborsFromIndex = search_within,
    queryNeighborsFromIndex = search_within, findDistanceFromIndex = search_farthest,
    queryDistanceFromIndex = search_farthest
  )
  for (name in names(handlers)) {
    generic <- get0(name, namespace, inherits = FALSE)
    if (!methods::is(generic, "genericFunction")) next
    for (signature in index_signatures(name, generic@signature)) {
      define_method(generic, signature, handlers[[name]])
    }
  }
  if (methods::is(namespace$bnorder, "genericFunction")) {
    in_order <- function(x) seq_len(nrow(x@points))
    methods::setMethod(namespace$bnorder, "GpuKnnIndex", in_order, where = the$plugins)
  }
}

# The signatures for a generic that dispatches on these arguments.
index_signatures <- function(name, arguments) {
  param <- c(BNPARAM = "GpuKnnParam")
  index <- c(BNINDEX = "GpuKnnIndex")
  if (name == "buildIndex") {
    return(c(list(param), if ("X" %in% arguments) list(c(X = "matrix", param))))
  }
  if ("X" %in% arguments) {
    return(list(c(X = "GpuKnnIndex")))
  }
  if ("BNPARAM" %in% arguments) {
    return(list(c(BNINDEX = "missing", param), c(index, BNPARAM = "missing"), c(index, param)))
  }
  list(index)
}

plugin_call <- quote(GpuKnnParam())

# The points in rows, as the parameter's distance takes them.
read_plugin_points <- function(x, arg, transposed, param) {
  x <- as_points(x, arg, plugin_call, sparse = FALSE)
  if (anyNA(x)) {
    stop_argument(plugin_call, "`%s` has missing values. Drop such points, or fill them in.", arg)
  }
  if (check_flag(transposed, "`transposed`", plugin_call)) x <- t(x)
  if (param@distance != "Cosine") {
    return(x)
  }
  lengths <- sqrt(base::rowSums(x^2))
  x / ifelse(lengths > 0, lengths, 1)
}

# The index is only the points, since an exact search on a GPU needs no more.
build_index <- function(X, transposed = FALSE, ..., BNPARAM) {
  points <- read_plugin_points(X, "X", transposed, BNPARAM)
  class <- plugin_class("GpuKnnIndex")
  inherited <- if ("data" %in% names(class@slots)) {
    list(data = t(points), NAMES = rownames(points), distance = BNPARAM@distance)
  }
  do.call(methods::new, c(list(class, points = points, param = BNPARAM), inherited))
}

# What a search is given, as a list of:
#   points, queries  in rows
#   own              each query's row in `points`, or NULL if they are other points
#   method, device   as gpuKnn() takes them
read_search <- function(X, query, subset = NULL, transposed = FALSE, ..., BNINDEX, BNPARAM) {
  index <- if (!missing(BNINDEX)) {
    BNINDEX
  } else if (methods::is(X, "GpuKnnIndex")) {
    X
  } else {
    build_index(X, transposed && missing(query), BNPARAM = BNPARAM)
  }
  param <- index@param
  queries <- index@points
  if (!missing(query)) queries <- read_plugin_points(query, "query", transposed, param)
  rows <- seq_len(nrow(queries))
  if (!is.null(subset)) {
    rows <- as_argument_errors(stats::setNames(rows, rownames(queries))[subset], plugin_call)
    rows <- unname(rows)
    if (anyNA(rows)) {
      stop_argument(plugin_call, "`subset` is out of range. Pass rows that exist.")
    }
    queries <- queries[rows, , drop = FALSE]
  }
  list(
    points = index@points, queries = queries, own = if (missing(query)) rows, device = param@device,
    method = if (param@distance == "Manhattan") "manhattan" else "euclidean"
  )
}

# list(index, distance) of the `k` nearest points, other than a query itself.
nearest_others <- function(search, k) {
  count <- nrow(search$queries)
  if (k == 0L || count == 0L) {
    return(list(index = matrix(0L, count, k), distance = matrix(0, count, k)))
  }
  is_all <- identical(search$own, seq_len(nrow(search$points)))
  has_own <- !is.null(search$own) && !is_all
  found <- gpuKnn(
    search$points, k + has_own, if (!is_all) search$queries, search$method,
    device = search$device, precision = "double"
  )
  if (has_own) {
    # A query is dropped from its list, or the last neighbour is if duplicates have kept it out.
    is_dropped <- found$nn.index == search$own
    is_dropped[base::rowSums(is_dropped) == 0, k + 1L] <- TRUE
    found <- lapply(found, function(x) matrix(t(x)[!t(is_dropped)], count, byrow = TRUE))
  }
  stats::setNames(found, c("index", "distance"))
}

# `k` may have a value for each query.
check_plugin_k <- function(k, search) {
  is_count <- !missing(k) && is.numeric(k) && isTRUE(all(k >= 0))
  if (!is_count || !length(k) %in% c(1L, nrow(search$queries))) {
    stop_argument(plugin_call, "`k` must be a count of neighbours, or one for each point.")
  }
  most <- max(nrow(search$points) - !is.null(search$own), 0L)
  if (any(k > most)) {
    warn(
      plugin_call, "'k' capped at the number of observations%s",
      if (!is.null(search$own)) " minus 1" else ""
    )
  }
  as.integer(pmin(k, most))
}

search_nearest <- function(k, ..., get.index = TRUE, get.distance = TRUE, last = k) {
  search <- read_search(...)
  counts <- check_plugin_k(k, search)
  varies <- length(k) != 1L || inherits(k, "AsIs")
  if (!varies) last <- check_tolerance(last, "`last`", plugin_call)
  found <- nearest_others(search, max(counts, 0L))
  wanted <- Filter(Negate(isFALSE), list(index = get.index, distance = get.distance))
  Map(found[names(wanted)], wanted, f = function(x, form) {
    if (varies) {
      return(Map(function(i, count) x[i, seq_len(count)], seq_len(nrow(x)), counts))
    }
    if (last < counts) x <- x[, counts - last + seq_len(last), drop = FALSE]
    if (identical(form, "transposed")) t(x) else x
  })
}

# The distance to each query's k-th neighbour.
search_farthest <- function(k, ...) {
  search <- read_search(...)
  counts <- check_plugin_k(k, search)
  distances <- nearest_others(search, max(counts, 0L))$distance
  cbind(double(nrow(distances)), distances)[cbind(seq_len(nrow(distances)), counts + 1L)]
}

# The points within `threshold` of each query, the nearest first. BiocNeighbors 1.x counts a point
# as its own neighbour, and later versions do not.
search_within <- function(threshold, ..., get.index = TRUE, get.distance = TRUE) {
  search <- read_search(...)
  count <- nrow(search$queries)
  is_distance <- !missing(threshold) && is.numeric(threshold) && !anyNA(threshold)
  if (!is_distance || !length(threshold) %in% c(1L, count)) {
    stop_argument(plugin_call, "`threshold` must be a distance, or one for each point.")
  }
  threshold <- rep_len(threshold, count)
  own <- if (!"data" %in% names(plugin_class("GpuKnnIndex")@slots)) search$own
  width <- ceiling(max_block_bytes / 8 / max(nrow(search$points), 1))
  found <- lapply(split(seq_len(count), (seq_len(count) - 1L) %/% width), function(queries) {
    distances <- unname(gpuCrossDist(
      search$points, search$queries[queries, , drop = FALSE], search$method,
      device = search$device, precision = "double"
    ))
    lapply(seq_along(queries), function(j) {
      near <- setdiff(which(distances[, j] <= threshold[[queries[[j]]]]), own[queries[[j]]])
      near <- near[order(distances[near, j])]
      list(index = near, distance = distances[near, j])
    })
  })
  found <- unlist(unname(found), recursive = FALSE)
  fields <- c("index", "distance")[c(get.index, get.distance)]
  if (length(fields) == 0L) {
    return(lengths(lapply(found, `[[`, "index")))
  }
  sapply(fields, function(field) lapply(found, `[[`, field), simplify = FALSE)
}
# nolint end
