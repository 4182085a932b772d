# What `configure` found and decided at install time, and loading the CUDA library that it built.

# The fields of build-record.dcf, as a list. Each is a character vector with an element per line.
build_info <- function() {
  if (is.null(the$build_info)) {
    fields <- read.dcf(system.file("build-record.dcf", package = "gpustats", mustWork = TRUE))
    the$build_info <- strsplit(fields[1L, ], "\n", fixed = TRUE, useBytes = TRUE)
  }
  the$build_info
}

has_cuda_build <- function() {
  nzchar(the$cuda_library)
}

# This must succeed before any other call into the CUDA library.
open_cuda_library <- function() {
  encode <- if (.Platform$OS.type == "windows") enc2utf8 else enc2native
  open_cuda_library_cpp(
    encode(the$cuda_library), encode(as.character(build_info()$Libraries)),
    encode(getLoadedDLLs()[["gpustats"]][["path"]])
  )
}

# The remedy that follows an error of "Can't load ...".
library_remedy <- function(build = build_info()) {
  if (all(file.exists(c(character(), build$Nvcc, build$Libraries)))) {
    return("Reinstall gpustats.")
  }
  paste(
    sprintf("The CUDA toolkit in %s has been removed.", dirname(dirname(build$Nvcc))),
    "Reinstall gpustats, to build it with another."
  )
}
