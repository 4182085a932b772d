# Loads the library built from toolchain.cu, and fails unless it can load cuBLAS.
library <- dyn.load(commandArgs(trailingOnly = TRUE))
failure <- .C(library$probe, "")[[1L]]
if (nzchar(failure)) {
  stop(failure, call. = FALSE)
}
