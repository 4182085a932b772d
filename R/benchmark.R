#' Time base R, the CPU backend and the GPU on this machine
#'
#' Times Euclidean distances, and products in double and in single precision, on square matrices
#' that double in size from 16 rows. It prints a table, and `plot()` shows where the GPU starts to
#' win.
#'
#' A time is that of a warm call, R matrix in and R object out: the median of five for calls under
#' a quarter of a second. Base R has no single precision, so its product in double stands in both.
#' Without a GPU the other two are timed, and a message says why.
#'
#' @param largest The most rows to try.
#' @param seconds A series stops before the size at which one call is likely to take this long.
#' @param x A result of `gpuBenchmark()`.
#' @param ... Not used.
#' @return Invisibly, a data frame of class `gpustats_benchmark` with a row for each `workload` and
#'   `size`, and the seconds that a call takes in `base`, `cpu` and `gpu`, or `NA` if not timed.
#' @seealso [gpuDoctor()]
#' @examples
#' timings <- gpuBenchmark(largest = 64)
#' plot(timings)
#' @export
gpuBenchmark <- function(largest = 4096, seconds = 2) {
  call <- sys.call()
  largest <- check_whole_number(largest, 32L, 32768L, "`largest`", call)
  seconds <- as_number(seconds)
  if (is.na(seconds) || seconds <= 0) {
    stop_argument(call, "`seconds` must be a number above 0.")
  }
  # Checks the options now. Otherwise a bad one would end every series early, with no error.
  resolve_settings("cpu", "double", call)
  old <- options(gpustats.verbose = FALSE, gpustats.progress = FALSE)
  on.exit(options(old))
  sizes <- as.integer(2^(4:floor(log2(largest))))
  timings <- time_workloads(sizes, seconds, gpu_for_benchmark(), call)
  print(timings)
}

gpu_for_benchmark <- function() {
  problem <- gpu_problem()
  if (!is.null(problem)) {
    inform(paste("the GPU is not timed.", problem), "gpustats_message_cpu")
  }
  is.null(problem)
}

time_workloads <- function(sizes, seconds, with_gpu, call) {
  inputs <- list()
  input <- function(size) {
    name <- as.character(size)
    if (is.null(inputs[[name]])) {
      require_memory(3 * 8 * size^2, sprintf("Matrices of %d rows", size), call)
      inputs[[name]] <<- pseudo_random_matrix(size, size)
    }
    inputs[[name]]
  }
  series <- function(compute) time_each_size(compute, input, sizes, seconds)
  workload <- function(name, base, compute) {
    data.frame(
      workload = name, size = sizes, base = base, cpu = series(function(x) compute(x, "cpu")),
      gpu = if (with_gpu) series(function(x) compute(x, "cuda")) else NA_real_
    )
  }
  product_in <- function(precision) {
    function(x, device) gpuMatMult(x, x, device = device, precision = precision)
  }
  base_product <- series(function(x) x %*% x)
  timings <- rbind(
    workload("Distances", series(stats::dist), function(x, device) {
      gpuDist(x, device = device, precision = "double")
    }),
    workload("Product, double", base_product, product_in("double")),
    workload("Product, single", base_product, product_in("single"))
  )
  timed <- timings[rowSums(!is.na(timings[names(series_labels)])) > 0L, ]
  structure(timed, row.names = seq_len(nrow(timed)), class = c("gpustats_benchmark", "data.frame"))
}

series_labels <- c(base = "base R", cpu = "CPU backend", gpu = "GPU")

# A call that is shorter than this is repeated in a loop, to be timed accurately.
min_timed_seconds <- 0.015

# The seconds for `compute()` at each size. An error, such as running out of memory, ends the series
# and keeps the times so far.
time_each_size <- function(compute, input, sizes, seconds) {
  times <- rep(NA_real_, length(sizes))
  tryCatch(
    {
      for (i in seq_along(sizes)) {
        x <- input(sizes[[i]])
        # Warm-up: the first call at a size may load new kernels, which would swamp a short time.
        if (all(times < min_timed_seconds, na.rm = TRUE)) compute(x)
        times[[i]] <- time_call(compute, x)
        # Twice the size is eight times the work.
        if (8 * times[[i]] > seconds) break
      }
    },
    gpustats_error = function(error) {
      inform(paste("a series ended early.", conditionMessage(error)), "gpustats_message_benchmark")
    }
  )
  times
}

time_call <- function(compute, x) {
  time_loop <- function(calls) {
    started <- steady_seconds_cpp()
    for (i in seq_len(calls)) compute(x)
    steady_seconds_cpp() - started
  }
  calls <- 1L
  while ((took <- time_loop(calls)) < min_timed_seconds) {
    calls <- 3L * calls
  }
  if (took < 0.25) {
    took <- stats::median(c(took, replicate(4L, time_loop(calls))))
  }
  took / calls
}

# The size from which the GPU is always faster than the `baselines`, in one workload's rows, or NA
# if it is not faster at the largest size. A baseline that was not timed had become too slow.
gpu_wins_from <- function(rows, baselines = c("base", "cpu")) {
  best <- do.call(pmin, c(unname(rows[baselines]), Inf, na.rm = TRUE))
  timed <- !is.na(rows$gpu) | is.finite(best)
  loses <- timed & (is.na(rows$gpu) | rows$gpu >= best)
  wins <- rows$size[timed & rows$size > max(0L, rows$size[loses])]
  if (length(wins) > 0L) min(wins) else NA_integer_
}

by_workload <- function(timings) {
  split(as.data.frame(timings), factor(timings$workload, unique(timings$workload)))
}

# Subsetting keeps the class, so an object may lack the columns or rows that the methods need.
is_complete_benchmark <- function(x) {
  all(c("workload", "size", names(series_labels)) %in% names(x)) && nrow(x) > 0L
}

#' @rdname gpuBenchmark
#' @export
print.gpustats_benchmark <- function(x, ...) {
  if (!is_complete_benchmark(x)) {
    return(NextMethod())
  }
  for (rows in by_workload(x)) {
    cat(rows$workload[[1L]], ": milliseconds for an n x n matrix\n", sep = "")
    table <- lapply(rows[names(series_labels)], function(seconds) format_figure(1000 * seconds))
    table <- data.frame(n = rows$size, stats::setNames(table, series_labels), check.names = FALSE)
    print(table, row.names = FALSE)
    if (!all(is.na(rows$gpu))) {
      cat(sprintf(
        "The GPU beats base R %s, and the CPU backend %s.\n",
        format_win(gpu_wins_from(rows, "base")), format_win(gpu_wins_from(rows, "cpu"))
      ))
    }
    cat("\n")
  }
  invisible(x)
}

format_figure <- function(values) {
  text <- formatC(signif(values, 3L), digits = 3L, format = "fg", big.mark = ",")
  ifelse(is.na(values), "-", trimws(text))
}

format_win <- function(size) {
  if (is.na(size)) "not at the largest size" else sprintf("from n = %s", format_count(size))
}
