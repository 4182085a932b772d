# Sparse input, the truncated SVD and the graph of neighbours.

with_threads <- function(threads, code) {
  before <- options(gpustats.threads = threads)
  on.exit(options(before))
  code
}

# Stops unless the components are eigenvectors of the covariance, and the scores are theirs.
check_components <- function(found, x) {
  last <- length(found$sdev)
  v <- found$rotation[, c(1, last)]
  scores <- as.vector(x %*% v) - rep(found$center %*% v, each = nrow(x))
  image <- as.matrix(Matrix::crossprod(x, matrix(scores, ncol = 2))) / (nrow(x) - 1)
  stopifnot(
    abs(scores - found$x[, c(1, last)]) < 1e-9,
    abs(image / rep(found$sdev[c(1, last)]^2, each = ncol(x)) - v) < 1e-9
  )
}

time_components <- function(x, device, rounds) {
  ours <- function() gpuPca(x, 50, device = device)
  found <- NULL
  first <- seconds(function() found <<- ours())
  check_components(found, x)
  if (rounds == 1) first else median_seconds(list(ours), rounds)
}

# irlba stops at a residual of 1e-5, and we at 1e-10.
irlba_seconds <- function(x) {
  if (!requireNamespace("irlba", quietly = TRUE)) {
    return(NA_real_)
  }
  set.seed(1)
  seconds(function() irlba::irlba(x, 50, center = Matrix::colMeans(x)))
}

bench_components <- function(name, times_irlba) {
  x <- sparse_workload(name)
  threads <- gpustats:::thread_count()
  times <- c(
    gpu = if (gpuAvailable()) time_components(x, "cuda", 5) else NA,
    cpu = time_components(x, "cpu", 1), irlba = irlba_seconds(x),
    "one thread" = with_threads(1, time_components(x, "cpu", 1)),
    pytorch = if (name == "many cells") python_seconds("pytorch.py", "components", x)
  )
  note(sprintf("%s, %.1f%% filled", name, 100 * length(x@x) / prod(dim(x))), times)
  work <- paste("components of", name)
  irlba <- times[["irlba"]]
  rbind(
    figure(work, "times irlba", irlba / times[["gpu"]], at_least = times_irlba),
    if (name == "many cells") figure(
      work, "times PyTorch", times[["pytorch"]] / times[["gpu"]], at_least = 2
    ),
    figure(
      work, "CPU, times irlba", irlba / times[["cpu"]], at_least = if (threads >= 16) 3 else NA
    ),
    figure(work, "one thread, over irlba", times[["one thread"]] / irlba, at_most = 1.5)
  )
}

bench_many_cells <- function() bench_components("many cells", 100)
bench_many_genes <- function() bench_components("many genes", 20)

# The answers on the real cells, against prcomp() and the dense matrix.
bench_real_cells <- function() {
  counts <- real_cells()$counts
  x <- counts / Matrix::rowSums(counts) * 1e4
  x@x <- log1p(x@x)
  dense <- unname(as.matrix(x))
  # These have enough entries for the CPU to form their cross product too.
  genes <- order(diff(x@p), decreasing = TRUE)[1:1500]
  exact <- stats::prcomp(pmin(scale(dense[, genes]), 10)[, ], center = FALSE, rank. = 50)
  state <- gpustats:::the
  on.exit(state$max_gram_order <- 4096L)
  cases <- expand.grid(device = devices(), order = c(4096L, 0L), stringsAsFactors = FALSE)
  do.call(rbind, Map(cases$device, cases$order, f = function(device, order) {
    state$max_gram_order <- order
    found <- gpuPca(x[, genes], scale. = TRUE, clip = 10, device = device)
    signs <- rep(sign(colSums(found$rotation * exact$rotation)), each = length(genes))
    check_neighbours(gpuKnn(x, 15, method = "cosine", device = device), dense, "cosine")
    work <- sprintf(
      "real cells on %s, by %s", device, if (order > 0) "cross product" else "Lanczos"
    )
    rbind(
      figure(work, "error of values", max(abs(found$sdev / exact$sdev[1:50] - 1)), at_most = 1e-9),
      figure(
        work, "error of vectors", max(abs(found$rotation * signs - exact$rotation)), at_most = 1e-6
      )
    )
  }))
}

bench_sparse_cosine <- function() {
  x <- sparse_workload("many genes")
  search <- function(x, device = "cuda") gpuKnn(x, 15, method = "cosine", device = device)
  on_cpu <- dense <- NULL
  times <- c(
    sparse = time_neighbours(x, "cosine"), cpu = seconds(function() on_cpu <<- search(x, "cpu")),
    dense = seconds(function() dense <<- search(suppressWarnings(as.matrix(x))))
  )
  stopifnot(identical(on_cpu, dense))
  note("cosine neighbours of many genes", times)
  figure(
    "cosine neighbours of many genes", "times dense", times[["dense"]] / times[["sparse"]],
    at_least = 3
  )
}

# The CPU backend and its peers answer a sample of the queries, and their times are scaled up.
bench_documents <- function() {
  x <- sparse_workload("documents")
  sampled <- 250L * gpustats:::thread_count()
  queries <- x[seq_len(sampled), ]
  on_cpu <- on_gpu <- NULL
  by_sample <- c(
    cpu = seconds(function() on_cpu <<- gpuKnn(x, 16, queries, "cosine", device = "cpu")),
    "scikit-learn" = python_seconds("scikit.py", sampled, x),
    proxyC = if (requireNamespace("proxyC", quietly = TRUE)) {
      seconds(function() proxyC::simil(x, queries, rank = 16))
    } else {
      NA
    }
  )
  times <- c(by_sample * nrow(x) / sampled, gpu = NA)
  if (gpuAvailable()) {
    search <- function() on_gpu <<- gpuKnn(x, 15, method = "cosine", device = "cuda")
    times[["gpu"]] <- median_seconds(list(search), 3)
    stopifnot(identical(on_gpu$nn.dist[seq_len(sampled), ], on_cpu$nn.dist[, -1]))
  }
  note("cosine neighbours of documents", times)
  work <- "cosine neighbours of documents"
  rbind(
    figure(work, "times scikit-learn", times[["scikit-learn"]] / times[["gpu"]], at_least = 20),
    figure(work, "times the CPU backend", times[["cpu"]] / times[["gpu"]]),
    figure(work, "CPU, times scikit-learn", times[["scikit-learn"]] / times[["cpu"]]),
    figure(work, "CPU, times proxyC", times[["proxyC"]] / times[["cpu"]], at_least = 1)
  )
}

bench_sparse_product <- function() {
  set.seed(1)
  x <- Matrix::rsparsematrix(1e5, 1000, 0.001)
  stopifnot(all.equal(gpuCrossprod(x), unname(as.matrix(Matrix::crossprod(x)))))
  ways <- sapply(c("auto", devices()), function(device) function() gpuCrossprod(x, device = device))
  times <- median_seconds(c(ways, Matrix = function() as.matrix(Matrix::crossprod(x))), 9, 5L)
  note("sparse cross product", times)
  figure("sparse cross product", "times Matrix", times[["Matrix"]] / times[["auto"]], at_least = 1)
}

# A list result needs every eigenvalue.
bench_few_axes <- function() {
  d <- gpuDist(workload("wide")[, 1:100], "manhattan")
  axes <- function(all) function() gpuCmdscale(d, list. = all, device = "cuda")
  expected <- abs(axes(TRUE)()$points)
  stopifnot(max(abs(abs(axes(FALSE)()) - expected)) < 1e-10 * max(expected))
  times <- median_seconds(list(two = axes(FALSE), all = axes(TRUE)), 3)
  note("two axes of 10,000 points", times)
  figure(
    "two axes of 10,000 points", "times all axes", times[["all"]] / times[["two"]], at_least = 5
  )
}

bench_snn <- function() {
  x <- workload("million")
  times <- median_seconds(rounds = 3, list(
    graph = function() gpuSnn(x, device = "cuda"),
    neighbours = function() gpuKnn(x, 20, self = TRUE, device = "cuda")
  ))
  note("graph of 1,000,000", times)
  figure(
    "graph of 1,000,000", "over its neighbours", times[["graph"]] / times[["neighbours"]],
    at_most = 1.5
  )
}

# The growth of a new process's peak, beyond the result and one copy of the input, in bytes.
spare_sparse_bytes <- function(name, job, device) {
  x <- sparse_workload(name)
  # Starts CUDA and its libraries.
  gpuPca(diag(9), 2, device = device)
  gc()
  before <- status_bytes("VmRSS")
  writeLines("5", "/proc/self/clear_refs")
  result <- switch(job,
    components = gpuPca(x, device = device),
    neighbours = gpuKnn(x, 15, x[1:2000, ], "cosine", device = device),
    correlations = gpuCor(x, method = "spearman", simplify = TRUE, device = device)
  )
  status_bytes("VmHWM") - before - as.double(utils::object.size(result)) - 12 * length(x@x)
}

bench_sparse_memory <- function() {
  cases <- merge(data.frame(device = devices()), data.frame(
    name = c("many cells", "many genes", "many genes", "documents", "many cells"),
    job = c("components", "components", "neighbours", "neighbours", "correlations")
  ))
  do.call(rbind, Map(cases$name, cases$job, cases$device, f = function(name, job, device) {
    spare <- in_new_process(bquote(spare_sparse_bytes(.(name), .(job), .(device))))
    figure(
      paste(job, "of", name, "on", device), "MB over result + copy", spare / 1e6, at_most = 300
    )
  }))
}
