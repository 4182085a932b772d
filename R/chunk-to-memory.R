# A result that workers compute, and that the caller holds in memory.

# Returns a ledger, as run_chunks() has it, after `start(ledger)` and then `add(ledger, receipt)` for
# every part. `identity` is evaluated only if there is unfinished work to keep or to resume.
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

# Copies the `values` of a part into the results of the same names. Each has `lines` runs, which go
# `stride` apart from `offset` on.
copy_chunk <- function(checkpoint, values, offset, runs = 1, stride = 0, settings) {
  for (name in names(values)) {
    copy <- function(ctx) paste_cpp(checkpoint[[name]], values[[name]], offset, runs, stride, ctx)
    run_on_host(copy, settings)
  }
}
