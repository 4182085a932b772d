positive_matrix <- function(order) crossprod(named_matrix(order + 20, order))

test_each_device("gpuSolve() gives solve()'s inverse and solutions, with their names", {
  for (order in c(1, 2, 65, 150)) {
    x <- named_matrix(order, order) + diag(sqrt(order), order)
    y <- named_matrix(order, 3)
    expect_close(gpuSolve(x), solve(x), 1e-10)
    expect_close(gpuSolve(x, y), solve(x, y), 1e-10)
    expect_close(gpuSolve(x, y[, 1]), solve(x, y[, 1]), 1e-10)
    column <- unname(y[, 1, drop = FALSE])
    expect_close(gpuSolve(unname(x), column), solve(unname(x), column), 1e-10)
  }
  expect_close(gpuSolve(matrix(c(0L, 1L, 2L, 0L), 2), c(TRUE, FALSE)), c(0, 0.5))
})

test_each_device("gpuSolve() fits a tall matrix by least squares", {
  x <- named_matrix(90, 70)
  y <- named_matrix(90, 2)
  expect_close(gpuSolve(x, y), qr.solve(x, y))
  expect_close(gpuSolve(x, y[, 1]), qr.solve(x, y[, 1]))
  expect_close(gpuSolve(x), solve(crossprod(x), t(x)), 1e-10)
})

test_each_device("a singular matrix is an error where it is one in solve()", {
  hilbert <- function(order) 1 / (outer(1:order, 1:order, "+") - 1)
  expect_refused(gpuSolve(matrix(0, 3, 3)), "exactly singular")
  expect_refused(gpuSolve(matrix(c(1, 2, 2, 4), 2), 1:2), "exactly singular")
  for (y in list(NULL, 1:13)) {
    expect_refused(gpuSolve(hilbert(13), y), "computationally singular")
    expect_true(all(is.finite(gpuSolve(hilbert(13), y, tol = 0))))
  }
  # The condition number is estimated well enough to pass 0.9 of it and fail 3 times it.
  for (x in list(hilbert(9), normal_matrix(60, 60), diag(c(1, 1e-9, 1)))) {
    expect_length(gpuSolve(x, x[, 1], tol = 0.9 / norm(x) / norm(solve(x))), nrow(x))
    expect_refused(gpuSolve(x, x[, 1], tol = 3 * rcond(x)), "computationally singular")
  }
  expect_refused(gpuSolve(cbind(1, 1:5, 2:6), 1:5), "singular in column 3")
  expect_refused(gpuSolve(cbind(1, 1:5, 2:6)), "singular in column 3")
})

test_each_device("gpuSolve() names a faulty argument", {
  expect_refused(gpuSolve(matrix(1, 2, 3)), "`x` is 2 x 3")
  expect_refused(gpuSolve(diag(2), 1:3), "`y` .* must have a row for each row of `x`")
  expect_refused(gpuSolve(diag(2), c(1, NA)), "`y` has a missing")
  expect_refused(gpuSolve(diag(c(1, Inf))), "`x` has a missing or infinite value in column 2")
  expect_refused(gpuSolve(matrix(0, 0, 0)), "`x` is 0 x 0")
  expect_refused(gpuSolve(diag(2), tol = "a"), "`tol`")
})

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

expect_like_prcomp <- function(..., components = Inf) {
  expected <- prcomp(...)
  actual <- gpuPrcomp(...)
  for (part in intersect(c("rotation", "x"), names(expected))) {
    testthat::expect_identical(dim(actual[[part]]), dim(expected[[part]]))
    kept <- seq_len(min(components, ncol(expected[[part]])))
    expected[[part]] <- expected[[part]][, kept, drop = FALSE]
    actual[[part]] <- signed_like(actual[[part]][, kept, drop = FALSE], expected[[part]])
  }
  expect_close(actual, expected, 1e-10)
}

test_each_device("gpuPrcomp() gives prcomp()'s result, up to sign", {
  expect_like_prcomp(USArrests)
  expect_like_prcomp(USArrests, scale. = TRUE, rank. = 2)
  expect_like_prcomp(USArrests, scale = TRUE, center = FALSE, retx = FALSE)
  expect_like_prcomp(USArrests, center = 1:4, scale. = 4:1, tol = 0.1)
  expect_like_prcomp(normal_matrix(300, 40) + 1e3, rank. = 100)
  expect_like_prcomp(precip)
  expect_like_prcomp(scale(USArrests), center = FALSE)
  expect_like_prcomp(scale(USArrests, FALSE))
  # Centring takes one from the rank, which leaves the last component arbitrary.
  expect_like_prcomp(named_matrix(12, 50), components = 11)
})

test_each_device("gpuPrcomp() takes a formula, and stats' methods take its result", {
  formula <- ~ Ozone + log(Wind) + Temp
  expected <- prcomp(formula, airquality, Month > 5, na.exclude, scale. = TRUE)
  actual <- gpuPrcomp(formula, airquality, Month > 5, na.exclude, scale. = TRUE)
  expect_identical(names(actual), names(expected))
  expect_close(abs(actual$x), abs(expected$x))
  expect_close(gpuPrcomp(formula = ~ . - Species, data = iris)$sdev, prcomp(iris[-5])$sdev)
  expect_close(gpuPrcomp(~ I(am == 1) + wt, mtcars)$sdev, prcomp(~ am + wt, mtcars)$sdev)

  actual <- gpuPrcomp(USArrests, scale. = TRUE, rank. = 3)
  expected <- prcomp(USArrests, scale. = TRUE, rank. = 3)
  expect_identical(capture.output(summary(actual)), capture.output(summary(expected)))
  expect_close(abs(predict(actual, USArrests[1:5, 4:1])), abs(expected$x[1:5, ]))
  withr::local_pdf(NULL)
  expect_silent(biplot(actual))
})

test_each_device("gpuPrcomp() names a faulty argument", {
  expect_refused(gpuPrcomp(cbind(a = 1:7, b = 0.1), scale. = TRUE), "constant.*column 2 .`b`.")
  expect_refused(gpuPrcomp(airquality), "`x` has a missing")
  expect_refused(gpuPrcomp(USArrests, center = 1:3), "`center` must be TRUE, FALSE or 4 numbers")
  expect_refused(gpuPrcomp(USArrests, center = c(1:3, NA)), "`center`")
  expect_refused(gpuPrcomp(USArrests, rank. = 0), "`rank.`")
  expect_refused(gpuPrcomp(~., iris), "Species")
  expect_refused(gpuPrcomp(~1, iris), "at least one")
  expect_refused(gpuPrcomp(Murder ~ ., USArrests), "response")
})

test_each_device("gpuCmdscale() gives cmdscale()'s result, up to sign", {
  expect_like_cmdscale <- function(...) {
    expected <- with_warnings(cmdscale(...))
    actual <- with_warnings(gpuCmdscale(...))
    if (is.list(expected$value)) {
      actual$value$points <- signed_like(actual$value$points, expected$value$points)
    } else {
      actual$value <- signed_like(actual$value, expected$value)
    }
    expect_close(actual, expected, 1e-9)
  }
  expect_like_cmdscale(eurodist)
  expect_like_cmdscale(UScitiesD, 3, eig = TRUE, x.ret = TRUE)
  expect_like_cmdscale(as.matrix(eurodist), 1, x.ret = TRUE)
  expect_like_cmdscale(eurodist, add = TRUE, x.ret = TRUE)
  expect_like_cmdscale(as.matrix(eurodist), add = TRUE, list. = FALSE)
  expect_like_cmdscale(dist(normal_matrix(130, 6), "manhattan"), 5, list. = TRUE)
  expect_like_cmdscale(dist(c(0, 3)), 1)
  expect_like_cmdscale(as.matrix(eurodist) + diag(900, 21), add = TRUE)
  expect_like_cmdscale(eurodist, eig = TRUE, x.ret = TRUE, list. = FALSE)
  expect_warning(points <- gpuCmdscale(eurodist, 18), "of the first 18", class = "gpustats_warning")
  expect_lt(ncol(points), 18)

  expect_refused(gpuCmdscale(eurodist, 21), "`k`")
  expect_refused(gpuCmdscale(dist(c(1, NA, 3))), "`d` has missing")
  expect_refused(gpuCmdscale(USArrests), "square")
  expect_refused(gpuCmdscale(structure(1:2, Size = 9L, class = "dist")), "`Size`")
  expect_refused(gpuCmdscale(), "`d` is missing")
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

test_each_device("a constant column cannot be scaled, however its mean is rounded", {
  for (rows in c(1000, 5000)) {
    x <- cbind(a = rnorm(rows), b = 14.62)
    expect_refused(gpuPrcomp(x, scale. = TRUE), "constant.*column 2")
  }
  expect_length(gpuPrcomp(cbind(1e12 + 1:5, 5:1), scale. = TRUE)$sdev, 2)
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
