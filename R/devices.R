#' Find and choose a GPU
#'
#' `gpuAvailable()` says whether `device = "cuda"` would work. `gpuDevices()` lists the GPUs.
#' `chooseGpu()` picks the one that later calls use, and `getGpuId()` says which that is.
#'
#' Where `gpuAvailable()` is `FALSE`, the error of any call with `device = "cuda"` gives the reason.
#'
#' @param deviceId The `id` of a GPU in `gpuDevices()`. The first is 0.
#' @return
#' `gpuAvailable()`: `TRUE` or `FALSE`.
#'
#' `gpuDevices()`: a data frame with a row for each GPU, or none if CUDA cannot be used: `id`,
#' `name`, compute `capability`, `memory` in bytes, `multiprocessors`, and `double_rate`, the speed
#' of double precision as a fraction of single.
#'
#' `chooseGpu()`: the id in a list, as in gputools.
#'
#' `getGpuId()`: an integer, which is 0 until another GPU is chosen, even if there is none.
#' @examples
#' gpuDevices()
#' if (gpuAvailable()) {
#'   chooseGpu(0)
#' }
#' getGpuId()
#' @export
gpuAvailable <- function() {
  is.null(gpu_problem())
}

#' @rdname gpuAvailable
#' @export
gpuDevices <- function() {
  gpus <- tryCatch(list_gpus(), gpustats_error_device = function(error) list())
  field <- function(name, type) vapply(gpus, `[[`, type, name)
  data.frame(
    id = seq_along(gpus) - 1L,
    name = field("name", ""),
    capability = field("capability", ""),
    memory = field("memory", 0),
    multiprocessors = field("multiprocessors", 0L),
    double_rate = field("double_rate", 0)
  )
}

#' @rdname gpuAvailable
#' @export
chooseGpu <- function(deviceId = 0) {
  call <- sys.call()
  check_whole_number(deviceId, 0L, .Machine$integer.max, "`deviceId`", call)
  count <- tryCatch(length(list_gpus()), gpustats_error_device = function(error) {
    stop_gpustats(conditionMessage(error), "device", call)
  })
  id <- check_whole_number(deviceId, 0L, count - 1L, "`deviceId`", call)
  the$gpu_is_open <- the$gpu_is_open && id == the$gpu
  the$gpu <- id
  list(id)
}

#' @rdname gpuAvailable
#' @export
getGpuId <- function() {
  the$gpu
}

list_gpus <- function() {
  list_gpus_cpp(cuda_library())
}

# Why the chosen GPU cannot be used, or NULL if it can. Only success is remembered: a GPU that is
# busy or full now may not be later.
gpu_problem <- function() {
  if (the$gpu_is_open && !is_forked()) {
    return(NULL)
  }
  tryCatch(
    {
      open_gpu_cpp(cuda_library(), the$gpu)
      the$gpu_is_open <- TRUE
      NULL
    },
    gpustats_error_device = conditionMessage,
    gpustats_error_memory = conditionMessage
  )
}

require_gpu <- function(call) {
  problem <- gpu_problem()
  if (!is.null(problem)) {
    stop_gpustats(paste("`device = \"cuda\"` is not available.", problem), "device", call)
  }
}

# The path of the CUDA library, if this process may use it.
cuda_library <- function() {
  if (is_forked()) {
    stop_gpustats(paste(
      "CUDA does not work in a forked process, as under mclapply().",
      "The PSOCK workers of parallel::makeCluster() can use the GPU."
    ), "device")
  }
  if (!nzchar(the$cuda_library)) {
    stop_gpustats(paste("gpustats was built without CUDA.", build_record()[["Reason"]]), "device")
  }
  the$cuda_library
}

# What `configure` found and decided.
build_record <- function() {
  if (is.null(the$build_record)) {
    the$build_record <- read.dcf(system.file("build-record.dcf", package = "gpustats"))[1L, ]
  }
  the$build_record
}
