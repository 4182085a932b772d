# Runs tests on each device and configuration, and in new processes.

skip_without_gpu <- function() {
  problem <- gpustats:::gpu_problem()
  if (is.null(problem)) {
    return(invisible())
  }
  if (Sys.getenv("GPUSTATS_TEST_GPU") == "required") {
    stop("GPUSTATS_TEST_GPU=required, but: ", problem, call. = FALSE)
  }
  testthat::skip("no GPU")
}

# Runs one seeded test body on both devices. It has `gpustats.device` set, and can read `device`.
test_each_device <- function(description, code) {
  code <- substitute(code)
  for (device in setdiff(c("cpu", "cuda"), Sys.getenv("GPUSTATS_TEST_WITHOUT"))) {
    test <- bquote(testthat::test_that(.(paste0(description, " [", device, "]")), {
      if (.(device) == "cuda") skip_without_gpu()
      withr::local_options(gpustats.device = .(device))
      withr::local_seed(1)
      .(code)
    }))
    eval(test, list(device = device), parent.frame())
  }
}

# Sets one of the package's own variables until the calling test ends.
local_state <- function(name, value, frame = parent.frame()) {
  state <- gpustats:::the
  before <- state[[name]]
  state[[name]] <- value
  withr::defer(assign(name, before, state), frame)
}

made_up_card <- function(multiprocessors, double_rate, capability = 86L) {
  gpustats:::card_rates(list(
    multiprocessors = multiprocessors, double_rate = double_rate, capability = capability
  ))
}

# Calls `check(label)` under each memory budget of the GPU or instruction set of the CPU, and then
# on one thread.
for_each_configuration <- function(device, check) {
  if (device == "cuda") {
    for (bytes in c(Inf, 2e6, 3e5, 4e4)) {
      withr::with_options(list(gpustats.memory = bytes), check(paste(bytes, "bytes")))
    }
  } else {
    for (instruction_set in gpustats:::instruction_sets_cpp()) {
      local_state("instruction_set", instruction_set)
      check(instruction_set)
    }
  }
  withr::with_options(list(gpustats.threads = 1), check("one thread"))
}

# Runs for minutes on either device, in little memory, unless it is stopped.
endless_job <- function() {
  withr::local_options(gpustats.memory = 4096)
  gpuDist(matrix(seq_len(4e6) / 7, 4000), "minkowski", p = 2.5)
}

# The output of `code` in a new R process. The command `shell` runs first, in the same shell, and
# `through` is a command prefix for Rscript.
in_new_process <- function(code, shell = ":", through = "") {
  testthat::skip_on_os("windows")
  script <- withr::local_tempfile(fileext = ".R")
  writeLines(c("options(cli.progress_show_after = 1e6)", deparse(code)), script)
  withr::local_envvar(R_LIBS = paste(.libPaths(), collapse = ":"), R_TESTS = "")
  rscript <- file.path(R.home("bin"), "Rscript")
  command <- paste(shell, "&&", through, shQuote(rscript), shQuote(script))
  system2("sh", c("-c", shQuote(command)), stdout = TRUE, stderr = TRUE, timeout = 400)
}
