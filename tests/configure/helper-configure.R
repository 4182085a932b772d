top <- normalizePath("../..")
shared <- file.path(top, "R", c("setup-cuda-versions.R", "setup-toolkit-search.R"))
for (file in c(shared, list.files(file.path(top, "tools/detect"), full.names = TRUE))) {
  source(file, local = TRUE)
}

put <- function(path, lines = character()) {
  dir.create(dirname(path), recursive = TRUE, showWarnings = FALSE)
  writeLines(lines, path)
  Sys.chmod(path, "755")
}

# A copy of what configure reads, with empty sources.
local_source_folder <- function(frame = parent.frame()) {
  folder <- withr::local_tempdir(.local_envir = frame)
  file.copy(file.path(top, "cleanup"), folder)
  for (file in list.files(file.path(top, "src"), "[.](cpp|cu|h)$", recursive = TRUE)) {
    put(file.path(folder, "src", file))
  }
  folder
}

# Runs configure: list(status, said, record, makevars, files).
configure_on <- function(machine, args = character(), folder = local_source_folder()) {
  withr::local_dir(folder)
  errors <- testthat::capture_messages(
    summary <- utils::capture.output(status <- configure(args, machine))
  )
  read <- function(files) unlist(lapply(Sys.glob(files), readLines))
  list(
    status = status, said = paste(c(summary, errors), collapse = "\n"),
    record = if (file.exists("inst/build-record.dcf")) read_record("inst/build-record.dcf"),
    makevars = read("src/Makevars*"),
    files = grep("[.](cpp|cu|h)$", list.files(recursive = TRUE), value = TRUE, invert = TRUE)
  )
}

make_cuda_library <- function(folder, variables = character()) {
  target <- c("-C", file.path(folder, "src"), "-f", "Makevars", "gpustats_cuda.so")
  run_command("make", c(target, variables))$ok
}

read_record <- function(file) {
  as.list(read.dcf(file)[1, ])
}

# The record of a configure that must choose CUDA.
cuda_record <- function(machine, ...) {
  result <- configure_on(machine, ...)
  testthat::expect_identical(result$record$Backends, "CUDA and CPU", info = result$said)
  result$record
}

# A configure that must succeed with the CPU backend alone, and say this much.
expect_cpu_only <- function(machine, reason, remedy) {
  result <- configure_on(machine)
  testthat::expect_identical(result$status, 0L)
  testthat::expect_identical(result$record$Backends, "CPU only")
  testthat::expect_match(result$record$Reason, reason)
  testthat::expect_match(result$record$Remedy, remedy)
  testthat::expect_match(result$said, result$record$Remedy, fixed = TRUE)
  testthat::expect_false(any(grepl("gpustats_cuda", result$makevars)))
  invisible(result)
}
