# Every pair's row of the result, by lm(), with the most significant first.
scan_by_lm <- function(x, y, covariates = data.frame(row.names = seq_len(nrow(x)))) {
  pairs <- lapply(seq_len(ncol(x)), function(i) {
    fits <- summary(stats::lm(y ~ ., data.frame(covariates, tested = x[, i])))
    slopes <- t(vapply(fits, function(fit) stats::coef(fit)["tested", -2], double(3)))
    data.frame(
      i, j = seq_len(ncol(y)), x = colnames(x)[[i]], y = colnames(y), beta = slopes[, 1],
      t = slopes[, 2], p.value = slopes[, 3]
    )
  })
  pairs <- do.call(rbind, pairs)
  pairs[order(pairs$p.value), ]
}

expect_scan <- function(actual, pairs, tests) {
  expected <- cbind(pairs, fdr = stats::p.adjust(pairs$p.value, "BH", tests))
  row.names(expected) <- NULL
  testthat::expect_identical(actual[1:4], expected[1:4])
  testthat::expect_named(actual, names(expected))
  testthat::expect_lte(worst_error(as.matrix(actual[-(1:4)]), as.matrix(expected[-(1:4)])), 1e-9)
}

test_each_device("the pairs, slopes and tests are those of lm()", {
  x <- named_matrix(30, 7) * rep(10^(-3:3), each = 30)
  y <- named_matrix(30, 4) + x[, 4] %o% c(20, -1, 0, 0) + 1:30
  colnames(y) <- letters[1:4]
  covariates <- data.frame(age = c(NA, 2:30), twice = 2 * 1:30, batch = gl(3, 1, 30))
  expect_scan(gpuAssoc(x, y, pvalue = 1), scan_by_lm(x, y), 28)
  pairs <- scan_by_lm(x, y, covariates)
  expect_scan(gpuAssoc(x, y, covariates, 0.3), pairs[pairs$p.value <= 0.3, ], 28)
  expect_scan(gpuAssoc(x, y, covariates, precision = "single"), pairs[pairs$p.value <= 1e-5, ], 28)
  best <- do.call(rbind, lapply(split(pairs, pairs$j), head, 2))
  expect_scan(gpuAssoc(x, y, covariates, top = 2), best, 28)
  expect_identical(nrow(gpuAssoc(x, y, top = 99)), 28L)
})

test_each_device("a p-value that equals `pvalue` is kept, and one just above is not", {
  x <- normal_matrix(20, 5)
  y <- normal_matrix(20, 2)
  p <- gpuAssoc(x, y, pvalue = 1)$p.value
  count <- function(pvalue) nrow(gpuAssoc(x, y, pvalue = pvalue))
  expect_identical(vapply(p, count, 0L), 1:10)
  expect_identical(vapply(p * (1 - 1e-15), count, 0L), 0:9)
})

test_each_device("names are optional, columns with no test are named, and sparse data work", {
  x <- cbind(grid_matrix(20, 3) - 1, 7, 1:20)
  y <- cbind(a = rnorm(20), b = 2 * x[, 1], c = 0)
  expect_warning(
    found <- gpuAssoc(x, y, 1:20, top = 1), "columns 4, 5 of `x`.*column 3 [(]`c`[)] of `y`"
  )
  expect_named(found, c("i", "j", "y", "beta", "t", "p.value", "fdr"))
  expect_equal(unlist(found[2, -3]), c(i = 1, j = 2, beta = 2, t = Inf, p.value = 0, fdr = 0))
  sparse <- gpustats:::compress(x, FALSE, gpustats:::resolve_settings("cpu", "double", NULL))
  expect_close(quietly(gpuAssoc(sparse, y, 1:20, top = 1)), found)
  expect_close(quietly(gpuAssoc(sparse, y, top = 2)), quietly(gpuAssoc(x, y, top = 2)))
  expect_identical(gpuAssoc(x[, 0], y), found[0, ])
  expect_identical(gpuAssoc(x[, 1:3], y[, 1, drop = FALSE]), found[0, ])
})

test_that("bad input is refused, with the remedy", {
  x <- matrix(sin(1:40), 10)
  expect_refused(gpuAssoc(x), "`y` is missing")
  expect_refused(gpuAssoc(x, x[-1, ]), "`x` has 10 rows and `y` has 9")
  expect_refused(gpuAssoc(replace(x, 11, NA), x), "`x` has a missing .* column 2.*gpuCorPairs")
  expect_refused(gpuAssoc(x, x, 1:9), "`covariates`")
  for (pvalue in c(0, 2)) expect_refused(gpuAssoc(x, x, pvalue = pvalue), "`pvalue`")
  expect_refused(gpuAssoc(x, x, top = 0), "`top`")
  expect_refused(gpuAssoc(x, x, tile = 512), "`tile` is not supported")
  expect_error(
    gpuAssoc(x, x, pvalue = 1, limit = 15), "more than 15 pairs, which is `limit`",
    class = "gpustats_error_memory"
  )
})
