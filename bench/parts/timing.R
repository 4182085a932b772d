# As system.time(), garbage collection before it included, on a finer clock.
seconds <- function(action, calls = 1L) {
  gc()
  start <- Sys.time()
  for (i in seq_len(calls)) action()
  as.double(Sys.time() - start, units = "secs") / calls
}

# The median time of each action. They take turns, so that all meet the same state of the machine.
median_seconds <- function(actions, rounds, calls = 1L) {
  times <- replicate(rounds, vapply(actions, seconds, 0, calls))
  stats::setNames(apply(rbind(times), 1L, stats::median), names(actions))
}

# The median time that the GPU's kernels take in a call, by its own clock.
kernel_seconds <- function(action) {
  before <- options(gpustats.verbose = TRUE)
  on.exit(options(before))
  assign("always_single", TRUE, gpustats:::the)
  said <- replicate(6L, utils::capture.output(invisible(action()), type = "message"))
  stats::median(as.double(sub(".*compute ([0-9.]+) ms.*", "\\1", said[-1L]))) / 1000
}

note <- function(work, times) {
  cat(sprintf("%s: %s\n", work, toString(sprintf("%s %.4g s", names(times), times))))
}

# A row of the closing table. A figure with no bound is there for the record.
figure <- function(work, measure, value, at_least = NA, at_most = NA) {
  target <- c(paste(">=", at_least), paste("<=", at_most))[!is.na(c(at_least, at_most))]
  met <- all(value >= at_least, value <= at_most, na.rm = TRUE)
  verdict <- if (is.na(value)) "not run" else if (met) "met" else "MISSED"
  if (length(target) == 0L) {
    target <- verdict <- ""
  }
  data.frame(work, measure, value = format(signif(value, 3)), target, verdict)
}

describe_machine <- function() {
  processor <- grep("^model name", readLines("/proc/cpuinfo"), value = TRUE)[1L]
  cat(
    R.version.string, "\nBLAS:", basename(extSoftVersion()[["BLAS"]]),
    "\nCPU:", sub(".*: ", "", processor), "with", gpustats:::thread_count(), "threads and",
    gpustats:::the$instruction_set, "\nGPU:", c(gpuDevices()$name, "none")[[1L]], "\n"
  )
}
