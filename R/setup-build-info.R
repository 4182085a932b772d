# What `configure` found and decided, as a list of fields. Each has a value for each of its lines.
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

# Nothing else of the CUDA library may be called until this has succeeded.
open_cuda_library <- function() {
  encode <- if (.Platform$OS.type == "windows") enc2utf8 else enc2native
  open_cuda_library_cpp(
    encode(the$cuda_library), encode(as.character(build_info()$Libraries)),
    encode(getLoadedDLLs()[["gpustats"]][["path"]])
  )
}

# What to say after "Can't load ...".
library_remedy <- function(build = build_info()) {
  if (all(file.exists(c(character(), build$Nvcc, build$Libraries)))) {
    return("Reinstall gpustats.")
  }
  paste(
    sprintf("The CUDA toolkit in %s has been removed.", dirname(dirname(build$Nvcc))),
    "Reinstall gpustats, to build it with another."
  )
}
