bench_distances <- function() {
  rbind(
    bench_classic(),
    bench_large("wide", "euclidean"), bench_large("wide", "manhattan"),
    bench_large("tall", "euclidean"), bench_large("genes", "euclidean")
  )
}

bench_classic <- function() {
  times <- in_new_process(quote({
    x <- workload("classic")
    stopifnot(identical(c(gpuDist(x, device = "cuda")), c(dist(x))))
    c(
      median_seconds(list(gpustats = function() gpuDist(x)), rounds = 9, calls = 200),
      median_seconds(list(alone = function() gpuDist(x)), rounds = 15),
      median_seconds(list(dist = function() dist(x)), rounds = 3)
    )
  }))
  times[["pytorch"]] <- pytorch_seconds("euclidean", workload("classic"), calls = 200)
  note("classic", times)
  rbind(
    figure("classic", "times dist()", times[["dist"]] / times[["gpustats"]], at_least = 2500),
    figure("classic", "times PyTorch", times[["pytorch"]] / times[["gpustats"]], at_least = 2)
  )
}

time_with_host_share <- function(name, method, library) {
  x <- workload(name)
  ours <- function() gpuDist(x, method, device = "cuda")
  host <- host_share(list(x), choose(nrow(x), 2), library)
  ours()
  median_seconds(list(gpustats = ours, host = host), rounds = 11)
}

# R collects garbage before it grows its heap for a large result. Started with a heap that has
# room, it does not: the "roomy" times show what is left.
bench_large <- function(name, method) {
  x <- workload(name)
  distances <- gpuDist(x, method, device = "cuda")
  check_distances(distances, x, method)
  stopifnot(identical(c(distances), c(gpuDist(x, method, device = "cpu"))))
  timing <- call("time_with_host_share", name, method, floor_library())
  times <- c(
    in_new_process(timing),
    roomy = in_new_process(timing, "--min-vsize=4G"),
    pytorch = pytorch_seconds(method, x)
  )
  instructions <- choose(nrow(x), 2) * ncol(x) * c(euclidean = 3, manhattan = 2)[[method]]
  device <- device_floor(instructions, 8 * length(x), 8 * length(distances))
  work <- paste(name, method)
  note(work, c(times, device))
  over_floor <- function(ours, host) times[[ours]] / max(device, times[[host]])
  rbind(
    figure(work, "times PyTorch", times[["pytorch"]] / times[["gpustats"]], at_least = 4),
    figure(work, "over the floor", over_floor("gpustats", "host"), at_most = 1.5),
    figure(work, "times PyTorch, roomy heap", times[["pytorch"]] / times[["roomy.gpustats"]]),
    figure(work, "over the floor, roomy heap", over_floor("roomy.gpustats", "roomy.host"))
  )
}

time_product <- function(n) {
  a <- normal_matrix(n, n)
  b <- t(a)
  ours <- function() gpuMatMult(a, b, device = "cuda")
  ours()
  median_seconds(list(gpustats = ours), rounds = 9)
}

bench_products <- function() {
  do.call(rbind, lapply(c(4096, 8192), function(n) {
    set.seed(1)
    a <- normal_matrix(n, n)
    b <- normal_matrix(n, n)
    check_product(gpuMatMult(a, b, device = "cuda"), a, b)
    times <- c(
      in_new_process(call("time_product", n)),
      median_seconds(list(R = function() a %*% b), rounds = 3),
      pytorch = pytorch_seconds("product", a)
    )
    work <- paste("product", n)
    note(work, times)
    rbind(
      figure(work, "times PyTorch", times[["pytorch"]] / times[["gpustats"]], at_least = 3),
      figure(work, "times %*%", times[["R"]] / times[["gpustats"]], at_least = 5)
    )
  }))
}

bench_first_call <- function() {
  library <- floor_library()
  once <- function() {
    c(
      gpustats = in_new_process(quote({
        x <- workload("classic")
        seconds(function() gpuDist(x))
      })),
      context = in_new_process(bquote({
        dyn_load_once(.(library))
        seconds(function() measure("create_context", library = .(library)))
      }))
    )
  }
  times <- apply(replicate(5, once()), 1L, stats::median)
  note("first call", times)
  figure("first gpuDist", "s over context", times[["gpustats"]] - times[["context"]], at_most = 0.3)
}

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
  figure(paste("CPU", name), "times the faster peer", ratio, at_least = 10)
}
