bench_cpu <- function() {
  rbind(
    in_new_process(quote(bench_cpu_distances("classic", rounds = 5, calls = 10))),
    in_new_process(quote(bench_cpu_distances("wide", rounds = 1, calls = 1))),
    bench_cpu_product()
  )
}

bench_cpu_product <- function() {
  set.seed(1)
  a <- normal_matrix(2048, 2048)
  b <- normal_matrix(2048, 2048)
  check_product(cpuMatMult(a, b), a, b)
  times <- c(
    median_seconds(list(gpustats = function() cpuMatMult(a, b)), rounds = 5),
    median_seconds(list(R = function() a %*% b), rounds = 3)
  )
  note("CPU product 2048", times)
  figure("CPU product 2048", "times %*%", times[["R"]] / times[["gpustats"]])
}

bench_cpu_distances <- function(name, rounds, calls) {
  x <- workload(name)
  threads <- gpustats:::thread_count()
  ours <- function() gpuDist(x, device = "cpu")
  check_distances(ours(), x, "euclidean")
  peers <- list(
    parallelDist = function() parallelDist::parDist(x, threads = threads),
    Rfast = function() Rfast::Dist(x, result = "vector", parallel = TRUE),
    Rfast_square = function() Rfast::Dist(x, result = "matrix", parallel = TRUE)
  )
  times <- median_seconds(list(gpustats = ours), rounds = 9, calls)
  if (all(vapply(c("parallelDist", "Rfast"), requireNamespace, NA, quietly = TRUE))) {
    RcppParallel::setThreadOptions(numThreads = threads)
    times <- c(times, median_seconds(peers, rounds, calls))
  }
  note(paste("CPU", name), times)
  ratio <- min(times[names(peers)]) / times[["gpustats"]]
  target <- c(classic = 10, wide = 30)[[name]]
  figure(paste("CPU", name), "times the faster peer", ratio, at_least = target)
}
