# The kernels alone, and those that need no doubles.

time_genotypes <- function(library) {
  x <- workload("genotypes")
  calls <- lapply(c(euclidean = "euclidean", binary = "binary"), checked_distances, x = x)
  times <- c(
    median_seconds(c(calls, host = host_share(list(x), choose(nrow(x), 2), library)), rounds = 7),
    kernel = vapply(calls, kernel_seconds, 0)
  )
  x <- x + 0.5
  c(times, kernel.double = kernel_seconds(function() gpuDist(x, device = "cuda")))
}

bench_genotypes <- function() {
  times <- in_new_process(call("time_genotypes", floor_library()))
  # A byte a value crosses the link, and the card's rate for doubles does not bind.
  floor <- max(times[["host"]], device_floor(0, 2e4 * 1e4, 8 * choose(2e4, 2)))
  note("genotypes", c(times, floor = floor))
  do.call(rbind, lapply(c("euclidean", "binary"), function(method) {
    work <- paste("genotypes", method)
    gain <- times[["kernel.double"]] / times[[paste0("kernel.", method)]]
    rbind(
      figure(work, "kernel, times that of doubles", gain, at_least = 10),
      figure(work, "over the floor", times[[method]] / floor, at_most = 1.5)
    )
  }))
}

bench_kernels <- function() {
  x <- workload("wide")
  counts <- round(1e4 * abs(x))
  time <- function(x, method = "euclidean", precision = "double") {
    kernel_seconds(function() gpuDist(x, method, device = "cuda", precision = precision))
  }
  times <- c(
    double = time(x), single = time(x, precision = "single"),
    "single with an offset" = time(x + 1e6, precision = "single"),
    "double with NA" = time(with_missing(x)), "genotypes with NA" = time(with_missing(counts %% 3)),
    bytes = time(counts %% 256), counts = time(counts),
    "counts with NA" = time(with_missing(counts)),
    "double manhattan" = time(x, "manhattan"), "single manhattan" = time(x, "manhattan", "single"),
    "bytes manhattan" = time(counts %% 256, "manhattan"),
    "counts manhattan" = time(counts, "manhattan"), binary = time(x, "binary"),
    canberra = time(x, "canberra"), "canberra on genotypes" = time(counts %% 3, "canberra"),
    device_floor(3 * choose(nrow(x), 2) * ncol(x), 0, 0)["arithmetic"]
  )
  note("kernels on wide", times)
  share <- times[["arithmetic"]] / times[["double"]]
  gain <- times[["double"]] / times[["single"]]
  rbind(
    figure("kernel of doubles", "share of the card's rate", share, at_least = 0.85),
    figure("kernel of floats", "times that of doubles", gain, at_least = 2)
  )
}
