positive_matrix <- function(order) crossprod(named_matrix(order + 20, order))

test_each_device("gpuChol() gives chol()'s factor from the upper triangle alone", {
  for (order in c(1, 3, 140)) {
    x <- positive_matrix(order)
    expect_close(gpuChol(x), chol(x))
    x[lower.tri(x)] <- NA
    expect_close(gpuChol(x), chol(x))
  }
  expect_refused(gpuChol(diag(c(1, 1, -1))), "not positive definite.*order 3")
  expect_refused(gpuChol(diag(c(1, NA))), "`x` has a missing")
  expect_refused(gpuChol(matrix(1, 2, 3)), "square")
  expect_refused(gpuChol(diag(2), pivot = TRUE), "`pivot")
})

test_each_device("gpuEigen() gives eigen()'s values and vectors, up to sign", {
  indefinite <- positive_matrix(90) - diag(50, 90)
  for (x in list(matrix(-2), cor(mtcars), indefinite, 1e250 * cor(iris[-5]))) {
    expected <- eigen(x)
    actual <- gpuEigen(x)
    actual$vectors <- signed_like(actual$vectors, expected$vectors)
    expect_close(actual, expected, 1e-10)
    expect_close(gpuEigen(x, only.values = TRUE), eigen(x, only.values = TRUE), 1e-13)
  }
  x <- normal_matrix(5, 5)
  expect_close(gpuEigen(x, TRUE)$values, eigen(x, TRUE)$values)
  expect_refused(gpuEigen(x), "not symmetric")
  expect_refused(gpuEigen(diag(2), FALSE), "`symmetric")
  expect_refused(gpuEigen(diag(c(1, NaN))), "`x` has a missing")
})

test_each_device("gpuSvd() gives svd()'s values and vectors, up to sign", {
  for (shape in list(c(1, 1), c(7, 1), c(1, 7), c(80, 80), c(200, 30), c(30, 200))) {
    x <- named_matrix(shape[[1]], shape[[2]])
    expected <- svd(x)
    actual <- gpuSvd(x)
    expect_close(actual$u %*% (actual$d * t(actual$v)), unname(x), 1e-12)
    actual[c("u", "v")] <- Map(signed_like, actual[c("u", "v")], expected[c("u", "v")])
    expect_close(actual, expected, 1e-10, toString(shape))
  }
  expect_close(gpuSvd(1e-250 * x, 0, 0), svd(1e-250 * x, 0, 0), 1e-13)
  expect_identical(lengths(gpuSvd(x, 99, 99)), lengths(svd(x, 99, 99)))
  expect_refused(gpuSvd(x, nu = -1), "`nu`")
  expect_refused(gpuSvd(matrix(0, 0, 2)), "`x` is 0 x 2")
})

test_each_device("singular vectors are orthonormal, however many and whatever the rank", {
  graded <- normal_matrix(40, 25) %*% diag(10^-(0:24))
  singular <- list(matrix(0, 5, 3), matrix(1, 30, 20))
  for (x in c(list(normal_matrix(9, 4), normal_matrix(4, 9), graded), singular)) {
    for (count in list(dim(x), c(2, 0), c(0, 1))) {
      actual <- gpuSvd(x, count[[1]], count[[2]])
      expected <- svd(x, count[[1]], count[[2]])
      expect_identical(lapply(actual, dim), lapply(expected, dim))
      expect_close(actual$d, expected$d, 1e-13)
      for (vectors in actual[-1]) expect_close(crossprod(vectors), diag(ncol(vectors)), 1e-13)
    }
  }
})

test_each_device("single precision is near double, and gives way where it cannot serve", {
  withr::local_options(gpustats.precision = "single")
  x <- positive_matrix(40)
  ran_in <- function(code) {
    said <- capture_messages(withr::with_options(list(gpustats.verbose = TRUE), code))
    sub(".*(single|double) precision.*", "\\1", said)
  }
  jobs <- list(
    list(quote(gpuSolve(x)), solve(x)), list(quote(gpuChol(x)), chol(x)),
    list(quote(gpuEigen(1e100 * x)$values), eigen(1e100 * x)$values),
    list(quote(gpuSvd(x)$d), svd(x)$d), list(quote(gpuQr(1e-100 * x)$qraux[1:9]), qr(x)$qraux[1:9])
  )
  for (job in jobs) {
    expect_identical(ran_in(actual <- eval(job[[1]])), if (device == "cuda") "single" else "double")
    expect_close(actual, job[[2]], 1e-4, deparse(job[[1]]))
  }
  close <- matrix(c(1, 1, 1, 1 + 1e-9), 2)
  for (job in alist(gpuSolve(close), gpuChol(close), gpuSolve(1e60 * x), gpuChol(1e-60 * x))) {
    expect_identical(ran_in(eval(job)), "double")
  }
})

test_that("a factorisation that does not fit is an error on \"cuda\", and moves on \"auto\"", {
  skip_without_gpu()
  withr::local_seed(1)
  withr::local_options(gpustats.memory = 1e6)
  local_state("said_cpu", FALSE)
  x <- positive_matrix(450)
  before <- gpustats:::gpu_usage_cpp()[["arrays"]]
  expect_error(gpuEigen(x, device = "cuda"), "gpustats.memory", class = "gpustats_error_memory")
  expect_message(values <- gpuEigen(x, TRUE, TRUE, device = "auto")$values, "running on the CPU")
  expect_close(values, eigen(x, TRUE, TRUE)$values)
  expect_close(gpuChol(x[1:9, 1:9], device = "cuda"), chol(x[1:9, 1:9]))
  expect_lte(gpustats:::gpu_usage_cpp()[["arrays"]], before)
})

test_each_device("squares that overflow are named as the cause", {
  expect_refused(gpuCmdscale(dist(1:5) * 1e160), "overflow. Scale them down")
  expect_refused(gpuPrcomp(normal_matrix(9, 2) * 1e160, scale. = TRUE), "overflow")
})

test_that("on the CPU, single precision changes no factorisation or model", {
  x <- normal_matrix(50, 4)
  both <- function(f, ...) {
    lapply(c("single", "double"), function(p) f(..., device = "cpu", precision = p))
  }
  do.call(expect_identical, both(gpuPrcomp, x))
  do.call(expect_identical, both(gpuLm.fit, x, x[, 1]^2, rep(0:1, 25), tol = 1e-7))
})

test_each_device("gpuQr() takes a fitted model, and gpuSolve() a decomposition", {
  fit <- lm(mpg ~ wt, mtcars)
  expect_identical(gpuQr(fit), qr(fit))
  x <- normal_matrix(4, 4)
  expect_close(gpuSolve(gpuQr(x), 1:4), solve(x, 1:4))
  expect_close(gpuSolve(qr(x)), solve(x))
  expect_refused(gpuSolve(qr(x), c(1:3, NA)), "`y` has a missing")
  expect_close(as.matrix(gpuSolve(qr(x), gpuMatrix(x))), diag(4))
})
