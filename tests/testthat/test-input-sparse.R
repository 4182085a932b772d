test_each_device("every form and storage of Matrix gives the dense matrix's results", {
  x <- as_csc(replace(round(9 * thin_matrix(20, 20, 0.3)), 25, NA))
  x@x[c(1, 9)] <- 0
  dimnames(x) <- rep(list(letters[1:20]), 2)
  unit <- Matrix::diagN2U(Matrix::triu(x, 1) + Matrix::Diagonal(20))
  kinds <- list(x, x > 3, methods::as(x, "nMatrix"), Matrix::forceSymmetric(x), unit,
    Matrix::forceSymmetric(x > 3, "L")
  )
  forms <- lapply(c("CsparseMatrix", "RsparseMatrix", "TsparseMatrix"), function(form) {
    lapply(kinds, methods::as, form)
  })
  repeated <- methods::new(
    "dgTMatrix", i = c(0L, 0L, 2L), j = c(1L, 1L, 0L), x = 1:3 / 2, Dim = 3:2
  )
  others <- list(
    repeated, Matrix::Diagonal(4, 1:4), methods::as(c(2L, 3L, 1L), "pMatrix"),
    as_csc(matrix(0, 3, 2)), as_csc(matrix(0, 0, 2)), as_csc(matrix(0, 3, 0))
  )
  analyses <- c(gpuDist, gpuCor, gpuCrossprod, function(x) gpuKnn(x, 1, method = "cosine"))
  for (one in c(unlist(forms), others)) {
    dense <- as.matrix(one)
    for (analyse in analyses) {
      expect_close(observed(analyse(one)), observed(analyse(dense)), 1e-14, class(one))
    }
  }
})

test_each_device("a damaged sparse matrix is refused, by functions that make it dense too", {
  x <- as_csc(matrix(1:12, 4))
  damage <- function(x, slot, at, value) {
    methods::slot(x, slot)[at] <- value
    x
  }
  short <- x
  short@x <- x@x[-1]
  triplets <- methods::as(x, "TsparseMatrix")
  damaged <- list(
    "out of range" = damage(x, "i", 4, 4L), "out of range" = damage(x, "i", 1, -1L),
    "out of range" = damage(x, "i", 2, NA), "out of range" = damage(as_csr(x), "j", 2, 1e9L),
    "out of order" = damage(x, "i", 1:2, 1:0), "repeated" = damage(x, "i", 2, 0L),
    "slot `p`" = damage(x, "p", 4, 99L), "slot `p`" = damage(x, "p", 2, 9L),
    "slot `p`" = damage(x, "p", 1, -5L), "slot `p`" = damage(x, "Dim", 2, 9L), "slot `p`" = short,
    "not a valid" = damage(triplets, "i", 1, 1e9L), "not a valid" = damage(triplets, "j", 1, -2L),
    "out of range" = damage(Matrix::forceSymmetric(x[1:3, ]), "i", 2, 7L),
    "slot `Dim`" = damage(x, "Dim", 1, -1L), "slot `Dim`" = damage(x, "Dim", 1, NA)
  )
  for (i in seq_along(damaged)) {
    for (analyse in c(gpuDist, gpuCor, gpuCrossprod, gpuPca, gpuQr)) {
      expect_refused(analyse(damaged[[i]]), names(damaged)[[i]])
    }
  }
})

test_each_device("distances of sparse points are those of the dense ones, in every metric", {
  for (method in every_metric()) {
    x <- thin_matrix(
      70, if (method == "haversine") 2 else if (method == "mahalanobis") 9 else 300, 0.3
    )
    tolerance <- if (method == "mahalanobis") 1e-12 else 0
    for (points in list(x, round(3 * x), replace(x, c(5, 80), c(NA, Inf)))) {
      expect_like_dense(function(x) gpuDist(x, method, 3), points, tolerance, method)
    }
    dense <- x[9:20, ]
    expect_like_dense(function(x) gpuCrossDist(x, x[1:7, ], method), x, tolerance, method)
    expect_like_dense(function(x) gpuCrossDist(dense, x, method), x, tolerance, method)
    x <- x[-3, ]
    if (tolerance == 0) expect_like_dense(function(x) gpuKnn(x, 4, method = method), x, 0, method)
    expect_like_dense(function(x) gpuDistClust(x, method)$height, x, tolerance, method)
  }
})

test_each_device("they are so in any configuration, in single precision, and pairwise", {
  x <- thin_matrix(130, 270, 0.2)
  with_na <- replace(x, sample(length(x), 50), NA)[1:40, ]
  for_each_configuration(device, function(label) {
    for (method in c("euclidean", "correlation", "binary")) {
      expect_like_dense(function(x) gpuDist(x, method), x, 0, paste(method, label))
    }
    expect_like_dense(function(x) gpuDist(x, "manhattan"), round(9 * x), 0, label)
    expect_like_dense(function(x) gpuDist(x, precision = "single"), x, 1e-5, label)
  })
  withr::local_options(gpustats.memory = 1e5)
  for (method in c("correlation", "spearman")) {
    expect_like_dense(function(x) gpuDist(x, method, use = "pairwise"), with_na, 1e-12)
    expect_like_dense(
      function(x) gpuKnn(x, 3, x[4:9, ], method, use = "pairwise")$nn.dist, with_na, 1e-12
    )
  }
})

test_each_device("Mahalanobis distances survive a large mean, and more columns than rows", {
  x <- cbind(thin_matrix(60, 4, 0.5), 1e9 + stats::rnorm(60))
  expect_like_dense(function(x) gpuDist(x, "mahalanobis"), x, 1e-12)
  expect_like_dense(
    function(x) gpuCrossDist(x[1:9, ], x, "mahalanobis"), thin_matrix(20, 30, 0.4), 1e-11
  )
  expect_like_dense(function(x) gpuDist(x, "mahalanobis"), matrix(0, 5, 2))
})

test_each_device("cosine neighbours from the entries alone are identical, ties and NA too", {
  for (share in c(0.002, 0.02, 0.15)) {
    x <- sign(normal_matrix(1200, 200)) * ceiling(2 * thin_matrix(1200, 200, share))
    x[7, 1] <- NA
    x[20:25, ] <- x[30, ][col(x[20:25, ])]
    metric <- gpustats:::check_metric("cosine", 2, "", NULL)
    sets <- list(x = gpustats:::as_points(as_csc(x), "x", NULL))
    settings <- gpustats:::resolve_settings(device, "double", NULL)
    expect_equal(
      gpustats:::cosine_terms_per_pair(sets, metric, settings),
      sum(colSums(x != 0 | is.na(x))^2) / 1200^2
    )
    dense <- x[1:70, ]
    expect_like_dense(function(x) gpuKnn(x, 9, method = "cosine", self = TRUE), x, 0, share)
    expect_like_dense(function(x) gpuKnn(x, 1200, dense, "cosine"), x, 0, share)
    expect_like_dense(function(x) gpuKnn(dense, 3, x / 3, "cosine"), x, 0, share)
  }
  x <- thin_matrix(300, 400)
  for_each_configuration(device, function(label) {
    expect_like_dense(function(x) gpuKnn(x, 5, method = "cosine"), x, 0, label, c(as_csc))
  })
})

test_each_device("the prefilter and k-means take sparse points", {
  x <- thin_matrix(1100, 20, 0.3)
  for (points in list(x, ceiling(x / 9))) expect_like_dense(function(x) gpuKnn(x, 5), points)
  expect_like_dense(function(x) withr::with_seed(1, gpuKmeans(x, 4)), x[1:300, ])
  expect_like_dense(function(x) gpuKmeans(x, x[4:6, ]), x[1:300, ])
  expect_like_dense(function(x) gpuKmeans(x, 2), replace(x, 1, NA))
})

test_each_device("correlations of sparse columns are those of the dense ones", {
  x <- thin_matrix(60, 25, 0.3)
  with_na <- replace(x, c(1, 130, 131, 700), NA)
  y <- normal_matrix(60, 3)
  # The budget also sets the width of the panels.
  for (bytes in c(Inf, if (device == "cpu") 3e3 else 2e4)) {
    withr::local_options(gpustats.memory = bytes)
    for (method in c("pearson", "spearman", "kendall")) {
      for (use in c("everything", "complete.obs", "pairwise.complete.obs", "all.obs")) {
        info <- paste(method, use, bytes)
        expect_like_dense(function(x) gpuCor(x, NULL, use, method)[-2], with_na, 1e-13, info)
        expect_like_dense(function(x) gpuCor(y, x, use, method), with_na, 1e-13, info, c(as_csc))
      }
      expect_like_dense(function(x) gpuCov(x, x[, 1:4], method = method), x, 1e-13, method)
    }
    for (data in list(x, with_na)) {
      expect_like_dense(function(x) gpuCorPairs(x, threshold = 0.2), data)
      expect_like_dense(function(x) gpuCorPairs(x, y, top = 2, method = "spearman"), data)
      expect_like_dense(function(x) gpuCorPairs(x, top = 3, covariates = y), data)
    }
  }
})

test_each_device("products of sparse factors are those of the dense ones", {
  for (share in c(0.03, 0.6)) {
    x <- thin_matrix(1100, 40, share)
    right <- named_matrix(40, 11)
    left <- matrix(1:2200, 2)
    for (data in list(x, replace(x, c(5, 1200), NA), replace(x, 9, NaN), replace(x, 7, Inf))) {
      expect_like_dense(gpuCrossprod, data, 1e-14)
      expect_like_dense(function(x) gpuTcrossprod(x, x[1:30, ]), data, 1e-14)
      expect_like_dense(function(x) gpuMatMult(x, right), data, 1e-14)
      expect_like_dense(function(x) gpuMatMult(left, x), data, 1e-14)
      expect_like_dense(function(x) gpuCrossprod(x, replace(left[1, ], 3, NA)), data, 1e-14)
    }
    expect_true(isSymmetric(gpuTcrossprod(as_csc(x)), tol = 0))
    for_each_configuration(device, function(label) {
      expect_like_dense(gpuCrossprod, x, 1e-14, label)
    })
  }
  product <- gpuMatMult(as_csc(x), gpuMatrix(right))
  expect_s4_class(product, "gpuMatrix")
  expect_close(as.matrix(product), x %*% right)
  expect_refused(gpuMatMult(as_csc(x), as_csc(x)), "1,?100 x 40.*non-conformable")
})

test_each_device("a matrix far too large to make dense is taken", {
  skip_if_not_installed("Matrix")
  rows <- 3e5
  pairs <- rep(seq_len(rows / 2), each = 2)
  x <- Matrix::sparseMatrix(seq_len(rows), 6 * pairs, x = 2, dims = c(rows, 1e6))
  nearest <- gpuKnn(x, 2, method = "cosine")
  expect_identical(nearest$nn.index[, 1], seq_len(rows) + c(1L, -1L))
  expect_identical(nearest$nn.index[, 2], c(3L, 3L, rep(1L, rows - 2)))
  expect_identical(unique(nearest$nn.dist), cbind(0, 1))
  expect_identical(c(gpuMatMult(x, seq_len(1e6))), 12 * pairs)
})

test_each_device("a sparse input goes to a file, and has the dense input's identity there", {
  x <- thin_matrix(300, 12, 0.4)[-3, -2]
  expect_like_dense(function(x) whole(gpuDist(x, "spearman", file = local_result_file())), x)
  expect_like_dense(function(x) whole(gpuCrossDist(x, x[1:5, ], file = local_result_file())), x)
  for (method in c("pearson", "kendall")) {
    expect_like_dense(
      function(x) whole(gpuCor(x, method = method, file = local_result_file())), x, 1e-13
    )
  }
  settings <- gpustats:::resolve_settings(device, "double", NULL)
  identify <- function(x) {
    gpustats:::identify_call("", list(gpustats:::as_points(x, "x", NULL)), list(), settings)
  }
  expect_like_dense(identify, cbind(x, thin_matrix(299, 300)))
})
