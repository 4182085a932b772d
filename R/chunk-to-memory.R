# Gathers the chunks that workers compute into a result in the caller's memory.

# Calls `start(checkpoint)` to allocate the result in a checkpoint (see run_chunks()), and then
# `add(checkpoint, chunk)` for every chunk. Returns the checkpoint. `identity` hashes the input, so
# it is evaluated only if there is unfinished work to keep or to resume.
gather_chunks <- function(task, start, add, identity, workers, settings) {
  earlier <- the$unfinished
  the$unfinished <- NULL
  checkpoint <- if (!is.null(earlier) && identical(earlier$identity, identity)) earlier
  rm(earlier)
  if (is.null(checkpoint)) {
    done <- if (task$rows == 0) cbind(0, task$columns) else no_ranges
    checkpoint <- list2env(list(done = done, warns = FALSE), parent = emptyenv())
    start(checkpoint)
  }
  on.exit(checkpoint$save <- checkpoint$keep <- NULL)
  checkpoint$save <- function(chunk) add(checkpoint, chunk)
  checkpoint$keep <- function() {
    checkpoint$identity <- identity
    the$unfinished <- checkpoint
    "What was done is kept in this session."
  }
  run_chunks(task, checkpoint, workers, settings)
  checkpoint
}

# Copies each of a chunk's `values` into the result of the same name in `checkpoint`. Each is cut
# into `runs` contiguous runs, which are placed `stride` apart from `offset` on.
copy_chunk <- function(checkpoint, values, offset, runs = 1, stride = 0, settings) {
  for (name in names(values)) {
    copy <- function(ctx) {
      copy_chunk_cpp(checkpoint[[name]], values[[name]], offset, runs, stride, ctx)
    }
    run_on_host(copy, settings)
  }
}
