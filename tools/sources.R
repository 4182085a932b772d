# For builds other than R's own. Run it from the top of the checkout.
#
#   Rscript tools/sources.R package|cuda      prints a library's files, a compilation unit to a line
#   Rscript tools/sources.R build-id FOLDER   writes build_id.h there

source("tools/detect/sources.R")
args <- commandArgs(trailingOnly = TRUE)
if (args[[1L]] == "build-id") {
  write_build_id(args[[2L]])
} else {
  files <- switch(args[[1L]], package = package_sources(), cuda = cuda_library_sources())
  for (unit in compile_units(files)) {
    writeLines(paste0("src/", unit, collapse = " "))
  }
}
