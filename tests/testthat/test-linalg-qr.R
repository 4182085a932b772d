# Past the rank, the reflectors are made of rounding errors, and only what they rebuild is defined.
expect_like_qr <- function(x, tol = 1e-7, info = NULL) {
  actual <- gpuQr(x, tol)
  expected <- qr(x, tol)
  testthat::expect_identical(actual[c("rank", "pivot")], expected[c("rank", "pivot")], info = info)
  testthat::expect_identical(attributes(actual), attributes(expected), info = info)
  testthat::expect_identical(attributes(actual$qr), attributes(expected$qr), info = info)
  sizes <- rep(pmax(apply(abs(x), 2, max), 1e-300)[expected$pivot], each = nrow(x))
  actual$rank <- min(dim(x))
  rebuilt <- qr.Q(actual) %*% qr.R(actual)
  testthat::expect_lte(max(abs(rebuilt - x[, expected$pivot]) / sizes), 1e-12, label = info)
}

test_each_device("a matrix of full rank gets qr()'s very numbers, in LINPACK's packing", {
  for (shape in list(c(1, 1), c(1, 4), c(5, 1), c(6, 6), c(4, 9), c(300, 70), c(70, 70))) {
    x <- named_matrix(shape[[1]], shape[[2]])
    expect_close(gpuQr(x), qr(x), 1e-10, toString(shape))
  }
  # LAPACK, unlike LINPACK, leaves alone a column that has only zeros below the diagonal.
  for (x in list(diag(4), diag(c(2, -3), 4, 2), chol(cor(mtcars)), matrix(1:6, 2), 1:5)) {
    expect_close(gpuQr(x), qr(x))
  }
})

test_each_device("base R's functions take the result", {
  x <- cbind(named_matrix(40, 3), sum = 0, last = rnorm(40))
  x[, "sum"] <- x[, 1] + x[, 2]
  y <- normal_matrix(40, 2)
  actual <- gpuQr(x)
  expected <- qr(x)
  for (use in list(qr.coef, qr.resid, qr.fitted, qr.qty, qr.qy)) {
    expect_close(use(actual, y), use(expected, y))
  }
  expect_close(qr.Q(actual)[, 1:4], qr.Q(expected)[, 1:4])
  expect_close(qr.R(actual), qr.R(expected))
  expect_close(qr.X(actual), x)
})

test_each_device("rank and pivots are qr()'s, whatever the shape and the columns' scales", {
  for (case in 1:80) {
    expect_like_qr(collinear_matrix(sample(c(1:12, 90), 1), sample(14, 1)), info = paste(case))
  }
  expect_like_qr(matrix(0, 5, 3))
  expect_like_qr(scale(normal_matrix(8, 60)))
  expect_like_qr(model.matrix(~ block + N * P * K, npk))
  expect_like_qr(normal_matrix(30, 4) %*% diag(c(1e200, 1e-200, 1, 1e150)))
})

test_each_device("a dependent column does not make a later one look dependent", {
  # Each copy's reflector takes away the row that the next column lies in.
  expect_like_qr(diag(30)[, rep(1:20, each = 2)])
  expect_like_qr(diag(6)[, c(1, 1, 2, 3)])
  expect_like_qr(normal_matrix(12, 12)[, rep(1:12, each = 15)])
})

test_each_device("`tol` is relative to each column's own norm", {
  x <- normal_matrix(50, 3)
  x <- cbind(x[, 1], 1e8 * (x[, 1] + 1e-5 * x[, 2]), 1e-12 * x[, 3])
  for (tol in c(0, 1e-7, 1e-4, 0.5)) expect_like_qr(x, tol, paste(tol))
  expect_identical(gpuQr(x, 1e-4)$pivot, c(1L, 3L, 2L))
  expect_identical(gpuQr(x, precision = "single")$rank, 2L)
})

test_each_device("empty input gives qr()'s result, and bad input an error", {
  expect_identical(gpuQr(matrix(0, 3, 0)), qr(matrix(0, 3, 0)))
  expect_refused(gpuQr(airquality), "`x` has a missing or infinite value in columns 1 .`Ozone`.")
  expect_refused(gpuQr(iris), "Species")
  expect_refused(gpuQr(diag(2), tol = -1), "`tol`")
})
