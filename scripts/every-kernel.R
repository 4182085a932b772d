# Launches every variant of every kernel, on shapes that end inside a block, for compute-sanitizer.
# Each call starts with no workspace, so that its buffers are no larger than it has asked for.

library(gpustats)
set.seed(1)

check <- function(compute, ..., memory = Inf) {
  options(gpustats.memory = memory)
  gpustats:::release_cpp()
  for (precision in c("double", "single")) {
    on_device <- function(device) c(compute(..., device = device, precision = precision))
    stopifnot(all.equal(on_device("cuda"), on_device("cpu"), tolerance = 1e-5))
    gpustats:::release_cpp()
  }
}

options(gpustats.threads = 2)
clean <- matrix(sample(0:9, 70 * 37, replace = TRUE), 70)
gappy <- replace(clean / 4, c(5, 2000), NA)
for (method in names(gpustats:::the$metric_costs)) {
  check(gpuDist, clean, method, 2.5)
  # Streamed, and in several launches a tile.
  check(gpuDist, gappy, method, 2.5, memory = 3e4)
}
for (method in c("euclidean", "maximum", "manhattan")) {
  check(gpuDist, matrix(runif(2001 * 9, 1, 2), 2001), method)
}
for (memory in c(Inf, 3e4)) {
  check(gpuMatMult, clean, t(gappy), memory = memory)
  check(gpuCrossprod, 100L * clean, memory = memory)
}
cat("Every kernel ran, and agreed with the CPU.\n")
