# gpuCor() and gpuCorPairs() with `file` or `workers`.

identify_correlations <- function(job, settings) {
  identify_call("gpuCor", given_sets(job$variables), job[c("use", "method")], settings)
}

correlation_task <- function(job, triangular, settings) {
  dim <- pair_attributes(job$variables)$dim
  # The names would go with every message.
  job$attributes <- NULL
  new_task("correlation_part", job, dim, correlation_work(job, settings), triangular)
}

# A process makes its working copy in its first part.
require_room_for_records <- function(job, site) {
  if (site$cells_per_second == 0) {
    bytes <- record_bytes(job$variables, correlation_copies(job), site$settings)
    require_memory(bytes, "A working copy of the data", site$settings$call)
  }
}

# Triangular columns all start on the row where the first does.
correlation_part <- function(job, span, site) {
  require_room_for_records(job, site)
  triangular <- site$task$triangular
  values <- site$room(diff(span) * (site$task$rows - if (triangular) span[[1L]] else 0))
  outcome <- site$compute(function(run) {
    fill_correlations(values, job, triangular, span, site$shelf, run)
  })
  list(values = list(coefficients = values), warns = outcome$no_deviation)
}

store_correlations <- function(job, scale, settings) {
  stored <- store_parts(
    correlation_task(job, FALSE, settings), job$attributes$dimnames,
    identify_correlations(job, settings),
    scale, settings
  )
  warn_of_no_deviation(stored$warns, settings$call)
  stored$matrix
}

gather_correlations <- function(job, workers, settings) {
  task <- correlation_task(job, is.null(job$variables$y), settings)
  start <- function(ledger) {
    ledger$coefficients <- new_result(job$size, job$attributes, settings$call)
  }
  add <- function(ledger, receipt) {
    corner <- receipt$span[[1L]] * (task$rows + task$triangular)
    columns <- count_columns(receipt$span)
    paste_part(ledger, receipt$values, corner, columns, task$rows, settings)
  }
  ledger <- gather_parts(
    task, start, add, list(identify_correlations(job, settings), job$attributes), workers, settings
  )
  if (task$triangular) {
    run_on_host(function(run) mirror_cpp(ledger$coefficients, run), settings)
  }
  warn_of_no_deviation(ledger$warns, settings$call)
  hand_over(ledger, "coefficients")
}

pair_part <- function(job, span, site) {
  require_room_for_records(job, site)
  found <- pairs_of_span(job, span, site$shelf, site$compute, site$settings$call)
  list(values = found, warns = FALSE)
}

identify_pairs <- function(job, settings) {
  adjustment <- list(job$adjustment$columns, matrix(as.integer(job$adjustment$rows)))
  arguments <- c(job["method"], job$cuts[c("threshold", "top", "min_n")], job["max_pairs"])
  identify_call("gpuCorPairs", c(given_sets(job$variables), adjustment), arguments, settings)
}

# The columns of its matrix of pairs are those of `x`.
gather_pairs <- function(job, workers, settings) {
  top <- job$cuts[["top"]]
  task <- new_task(
    "pair_part", job, rev(pair_attributes(job$variables)$dim), correlation_work(job, settings),
    triangular = is.null(job$variables$y) && top == 0, column_bytes = bytes_per_pair * top
  )
  start <- function(ledger) list2env(list(tables = list(), firsts = numeric(), pairs = 0), ledger)
  add <- function(ledger, receipt) {
    found <- receipt$values
    ledger$pairs <- ledger$pairs + length(found$table$i)
    if (found$too_many || (top == 0 && ledger$pairs > job$cuts[["most"]])) {
      stop_too_many(job$cuts, job$max_pairs, settings$call)
    }
    ledger$tables <- c(ledger$tables, list(found$table))
    ledger$firsts <- c(ledger$firsts, receipt$span[[1L]])
    ledger$verdicts <- found$verdicts
  }
  ledger <- gather_parts(task, start, add, identify_pairs(job, settings), workers, settings)
  list(table = do.call(Map, c(c, ledger$tables[order(ledger$firsts)])), verdicts = ledger$verdicts)
}
