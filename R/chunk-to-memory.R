# A result that workers compute, and that the caller holds in memory.

# Returns a ledger, as run_parts() has it, after `start(ledger)` and then `add(ledger, receipt)` for
# every part. `identity` is evaluated only if there is unfinished work to keep or to resume.
gather_parts <- function(task, start, add, identity, workers, settings) {
  earlier <- the$unfinished
  the$unfinished <- NULL
  ledger <- if (!is.null(earlier) && identical(earlier$identity, identity)) earlier
  rm(earlier)
  if (is.null(ledger)) {
    done <- if (task$rows == 0) cbind(0, task$columns) else no_spans
    ledger <- list2env(list(done = done, warns = FALSE), parent = emptyenv())
    start(ledger)
  }
  on.exit(ledger$save <- ledger$keep <- NULL)
  ledger$save <- function(receipt) add(ledger, receipt)
  ledger$keep <- function() {
    ledger$identity <- identity
    the$unfinished <- ledger
    "What was done is kept in this session."
  }
  run_parts(task, ledger, workers, settings)
  ledger
}

# Copies the `values` of a part into the results of the same names. Each has `lines` runs, which go
# `stride` apart from `offset` on.
paste_part <- function(ledger, values, offset, lines = 1, stride = 0, settings) {
  for (name in names(values)) {
    paste <- function(run) paste_cpp(ledger[[name]], values[[name]], offset, lines, stride, run)
    run_on_host(paste, settings)
  }
}
