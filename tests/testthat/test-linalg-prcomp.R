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

test_each_device("a constant column cannot be scaled, however its mean is rounded", {
  for (rows in c(1000, 5000)) {
    x <- cbind(a = rnorm(rows), b = 14.62)
    expect_refused(gpuPrcomp(x, scale. = TRUE), "constant.*column 2")
  }
  expect_length(gpuPrcomp(cbind(1e12 + 1:5, 5:1), scale. = TRUE)$sdev, 2)
})
