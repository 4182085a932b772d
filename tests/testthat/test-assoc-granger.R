granger_by_anova <- function(cause, effect, lag) {
  own <- stats::embed(effect, lag + 1)
  data <- list(now = own[, 1], own = own[, -1], other = stats::embed(cause, lag + 1)[, -1])
  test <- stats::anova(stats::lm(now ~ own, data), stats::lm(now ~ own + other, data))
  c(test$F[[2]], test$`Pr(>F)`[[2]])
}

expect_like_anova <- function(x, y, lag, tolerance = 1e-9) {
  x <- as.matrix(x)
  y <- as.matrix(y)
  actual <- gpuGranger(x, y, lag)
  p <- actual$pValues
  expected <- mapply(function(i, j) granger_by_anova(x[, i], y[, j], lag), row(p), col(p))
  testthat::expect_lte(worst_error(c(actual$fStatistics), expected[1, ]), tolerance)
  testthat::expect_lte(worst_error(c(p), expected[2, ]), 100 * tolerance)
  invisible(actual)
}

delayed <- function(x, lag) c(stats::rnorm(lag), utils::head(x, -lag))

test_each_device("the row is the cause, and the tests are anova()'s", {
  for (shape in list(c(5, 1), c(11, 3), c(200, 2), c(1100, 1), c(150, 12))) {
    expect_like_anova(normal_matrix(shape[[1]], 3), normal_matrix(shape[[1]], 2), shape[[2]])
  }
  walks <- apply(normal_matrix(300, 4), 2, cumsum) + 1:300
  expect_like_anova(walks[, 1:2], walks[, 3:4], 4)
  expect_like_anova(walks[, 1], walks[, 2:4], 2)
})

test_each_device("published and stored values are met, with names", {
  x <- cbind(a = c(1, 3, 2, 5, 4, 7, 5, 9, 6, 8), b = c(2, 1, 4, 2, 6, 5, 7, 6, 10, 6))
  named <- function(values) matrix(values, 2, dimnames = list(c("a", "b"), c("a", "b")))
  expect_equal(gpuGranger(ts(x), lag = 1), tolerance = 1e-6, list(
    fStatistics = named(c(0, 22.50694, 143.11971, 0)),
    pValues = named(c(1, 0.003177818, 2.067106e-05, 1))
  ))
  stored <- gputools_results()
  expected <- stored$results[["gpuGranger(ts, lag = 2)"]]
  expect_equal(gpuGranger(stored$inputs$ts, lag = 2), expected, tolerance = 1e-4)
})

test_each_device("tiny p-values and near fits keep their digits", {
  x <- stats::rnorm(200)
  tests <- expect_like_anova(x, delayed(x, 1) + outer(stats::rnorm(200), c(1, 0.3, 0.04)), 2)
  expect_true(all(tests$pValues > 0 & tests$pValues < c(1e-20, 1e-90, 1e-250)))
  expect_like_anova(x[1:20], delayed(x[1:20], 1) + 1e-6 * stats::rnorm(20), 1, 1e-7)
  expect_like_anova(x, x + 1e-5 * stats::rnorm(200), 3, 1e-7)
  expect_identical(gpuGranger(x, delayed(x, 1), 1)$pValues, matrix(0))
})

test_each_device("a lag that repeats others costs no degree of freedom, as in lm()", {
  x <- stats::rnorm(80)
  # The first two lags of this cause are the effect's last two.
  expect_like_anova(delayed(x, 1), x, 3)
  # Only once the effect's lags are in does this cause's third fall under lm()'s tolerance.
  expect_like_anova(sin(1:80) + 1e-7 * x, x + stats::rnorm(80) / 5, 3, 1e-5)
  periodic <- cbind(1:80, rep(0:1, 40), sin(1:80))
  expect_like_anova(periodic, x, 3)
  expect_like_anova(x, replace(periodic, cbind(80, 1:3), 9), 3)
})

test_each_device("where there is nothing to test, F is 0 and p is 1", {
  x <- stats::rnorm(50)
  nothing <- function(rows, columns) {
    list(fStatistics = matrix(0, rows, columns), pValues = matrix(1, rows, columns))
  }
  expect_identical(gpuGranger(unname(cbind(x, 3 - 2 * x, 0.1)), lag = 2), nothing(3, 3))
  expect_identical(gpuGranger(x, cbind(1:50 / 7, sin(1:50)), 2), nothing(1, 2))
})

test_each_device("results depend on neither mean, scale nor how the job is cut", {
  x <- round(1024 * normal_matrix(40, 67)) / 1024
  expected <- gpuGranger(x, lag = 2, device = "cpu")
  expect_equal(expected$pValues[[66, 3]], granger_by_anova(x[, 66], x[, 3], 2)[[2]])
  for_each_configuration(device, function(label) {
    expect_equal(gpuGranger(x, lag = 2), expected, tolerance = 1e-12, info = label)
  })
  for (moved in list(x + 2^40, x * 2^900, x * 2^-900)) {
    expect_equal(gpuGranger(moved, lag = 2), expected, tolerance = 1e-12)
  }
})

test_that("bad arguments are refused by name", {
  x <- normal_matrix(10, 2)
  expect_refused(gpuGranger(x, 2), "`lag` is missing")
  expect_refused(gpuGranger(x, lag = 1.5), "`lag` must be a whole number from 1 to 500")
  expect_refused(gpuGranger(x, lag = 3), "`lag = 3` needs more than 10 rows")
  expect_refused(gpuGranger(x[, 1], lag = 1), "two or more series")
  expect_refused(gpuGranger(x, 1:9, 1), "`x` has 10 rows and `y` has 9")
  expect_refused(gpuGranger(x, c(1:9, NA), 1), "`y` has a missing")
  expect_refused(gpuGranger(ts(x), ts(x, start = 3), 1), "different times")
})
