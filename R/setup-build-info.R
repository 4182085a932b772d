# What `configure` found and decided, as a list of fields. Each has a value for each of its lines.
build_record <- function() {
  if (is.null(the$build_record)) {
    fields <- read.dcf(system.file("build-record.dcf", package = "gpustats", mustWork = TRUE))
    the$build_record <- strsplit(fields[1L, ], "\n", fixed = TRUE, useBytes = TRUE)
  }
  the$build_record
}

has_cuda_build <- function() {
  nzchar(the$cuda_library)
}

# Nothing else of the CUDA library may be called until this has succeeded.
open_cuda_library <- function() {
  encode <- if (.Platform$OS.type == "windows") enc2utf8 else enc2native
  open_cuda_library_cpp(
    encode(the$cuda_library), encode(as.character(build_record()$Libraries)),
    encode(getLoadedDLLs()[["gpustats"]][["path"]])
  )
}

# What to say after "Can't load ...".
library_remedy <- function(record = build_record()) {
  if (all(file.exists(c(character(), record$Nvcc, record$Libraries)))) {
    return("Reinstall gpustats.")
  }
  paste(
    sprintf("The CUDA toolkit in %s has been removed.", dirname(dirname(record$Nvcc))),
    "Reinstall gpustats, to build it with another."
  )
}
