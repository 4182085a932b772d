expect_like_dbscan <- function(x, ..., distances = gpuDist(x), info = NULL) {
  testthat::expect_identical(gpuDbscan(x, ...), dbscan::dbscan(distances, ...), info = info)
}

test_each_device("the result is that of dbscan() on the distances, however the work is cut up", {
  skip_if_not_installed("dbscan")
  x <- blobs(300, 2)
  expected <- dbscan::dbscan(gpuDist(x), 0.5)$cluster
  expect_gt(max(expected), 3)
  for_each_source(x, function(input, form) {
    for_each_configuration(device, function(label) {
      expect_identical(gpuDbscan(input, 0.5)$cluster, expected, info = paste(form, label))
    })
  })
  # More pairs than the GPU's buffer holds at this budget.
  withr::local_options(gpustats.memory = 4e4)
  expect_like_dbscan(x, 3, 60)
})

test_each_device("border points, pairs at exactly eps, and weights follow dbscan()", {
  skip_if_not_installed("dbscan")
  for (i in 1:12) {
    x <- grid_matrix(80, 2, levels = 12) / 10
    eps <- sample(c(0, 0.1, sqrt(0.02), 0.2, Inf), 1)
    size <- sample(0:7, 1)
    expect_like_dbscan(x, eps, size + 0, info = i)
    expect_like_dbscan(x, eps, size + 0, borderPoints = FALSE, info = i)
    expect_like_dbscan(x, eps, size + 0, weights = sample(0:8, 80, TRUE) / 4, info = i)
  }
  # Point 5 is within reach of both clusters.
  expect_identical(gpuDbscan(c(9, 8.5, 8.2, 8, 7, 6, 5.8, 5.5, 5), 1, 4)$cluster, rep(1:2, 5:4))
  for (far in c(1, 1e8, 1e19)) {
    fit <- gpuDbscan(c(rep(0, 10), 9), 0, 1, weights = c(rep(0.1, 10), far))
    expect_identical(fit$cluster, rep(1:2, c(10, 1)))
  }
  expect_identical(c(gpuDbscan(1, 1, 1)$cluster, gpuDbscan(1, 1, 2)$cluster), 1:0)
})

test_each_device("every metric works, and sparse points give what dense ones do", {
  for_each_metric(50, function(x, method) {
    d <- gpuDist(x, method, p = 3)
    eps <- quantile(d, 0.05, names = FALSE)
    expect_identical(gpuDbscan(x, eps, 3, method = method, p = 3), gpuDbscan(d, eps, 3))
    expect_like_dense(function(x) gpuDbscan(x, eps, 3, method = method), x, 1e-12, method)
  })
})

test_that("the dbscan package's methods take the result", {
  skip_if_not_installed("dbscan")
  x <- as.matrix(iris[1:4])
  fit <- gpuDbscan(x, 0.7)
  expect_output(print(fit), "euclidean.*2 cluster")
  expect_identical(predict(fit, x[c(1, 60), ], x), 1:2)
})

test_each_device("faulty arguments, NA and a radius that is too large get errors", {
  x <- normal_matrix(9, 2)
  expect_refused(gpuDbscan(x), "`eps` is missing")
  expect_refused(gpuDbscan(x, -1), "`eps`")
  expect_refused(gpuDbscan(x, 1, weights = 1:8), "`x` has 9 points, but `weights` has 8")
  expect_refused(gpuDbscan(x, 1, weights = c(1:8, NA)), "`weights` must be finite")
  expect_refused(gpuDbscan(x, 1, search = "linear"), "`search` is not supported")
  expect_refused(gpuDbscan(structure(list(), class = "frNN")), "`x` is an frNN object")
  expect_refused(gpuDbscan(dist(x), 1, method = "cosine"), "no use for `method`")
  expect_refused(gpuDbscan(replace(dist(x), 20, NA), 1), "points 3 and 8 is NA")
  expect_refused(gpuDbscan(replace(x, c(5, 15), NA), 1), "points 5 and 6 is NA")
  # Neither of these could be computed in the time of a test.
  many <- seq_len(2e6) / 2e6
  expect_refused(gpuDbscan(many, 0.9), "`eps = 0.9` joins nearly every pair")
  expect_error(gpuDbscan(many, 0.4), "0.4` joins more pairs", class = "gpustats_error_memory")
  expect_refused(gpuDbscan(0 * many, 0), "each distinct point once")
})

test_each_device("the search stops at more pairs than it may hold", {
  rules <- list(radius = 2, min_weight = 2, takes_border_points = TRUE, weights = NULL)
  settings <- gpustats:::resolve_settings(device, "double", NULL)
  is_stopped <- function(max_pairs) {
    native <- function(ctx) {
      gpustats:::dbscan_cpp(integer(9), dist(1:9), list(), c(rules, max_pairs = max_pairs), ctx)
    }
    gpustats:::run_on(device, native, settings)$too_many_pairs
  }
  expect_identical(c(is_stopped(14), is_stopped(15)), c(TRUE, FALSE))
})
