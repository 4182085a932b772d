# How long a part is given. Long ones waste less on starting, and short ones lose less to a kill.
part_seconds <- c(least = 1, most = 30)

# The progress of a task in parts, of which the spans `done` were finished by an earlier call.
new_tally <- function(task, done, label, enabled) {
  progress <- new_progress(label, enabled)
  total <- count_cells(task, c(0, task$columns))
  earlier <- count_cells(task, done)
  cells <- 0
  devices <- list()

  # `more` cells are done beyond those of the receipts.
  show <- function(more = 0) {
    progress$tick((earlier + cells + more) / total, earlier / total)
  }

  add <- function(receipt) {
    own <- count_cells(task, receipt$span)
    cells <<- cells + own
    share <- c(own / total, 1, receipt$seconds)
    devices[[receipt$device]] <<- colSums(rbind(devices[[receipt$device]], share))
    show()
  }

  # Parts grow with the job, and shrink again near its end, so that none waits long for the last.
  seconds <- function() {
    left <- progress$elapsed() * (total - earlier - cells) / max(cells, 1)
    min(max(min(progress$elapsed(), left) / 4, part_seconds[["least"]]), part_seconds[["most"]])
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

  list(show = show, add = add, part_seconds = seconds, describe = describe, close = progress$close)
}
