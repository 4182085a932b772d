disk_budget <- 1e9
# Its square takes ten times the budget.
disk_order <- ceiling(sqrt(10 * disk_budget / 8))

# The fastest of three ways for dd: through the cache and then waiting for the disk; past the cache;
# and past it with four writers, which keeps the disk's queue full.
disk_seconds <- function(bytes) {
  write <- function(way, writers) {
    files <- tempfile(rep("dd", writers))
    on.exit(unlink(files))
    one <- "dd if=/dev/zero of=%s bs=16M iflag=count_bytes count=%.0f %s status=none &"
    command <- c(sprintf(one, shQuote(files), bytes %/% writers %/% 4096 * 4096, way), "wait")
    time <- seconds(function() system(paste(command, collapse = " ")))
    if (isTRUE(sum(file.size(files)) > 0.999 * bytes)) time else Inf
  }
  min(write("conv=fsync", 1), write("oflag=direct", 1), write("oflag=direct", 4))
}

# The seconds that it takes, and the peak bytes of the whole process beyond the input.
store_result <- function(job, device) {
  options(gpustats.memory = disk_budget)
  x <- normal_matrix(disk_order, 100)
  ours <- if (job == "gpuDist") gpuDist else gpuCor
  input <- if (job == "gpuDist") x else t(x)
  ours(input[1:9, 1:9], file = tempfile(), device = device)
  stored <- NULL
  time <- seconds(function() stored <<- ours(input, file = tempfile(), device = device))
  peak <- status_bytes("VmHWM") - 8 * length(x)
  columns <- c(1, disk_order, sample(disk_order, 20))
  if (job == "gpuDist") {
    stopifnot(identical(stored[, columns], gpuCrossDist(x, x[columns, ], device = "cpu")))
  } else {
    stopifnot(max(abs(stored[, columns] - stats::cor(input, input[, columns]))) < 1e-12)
  }
  c(seconds = time, peak = peak)
}

bench_disk <- function() {
  cases <- unique(rbind(cbind("gpuDist", devices()), c("gpuCor", devices()[[1L]])))
  before <- disk_seconds(8 * disk_order^2)
  found <- apply(cases, 1L, function(case) {
    in_new_process(bquote(store_result(.(case[[1L]]), .(case[[2L]]))))
  })
  disk <- c(before = before, after = disk_seconds(8 * disk_order^2))
  work <- paste(cases[, 1L], "to disk on", cases[, 2L])
  note("disk", c(disk, stats::setNames(found["seconds", ], work)))
  do.call(rbind, c(
    Map(figure, work, "times the disk's own", found["seconds", ] / mean(disk), at_most = 1.5),
    Map(figure, work, "peak MB over input", found["peak", ] / 1e6, at_most = 1000)
  ))
}

with_daemons <- function(count, code) {
  mirai::daemons(count, .compute = "bench")
  on.exit(mirai::daemons(0, .compute = "bench"))
  code
}

bench_cpu_workers <- function() {
  before <- options(gpustats.threads = 1)
  on.exit(options(before))
  ours <- function(x, ...) gpuKnn(x, 15, device = "cpu", ...)
  sample <- normal_matrix(8000, 128)
  x <- normal_matrix(ceiling(8000 * sqrt(30 / seconds(function() ours(sample)))), 128)
  times <- vapply(c(one = 1, two = 2), function(count) {
    with_daemons(count, {
      ours(sample[1:100, ], workers = "bench")
      nearest <- NULL
      time <- seconds(function() nearest <<- ours(x, workers = "bench"))
      check_neighbours(nearest, x, "euclidean")
      time
    })
  }, 0)
  note(sprintf("neighbours of %d x 128, by workers", nrow(x)), times)
  rbind(
    figure("one CPU worker", "s", times[["one"]], at_least = 20),
    figure("two CPU workers", "times one", times[["one"]] / times[["two"]], at_least = 1.7)
  )
}

# What falls to one of 64 workers among ten million points.
time_one_share <- function() {
  x <- normal_matrix(1e7, 50)
  query <- x[seq_len(nrow(x) / 64), ]
  gpuKnn(query, 15, device = "cuda")
  seconds(function() gpuKnn(x, 15, query, device = "cuda"))
}

bench_gpu_worker <- function() {
  times <- in_new_process(quote(with_daemons(1, {
    x <- workload("million")
    direct <- function() gpuKnn(x, 15, device = "cuda")
    daemon <- function() gpuKnn(x, 15, device = "cuda", workers = "bench")
    # Nobody can write in /proc, so everything goes as it would to another machine.
    by_message <- function() {
      before <- options(gpustats.scratch = "/proc")
      on.exit(options(before))
      daemon()
    }
    expected <- direct()
    stopifnot(identical(daemon(), expected), identical(by_message(), expected))
    c(
      median_seconds(list(direct = direct, daemon = daemon), 5),
      median_seconds(list("daemon, by message" = by_message), 1)
    )
  })))
  note("neighbours of 1,000,000", times)
  note("neighbours of 10,000,000", c("a 64th of them" = in_new_process(quote(time_one_share()))))
  figure("a GPU worker", "times direct", times[["daemon"]] / times[["direct"]], at_most = 1.3)
}
