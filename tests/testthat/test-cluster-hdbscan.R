without_tree_call <- function(fit) {
  fit$hc$call <- NULL
  fit
}

# The core distances and the heights, from base R.
expect_reachability <- function(fit, distances, info = NULL) {
  square <- unname(as.matrix(distances))
  core <- apply(square, 1, function(row) sort(row)[[fit$minPts]])
  testthat::expect_identical(unname(fit$coredist), core, info = info)
  reachability <- stats::as.dist(pmax(square, outer(core, core, pmax)))
  expected <- stats::hclust(reachability, "single")
  testthat::expect_identical(fit$hc$height, expected$height, info = info)
  joined_at <- lapply(list(fit$hc, expected), function(tree) c(stats::cophenetic(tree)))
  testthat::expect_identical(joined_at[[1]], joined_at[[2]], info = info)
}

test_each_device("the hierarchy is right, and the same however the work is cut up", {
  # Groups larger than a list of neighbours, which only passes over all the distances can join.
  for (x in list(blobs(250, 2, 7, 20), grid_matrix(150, 2, levels = 2))) {
    expected <- gpuHdbscan(x, 4, device = "cpu")
    expect_reachability(expected, gpuDist(x))
    for_each_source(x, function(input, form) {
      for_each_configuration(device, function(label) {
        actual <- without_tree_call(gpuHdbscan(input, 4))
        expect_identical(actual, without_tree_call(expected), info = paste(form, label))
      })
    })
  }
  for (size in 2:5) expect_reachability(gpuHdbscan(seq_len(size)^2, size), dist(seq_len(size)^2))
  # Enough points for the GPU's prefilter.
  x <- blobs(1100, 2, 3, 20)
  expect_identical(gpuHdbscan(x, 9)[1:6], gpuHdbscan(dist(x), 9, device = "cpu")[1:6])
})

test_each_device("the result is the dbscan package's", {
  skip_if_not_installed("dbscan")
  skip_if_r_fuses()
  # Older versions break ties between heights another way. With minPts = 2 there are none.
  is_current <- packageVersion("dbscan") >= "1.2.2"
  for (i in 1:8) {
    x <- blobs(150, 2, 5, 8)
    rownames(x) <- paste0("p", 1:150)
    size <- if (i == 1) 2 else sample(3:9, 1) + 0
    arguments <- c(list(x, size), if (is_current) list(i %% 3 / 2))
    expected <- do.call(dbscan::hdbscan, arguments)
    actual <- do.call(gpuHdbscan, arguments)
    expect_identical(actual$coredist, expected$coredist)
    expect_identical(actual$hc$height, expected$hc$height)
    if (!is_current) {
      if (size == 2) expect_equal(sort(actual$outlier_scores), sort(expected$outlier_scores))
      next
    }
    # Its nodes are in no order.
    attr(actual, "hdbscan")[] <- attr(actual, "hdbscan")[names(attr(expected, "hdbscan"))]
    names(attr(actual, "hdbscan")) <- names(attr(expected, "hdbscan"))
    expect_close(actual, expected, 1e-13, i)
  }
})

test_each_device("equal points give no NaN, and are not split", {
  x <- rbind(matrix(0, 30, 2), matrix(9, 25, 2), blobs(40, 2, 1, 0) - 20)
  fit <- gpuHdbscan(x, 5)
  expect_false(anyNA(unlist(c(fit[1:6], attr(fit, "hdbscan")))))
  expect_identical(fit$cluster[1:55], rep(fit$cluster[c(1, 31)], c(30, 25)))
  expect_true(all(fit$cluster[c(1, 31)] > 0, fit$cluster[[1]] != fit$cluster[[31]]))
  expect_identical(c(fit$membership_prob[1:55], fit$outlier_scores[1:55]), rep(c(1, 0), each = 55))
  all_equal <- gpuHdbscan(matrix(1, 40, 2), 5)
  expect_false(anyNA(unlist(c(all_equal[1:6], attr(all_equal, "hdbscan")))))
  expect_identical(all_equal$cluster, rep(0, 40))
})

test_each_device("every metric works, and sparse points give what dense ones do", {
  for_each_metric(45, function(x, method) {
    fit <- gpuHdbscan(x, 3, method = method, p = 3)
    expect_reachability(fit, gpuDist(x, method, p = 3), method)
    expect_like_dense(function(x) gpuHdbscan(x, 3, method = method)[1:6], x, 1e-12, method)
  })
})

test_that("the dbscan package's methods take the result and its trees", {
  skip_if_not_installed("dbscan")
  x <- withr::with_seed(1, blobs(120, 2, 3, 20))
  fit <- gpuHdbscan(x, 9, gen_hdbscan_tree = TRUE, gen_simplified_tree = TRUE)
  expect_output(print(fit), "3 cluster")
  expect_equal(predict(fit, x[1:5, ], x), fit$cluster[1:5])
  expect_identical(order.dendrogram(fit$hdbscan_tree), fit$hc$order)
  expect_identical(attr(fit$simplified_tree, "height"), max(fit$hc$height))
  expect_length(labels(fit$simplified_tree), (length(attr(fit, "hdbscan")) + 1) / 2)
  withr::local_pdf(NULL)
  for (one in list(fit, gpuHdbscan(x, 9), gpuHdbscan(rbind(x, matrix(99, 20, 2)), 9))) {
    expect_no_error(plot(one, show_flat = TRUE))
  }
})

test_each_device("faulty arguments and distances get errors that name the cause", {
  x <- normal_matrix(60, 2)
  expect_refused(gpuHdbscan(x), "`minPts` is missing")
  for (size in c(1, 61)) expect_refused(gpuHdbscan(x, size), "`minPts`.*from 2 to 60")
  for (value in c(NA, Inf, -1)) {
    expect_refused(gpuHdbscan(replace(dist(x), 61, value), 3), "points 2 and 4 is NA, infinite or")
  }
  expect_refused(gpuHdbscan(replace(x, c(5, 66), NA), 3), "points 5 and 6 is NA")
})
