# Prints the native files of one library, a compilation unit to a line, for builds other than R's.
#
#   Rscript tools/sources.R package|cuda     from the top of the checkout

source("tools/detect/sources.R")
files <- switch(commandArgs(trailingOnly = TRUE),
  package = package_sources(),
  cuda = cuda_library_sources()
)
for (unit in compile_units(files)) {
  writeLines(paste0("src/", unit, collapse = " "))
}
