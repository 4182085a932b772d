spline_weights <- function(x, bins, order) {
  spans <- bins - order + 1
  knots <- c(rep(0, order), seq_len(spans - 1), rep(spans, order))
  z <- (x - min(x)) / (max(x) - min(x)) * spans
  weights <- splines::splineDesign(knots, z, order)
  weights[z == spans, ] <- rep(seq_len(bins) == bins, each = sum(z == spans))
  weights
}

# With a row for each column of y.
information_by_splines <- function(x, y, bins, order) {
  entropy <- function(p) -sum(p[p > 0] * log2(p[p > 0]))
  weigh <- function(m) lapply(seq_len(ncol(m)), function(i) spline_weights(m[, i], bins, order))
  of_y <- weigh(y)
  matrix(nrow = ncol(y), vapply(weigh(x), function(a) {
    vapply(of_y, function(b) {
      entropy(colMeans(a)) + entropy(colMeans(b)) - entropy(crossprod(a, b) / nrow(a))
    }, 0)
  }, numeric(ncol(y))))
}

test_each_device("the estimate is that of splineDesign(), for any bins and order", {
  x <- cbind(normal_matrix(1100, 2), grid_matrix(1100, 1, 7))
  y <- cbind(x[, 1]^2, stats::rexp(1100))
  for (shape in list(c(1, 1), c(2, 1), c(2, 2), c(6, 1), c(10, 3), c(7, 4), c(9, 9), c(40, 2))) {
    expected <- information_by_splines(x, y, shape[[1]], shape[[2]])
    actual <- gpuMi(x, y, shape[[1]], shape[[2]])
    expect_identical(dim(actual), 2:3)
    expect_lte(max(abs(actual - expected)), 1e-12, toString(shape))
  }
})

test_each_device("results do not depend on how the job is cut, and are exactly symmetric", {
  x <- normal_matrix(40, 67)
  expected <- information_by_splines(x, x, 5, 3)
  for_each_configuration(device, function(label) {
    alone <- gpuMi(x, bins = 5, splineOrder = 3)
    crossed <- gpuMi(x[, 1:34], x, 5, 3)
    expect_lte(max(abs(alone - expected), abs(crossed - expected[, 1:34])), 1e-12, label)
    expect_identical(alone, t(alone))
  })
})

test_each_device("published and stored values are met", {
  # The example of Daub et al. (2004).
  paper <- gpuMi(c(0, 0.2, 0.4, 0.6, 0.8, 1), c(0.8, 1, 0.6, 0.4, 0, 0.2), 3, 2)
  expect_identical(round(paper, 2), matrix(0.45))
  x <- 1:8
  expect_equal(
    c(gpuMi(x), gpuMi(x, bins = 4), gpuMi(x, x, 4, 3), gpuMi(x, (x - 4)^2, 4, 2)),
    c(1, 2, 0.6806325, 0.6037783),
    tolerance = 1e-7
  )
  stored <- gputools_results()
  expect_equal(gpuMi(stored$inputs$x), stored$results[["gpuMi(x)"]], tolerance = 1e-4)
})

test_each_device("rows are named from y, constants share nothing, and scale does not matter", {
  expected <- gpuMi(mtcars[1:3], mtcars[5:6], 6, 2)
  expect_identical(dimnames(expected), list(c("drat", "wt"), c("mpg", "cyl", "disp")))
  expect_identical(unname(gpuMi(rep(3, 32), mtcars[1:3], 6, 3)), matrix(0, 3))
  x <- c(-4, -1, 0, 2, 3, 3.5)
  for (moved in list(x * 2^1021 * 1.75, x * 2^-1060, x + 2^45)) {
    expect_equal(gpuMi(moved, x^2, 5, 2), gpuMi(x, x^2, 5, 2), tolerance = 1e-14)
  }
  # Each count lies on the edge of its own bin, and the last bin also has the largest.
  expect_equal(c(gpuMi(0:49, bins = 49)), log2(50) - 2 / 50, tolerance = 1e-14)
  expect_identical(gpuMi(5, 7), matrix(0))
  expect_identical(gpuMi(matrix(0, 3, 0), 1:3), matrix(0, 1, 0))
})

test_that("bad arguments are refused by name", {
  expect_refused(gpuMi(1:5, bins = 0), "`bins`")
  expect_refused(gpuMi(1:5, bins = 1001), "`bins` must be a whole number from 1 to 1000")
  expect_refused(gpuMi(1:5, bins = 2, splineOrder = 3), "`splineOrder`, which cannot exceed `bins`")
  expect_refused(gpuMi(1:5, 1:4), "`x` has 5 rows and `y` has 4")
  expect_refused(gpuMi(airquality), "`x` has a missing .* columns 1 \\(`Ozone`\\), 2")
  expect_refused(gpuMi(1:2, c(1, Inf)), "`y` has a missing or infinite value in column 1")
  expect_refused(gpuMi(numeric()), "no rows")
})
