mixed_frame <- function(rows, missing = 0.15) {
  draw <- function(values) sample(values, rows, replace = TRUE)
  frame <- data.frame(
    real = rnorm(rows, 1e3), whole = draw(-3:9), group = factor(draw(letters[1:5])),
    size = ordered(draw(c("s", "m", "xl")), c("xs", "s", "m", "l", "xl", "xxl")),
    rare = runif(rows) < 0.3, common = runif(rows) < 0.8, constant = 7, always = TRUE,
    never = FALSE, one_level = factor("a"), row.names = paste0("r", seq_len(rows))
  )
  frame[] <- lapply(frame, function(column) replace(column, runif(rows) < missing, NA))
  frame
}

daisy <- function(x) {
  testthat::skip_if_not_installed("cluster")
  suppressWarnings(cluster::daisy(x, "gower"))
}

expect_like_daisy <- function(actual, expected, label = NULL) {
  tolerance <- gpustats:::exact_tolerance()
  testthat::expect_lte(worst_error(c(actual), c(expected)), tolerance, label = label)
}

test_each_device("gower is daisy's, for every type of column, with and without missing values", {
  for (missing in c(0, 0.15, 0.8)) {
    x <- cbind(mixed_frame(70, missing), empty = NA_real_)
    found <- expect_no_warning(gpuDist(x, "gower", precision = "single"))
    expect_like_daisy(found, daisy(x))
    expect_identical(labels(found), rownames(x))
  }
  x <- mixed_frame(70)[rep(1:10, 28)]
  for_each_configuration(device, function(label) {
    expect_like_daisy(gpuDist(x, "gower"), daisy(x), label)
  })
  x <- sprinkle(normal_matrix(30, 5), values = c(NA, 0))
  expect_like_daisy(gpuDist(x, "g"), daisy(x))
  expect_like_daisy(gpuDist(gpuMatrix(x), "gower"), daisy(x))
  expect_like_dense(function(x) gpuDist(x, "gower"), cbind(x, 0, 3, NA))
})

test_each_device("text is categorical, and a matrix is numeric even inside a data frame", {
  x <- mixed_frame(20)
  expected <- c(gpuDist(x, "gower"))
  x$group <- as.character(x$group)
  x$real <- cbind(x$real, x$whole)
  expect_identical(c(gpuDist(x[-2], "gower")), expected)
  flags <- cbind(c(TRUE, FALSE, FALSE), c(TRUE, TRUE, FALSE), c(FALSE, FALSE, TRUE))
  expect_identical(c(gpuDist(flags, "gower")), c(1 / 3, 1, 2 / 3))
  expect_identical(c(gpuDist(as.data.frame(flags), "gower")), c(1 / 2, 1, 1))
  for (rows in 0:1) expect_length(gpuDist(head(x, rows), "gower"), 0)
  expect_identical(c(gpuDist(x[1:2, 0], "gower")), NA_real_)
})

test_each_device("two sets share their ranges, and levels are matched by name", {
  all <- mixed_frame(40)
  expected <- as.matrix(daisy(all))[1:36, 37:40]
  x <- all[1:36, ]
  y <- droplevels(all[37:40, ])
  x$group <- factor(x$group, rev(levels(x$group)))
  expect_like_daisy(gpuCrossDist(x, y, "gower"), expected)
  expect_like_daisy(gpuCrossDist(y, x, "gower"), t(expected))
  y[c("group", "size")] <- lapply(y[c("group", "size")], as.character)
  expect_like_daisy(gpuCrossDist(x, y, "gower"), expected)
  expect_like_daisy(gpuKnn(x, 1, y, "gower")$nn.dist, unname(apply(expected, 2, min)))

  x <- data.frame(size = c(1, 3), group = c("a", "b"))
  expect_identical(c(gpuCrossDist(x, data.frame(size = 5, group = "z"), "gower")), c(1, 0.75))
  expect_identical(c(gpuCrossDist(data.frame(size = NA, group = "b"), x, "gower")), c(1, 0))
  expect_identical(c(gpuCrossDist(x, data.frame(size = 1, group = NA), "gower")), c(0, 1))
  expect_identical(c(gpuCrossDist(x[1], 2, "gower")), c(0.5, 0.5))
  expect_identical(dim(gpuCrossDist(x, x[0, ], "gower")), c(2L, 0L))
})

test_each_device("trees, neighbours and files take mixed data", {
  x <- mixed_frame(40, 0.05)
  distances <- gpuDist(x, "gower")
  expect_identical(gpuDistClust(x, "gower")[1:4], hclust(distances)[1:4])
  nearest <- apply(as.matrix(distances) + diag(Inf, 40), 1, min)
  expect_identical(c(gpuKnn(x, 1, method = "gower")$nn.dist), unname(nearest))
  expect_identical(whole(gpuDist(x, "gower", file = local_result_file())), as.matrix(distances))
})

test_that("a call on categories cannot resume one on the same numbers", {
  settings <- gpustats:::resolve_settings("cpu", "double", NULL)
  metric <- gpustats:::check_metric("gower", 2, "", NULL)
  identity_of <- function(column) {
    points <- gpustats:::as_points(data.frame(column), "x", NULL, metric = metric)
    gpustats:::identify_distances(list(points), metric, settings)
  }
  expect_false(identical(identity_of(1:3), identity_of(factor(1:3))))
})

test_that("columns that gower cannot take or match are named", {
  expect_refused(gpuDist(data.frame(a = 1:2, b = Sys.Date()), "gower"), "`b`.*Date.*as.numeric")
  expect_refused(gpuDist(data.frame(a = 1:2, b = c(1, -Inf)), "gower"), "infinite.*column 2 [(]`b`")
  expect_refused(gpuDist(c(-1e308, 1e308), "gower"), "overflows")
  cross <- function(a, b) gpuCrossDist(data.frame(v = a), data.frame(v = b), "gower")
  expect_refused(cross(1:2, factor(1:2)), "`v`.* numeric in `x` and categorical in `y`")
  expect_refused(cross(TRUE, 1), "logical in `x` and numeric in `y`")
  expect_refused(cross(ordered(1:2), ordered(1:2, 2:1)), "same levels")
  expect_refused(cross(ordered(1:2), "3"), "same levels")
})

test_that("the error for a factor mentions Gower only where a metric can be chosen", {
  for (analyse in c(gpuDist, gpuDistClust, function(x) gpuKnn(iris[1:4], 1, x))) {
    expect_refused(analyse(iris), "`Species`.*Gower")
  }
  for (analyse in c(gpuCor, function(x) gpuKmeans(x, 2))) {
    expect_false(grepl("Gower", conditionMessage(expect_refused(analyse(iris), "`Species`"))))
  }
})
