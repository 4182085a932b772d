test_that("matrix_kind() tells the package's own representations from all else", {
  expect_identical(matrix_kind(gpuMatrix(diag(2), device = "cpu")), "gpuMatrix")
  expect_identical(matrix_kind(array_handle(NULL, c(0, 0))), "device_array")
  other_s4 <- methods::getClass("numeric")
  for (x in list(diag(2), 1:3, NULL, dist(1:3), iris, other_s4)) {
    expect_identical(matrix_kind(x), "host")
  }
})
