test_each_device("cross distances are a block of dist()", {
  skip_if_r_fuses()
  for (shape in list(c(1, 1, 1), c(3, 130, 5), c(131, 2, 17), c(70, 65, 260))) {
    x <- sprinkle(normal_matrix(shape[[1]], shape[[3]]))
    y <- grid_matrix(shape[[2]], shape[[3]]) - 1L
    for (method in all_methods) {
      whole <- unname(as.matrix(suppressWarnings(dist(rbind(x, y), method, p = 1.5))))
      expected <- whole[seq_len(nrow(x)), -seq_len(nrow(x)), drop = FALSE]
      for_each_configuration(device, function(label) {
        actual <- quietly(gpuCrossDist(x, y, method, 1.5))
        expect_identical(attributes(actual), attributes(expected))
        expect_lte(worst_error(actual, expected), if (method == "minkowski") 1e-14 else 0)
      })
    }
  }
})

test_each_device("names, vectors and empty sets", {
  arrests <- as.matrix(USArrests)
  whole <- as.matrix(gpuDist(arrests))
  expect_identical(gpuCrossDist(USArrests[1:3, ], arrests[4:8, ]), whole[1:3, 4:8])
  to_second <- matrix(whole[, 2], dimnames = list(rownames(arrests), NULL))
  expect_identical(gpuCrossDist(arrests, arrests[2, ]), to_second)
  expect_identical(gpuCrossDist(arrests[2, ], arrests), t(to_second))
  expect_identical(gpuCrossDist(1:3, c(0, 5)), abs(outer(1:3, c(0, 5), "-")))
  expect_identical(gpuCrossDist(matrix(0, 0, 2), diag(2)), matrix(0, 0, 2))
  expect_identical(gpuCrossDist(matrix(0, 2, 0), matrix(0, 1, 0)), matrix(NA_real_, 2, 1))
})

test_each_device("binary warns just where an infinity faces a number in the other set", {
  expect_warning(gpuCrossDist(c(NA, 1), Inf, "binary"), "non-finite")
  expect_warning(gpuCrossDist(-Inf, c(NA, 1), "binary"), "non-finite")
  expect_no_warning(gpuCrossDist(c(Inf, 1), NA, "binary"))
})

test_that("the two sets must have the same columns, in the same order", {
  expect_refused(gpuCrossDist(diag(3), diag(2)), "`x` has 3 columns and `y` has 2")
  expect_refused(gpuCrossDist(USArrests, USArrests[4:1]), "Reorder those of `y`")
  expect_refused(gpuCrossDist(USArrests), "`y` is missing")
  expect_refused(gpuCrossDist(iris[1:4], iris), "`y` must have only numeric columns")
  expect_error(gpuCrossDist(numeric(5e6), numeric(5e6)), "200 TB", class = "gpustats_error_memory")
})
