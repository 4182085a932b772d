# The progress bar and verbose report of a chunked task, and the time that a chunk should take.

# Bounds on the target time of a chunk. Long chunks have less overhead, and short ones lose less
# work when a process is killed.
chunk_seconds <- c(min = 1, max = 30)

# The progress of a chunked task. `done` has the ranges that an earlier call finished.
new_chunk_progress <- function(task, done, label, enabled) {
  progress <- new_progress(label, enabled)
  total <- count_elements(task, c(0, task$columns))
  earlier <- count_elements(task, done)
  elements <- 0
  devices <- list()

  # `more` is the number of elements done in a chunk that is still running.
  show <- function(more = 0) {
    progress$tick((earlier + elements + more) / total, earlier / total)
  }

  add <- function(chunk) {
    own <- count_elements(task, chunk$range)
    elements <<- elements + own
    share <- c(own / total, 1, chunk$seconds)
    devices[[chunk$device]] <<- colSums(rbind(devices[[chunk$device]], share))
    show()
  }

  # The target time of the next chunk: a quarter of the time elapsed or of the time left, whichever
  # is less. So chunks shrink near the end, and no worker waits long for the last one.
  seconds <- function() {
    left <- progress$elapsed() * (total - earlier - elements) / max(elements, 1)
    min(max(min(progress$elapsed(), left) / 4, chunk_seconds[["min"]]), chunk_seconds[["max"]])
  }

  describe <- function() {
    lines <- vapply(devices, function(sums) {
      sprintf("%.1f%% in %.0f parts, %.2f s", 100 * sums[[1L]], sums[[2L]], sums[[3L]])
    }, "")
    paste(collapse = "\n  ", c(
      sprintf("ran in parts, %.2f s in all.", progress$elapsed()),
      if (earlier > 0) sprintf("An earlier call: %.1f%%", 100 * earlier / total),
      sprintf("%s: %s", names(devices), lines)
    ))
  }

  list(show = show, add = add, chunk_seconds = seconds, describe = describe, close = progress$close)
}
