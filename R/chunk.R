#' Results on disk, and jobs across workers
#'
#' [gpuDist()], [gpuCrossDist()], [gpuUniFrac()] and [gpuCor()] can write a result that is larger
#' than memory to a `file`. They, [gpuKnn()] and [gpuCorPairs()] can share a job among `workers`, on
#' this machine or on others. The values are those of the plain call, as exactly as its help page
#' promises.
#'
#' @section On disk:
#' The result is a file-backed `bigmemory::big.matrix` of doubles. `file` has its values, and
#' `bigmemory::attach.big.matrix(paste0(file, ".desc"))` opens it in a later session. Beside the
#' input, the call holds a panel of at most 256 MiB, or `gpustats.memory` if that is less, and any
#' working copy of the input that the plain call makes. It checks first that the disk has room.
#'
#' `file` exists only when it is whole. Until then the values are in files whose names begin with
#' `paste0(file, ".partial")`. After a kill, Ctrl-C or a full disk, the same call goes on from
#' there, with any `device` and `workers`, and does again any part that has been damaged on disk.
#' A call with other data or arguments is refused, and so
#' is a second call while the first is running. bigmemory keeps a name that is `NA` as `"NA"`, and
#' drops the names of the `dimnames`.
#'
#' `overwrite = TRUE` discards the unfinished result of another call, and replaces a whole one. That
#' stays until the new one is whole, so the disk needs room for both.
#'
#' @section Across workers:
#' Start the workers with `mirai::daemons()`, keeping its dispatcher, and pass the name of their
#' compute profile: `"default"`, unless you gave `.compute`. Each needs this version of gpustats,
#' and room for the whole input. With `file`, each must see that folder under the same path.
#'
#' The workers of a machine are spread over its GPUs, unless they have called [chooseGpu()], and
#' they share its processors. With `device = "auto"`, one that has no GPU uses its CPU. Workers may
#' join at any time, and a faster one does more. The option `gpustats.threads` limits each of them,
#' unless it has set its own.
#'
#' The part of a worker that dies is tried again, up to three times, and that of one that stops
#' answering goes to an idle one. If the workers cannot finish,
#' the error has the class `gpustats_error_worker`, and the same call goes on from what they had
#' done. Without `file`, that is kept in memory until the next call with `workers`, or until
#' gpustats needs the room. Ctrl-C cancels the parts under way.
#'
#' The number of mirai tasks varies from run to run. If your own tasks rely on the `seed` of
#' `mirai::daemons()`, give gpustats another profile.
#'
#' @section Options:
#' \describe{
#'   \item{`gpustats.wait`}{The seconds to wait while no worker is connected; 10 by default. Raise
#'     it, up to `Inf`, where workers wait in a cluster's queue.}
#'   \item{`gpustats.scratch`}{A folder through which the input goes to the workers that can see it,
#'     and their results come back. The others get theirs through mirai, which is several times
#'     slower. The default, [tempdir()], serves the workers on this machine.}
#' }
#'
#' @name gpustats-scaling
#' @examplesIf requireNamespace("bigmemory", quietly = TRUE)
#' file <- tempfile(fileext = ".bk")
#' d <- gpuDist(USArrests, file = file)
#' d[1:3, c("Ohio", "Utah")]
#'
#' \dontrun{
#' mirai::daemons(4)
#' nearest <- gpuKnn(matrix(rnorm(5e7), 1e6), 15, workers = "default")
#' mirai::daemons(0)
#' }
NULL

# `file`, `overwrite` and `workers`, checked; or NULL if the call has neither file nor workers.
resolve_chunking <- function(file, overwrite, workers, call) {
  overwrite <- check_flag(overwrite, "`overwrite`", call)
  if (!is.null(file) || !is.null(workers)) {
    list(
      file = if (!is.null(file)) check_file(file, overwrite, call), overwrite = overwrite,
      workers = check_workers(workers, call)
    )
  }
}

# Computes the columns of `task` that `checkpoint` lacks. A checkpoint is an environment with:
#   done         the ranges that are finished
#   warns        whether any of them calls for the function's warning
#   save(chunk)  is called with each finished chunk
#   keep()       is called on a failure that can be resumed; returns a sentence on where the work is
run_chunks <- function(task, checkpoint, workers, settings) {
  label <- if (is.null(workers)) "Computing to disk" else "Computing on workers"
  progress <- new_chunk_progress(task, checkpoint$done, label, settings$progress)
  on.exit(progress$close())
  accept <- function(chunk) {
    checkpoint$done <- merge_ranges(rbind(checkpoint$done, chunk$range), task$columns)
    checkpoint$warns <- checkpoint$warns || chunk$warns
    checkpoint$save(chunk)
    progress$add(chunk)
  }
  quiet <- replace(settings, c("progress", "verbose"), FALSE)
  with_resume_hint(checkpoint, if (is.null(workers)) {
    run_locally(task, checkpoint, accept, progress, quiet)
  } else {
    run_on_workers(task, checkpoint, accept, progress, workers, quiet)
  })
  if (settings$verbose) {
    inform(progress$describe(), "gpustats_message_verbose")
  }
}

# Runs `code`. If the workers or the disk fail after some progress, adds to the error how to resume.
with_resume_hint <- function(checkpoint, code) {
  tryCatch(code, gpustats_error = function(error) {
    is_resumable <- inherits(error, c("gpustats_error_worker", "gpustats_error_disk"))
    if (is_resumable && nrow(checkpoint$done) > 0L) {
      kept <- checkpoint$keep()
      error$message <- paste(error$message, kept, "Repeat the call to go on from there.")
    }
    stop(error)
  })
}

run_locally <- function(task, checkpoint, accept, progress, settings) {
  state <- new_task_state(task)
  on.exit(close_task_state(state))
  repeat {
    left <- complement_ranges(checkpoint$done, task$columns)
    if (nrow(left) == 0L) break
    accept(compute_chunk(state, left[1L, ], progress$chunk_seconds(), settings, progress$show))
  }
}
