# Tells apart the representations of a matrix that the package computes on.

# One of:
#   "gpuMatrix"     the user's S4 object, whose values may be on the GPU or in host memory
#   "device_array"  the GPU engine's handle to GPU memory, which never reaches the user
#   "sparse"        a sparse matrix in host memory, from R/input-sparse.R
#   "host"          anything else: after as_numbers(), an ordinary vector or matrix
matrix_kind <- function(x) {
  if (isS4(x)) {
    if (inherits(x, "gpuMatrix")) "gpuMatrix" else "host"
  } else if (inherits(x, "gpustats_array")) {
    "device_array"
  } else {
    if (inherits(x, "gpustats_sparse")) "sparse" else "host"
  }
}

# These do not call matrix_kind(), since every call makes a dozen such tests.
is_gpu_matrix <- function(x) {
  isS4(x) && inherits(x, "gpuMatrix")
}

is_device_array <- function(x) {
  is.list(x) && !isS4(x) && inherits(x, "gpustats_array")
}

# Whether `x` is a gpuMatrix whose values are on the GPU.
is_resident <- function(x) {
  is_gpu_matrix(x) && !is.null(device_location_cpp(x@values))
}

is_on_current_gpu <- function(x) {
  is_gpu_matrix(x) && identical(device_location_cpp(x@values)$gpu, the$gpu)
}
