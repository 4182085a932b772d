# Computes one chunk of a result, in the caller's process or in a worker's.
#
# A chunk is a range of columns that is checkpointed as a unit. A panel is the range of columns that
# one native call computes. A chunk that goes to a file may have several panels; any other has one.

# The largest size of a panel's values.
max_panel_bytes <- 256 * 2^20
# The instructions in the first panel, on a GPU or per CPU thread. Its time calibrates later panels.
first_panel_instructions <- c(gpu = 4e12, thread = 1e9)
# A narrower panel would spend most of its time reading the input.
min_panel_columns <- 128

# A job that can be split between the columns of its matrix of pairs. It holds only data, so that it
# can be sent to a worker.
#   panel_fun     the name of a function(data, range, state), which returns list(values, warns)
#   data          its input
#   dim           the dimensions of the matrix of pairs
#   cost          the new_cost() of the whole job
#   triangular    whether each column starts on the diagonal
#   column_bytes  the largest size of one column's values
# A result on disk adds the `path` of its values.
new_chunked_task <- function(panel_fun, data, dim, cost, triangular = FALSE,
                             column_bytes = 8 * dim[[1L]]) {
  list(
    panel_fun = panel_fun, data = data, rows = as.double(dim[[1L]]), columns = as.double(dim[[2L]]),
    cost = cost, triangular = triangular, column_bytes = column_bytes
  )
}

# The number of elements of the result in one range, or in a matrix of ranges.
count_elements <- function(task, ranges) {
  ranges <- rbind(ranges)
  above <- if (task$triangular) (ranges[, 1L] + ranges[, 2L] - 1) / 2 else 0
  sum((ranges[, 2L] - ranges[, 1L]) * (task$rows - above))
}

# The number of columns, from the start of `range`, that hold about this many elements.
columns_for_elements <- function(task, range, elements) {
  ceiling(elements / count_elements(task, range[[1L]] + 0:1))
}

# What a process keeps from one chunk of a task to the next. A panel function may use:
#   settings            as from resolve_settings()
#   cache               where native code keeps the input that it has prepared
#   get_buffer(length)  a vector of at least that length, for the panel's values
#   compute(native)     run_job() for this task
new_task_state <- function(task) {
  state <- list2env(list(task = task, cache = new_cache_cpp(), elements_per_second = 0))
  state$get_buffer <- function(length) {
    if (is.null(task$path)) {
      return(new_result(length, NULL, state$settings$call, "A part of the result"))
    }
    # The panels of a file share one buffer. Pages that are never written take no memory.
    if (length(state$buffer) < length) {
      widest <- min(max_panel_columns(task, state$settings), task$columns)
      state$buffer <- new_result(widest * task$rows, NULL, state$settings$call, "A panel")
    }
    state$buffer
  }
  state$compute <- function(native) {
    noting_device <- function(ctx) {
      state$device <- describe_device(ctx)
      native(ctx)
    }
    run_job(noting_device, task$cost, c(state$settings, tick = state$tick))
  }
  state
}

close_task_state <- function(state) {
  clear_cache_cpp(state$cache)
  state$buffer <- NULL
}

max_panel_columns <- function(task, settings) {
  max(floor(min(max_panel_bytes, settings$memory) / task$column_bytes), 1)
}

# The columns at the start of `range` that should take about `seconds`.
next_panel <- function(state, range, seconds) {
  task <- state$task
  settings <- state$settings
  elements <- if (state$elements_per_second > 0) {
    state$elements_per_second * seconds
  } else {
    on_gpu <- settings$device == "cuda" ||
      (settings$device == "auto" && prefers_gpu(task$cost, settings))
    budget <- first_panel_instructions[[if (on_gpu) "gpu" else "thread"]]
    if (!on_gpu) budget <- budget * settings$threads
    count_elements(task, c(0, task$columns)) * min(budget / task$cost$instructions, 1)
  }
  width <- max(columns_for_elements(task, range, elements), min_panel_columns)
  # Each panel reads all the input, so a small remainder joins this panel.
  if (diff(range) <= 1.5 * width) {
    width <- diff(range)
  }
  range[[1L]] + c(0, min(width, max_panel_columns(task, settings)))
}

compute_panel <- function(state, range, seconds, on_progress) {
  columns <- next_panel(state, range, seconds)
  elements <- count_elements(state$task, columns)
  state$tick <- function(fraction) on_progress(fraction * elements)
  started <- now()
  panel <- get(state$task$panel_fun, mode = "function")(state$task$data, columns, state)
  # Keeps the best rate so far: one slow panel would shrink the next, and small panels are slower.
  state$elements_per_second <- max(state$elements_per_second, elements / max(now() - started, 1e-4))
  c(list(range = columns), panel)
}

# Computes panels and writes them to the task's file, for about `seconds`. The disk writes one panel
# while the next is computed, so at most one is unflushed.
write_panels <- function(state, range, seconds, on_progress) {
  task <- state$task
  flush <- function() run_on_host(function(ctx) flush_file_cpp(task$path, ctx), state$settings)
  deadline <- now() + seconds
  written <- list(range = range[c(1L, 1L)], warns = FALSE, checksums = character())
  repeat {
    before <- count_elements(task, written$range)
    remaining <- c(written$range[[2L]], range[[2L]])
    panel <- compute_panel(state, remaining, seconds, function(done) on_progress(before + done))
    flush()
    bytes <- 8 * task$rows * panel$range
    write <- function(ctx) {
      write_file_cpp(task$path, bytes[[1L]], panel$values[[1L]], diff(bytes), TRUE, ctx)
    }
    run_on_host(write, state$settings)
    written$range[[2L]] <- panel$range[[2L]]
    written$warns <- written$warns || panel$warns
    checksum <- fingerprint(panel$values[[1L]], diff(bytes) / 8, state$settings)
    written$checksums[format_ranges(rbind(panel$range))] <- checksum
    on_progress(count_elements(task, written$range))
    if (panel$range[[2L]] == range[[2L]] || now() >= deadline) break
  }
  flush()
  written
}

# Computes as much of `range`, from its start, as takes about `seconds`, and calls
# `on_progress(elements)` now and then. Returns the chunk, as a list of:
#   range            the columns that were computed
#   warns            whether they call for the function's warning
#   device, seconds  where it ran, and for how long
#   values           its values, unless they went to a file
#   checksums        otherwise, those of its flushed panels, named by their ranges
compute_chunk <- function(state, range, seconds, settings, on_progress = function(elements) NULL) {
  state$settings <- settings
  started <- now()
  compute <- if (is.null(state$task$path)) compute_panel else write_panels
  c(compute(state, range, seconds, on_progress), device = state$device, seconds = now() - started)
}
