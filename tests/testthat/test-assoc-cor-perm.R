by_permuting_rows <- function(x, y, count, method) {
  partners <- if (is.null(y)) x else y
  correlate <- function(rows) {
    r <- suppressWarnings(stats::cor(x, partners[rows, , drop = FALSE], method = method))
    if (is.null(y)) diag(r) <- NA
    r
  }
  observed <- correlate(seq_len(nrow(x)))
  own <- largest <- 1
  for (b in seq_len(count)) {
    permuted <- abs(correlate(sample.int(nrow(x)))) + 1e-12
    own <- own + (permuted >= abs(observed))
    largest <- largest + (max(permuted, na.rm = TRUE) >= abs(observed))
  }
  list(
    coefficients = observed, p.value = own / (1 + count), p.adjusted = largest / (1 + count),
    permutations = as.integer(count)
  )
}

# `plain` has the correlations of `x`, and is safe for cor().
expect_like_cor_loop <- function(x, y, count, method = "pearson", plain = x) {
  force(list(x, y))
  expected <- under_seed(by_permuting_rows(plain, y, count, method))
  actual <- under_seed(quietly(gpuCorPerm(x, y, count, method)))
  info <- paste(method, toString(dim(expected[[1]]$p.value)))
  expect_close(actual[[1]][1], expected[[1]][1], 1e-12, info)
  actual[[1]][1] <- expected[[1]][1]
  testthat::expect_identical(actual, expected, info = info)
}

test_each_device("the p-values and the generator's state are those of a loop over cor()", {
  x <- named_matrix(15, 9)^3
  y <- cbind(normal_matrix(15, 3), x[, 2] + rnorm(15, sd = 0.1))
  for (method in c("pearson", "spearman")) {
    expect_like_cor_loop(x, NULL, 40, method)
    expect_like_cor_loop(x, y, 40, method)
    expect_like_cor_loop(y, x, 40, method)
  }
  expect_like_cor_loop(normal_matrix(1100, 3), normal_matrix(1100, 2), 30)
  expect_like_cor_loop(normal_matrix(6, 530), NULL, 2)
  expect_like_cor_loop(cbind(rnorm(8)), cbind(rnorm(8)), 1100)
})

test_each_device("ties count, also at 0 and 1, and beside a large mean", {
  x <- cbind(grid_matrix(6, 12, 2), grid_matrix(6, 12), 1:6, 6:1)
  for (method in c("pearson", "spearman")) {
    expect_like_cor_loop(x / 10, NULL, 60, method, plain = x)
    expect_like_cor_loop(x + 1e15, x[, 1:5], 60, method, plain = x)
  }
})

test_each_device("a constant column has no tests, and takes no part in the adjustment", {
  x <- cbind(normal_matrix(9, 3), 0.1)
  expect_warning(gpuCorPerm(x, B = 1), "standard deviation is zero")
  expect_like_cor_loop(x, NULL, 30)
  expect_like_cor_loop(x[, 1:2], x, 30)
  expect_identical(gpuCorPerm(1:5, B = 3)$p.adjusted, matrix(NA_real_))
  expect_identical(dim(gpuCorPerm(x[, 0], x, 3)$p.value), c(0L, 4L))
})

test_each_device("the p-values do not depend on threads, budget or instruction set", {
  x <- grid_matrix(12, 70, 9)
  expected <- under_seed(gpuCorPerm(x, B = 30, device = "cpu")[-1])
  for_each_configuration(device, function(label) {
    expect_identical(under_seed(gpuCorPerm(x, B = 30)[-1]), expected, info = label)
  })
  expect_identical(under_seed(gpuCorPerm(x, B = 30, precision = "single")[-1]), expected)
})

test_that("bad input is refused, with the remedy", {
  x <- matrix(sqrt(1:12), 4)
  expect_refused(gpuCorPerm(x, B = 0), "`B`")
  expect_refused(gpuCorPerm(x, method = "kendall"), "`method`")
  expect_refused(gpuCorPerm(x[1:2, ]), "3 rows")
  expect_refused(gpuCorPerm(x, x[-1, ]), "incompatible dimensions")
  expect_refused(gpuCorPerm(x, replace(x, 5, NA)), "`y` has a missing .* column 2. Impute")
  expect_error(gpuCorPerm(matrix(1:3, 3, 1e6)), "would take", class = "gpustats_error_memory")
})
