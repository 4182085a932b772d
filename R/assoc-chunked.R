# gpuCor() and gpuCorPairs() with `file` or `workers`.

identify_correlations <- function(job, settings) {
  arguments <- c(job[c("use", "method")], maxPOutliers = job$max_outliers)
  identify_call("gpuCor", input_matrices(job$variables), arguments, settings)
}

correlation_task <- function(job, triangular, settings) {
  dim <- pair_attributes(job$variables)$dim
  # Workers do not need the dimnames, which would otherwise be sent with the task.
  job$attributes <- NULL
  new_chunked_task("correlation_panel", job, dim, correlation_cost(job, settings), triangular)
}

# A process prepares the columns during its first panel, so the memory is checked only then.
require_prepared_memory <- function(job, state) {
  if (state$elements_per_second == 0) {
    bytes <- prepared_bytes(job$variables, correlation_copies(job), state$settings)
    require_memory(bytes, "A working copy of the data", state$settings$call)
  }
}

# In a triangular task, every column of the panel starts at the diagonal row of its first column.
correlation_panel <- function(job, range, state) {
  require_prepared_memory(job, state)
  triangular <- state$task$triangular
  values <- state$get_buffer(diff(range) * (state$task$rows - if (triangular) range[[1L]] else 0))
  run_stats <- state$compute(function(ctx) {
    fill_correlations(values, job, triangular, range, state$cache, ctx)
  })
  list(values = list(coefficients = values), warns = run_stats$no_deviation)
}

store_correlations <- function(job, chunking, settings) {
  stored <- store_chunks(
    correlation_task(job, FALSE, settings), job$attributes$dimnames,
    identify_correlations(job, settings),
    chunking, settings
  )
  warn_of_no_deviation(stored$warns, settings$call)
  stored$matrix
}

gather_correlations <- function(job, workers, settings) {
  task <- correlation_task(job, is.null(job$variables$y), settings)
  start <- function(checkpoint) {
    checkpoint$coefficients <- new_result(job$size, job$attributes, settings$call)
  }
  add <- function(checkpoint, chunk) {
    corner <- chunk$range[[1L]] * (task$rows + task$triangular)
    columns <- count_columns(chunk$range)
    copy_chunk(checkpoint, chunk$values, corner, columns, task$rows, settings)
  }
  checkpoint <- gather_chunks(
    task, start, add, list(identify_correlations(job, settings), job$attributes), workers, settings
  )
  if (task$triangular) {
    run_on_host(function(ctx) mirror_cpp(checkpoint$coefficients, ctx), settings)
  }
  warn_of_no_deviation(checkpoint$warns, settings$call)
  take_result(checkpoint, "coefficients")
}

pair_panel <- function(job, range, state) {
  require_prepared_memory(job, state)
  found <- pairs_in_range(job, range, state$cache, state$compute, state$settings$call)
  list(values = found, warns = FALSE)
}

identify_pairs <- function(job, settings) {
  adjustment <- list(job$adjustment$columns, matrix(as.integer(job$adjustment$rows)))
  arguments <- c(
    job["method"], job$limits[c("threshold", "top", "min_n")], job["max_pairs"],
    maxPOutliers = job$max_outliers
  )
  identify_call("gpuCorPairs", c(input_matrices(job$variables), adjustment), arguments, settings)
}

# gpuCorPairs() on workers. The task is split by the columns of `x`, hence the reversed `dim`.
gather_pairs <- function(job, workers, settings) {
  top <- job$limits[["top"]]
  task <- new_chunked_task(
    "pair_panel", job, rev(pair_attributes(job$variables)$dim), correlation_cost(job, settings),
    triangular = is.null(job$variables$y) && top == 0, column_bytes = bytes_per_pair * top
  )
  start <- function(checkpoint) {
    list2env(list(tables = list(), starts = numeric(), pairs = 0), checkpoint)
  }
  add <- function(checkpoint, chunk) {
    found <- chunk$values
    checkpoint$pairs <- checkpoint$pairs + length(found$table$i)
    if (found$too_many || (top == 0 && checkpoint$pairs > job$limits[["max_pairs"]])) {
      stop_too_many(job$limits, job$max_pairs, settings$call)
    }
    checkpoint$tables <- c(checkpoint$tables, list(found$table))
    checkpoint$starts <- c(checkpoint$starts, chunk$range[[1L]])
    checkpoint$left_out <- found$left_out
  }
  checkpoint <- gather_chunks(task, start, add, identify_pairs(job, settings), workers, settings)
  tables <- checkpoint$tables[order(checkpoint$starts)]
  list(table = do.call(Map, c(c, tables)), left_out = checkpoint$left_out)
}
