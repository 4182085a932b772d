same_tree <- function(a, b) {
  identical(a[1:3], b[1:3])
}

bench_clustering <- function() {
  rbind(
    in_new_process(quote(bench_tall_trees())),
    if (gpuAvailable()) in_new_process(quote(bench_huge_tree()))
  )
}

# fastcluster's seconds for each linkage, plus parallelDist's; NA without them. It has no ties to
# break here, so its merges must be those of `trees`.
peer_tree_seconds <- function(x, trees) {
  if (!all(vapply(c("parallelDist", "fastcluster"), requireNamespace, NA, quietly = TRUE))) {
    return(vapply(trees, function(tree) NA_real_, 0))
  }
  distances <- NULL
  compute <- function() distances <<- parallelDist::parDist(x, threads = gpustats:::thread_count())
  first <- median_seconds(list(parallelDist = compute), rounds = 3)
  second <- vapply(trees, function(tree) {
    seconds(function() stopifnot(fastcluster::hclust(distances, tree$method)$merge == tree$merge))
  }, 0)
  note("tall peers", c(first, second))
  first[[1L]] + second
}

bench_tall_trees <- function() {
  x <- workload("tall")
  methods <- c("average", if (gpuAvailable()) c("complete", "ward.D2", "single"))
  on_device <- function(device) {
    lapply(stats::setNames(nm = methods), function(method) {
      function() gpuDistClust(x, "euclidean", method, device = device)
    })
  }
  trees <- lapply(on_device("cpu"), function(cluster) cluster())
  cpu <- median_seconds(on_device("cpu")["average"], rounds = 3)
  note("tall trees, CPU", cpu)
  if (gpuAvailable()) {
    stopifnot(mapply(function(cluster, tree) same_tree(cluster(), tree), on_device("cuda"), trees))
    gpu <- median_seconds(on_device("cuda"), rounds = 5)
    note("tall trees", gpu)
  }
  peers <- peer_tree_seconds(x, trees)
  measure <- "times parallelDist + fastcluster"
  rbind(
    if (gpuAvailable()) {
      do.call(rbind, Map(figure, paste("tall", methods), measure, peers / gpu, at_least = 25))
    },
    figure("CPU tall average", measure, peers[["average"]] / cpu[["average"]], at_least = 1)
  )
}

# In a new process, so the time includes starting CUDA, and the peak memory includes CUDA's and R's.
bench_huge_tree <- function() {
  set.seed(1)
  x <- normal_matrix(1e5, 100)
  tree <- NULL
  time <- seconds(function() tree <<- gpuDistClust(x, "euclidean", "average", device = "cuda"))
  peak <- status_bytes("VmHWM")
  check_average_tree(tree, x)
  rbind(
    figure("100,000 average", "s", time, at_most = 30),
    figure("100,000 average", "GB of host memory", peak / 1e9, at_most = 2)
  )
}

# Stops unless some merges, the last among them, are at the mean distance between their two parts.
check_average_tree <- function(tree, x) {
  leaves <- function(nodes) {
    points <- integer()
    while (length(nodes) > 0L) {
      points <- c(points, -nodes[nodes < 0L])
      nodes <- c(tree$merge[nodes[nodes > 0L], ])
    }
    x[points, , drop = FALSE]
  }
  for (step in c(sample(nrow(x) / 2, 10), nrow(x) - 1L)) {
    across <- gpuCrossDist(leaves(tree$merge[step, 1L]), leaves(tree$merge[step, 2L]))
    stopifnot(abs(mean(across) / tree$height[[step]] - 1) < 1e-12)
  }
}

# Inputs on which R scans many rows again after each merge, or has many ties to break.
hard_distances <- function() {
  set.seed(1)
  n <- 3000
  lapply(gpuDist, X = list(
    "equal points" = numeric(n),
    "integer grid" = matrix(sample(4, n * 5, replace = TRUE), n),
    duplicates = normal_matrix(30, 3)[sample(30, n, replace = TRUE), ],
    "2,000 columns" = normal_matrix(n, 2000),
    "2,000 columns, uneven" = normal_matrix(n / 2, 2000) * stats::runif(n / 2),
    # Every row's nearest is the last, at every merge.
    "one hub" = diag(n / 3) * ((n / 3):1)
  ))
}

bench_hard_trees <- function() {
  methods <- gpustats:::base_linkages
  inputs <- hard_distances()
  do.call(rbind, Map(names(inputs), inputs, f = function(name, distances) {
    times <- vapply(methods, function(method) {
      expected <- NULL
      base <- seconds(function() expected <<- stats::hclust(distances, method))
      c(hclust = base, vapply(devices(), function(device) {
        ours <- function() gpuHclust(distances, method, device = device)
        stopifnot(same_tree(ours(), expected))
        seconds(ours)
      }, 0))
    }, double(1L + length(devices())))
    note(paste(name, "(slowest linkage)"), apply(times, 1L, max))
    do.call(rbind, lapply(devices(), function(device) {
      ratio <- min(times["hclust", ] / times[device, ])
      figure(paste(name, "on", device), "times hclust(), worst linkage", ratio, at_least = 1)
    }))
  }))
}

bench_kmeans <- function() {
  in_new_process(quote({
    x <- workload("million")
    fit <- function(how, centres, ...) suppressWarnings(how(x, centres, 20, ...))
    expected <- NULL
    base <- seconds(function() expected <<- fit(stats::kmeans, x[1:100, ], algorithm = "Lloyd"))
    exact <- c("cluster", "centers", "iter")
    stopifnot(identical(fit(gpuKmeans, x[1:100, ], device = "cuda")[exact], expected[exact]))
    times <- c(kmeans = base, median_seconds(rounds = 3, list(
      gpustats = function() fit(gpuKmeans, x[1:100, ], device = "cuda"),
      "from k-means++" = function() fit(gpuKmeans, 100, device = "cuda"),
      cpu = function() fit(gpuKmeans, x[1:100, ], device = "cpu")
    )))
    note("k-means", times)
    figure("k-means", "times kmeans()", base / times[["gpustats"]], at_least = 100)
  }))
}
