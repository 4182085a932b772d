test_each_device("single distances are within the stated bound, and are not the double ones", {
  x <- normal_matrix(130, 300) * (runif(130 * 300) > 0.3)
  x[abs(x) < 1e-3] <- 0
  for (points in list(x, sprinkle(x, values = c(NaN, Inf)), array(as.integer(99 * x), dim(x)))) {
    for (method in all_methods) {
      expected <- c(suppressWarnings(dist(as_float(points + 0), method, p = 2.5)))
      bound <- (ncol(x) + 4) * 2^-24 + if (method == "minkowski") 1e-5 else 0
      actual <- c(suppressWarnings(gpuDist(points, method, 2.5, precision = "single")))
      expect_lte(worst_error(actual, expected), bound, label = method)
      finite <- actual[is.finite(actual)]
      expect_identical(finite, as_float(finite), info = method)
    }
  }
})

test_each_device("single distances do not depend on tiles, threads or instruction set", {
  x <- sprinkle(round(normal_matrix(150, 300), 3), 0.001)
  expected <- c(gpuDist(x, precision = "single", device = "cpu"))
  for_each_configuration(device, function(label) {
    expect_true(identical(c(gpuDist(x, precision = "single")), expected), info = label)
  })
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
  expect_message(gpuDist(c(0, 1e3)), "single precision")
})
