# Stops unless some queries, the first and last among them, have the neighbours that order() gives.
check_neighbours <- function(nearest, x, method, sampled = 20L) {
  queries <- c(1, nrow(x), sample(nrow(x), sampled))
  distances <- gpuCrossDist(x, x[queries, ], method, device = "cpu")
  for (i in seq_along(queries)) {
    expected <- setdiff(order(distances[, i])[1:16], queries[[i]])[1:15]
    stopifnot(
      identical(nearest$nn.index[queries[[i]], ], expected),
      identical(nearest$nn.dist[queries[[i]], ], distances[expected, i])
    )
  }
}

time_neighbours <- function(x, method = "euclidean", rounds = 3, device = "cuda") {
  ours <- function() gpuKnn(x, 15, method = method, device = device)
  check_neighbours(ours(), x, method)
  median_seconds(list(ours), rounds)
}

bench_neighbours <- function() {
  times <- in_new_process(quote({
    x <- workload("neighbours")
    c(
      gpustats = time_neighbours(x, rounds = 9),
      correlation = time_neighbours(x, "correlation"),
      manhattan = time_neighbours(x, "manhattan"),
      # Every query overflows the prefilter.
      "ten distinct rows" = time_neighbours(x[rep_len(1:10, nrow(x)), ]),
      embeddings = time_neighbours(workload("embeddings"), "cosine", rounds = 5),
      million = time_neighbours(workload("million"))
    )
  }))
  times[["half"]] <- pytorch_seconds("half-euclidean", workload("neighbours"))
  times[["half cosine"]] <- pytorch_seconds("half-cosine", workload("embeddings"))
  note("neighbours", times)
  measure <- "times PyTorch in half precision"
  rbind(
    figure("neighbours, 100,000 x 128", measure, times[["half"]] / times[["gpustats"]], 3),
    figure("neighbours, 100,000 x 768", measure, times[["half cosine"]] / times[["embeddings"]], 2)
  )
}

# Normal points about 1,000 centres, the nearest two of which are 10 deviations apart. The columns'
# noise is one sample, rotated, since drawing all of it would take longer than the search.
many_blobs <- function(rows, columns) {
  set.seed(1)
  centres <- normal_matrix(1000, columns)
  centres <- centres * 10 / min(stats::dist(centres))
  blob <- sample(1000L, rows, replace = TRUE)
  noise <- stats::rnorm(rows)
  vapply(seq_len(columns), FUN.VALUE = noise, function(j) {
    cut <- sample(rows - 1L, 1L)
    centres[blob, j] + c(noise[(cut + 1L):rows], noise[1:cut])
  })
}

bench_many_neighbours <- function() {
  time <- in_new_process(quote({
    x <- many_blobs(1e7, 50)
    gpuKnn(x[1:2000, ], 15, device = "cuda")
    found <- time_once(function() gpuKnn(x, 15, device = "cuda"))
    check_neighbours(found$value, x, "euclidean", 2L)
    found$seconds
  }))
  figure("neighbours, 10,000,000 x 50 in blobs", "s", time, at_most = 15)
}

bench_cell_neighbours <- function() {
  time <- in_new_process(quote(time_neighbours(gpuPca(sparse_workload("many cells"), 50)$x)))
  figure("neighbours, 50 components of 1,000,000 cells", "s", time)
}

bench_cpu_neighbours <- function() {
  ours <- quote(time_neighbours(workload("neighbours"), rounds = 1, device = "cpu"))
  times <- c(
    cpu = in_new_process(ours),
    vapply(c(scikit = "scikit", faiss = "faiss"), peer_neighbour_seconds, 0, workload("neighbours"))
  )
  work <- "neighbours, 100,000 x 128"
  note(work, times)
  rbind(speed_ups(work, times, "scikit", c(cpu = 3)), speed_ups(work, times, "faiss", c(cpu = 1)))
}

bench_few_columns <- function() {
  do.call(rbind, lapply(2:3, function(columns) {
    make <- bquote(withr::with_seed(1, normal_matrix(1e6, .(columns))))
    times <- in_new_process(bquote({
      x <- .(make)
      check <- function(nearest) check_neighbours(nearest, x, "euclidean")
      seconds_on_devices(function(device) gpuKnn(x, 15, device = device), check)
    }))
    times[["SciPy"]] <- peer_neighbour_seconds("scipy", eval(make))
    work <- paste("neighbours, 1,000,000 x", columns)
    note(work, times)
    speed_ups(work, times, "SciPy", c(gpu = 1, cpu = 1))
  }))
}
