test_each_device("neighbours are those of dist(), and of FNN", {
  skip_if_r_fuses()
  x <- normal_matrix(many_rows, 11)
  expect_identical(gpuKnn(x, 7), nearest_in(unname(as.matrix(dist(x))), 7, TRUE))
  skip_if_not_installed("FNN")
  expect_equal(gpuKnn(x, 7), FNN::get.knn(x, 7), tolerance = 1e-14)
  query <- normal_matrix(200, 11)
  expect_equal(gpuKnn(x, 3, query), FNN::get.knnx(x, query, 3), tolerance = 1e-14)
})

test_each_device("every metric is exact, with and without ties", {
  for (method in every_metric()) {
    x <- data_for(method, many_rows, 9)
    expect_exact(x, 15, x[1:150, ] * 0.9, method)
    expect_exact(round(x[1:200, ]), 6, method = method)
    expect_exact(round(x), 4, round(x[1:130, ]), method)
  }
})

test_each_device("any k is exact", {
  x <- grid_matrix(many_rows, 4, 9)
  for (k in c(1, 31, 32, 33, 129, 511, 512, 513, many_rows)) {
    expect_exact(x, k, x[1:140, ])
    expect_exact(x, k, x[1:70, ], "manhattan")
  }
  expect_exact(x[1:90, ], 89)
  expect_exact(x, 5, x[1, , drop = FALSE])
})

test_each_device("neighbours do not depend on tiles, threads or instruction set", {
  x <- grid_matrix(many_rows, 12) / 10
  for (method in c("euclidean", "manhattan")) {
    expected <- nearest_in(gpuCrossDist(x, x, method), 9, TRUE)
    for_each_configuration(device, function(label) {
      expect_true(identical(gpuKnn(x, 9, method = method), expected), info = label)
      used <- if (device == "cuda") gpustats:::gpu_usage_cpp()[["last_call"]] else 0
      expect_lte(used, getOption("gpustats.memory", Inf))
    })
  }
})

test_each_device("random shapes, types and budgets are exact", {
  for (round in 1:25) {
    x <- normal_matrix(sample(c(2:200, 1024:1200), 1), sample(20, 1)) * 10^sample(-3:3, 1)
    if (runif(1) < 0.3) storage.mode(x) <- "integer"
    query <- if (runif(1) < 0.7) normal_matrix(sample(300, 1), ncol(x))
    withr::local_options(gpustats.memory = 2^runif(1, 17, 24), gpustats.threads = sample(3, 1))
    method <- sample(c("euclidean", "sqeuclidean", "maximum", "correlation", "spearman"), 1)
    expect_exact(x, sample(min(nrow(x) - 1, 40), 1), query, method, paste("round", round))
  }
})

test_each_device("queries in many batches all get their own neighbours", {
  x <- cbind(as.double(sample(1100)))
  query <- cbind(sample(1100, 70000, replace = TRUE) + 0.25)
  nearest <- gpuKnn(x, 35, query)
  expect_identical(x[nearest$nn.index[, 1]], floor(c(query)))
  expect_identical(nearest$nn.dist, abs(array(x[c(nearest$nn.index)], c(70000, 35)) - c(query)))
})

test_each_device("a point is left out of its own neighbours, or put first, even among duplicates", {
  x <- c(5, 5, 5, 5, 6)
  expect_identical(gpuKnn(x, 2)$nn.index, rbind(2:3, c(1L, 3L), 1:2, 1:2, 1:2))
  with_self <- gpuKnn(x, 3, self = TRUE)
  expect_identical(with_self$nn.index, cbind(1:5, gpuKnn(x, 2)$nn.index))
  expect_identical(with_self$nn.dist, cbind(0, gpuKnn(x, 2)$nn.dist))
  expect_identical(gpuKnn(x, 1, self = TRUE)$nn.index, cbind(1:5))
  expect_identical(gpuKnn(x, 5, self = TRUE)$nn.index[4, ], c(4L, 1:3, 5L))
  expect_identical(gpuKnn(x, 1, query = x)$nn.index, cbind(c(1L, 1L, 1L, 1L, 5L)))
})

test_each_device("NA distances come last, with a warning if any is among the nearest", {
  x <- c(1, NA, Inf, 4)
  expect_warning(nearest <- gpuKnn(x, 2), "For row 2, ", class = "gpustats_warning")
  expect_identical(nearest$nn.index[1:2, ], rbind(4:3, c(1L, 3L)))
  expect_identical(nearest$nn.dist[1:2, ], rbind(c(3, Inf), NA))
  expect_no_warning(gpuKnn(x, 2, query = 0))
})

test_each_device("single precision applies only to metrics that have no prefilter", {
  x <- normal_matrix(300, 20)
  expected <- nearest_in(gpuCrossDist(x, x, "manhattan", precision = "single"), 5, TRUE)
  expect_identical(gpuKnn(x, 5, method = "manhattan", precision = "single"), expected)
  expect_identical(gpuKnn(x + 1e5, 5, precision = "single"), gpuKnn(x + 1e5, 5))
})

test_each_device("a query may be one point or none", {
  expect_identical(gpuKnn(USArrests, 1, unlist(USArrests[9, ]))$nn.index, cbind(9L))
  none <- list(nn.index = matrix(0L, 0, 2), nn.dist = matrix(0, 0, 2))
  expect_identical(gpuKnn(diag(3), 2, matrix(0, 0, 3)), none)
})

test_that("bad arguments are named", {
  for (k in list(0, 3, 1.5, NA, "1", 1:2)) expect_refused(gpuKnn(1:3, k), "`k`.* from 1 to 2")
  expect_refused(gpuKnn(1:3, 4, 1), "`k`.* from 1 to 3")
  expect_refused(gpuKnn(1:3), "`k` is missing")
  expect_refused(gpuKnn(eurodist, 2), "`x` holds distances")
  expect_refused(gpuKnn(1, 1), "`x` has too few rows")
  expect_refused(gpuKnn(matrix(0, 3, 0), 1), "`x` has no columns")
  expect_refused(gpuKnn(diag(3), 1, diag(2)), "`query` has 2")
  expect_refused(gpuKnn(1:3, 1, 1, self = TRUE), "Leave out `query`")
  expect_refused(gpuKnn(1:3, 1, self = NA), "`self`")
  expect_error(gpuKnn(numeric(2e6), 1e6), "56 TB", class = "gpustats_error_memory")
})
