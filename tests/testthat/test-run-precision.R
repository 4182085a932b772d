# The bound in ?gpustats-metrics, for a metric that is a norm of the differences.
expect_within_single_bound <- function(actual, x, method, p = 2, info = NULL) {
  expected <- c(dist(x, method, p = p))
  resolution <- 2^-45 * max(abs(x[is.finite(x)]))
  absolute <- c(dist(rbind(0, rep(resolution, ncol(x))), method, p = p))
  relative <- (ncol(x) + 270) * 2^-24 + if (method == "minkowski") 1e-5 else 0
  error <- worst_error(c(actual), expected, relative * expected + absolute)
  testthat::expect_lte(error, 1, label = paste(method, info, "as a share of its bound"))
}

norms <- c("euclidean", "manhattan", "maximum", "minkowski")

# Rows in groups of three, which differ by `noise`.
near_duplicates <- function(rows, columns, noise) {
  normal_matrix(rows, columns)[(seq_len(rows) + 2) %/% 3, ] + noise * normal_matrix(rows, columns)
}

test_each_device("single distances are within the stated bound, and are not the double ones", {
  x <- normal_matrix(130, 300) * (runif(130 * 300) > 0.3)
  x[abs(x) < 1e-3] <- 0
  for (points in list(x, sprinkle(x, 0.002, c(NaN, Inf)))) {
    for (method in norms) {
      actual <- c(gpuDist(points, method, 2.5, precision = "single"))
      expect_within_single_bound(actual, points, method, 2.5)
      finite <- actual[is.finite(actual)]
      in_floats <- method != "minkowski" || device == "cuda"
      expect_identical(identical(finite, as_float(finite)), in_floats, info = method)
    }
    expected <- c(dist(points, "canberra"))
    actual <- c(gpuDist(points, "canberra", precision = "single"))
    expect_lte(worst_error(actual, expected), 308 * 2^-24)
    expect_identical(
      c(quietly(gpuDist(points, "binary", precision = "single"))),
      c(suppressWarnings(dist(points, "binary")))
    )
  }
})

test_each_device("the bound holds for a large offset and for near-duplicate rows", {
  # On a GPU, only so many rows take the kernel of rounded floats.
  rows <- if (device == "cuda") ceiling(150 * sqrt(gpuDevices()$multiprocessors[[1]])) else 200
  some <- c(1:100, rows - 99:0)
  cases <- list(
    offset = normal_matrix(rows, 9) + 1e6,
    near = near_duplicates(rows, 9, 1e-7),
    both = near_duplicates(rows, 9, 1e-3) + 1e3,
    edge = near_duplicates(rows, 9, 1) + 150,
    same = near_duplicates(rows, 9, 0)
  )
  for (case in names(cases)) {
    for (method in norms) {
      x <- cases[[case]]
      actual <- gpuCrossDist(x, x, method, 3, precision = "single")[some, some]
      expect_within_single_bound(as.dist(actual), x[some, ], method, 3, case)
    }
  }
  x <- near_duplicates(40, 30, 1e-7) + 10
  actual <- c(gpuDist(x, "canberra", precision = "single"))
  expect_lte(worst_error(actual, c(dist(x, "canberra"))), 1e-5)
})

test_each_device("the bound holds where the power of a small difference would underflow", {
  for (p in 2:7) {
    for (size in 10^c(-11, -5, -2, 0, 2)) {
      row <- size * runif(5, 1, 2)
      x <- rbind(row, row * (1 + 1e-9), row * (1 + 1e-12))
      actual <- gpuDist(x, "minkowski", p, precision = "single")
      expect_within_single_bound(actual, x, "minkowski", p, paste(p, size))
    }
  }
})

test_each_device("the bound holds however a job is cut up", {
  x <- sprinkle(near_duplicates(150, 300, 1e-6) + 100, 0.001, NA)
  for_each_configuration(device, function(label) {
    expect_within_single_bound(gpuDist(x, precision = "single"), x, "euclidean", info = label)
  })
})

test_that("pairs that need refinement are redone where a tile takes several launches", {
  skip_without_gpu()
  withr::local_seed(1)
  rows <- ceiling(200 * sqrt(gpuDevices()$multiprocessors[[1]]))
  # These columns take more memory than is allowed, and so are streamed.
  x <- near_duplicates(rows, 7 * rows, 1e-6)
  x[4:6, seq_len(rows)] <- normal_matrix(3, rows)
  withr::local_options(gpustats.memory = 0.99 * 4 / 3 * 8 * length(x))
  some <- c(1:9, rows - 8:0)
  actual <- gpuCrossDist(x, x, device = "cuda", precision = "single")[some, some]
  expect_within_single_bound(as.dist(actual), x[some, ], "euclidean")
})

test_each_device("single neighbours and correlations keep their bounds on such data too", {
  x <- near_duplicates(300, 20, 1e-6) + 1e4
  expected <- gpuKnn(x, 2, method = "manhattan")
  actual <- gpuKnn(x, 2, method = "manhattan", precision = "single")
  expect_identical(apply(actual$nn.index, 1, sort), apply(expected$nn.index, 1, sort))
  expect_lte(worst_error(actual$nn.dist, expected$nn.dist), 1e-3)
  expect_identical(gpuKnn(x, 5, precision = "single"), gpuKnn(x, 5))

  correlations <- gpuCor(t(x), simplify = TRUE, precision = "single")
  expect_lte(max(abs(correlations - cor(t(x)))), 22 * 2^-24)
  expect_like_product(gpuTcrossprod(x, precision = "single"), x, t(x), unit = 2^-24)
})

test_each_device("single products are within the stated bound", {
  a <- normal_matrix(130, 300)
  b <- matrix(sample(9L, 300 * 70, replace = TRUE), 300)
  for_each_configuration(device, function(label) {
    product <- gpuMatMult(a, b, precision = "single")
    expect_like_product(product, a, b, unit = 2^-24, info = label)
    expect_identical(product, as_float(product))
    expect_like_product(gpuCrossprod(a, precision = "single"), t(a), a, unit = 2^-24, info = label)
  })
})

test_each_device("data out of a float's range are done in double", {
  withr::local_options(gpustats.precision = "single")
  for (scale in c(1e20, 1e-25, 1e200)) {
    x <- normal_matrix(20, 5) * scale
    expect_like_dist(x)
    expect_like_product(gpuMatMult(x, diag(5)), x, diag(5))
    expect_like_product(gpuMatMult(diag(20), x), diag(20), x)
  }
  expect_like_dist(matrix(c(0, 30, 0, 40), 2), "minkowski", p = 50)
  expect_like_dist(normal_matrix(5, 9000), "minkowski", p = 0.1)
  withr::local_options(gpustats.verbose = TRUE)
  expect_message(gpuDist(c(0, 1e30)), "double precision")
  expect_message(gpuDist(c(0.5, 1e3)), "single precision")
})
