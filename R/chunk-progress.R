# How long a part is given. Long ones waste less on starting, and short ones lose less to a kill.
chunk_seconds <- c(min = 1, max = 30)

# The progress of a task in parts, of which the spans `done` were finished by an earlier call.
new_chunk_progress <- function(task, done, label, enabled) {
  progress <- new_progress(label, enabled)
  total <- count_elements(task, c(0, task$columns))
  earlier <- count_elements(task, done)
  elements <- 0
  devices <- list()

  # `more` cells are done beyond those of the receipts.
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

  # Parts grow with the job, and shrink again near its end, so that none waits long for the last.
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
