# Computes a result a part at a time, in the caller's process or in a worker's.

# The most that the values of one step may take.
most_step_bytes <- 256 * 2^20
# The arithmetic instructions in a first step, which shows how fast the device is.
first_step_work <- c(gpu = 4e12, thread = 1e9)
# Narrower steps would spend their time reading the input.
least_step_columns <- 128

# A job that can be cut between the columns of its matrix of pairs. It holds only data, so that it
# can be sent to a worker.
#   part          the name of a function(data, span, site), which returns list(values, warns)
#   dim           of the matrix of pairs
#   work          as run_job() takes it, for the whole job
#   triangular    whether each column starts on the diagonal
#   column_bytes  the most that the values of one column take
# A result on disk adds the `path` of its values.
new_task <- function(part, data, dim, work, triangular = FALSE, column_bytes = 8 * dim[[1L]]) {
  list(
    part = part, data = data, rows = as.double(dim[[1L]]), columns = as.double(dim[[2L]]),
    work = work, triangular = triangular, column_bytes = column_bytes
  )
}

count_cells <- function(task, spans) {
  spans <- rbind(spans)
  above <- if (task$triangular) (spans[, 1L] + spans[, 2L] - 1) / 2 else 0
  sum((spans[, 2L] - spans[, 1L]) * (task$rows - above))
}

# How many columns from the start of `span` have about this many cells.
columns_for_cells <- function(task, span, cells) {
  ceiling(cells / count_cells(task, span[[1L]] + 0:1))
}

# What a process keeps from one part of a task to the next. A part's function may use:
#   settings
#   shelf            for native code to keep what it has made of the input
#   room(length)     a vector of at least that length, to fill
#   compute(native)  run_job() for this task
open_site <- function(task) {
  site <- list2env(list(task = task, shelf = new_shelf_cpp(), cells_per_second = 0))
  site$room <- function(length) {
    if (is.null(task$path)) {
      return(new_result(length, NULL, site$settings$call, "A part of the result"))
    }
    # Every step of a file goes through one buffer. What it does not use takes no memory.
    if (length(site$buffer) < length) {
      widest <- min(widest_step(task, site$settings), task$columns)
      site$buffer <- new_result(widest * task$rows, NULL, site$settings$call, "A panel")
    }
    site$buffer
  }
  site$compute <- function(native) {
    noted <- function(run) {
      site$device <- describe_device(run)
      native(run)
    }
    run_job(noted, task$work, c(site$settings, tick = site$tick))
  }
  site
}

close_site <- function(site) {
  clear_shelf_cpp(site$shelf)
  site$buffer <- NULL
}

widest_step <- function(task, settings) {
  max(floor(min(most_step_bytes, settings$memory) / task$column_bytes), 1)
}

# The start of `span` that should take about `seconds`.
next_step <- function(site, span, seconds) {
  task <- site$task
  settings <- site$settings
  cells <- if (site$cells_per_second > 0) {
    site$cells_per_second * seconds
  } else {
    on_gpu <- settings$device == "cuda" ||
      (settings$device == "auto" && prefers_gpu(task$work, settings))
    work <- if (on_gpu) first_step_work[["gpu"]] else first_step_work[["thread"]] * settings$threads
    count_cells(task, c(0, task$columns)) * min(work / task$work$instructions, 1)
  }
  width <- max(columns_for_cells(task, span, cells), least_step_columns)
  # Each step reads all the input, so a small rest does not get one of its own.
  if (diff(span) <= 1.5 * width) {
    width <- diff(span)
  }
  span[[1L]] + c(0, min(width, widest_step(task, settings)))
}

take_step <- function(site, span, seconds, report) {
  step <- next_step(site, span, seconds)
  cells <- count_cells(site$task, step)
  site$tick <- function(fraction) report(fraction * cells)
  started <- now()
  part <- get(site$task$part, mode = "function")(site$task$data, step, site)
  # The best rate, since a step that was cut short for a slow one would only be slower still.
  site$cells_per_second <- max(site$cells_per_second, cells / max(now() - started, 1e-4))
  c(list(span = step), part)
}

# The disk takes one panel while the next is computed, and is never further behind than that.
write_steps <- function(site, span, seconds, report) {
  task <- site$task
  flush <- function() run_on_host(function(run) flush_file_cpp(task$path, run), site$settings)
  deadline <- now() + seconds
  written <- list(span = span[c(1L, 1L)], warns = FALSE, checksums = character())
  repeat {
    before <- count_cells(task, written$span)
    rest <- c(written$span[[2L]], span[[2L]])
    part <- take_step(site, rest, seconds, function(cells) report(before + cells))
    flush()
    bytes <- 8 * task$rows * part$span
    write <- function(run) {
      write_file_cpp(task$path, bytes[[1L]], part$values[[1L]], diff(bytes), TRUE, run)
    }
    run_on_host(write, site$settings)
    written$span[[2L]] <- part$span[[2L]]
    written$warns <- written$warns || part$warns
    checksum <- fingerprint(part$values[[1L]], diff(bytes) / 8, site$settings)
    written$checksums[format_spans(rbind(part$span))] <- checksum
    report(count_cells(task, written$span))
    if (part$span[[2L]] == span[[2L]] || now() >= deadline) break
  }
  flush()
  written
}

# Does as much of `span` as takes about `seconds`, from its start, and calls `report(cells)` now and
# then. The receipt has the `span` that was done, whether it `warns`, the `device`, the
# `seconds` that it took, and its `values`; or, once those are safely in the task's file, the
# `checksums` of its panels, named by their spans.
work_on <- function(site, span, seconds, settings, report = function(cells) NULL) {
  site$settings <- settings
  started <- now()
  work <- if (is.null(site$task$path)) take_step else write_steps
  c(work(site, span, seconds, report), device = site$device, seconds = now() - started)
}
