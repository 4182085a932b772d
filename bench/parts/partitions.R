# Silhouettes and PAM, against cluster and scikit-learn.

# list(x, centre): points about ten centres, in no order, and the number of each one's centre.
simulated_blobs <- function(rows, columns) {
  set.seed(1)
  centres <- 3 * normal_matrix(10, columns)
  centre <- sample(10L, rows, TRUE)
  list(x = centres[centre, ] + stats::rnorm(rows * columns), centre = centre)
}

# c(gpu, cpu) for `ours(device)`, after `check()` of each device's result. A slow call is timed
# once.
seconds_on_devices <- function(ours, check) {
  vapply(c(gpu = "cuda", cpu = "cpu"), FUN.VALUE = 0, function(device) {
    if (!device %in% devices()) {
      return(NA_real_)
    }
    result <- NULL
    first <- seconds(function() result <<- ours(device))
    check(result)
    if (first > 3) first else median_seconds(list(function() ours(device)), rounds = 3)
  })
}

# list(value, seconds) of one call, which may need a `package`.
time_once <- function(action, package = "base") {
  if (!requireNamespace(package, quietly = TRUE)) {
    return(list(seconds = NA_real_))
  }
  value <- NULL
  time <- seconds(function() value <<- action())
  list(value = value, seconds = time)
}

# c(seconds, bytes) of one call on the GPU, after a small one has started it. The bytes are the peak
# of the process's memory, beyond what it held before.
time_large <- function(ours, x, check) {
  ours(x[1:2000, ], 1:2000)
  gc()
  before <- status_bytes("VmRSS")
  writeLines("5", "/proc/self/clear_refs")
  timed <- time_once(function() ours(x, seq_len(nrow(x))))
  bytes <- status_bytes("VmHWM") - before
  check(timed$value)
  c(seconds = timed$seconds, bytes = bytes)
}

# A row for each of `at_least`, which is named by device. `times` has those names and the `peer`'s.
speed_ups <- function(work, times, peer, at_least) {
  do.call(rbind, lapply(names(at_least), function(device) {
    measure <- sprintf("times %s, on the %s", peer, toupper(device))
    figure(work, measure, times[[peer]] / times[[device]], at_least = at_least[[device]])
  }))
}

check_widths <- function(found, x, clusters) {
  for (i in c(1, nrow(x))) {
    means <- rowsum(sqrt(colSums((t(x) - x[i, ])^2)), clusters) /
      (tabulate(clusters) - (1:10 == clusters[[i]]))
    within <- means[[clusters[[i]]]]
    between <- min(means[-clusters[[i]]])
    stopifnot(abs(found[i, 3] - (between - within) / max(within, between)) <= 1e-12)
  }
}

bench_silhouette <- function() {
  times <- in_new_process(quote({
    data <- simulated_blobs(50000, 50)
    ours <- function(device) gpuSilhouette(data$centre, data$x, device = device)
    check <- function(found) check_widths(found, data$x, data$centre)
    file <- tempfile()
    writeBin(as.double(rbind(data$centre, t(data$x))), file)
    scikit <- run_python(c("bench/scikit_silhouette.py", file, 50000))
    c(seconds_on_devices(ours, check), "scikit-learn" = scikit)
  }))
  note("silhouette, 50,000 x 50", times)
  stored <- in_new_process(quote({
    data <- simulated_blobs(10000, 50)
    d <- gpuDist(data$x)
    theirs <- time_once(function() cluster::silhouette(data$centre, d), "cluster")
    ours <- function(device) gpuSilhouette(data$centre, d, device = device)
    check <- function(found) stopifnot(identical(c(found), c(theirs$value)))
    c(seconds_on_devices(ours, check), cluster = theirs$seconds)
  }))
  note("silhouette, a dist of 10,000", stored)
  rbind(
    speed_ups("silhouette, 50,000 x 50", times, "scikit-learn", c(cpu = 5)),
    speed_ups("silhouette, a dist of 10,000", stored, "cluster", c(cpu = 1))
  )
}

bench_large_silhouette <- function() {
  found <- in_new_process(quote({
    data <- simulated_blobs(1e6, 50)
    ours <- function(x, rows) gpuSilhouette(data$centre[rows], x, device = "cuda")
    time_large(ours, data$x, function(found) check_widths(found, data$x, data$centre))
  }))
  work <- "silhouette, 1,000,000 x 50"
  rbind(
    figure(work, "s", found[["seconds"]], at_most = 20),
    figure(work, "MB beyond the input", found[["bytes"]] / 1e6, at_most = 1000)
  )
}

bench_pam <- function() {
  times <- in_new_process(quote({
    x <- simulated_blobs(5000, 10)$x
    theirs <- time_once(function() cluster::pam(x, 10), "cluster")
    check <- function(fit) stopifnot(identical(fit[2:3], theirs$value[2:3]))
    ours <- function(device) gpuPam(x, 10, device = device)
    c(seconds_on_devices(ours, check), cluster = theirs$seconds)
  }))
  note("PAM, 5,000", times)
  speed_ups("PAM, 5,000", times, "cluster", c(gpu = 50, cpu = 5))
}

bench_large_pam <- function() {
  found <- in_new_process(quote({
    data <- simulated_blobs(1e5, 10)
    check <- function(fit) {
      nearest <- gpuKnn(fit$medoids, 1, data$x)
      stopifnot(
        setequal(data$centre[fit$id.med], 1:10), identical(c(nearest$nn.index), fit$clustering),
        isTRUE(all.equal(mean(nearest$nn.dist), fit$objective[["swap"]]))
      )
    }
    time_large(function(x, rows) gpuPam(x, 10, device = "cuda"), data$x, check)
  }))
  figure("PAM, 100,000", "s", found[["seconds"]])
}
