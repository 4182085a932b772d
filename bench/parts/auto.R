# The median time of one call on each device. They take turns in short runs, since a call leaves
# threads awake for the next.
time_devices <- function(compute, devices = c("cpu", "cuda", "auto")) {
  once <- function(device) {
    start <- gpustats:::steady_seconds_cpp()
    compute(device)
    gpustats:::steady_seconds_cpp() - start
  }
  for (device in devices) compute(device)
  calls <- min(max(round(0.01 / once("cpu")), 3), 20)
  run <- function(device) replicate(calls, once(device))
  apply(replicate(5L, vapply(devices, run, double(calls))), 2L, stats::median)
}

auto_cases <- function() {
  shapes <- c(
    lapply(c(10, 30, 100, 300, 1000, 3000), c, 2), lapply(c(10, 100, 200, 300, 500, 1000), c, 100),
    lapply(c(10, 30, 100, 300, 1000), c, 1000), list(c(10, 1e4), c(30, 1e5), c(100, 1e4))
  )
  squares <- lapply(c(10, 100, 200, 400, 800), rep, 2L)
  cases <- function(name, shapes, compute, make = identity) {
    lapply(shapes, function(shape) list(name = name, shape = shape, compute = compute, make = make))
  }
  c(
    cases("gpuDist", shapes, gpuDist),
    cases("gpuDist, whole", squares, gpuDist, round),
    cases("gpuCrossprod", squares, gpuCrossprod),
    cases("gpuCor", squares, function(x, device) gpuCor(x, simplify = TRUE, device = device)),
    cases("gpuKnn", lapply(c(10, 100, 300, 1000, 3000), c, 30), function(...) gpuKnn(k = 5, ...)),
    cases("gpuDistClust", lapply(c(10, 300, 1000, 2000, 4000), c, 30), gpuDistClust)
  )
}

time_auto <- function() {
  set.seed(1)
  do.call(rbind, lapply(auto_cases(), function(case) {
    x <- case$make(normal_matrix(case$shape[[1L]], case$shape[[2L]]))
    times <- time_devices(function(device) case$compute(x, device = device))
    data.frame(work = case$name, shape = paste(case$shape, collapse = " x "), as.list(times))
  }))
}

bench_auto <- function() {
  times <- in_new_process(quote(time_auto()))
  times$share <- times$auto / (1.3 * pmin(times$cpu, times$cuda) + 50e-6)
  shown <- cbind(times[1:2], ms = signif(1000 * times[3:5], 3), signif(times[6L], 2))
  print(shown, row.names = FALSE)
  worst <- tapply(times$share, times$work, max)
  measure <- "worst, over 1.3 x the better + 50 us"
  do.call(rbind, Map(figure, paste("auto", names(worst)), measure, worst, at_most = 1))
}
