expect_like_lloyd <- function(x, centres, iterations = 100, info = NULL) {
  expected <- suppressWarnings(kmeans(x, centres, iterations, algorithm = "Lloyd"))
  actual <- quietly(gpuKmeans(x, centres, iterations))
  exact <- c("cluster", "centers", "size", "iter", "ifault")
  testthat::expect_identical(actual[exact], expected[exact], info = info)
  testthat::expect_lte(abs(actual$betweenss - expected$betweenss), 1e-12 * expected$totss)
  actual$betweenss <- expected$betweenss
  testthat::expect_equal(actual, expected, tolerance = 1e-12, info = info)
}

some_rows <- function(x, count) {
  distinct <- unique(x)
  distinct[sample(nrow(distinct), count), , drop = FALSE]
}

test_each_device("the fit is that of kmeans() from the same centres, ties included", {
  skip_if_r_fuses()
  expect_like_lloyd(iris[1:4], iris[c(1, 51, 101), 1:4])
  expect_like_lloyd(USArrests, USArrests[1:5, ])
  expect_like_lloyd(faithful$eruptions, c(2, 4))
  expect_like_lloyd(USArrests, USArrests[1, ])
  inputs <- list(
    grid_matrix(500, 3), grid_matrix(900, 2, 9) / 10, normal_matrix(300, 270) + 1e6,
    normal_matrix(20000, 2), letter_recognition()[1:3000, ]
  )
  for (x in inputs) {
    for (count in c(2, 7, 33)) expect_like_lloyd(x, some_rows(x, count), 15, paste(ncol(x), count))
  }
})

test_each_device("the fit does not depend on memory, threads or instruction set", {
  x <- grid_matrix(2500, 6, 20) / 7
  fit <- function(...) withr::with_seed(3, quietly(gpuKmeans(x, 12, 6, nstart = 2, ...)))
  expected <- fit(device = "cpu")
  for_each_configuration(device, function(label) {
    expect_identical(fit(), expected, info = label)
    used <- if (device == "cuda") gpustats:::gpu_usage_cpp()[["last_call"]] else 0
    expect_lte(used, getOption("gpustats.memory", Inf))
  })
})

test_each_device("running out of iterations warns as kmeans() does", {
  skip_if_r_fuses()
  start <- iris[1:3, 1:4]
  needed <- gpuKmeans(iris[1:4], start, 100)$iter
  for (iterations in c(1, needed - 1, needed)) expect_like_lloyd(iris[1:4], start, iterations)
  expect_warning(gpuKmeans(iris[1:4], start, 1), "^did not converge in 1 iteration. Raise `iter")
  expect_warning(gpuKmeans(iris[1:4], start, needed - 1), "did not converge in .* iterations")
  expect_no_warning(gpuKmeans(iris[1:4], start, needed))
})

test_each_device("k-means++ draws each centre by its squared distance, from R's numbers", {
  skip_if_r_fuses()
  # More points than one block of the running sum.
  x <- normal_matrix(17000, 2)
  for (seed in 1:3) {
    draws <- withr::with_seed(seed, runif(6))
    rows <- floor(draws[[1]] * nrow(x)) + 1
    for (draw in draws[-1]) {
      squares <- do.call(pmin, lapply(rows, function(row) colSums((t(x) - x[row, ])^2)))
      rows <- c(rows, which(cumsum(squares) > draw * sum(squares))[[1]])
    }
    actual <- withr::with_seed(seed, quietly(gpuKmeans(x, 6, 2)))
    expected <- suppressWarnings(kmeans(x, x[rows, ], 2, algorithm = "Lloyd"))
    expect_identical(actual$centers, expected$centers)
  }
})

test_each_device("nstart keeps the best of that many starts", {
  x <- normal_matrix(300, 4)
  each <- withr::with_seed(4, replicate(6, gpuKmeans(x, 9, 100), simplify = FALSE))
  totals <- vapply(each, function(fit) fit$tot.withinss, 0)
  expect_gt(which.min(totals), 1)
  expect_identical(withr::with_seed(4, gpuKmeans(x, 9, 100, 6)), each[[which.min(totals)]])
})

test_each_device("an empty cluster gets the farthest point that others can spare", {
  x <- c(0, 1, 2, 10, 11, 15, 100)
  expect_warning(fit <- gpuKmeans(x, c(1, 1e4, 11, 90, -1e4)), "empty cluster")
  expect_identical(fit$cluster, c(5L, 1L, 1L, 3L, 3L, 2L, 4L))
  expect_identical(c(fit$centers), c(1.5, 15, 10.5, 100, 0))
})

test_each_device("there can be as many clusters as distinct rows, and no more", {
  x <- rep(c(0.1, 0.7, 3), c(50, 1, 9))
  expect_identical(sort(gpuKmeans(x, 3)$size), c(1L, 9L, 50L))
  expect_refused(gpuKmeans(x, 4), "more clusters than `x` has distinct rows")
  expect_refused(gpuKmeans(x, c(0.1, 0.7, 3, 9)), "distinct rows")
  # The mean of three times 0.1 is not quite 0.1.
  expect_refused(gpuKmeans(rep(c(0.1, 0.7), 3), c(0, 0.3, 1), 1), "distinct rows")
  expect_identical(quietly(gpuKmeans(x, c(0, 50, 60)))$size, c(50L, 9L, 1L))
  expect_identical(gpuKmeans(1.7e9 + 1:3, 3, precision = "single")$size, rep(1L, 3))
  expect_identical(gpuKmeans(5, 1)$withinss, 0)
})

test_each_device("single precision finds clear clusters too, and R's methods take the fit", {
  x <- normal_matrix(600, 5) + 20 * (1:3)
  fit <- gpuKmeans(x, x[1:3, ], precision = "single")
  expect_identical(fit$cluster, rep(1:3, 200))
  expect_identical(unname(fitted(fit)), unname(fit$centers[fit$cluster, ]))
  expect_output(print(fit), "3 clusters of sizes 200, 200, 200")
})

test_each_device("the default number of iterations is enough", {
  x <- scale(quakes)
  expect_no_warning(iterations <- replicate(20, gpuKmeans(x, 5)$iter))
  expect_gt(max(iterations), 20)
})

test_each_device("points that differ only by rounding do not reseed a cluster for ever", {
  x <- rep(c(0.3, 0.1 + 0.2, 1), each = 10)
  fit <- with_warnings(gpuKmeans(x, unique(x), 1000))
  expect_identical(fit$value[c("size", "iter")], list(size = rep(10L, 3), iter = 3L))
  expect_match(fit$warnings, "^empty cluster")
  for (trial in 1:20) {
    x <- sample(runif(1) * (1 + 0:4 * 2^-52), 200, replace = TRUE)
    expect_lt(quietly(gpuKmeans(x, sample(2:4, 1)))$iter, 50)
  }
})

test_each_device("greedy seeding keeps the best of its draws, and so finds separate clusters", {
  x <- normal_matrix(200, 2)
  draws <- matrix(withr::with_seed(2, runif(3 * 6)), 3)
  gaps_of <- function(rows) do.call(pmin, lapply(rows, function(i) colSums((t(x) - x[i, ])^2)))
  rows <- floor(draws[[1]] * nrow(x)) + 1
  for (centre in 2:6) {
    shares <- cumsum(gaps_of(rows)) / sum(gaps_of(rows))
    tried <- findInterval(draws[, centre], shares) + 1
    rows <- c(rows, tried[[which.min(vapply(tried, function(i) sum(gaps_of(c(rows, i))), 0))]])
  }
  expect_identical(withr::with_seed(2, gpuKmeans(x, 6, init = "greedy")), gpuKmeans(x, x[rows, ]))

  blobs <- 10 * as.matrix(expand.grid(1:5, 1:5))[rep(1:25, 20), ] + normal_matrix(500, 2)
  found <- function(init) sum(replicate(25, all(gpuKmeans(blobs, 25, init = init)$size == 20)))
  expect_gte(found("greedy"), 19)
  expect_lte(found("kmeans++"), 8)
})

test_each_device("a large mean costs the total sum of squares no digits", {
  x <- 1.7e9 + normal_matrix(50000, 2)
  expect_equal(quietly(gpuKmeans(x, 2, 1))$totss, sum(scale(x, scale = FALSE)^2), tolerance = 1e-12)
})

test_that("bad arguments are named", {
  expect_refused(gpuKmeans(1:3, 2, init = "random"), "`init`")
  for (bad in c(NA, NaN, Inf)) expect_refused(gpuKmeans(c(1, bad, 3), 2), "`x` must have no NA")
  expect_refused(gpuKmeans(c(1L, NA, 3L), 2), "`x` must have no NA")
  expect_refused(gpuKmeans(c(1, 2, 1e200), 2), "overflow")
  expect_refused(gpuKmeans(matrix(0, 0, 2), 1), "`x` has no rows")
  expect_refused(gpuKmeans(matrix(0, 2, 0), 1), "`x` has no columns")
  expect_refused(gpuKmeans(1:3), "`centers` is missing")
  for (centres in list(0, 4, 1.5, NA, "2", c(1, 1), c(1, NA), 1:4, numeric(), diag(2))) {
    expect_refused(gpuKmeans(1:3, centres), "`centers`")
  }
  expect_refused(gpuKmeans(1:3, 2, 0), "`iter.max`")
  expect_refused(gpuKmeans(1:3, 2, nstart = 0), "`nstart`")
  expect_refused(gpuKmeans(1:3, 2, algorithm = "Hartigan-Wong"), "`algorithm`.*Lloyd")
})
