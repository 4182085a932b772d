devices <- function() {
  c(if (gpuAvailable()) "cuda", "cpu")
}

status_bytes <- function(field) {
  line <- grep(paste0("^", field, ":"), readLines("/proc/self/status"), value = TRUE)
  1024 * as.double(gsub("[^0-9]", "", line))
}

# The peak bytes of a new process, R itself included, beyond the input, the result and CUDA's own.
spare_bytes <- function(job, device) {
  before <- status_bytes("VmRSS")
  if (device == "cuda") {
    stopifnot(gpuAvailable())
    if (job == "product") gpuMatMult(diag(2), diag(2), device = device)
  }
  cuda <- status_bytes("VmRSS") - before
  x <- if (job == "product") normal_matrix(6000, 6000) else workload(job)
  gc()
  writeLines("5", "/proc/self/clear_refs")
  result <- if (job == "product") gpuMatMult(x, x, device = device) else gpuDist(x, device = device)
  status_bytes("VmHWM") - cuda - 8 * length(x) - 8 * length(result)
}

bench_memory <- function() {
  jobs <- c("wide", "tall", "product")
  cases <- expand.grid(job = jobs, device = devices(), stringsAsFactors = FALSE)
  do.call(rbind, Map(f = function(job, device) {
    spare <- in_new_process(bquote(spare_bytes(.(job), .(device))))
    figure(paste(job, "on", device), "MB over input + result", spare / 1e6, at_most = 300)
  }, cases$job, cases$device))
}

# Seconds from a SIGINT, sent `delay` seconds into a run of calls, until R has it.
interrupt_latency <- function(job, delay) {
  stamp <- tempfile()
  send <- sprintf("sleep %f; date +%%s.%%N >%s; kill -INT %d", delay, shQuote(stamp), Sys.getpid())
  system2("sh", c("-c", shQuote(send)), wait = FALSE)
  run <- function() {
    deadline <- Sys.time() + 30
    while (Sys.time() < deadline) job()
    stop("No SIGINT came. A background job may ignore it, so run this in the foreground.")
  }
  answered <- tryCatch(run(), interrupt = function(condition) as.double(Sys.time()))
  answered - as.double(readLines(stamp))
}

bench_interrupt <- function() {
  set.seed(1)
  x <- normal_matrix(12000, 3000)
  long <- normal_matrix(3e5, 30)
  wide <- t(long)
  three_rows <- normal_matrix(3, 2e7)
  square <- x[1:4000, 1:1500]
  line <- three_rows[1:5e6]
  do.call(rbind, lapply(devices(), function(device) {
    jobs <- list(
      function() gpuDist(x, device = device),
      function() gpuDist(x, "minkowski", p = 2.5, device = device),
      function() gpuTcrossprod(x, device = device),
      function() gpuDistClust(long[1:30000, ], device = device),
      function() gpuKnn(long, 15, device = device),
      function() gpuKmeans(long, 100, 1000, device = device),
      function() gpuCor(x, method = "kendall", device = device),
      function() gpuCor(long, method = "kendall", device = device),
      function() gpuCorPairs(wide, top = 10, device = device),
      function() gpuMi(x, bins = 20, splineOrder = 4, device = device),
      function() gpuGranger(x[, 1:300], lag = 30, device = device),
      function() gpuDist(three_rows, "spearman", device = device),
      function() gpuDist(square, "mahalanobis", device = device),
      function() gpuKnn(line, 4e6, 0:1, device = device)
    )
    gpuMatMult(1, 1, device = device)
    worst <- max(mapply(interrupt_latency, rep(jobs, each = 3), c(0.1, 0.3, 0.7)))
    unit <- sprintf("s, worst of %d", 3 * length(jobs))
    figure(paste("Ctrl-C on", device), unit, worst, at_most = 0.5)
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

# The seconds and peak bytes of one call, in a process that has started the GPU.
measure_growth <- function(rows) {
  set.seed(1)
  x <- normal_matrix(rows, 100)
  ours <- function() gpuDist(x, device = "cuda")
  gpuDist(1:3, device = "cuda")
  writeLines("5", "/proc/self/clear_refs")
  before <- status_bytes("VmRSS")
  ours()
  c(
    result = choose(rows, 2), host = status_bytes("VmHWM") - before,
    device = gpustats:::gpu_usage_cpp()[["last_call"]],
    median_seconds(list(time = ours), rounds = 5)
  )
}

bench_growth <- function() {
  sizes <- lapply(c(3000, 30000), function(rows) in_new_process(call("measure_growth", rows)))
  growth <- sizes[[2L]] / sizes[[1L]]
  do.call(rbind, lapply(c("time", "host", "device"), function(what) {
    measure <- paste(what, if (what == "time") "grows by" else "memory grows by")
    figure("ten times the rows", measure, growth[[what]], at_most = round(growth[["result"]], 1))
  }))
}
