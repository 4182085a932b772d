# Run by configure and configure.win, from the top of the package. Decides what to build, writes
# the build files and inst/build-record.dcf, and prints a summary.

# A path here is bytes, in any encoding or none.
if (.Platform$OS.type == "unix") {
  invisible(Sys.setlocale("LC_CTYPE", "C"))
}
# R has passed over a TMPDIR that it cannot use, as nvcc would not.
Sys.setenv(TMPDIR = tempdir())

shared <- c("R/setup-cuda-versions.R", "R/setup-toolkit-search.R")
for (file in c(shared, Sys.glob("tools/detect/*.R"))) {
  source(file)
}

quit(status = configure(commandArgs(trailingOnly = TRUE), real_machine()))
