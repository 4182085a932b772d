# The medoids and clusters are compared exactly, since they are integers.
expect_like_pam <- function(x, k, ..., reference = x, info = NULL) {
  expected <- withr::with_seed(2, cluster::pam(reference, k, ...))
  expect_close(withr::with_seed(2, gpuPam(x, k, ...)), expected, 1e-14, info)
}

test_each_device("the result is pam()'s, however the work is cut up", {
  skip_if_not_installed("cluster")
  skip_if_r_fuses()
  x <- round(blobs(97, 3), 1)
  rownames(x) <- paste0("p", 1:97)
  for_each_source(x, function(input, form) {
    reference <- if (form == "points") x else gpuDist(x)
    for_each_configuration(device, function(label) {
      expect_like_pam(input, 4, reference = reference, info = paste(form, label))
    })
  })
})

test_each_device("ties are broken as in pam(), for any k", {
  skip_if_not_installed("cluster")
  skip_if_r_fuses()
  for (size in c(2, 3, 5, 8, 12, 20, 33, 50)) {
    x <- grid_matrix(size, 2, levels = sample(2:4, 1)) / 10
    for (k in unique(c(1, sample(size - 1, 2, TRUE), min(size - 1, 3)))) {
      expect_like_pam(x, k, info = paste(size, k))
      expect_like_pam(x, k, metric = "manhattan", info = paste(size, k))
    }
  }
  expect_like_pam(matrix(0, 6, 2), 3)
  # Clusters that are isolated, in both of pam()'s senses.
  expect_like_pam(c(0, 1, 2, 3, 4, 20, 20.5, 50, 100, 109, 118, 136.5), 4)
  expect_like_pam(c(0, 4, 8, 13, 40, 41), 2)
})

test_each_device("the other arguments of pam() have its meaning", {
  skip_if_not_installed("cluster")
  skip_if_r_fuses()
  x <- blobs(60, 3) * rep(c(1, 10, 100), each = 60)
  expect_like_pam(x, 3, stand = TRUE)
  expect_like_pam(as.data.frame(x), 3, cluster.only = TRUE)
  expect_like_pam(x, 3, do.swap = FALSE, keep.diss = FALSE, keep.data = FALSE)
  expect_like_pam(x, 3, medoids = c(9, 2, 30))
  expect_like_pam(x, 1, medoids = 7)
  expect_like_pam(x, 5, nstart = 3)
  expect_like_pam(dist(x), 3, metric = "euclidean", variant = "orig")
  expect_like_pam(replace(x, c(3, 70), NA), 3)
  expect_like_pam(structure(dist(x), Size = 60), 3, keep.diss = TRUE)
  expect_like_pam(cluster::daisy(iris[41:70, ]), 2, keep.diss = TRUE)
  expect_like_pam(as.matrix(dist(x)), 3, diss = TRUE)
  expect_like_pam(c(dist(x)), 3, diss = TRUE)
})

test_each_device("every metric works, and sparse points give what dense ones do", {
  skip_if_not_installed("cluster")
  for_each_metric(30, function(x, method) {
    expected <- cluster::pam(gpuDist(x, method, p = 3), 3)$id.med
    expect_identical(gpuPam(x, 3, metric = method, p = 3)$id.med, expected, info = method)
  })
  x <- thin_matrix(40, 9, 0.5)
  expect_like_dense(function(x) gpuPam(x, 3), x)
  expect_like_dense(function(x) gpuPam(x[, -2], 3, stand = TRUE), x)
  wide <- as_csc(cbind(diag(4), matrix(0, 4, 25e4)))
  expect_null(gpuPam(wide, 2)$data)
  expect_identical(dim(gpuPam(wide, 2, keep.data = TRUE)$data), dim(wide))
  mixed <- gpuPam(iris, 3, metric = "gower")
  expect_identical(mixed$medoids, iris[cluster::pam(cluster::daisy(iris), 3)$id.med, ])
})

test_that("the CPU gives the same medoids where it does not keep the distances", {
  x <- cbind(rep(c(0, 100), c(4101, 4101)) + c(1:4101, 1:4101) / 4101)
  fit <- gpuPam(x, 1, cluster.only = FALSE, do.swap = FALSE, medoids = 2, device = "cpu")
  expect_equal(fit$objective[["build"]], mean(abs(x - x[[2]])))
  expect_equal(fit$clusinfo[[1, "diameter"]], diff(range(x)))
})

test_that("cluster's methods take the result", {
  skip_if_not_installed("cluster")
  fit <- gpuPam(iris[1:4], 3)
  expected <- replace(cluster::pam(iris[1:4], 3), "call", list(fit$call))
  expect_identical(capture.output(summary(fit)), capture.output(summary(expected)))
  withr::local_pdf(NULL)
  expect_no_error(plot(fit))
})

test_each_device("faulty arguments and distances get errors that name the cause", {
  x <- normal_matrix(9, 2)
  for (k in c(0, 9, 2.5)) expect_refused(gpuPam(x, k), "`k`.*from 1 to 8")
  expect_refused(gpuPam(x[1, , drop = FALSE], 1), "at least two points")
  expect_refused(gpuPam(x, 2, medoids = c(3, 3)), "`medoids`.*2 different")
  expect_refused(gpuPam(x, 2, variant = "faster"), "`variant` is not supported")
  expect_refused(gpuPam(x, 2, pamonce = 5), "`pamonce` is not supported")
  expect_refused(gpuPam(x, 2, diss = TRUE), "9 x 2, and so not distances")
  expect_refused(gpuPam(dist(x), 2, metric = "manhattan"), "no use for `metric`")
  expect_refused(gpuPam(replace(dist(x), 20, NA), 2), "points 3 and 8 is NA")
  expect_refused(gpuPam(replace(x, c(5, 15), NA), 2), "points 5 and 6 is NA")
  flat <- replace(cbind(x, 1:9), c(5, 14, 23), 7)
  expect_refused(quietly(gpuPam(flat, 2, metric = "corr")), "of point 5 is NA.*constant")
  expect_refused(gpuPam(replace(dist(x), 20, 1e308), 2), "overflow")
})
