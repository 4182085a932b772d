timings_of <- function(gpu, base = c(1, 8, 64, NA), cpu = c(2, 3, 9, 70)) {
  timings <- data.frame(workload = "Work", size = c(16L, 32L, 64L, 128L), base, cpu, gpu)
  structure(timings, class = c("gpustats_benchmark", "data.frame"))
}

# The text that a plot draws.
plotted_text <- function(timings) {
  file <- withr::local_tempfile(fileext = ".pdf")
  withr::with_pdf(file, compress = FALSE, useKerning = FALSE, code = {
    before <- graphics::par(no.readonly = TRUE)
    plot(timings)
    testthat::expect_equal(graphics::par(no.readonly = TRUE), before)
  })
  lines <- readLines(file, warn = FALSE)
  sub("^.*[(](.*)[)] Tj$", "\\1", grep("Tj$", lines, value = TRUE, useBytes = TRUE))
}

test_that("gpuBenchmark() times every engine that it has, and leaves the seed", {
  withr::local_seed(1)
  seed <- .Random.seed
  said <- capture_messages(
    expect_output(timings <- expect_invisible(gpuBenchmark(40, Inf)), "Product, single")
  )
  expect_identical(.Random.seed, seed)
  expect_identical(timings$size, rep(c(16L, 32L), 3))
  expect_true(all(timings$base > 0 & timings$cpu > 0))
  expect_identical(is.na(timings$gpu), rep(!gpuAvailable(), 6))
  expect_identical(any(grepl("the GPU is not timed", said)), !gpuAvailable())
  expect_true(all(unique(timings$workload) %in% plotted_text(timings)))
})

test_that("a series ends at the time limit, or at an error, and keeps what it has", {
  expect_identical(is.na(time_each_size(identity, identity, 1:3, 1e-12)), c(FALSE, TRUE, TRUE))
  fails_at_3 <- function(x) if (x == 3) stop_gpustats("Full.", "memory")
  expect_message(times <- time_each_size(fails_at_3, identity, 1:4, Inf), "ended early. Full.")
  expect_identical(is.na(times), c(FALSE, FALSE, TRUE, TRUE))
})

test_that("the GPU wins from the size after which it never loses", {
  expect_identical(gpu_wins_from(timings_of(c(5, 5, 5, 5))), 64L)
  expect_identical(gpu_wins_from(timings_of(c(5, 5, 5, 5)), "base"), 32L)
  expect_identical(gpu_wins_from(timings_of(c(0.5, 5, 5, 5))), 64L)
  expect_identical(gpu_wins_from(timings_of(c(5, 5, 5, 99))), NA_integer_)
  expect_identical(gpu_wins_from(timings_of(c(5, 5, 5, NA))), NA_integer_)
  expect_identical(gpu_wins_from(timings_of(c(5, 5, 99, 99), cpu = c(2, 3, 9, NA))), 128L)
})

test_that("the table and the plot say where that is", {
  wins <- timings_of(c(5, 5, 5, 5))
  expect_output(print(wins), "128 +- +70,000 +5,000\nThe GPU beats base R from n = 32.* n = 64[.]")
  expect_true("GPU wins from n = 64" %in% plotted_text(wins))
  expect_true("GPU not yet ahead" %in% plotted_text(timings_of(c(5, 5, 5, 99))))
  expect_true("GPU not timed" %in% plotted_text(timings_of(NA_real_)))
  expect_output(print(wins[c("size", "gpu")]), "size gpu")
})

test_that("bad arguments are errors that name them", {
  for (largest in list(16, 1e6, NA, "64", 64.5)) {
    expect_error(gpuBenchmark(largest), "`largest`", class = "gpustats_error_argument")
  }
  expect_error(gpuBenchmark(seconds = 0), "`seconds`", class = "gpustats_error_argument")
})
