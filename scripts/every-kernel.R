# Launches every kernel and compares it with the CPU, for compute-sanitizer to watch.
# Each call starts with no workspace, so that its buffers are no larger than it has asked for.

library(gpustats)
assign("always_single", TRUE, gpustats:::the)

numbers_in <- function(result) {
  if (is.list(result)) Filter(is.numeric, result) else c(result)
}

check <- function(compute, ..., memory = Inf) {
  options(gpustats.memory = memory)
  gpustats:::release_cpp()
  for (precision in c("double", "single")) {
    on_device <- function(device) numbers_in(compute(..., device = device, precision = precision))
    stopifnot(all.equal(on_device("cuda"), on_device("cpu"), tolerance = 1e-4))
    gpustats:::release_cpp()
  }
}

options(gpustats.threads = 2)
source("scripts/kernel-cases.R")
cat("Every kernel ran, and agreed with the CPU.\n")
