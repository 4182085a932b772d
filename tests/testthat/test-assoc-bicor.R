bicor_matrix <- function(x, ...) quietly(gpuCor(x, ..., method = "bicor", simplify = TRUE))

# Outliers, ties, a column whose MAD is zero, and one whose MAD is zero only in some pairs.
awkward_columns <- function(rows) {
  x <- named_matrix(rows, 9)
  x[sample(length(x), 9)] <- 50
  x[, 2] <- round(x[, 2])
  x[seq_len(rows * 0.7), 3] <- 1
  x[seq_len(rows %/% 2), 4] <- 0
  x[, 5] <- x[, 5] + 9 * (seq_len(rows) > rows * 0.8)
  x
}

test_each_device("bicor follows its definition, with any limit on outliers", {
  for (rows in c(5, 34, 71)) {
    x <- awkward_columns(rows)
    holed <- sprinkle(x, 0.1, NA)
    for (share in c(1, 0.1, 0)) {
      expect_close(bicor_matrix(x, maxPOutliers = share), bicor_of_columns(x, x, share), 1e-12)
      expect_close(
        bicor_matrix(holed, use = "pairwise", maxPOutliers = share),
        bicor_of_columns(holed, holed, share), 1e-12, paste(rows, share)
      )
    }
  }
  expected <- bicor_of_columns(holed, x[, 1:3])
  for_each_configuration(device, function(label) {
    expect_close(bicor_matrix(holed, x[, 1:3], "pairwise"), expected, 1e-12, label)
  })
  for (scale in c(1e-310, 1e-200, 1e200, 3e306)) {
    expect_close(bicor_matrix(holed * scale, x[, 1:3], "pairwise"), expected, 1e-12)
    expect_close(bicor_matrix(x * scale), bicor_of_columns(x), 1e-12)
  }
  expect_close(bicor_matrix(holed, use = "complete"), bicor_of_columns(na.omit(holed)), 1e-12)
  expect_close(bicor_matrix(x, precision = "single"), bicor_of_columns(x), 1e-5)
  expect_like_dense(function(x) gpuCor(x, method = "bicor"), pmax(x, 0), 1e-12)
  expect_like_dense(function(x) gpuCor(x, use = "p", method = "bicor"), pmax(holed, 0), 1e-12)
})

test_each_device("a MAD of zero is named, and a column with no correlations is NA throughout", {
  x <- cbind(a = c(1, 5, 2, 8, 3), b = c(1, 1, 1, 2, 7), flat = 2, holed = c(1, NA, 3, 4, 2))
  found <- with_warnings(gpuCor(x, method = "bicor", simplify = TRUE))
  expect_match(found$warnings[[1]], "zero MAD in column 2 (`b`) of `x`", fixed = TRUE)
  expect_match(found$warnings[[2]], "standard deviation is zero")
  expect_identical(is.na(found$value), outer(1:4 > 2, 1:4 > 2, "|"), ignore_attr = TRUE)
  expect_warning(gpuDist(t(x[, 1:2]), "bicor"), "zero MAD in row 2 of `points`")
  expect_true(is.na(bicor_matrix(c(1:4, Inf), x[, 1])))
  expect_true(is.na(bicor_matrix(c(1:4, Inf), x[, 4], "pairwise")))
  expect_refused(gpuCov(x, method = "bicor"), "no covariance")
  expect_refused(gpuCor(x, maxPOutliers = 0.1), "`maxPOutliers` is for \"bicor\"")
  expect_refused(gpuCor(x, method = "bicor", maxPOutliers = 2), "`maxPOutliers` must be from 0")
})

test_each_device("gpuCorPairs() finds the strong pairs by bicor, with Student's p-values", {
  x <- awkward_columns(40)
  for (data in list(x, sprinkle(x, 0.1, NA))) {
    r <- bicor_of_columns(data, data, 0.1)
    found <- quietly(gpuCorPairs(data, threshold = 0.2, method = "bicor", maxPOutliers = 0.1))
    expect_identical(nrow(found), sum(abs(r[lower.tri(r)]) >= 0.2))
    expect_equal(found$r, r[cbind(found$i, found$j)], tolerance = 1e-12)
    expect_equal(found$n, crossprod(!is.na(data))[cbind(found$i, found$j)])
    t <- abs(found$r) * sqrt((found$n - 2) / (1 - found$r^2))
    expect_equal(found$p.value, 2 * pt(-t, found$n - 2), tolerance = 1e-10)
  }
})

test_each_device("the metrics are 1 - bicor and 1 - abs(r), also pairwise", {
  x <- t(awkward_columns(40))
  for (data in list(x, sprinkle(x, 0.1, NA))) {
    expected <- list(
      bicor = 1 - bicor_of_columns(t(data)), abscorrelation = 1 - abs(cor(t(data), use = "p"))
    )
    for (method in names(expected)) {
      actual <- quietly(gpuDist(data, method, use = "pairwise"))
      expect_close(c(actual), c(as.dist(expected[[method]])), 1e-12, method)
      nearest <- quietly(gpuKnn(data, 2, method = method, use = "pairwise"))$nn.dist[, 2]
      expect_close(nearest, unname(apply(expected[[method]], 1, sort)[3, ]), 1e-12, method)
    }
  }
  expect_identical(attr(gpuDist(x, "bi"), "method"), "binary")
})

test_that("a result on disk is not resumed under another limit on outliers", {
  x <- withr::with_seed(1, normal_matrix(20, 5))
  identity_at <- function(share) {
    settings <- gpustats:::resolve_settings("cpu", "double", NULL)
    job <- gpustats:::correlation_job(x, NULL, "everything", "bicor", settings, TRUE, share)
    gpustats:::identify_correlations(job, settings)
  }
  expect_false(identical(identity_at(1), identity_at(0.1)))
  stored <- gpuCor(x, method = "bicor", maxPOutliers = 0.1, file = local_result_file())
  expect_close(whole(stored), bicor_of_columns(x, x, 0.1), 1e-12)
})
