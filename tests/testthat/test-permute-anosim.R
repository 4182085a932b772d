test_each_device("the result is vegan's, from any form of the distances", {
  skip_if_not_installed("vegan")
  data <- community()
  group <- data$env$group
  d <- vegan::vegdist(data$x)
  expect_like_anosim <- function(...) expect_like_vegan(gpuAnosim, vegan::anosim, ...)
  expect_like_anosim(d, group, 99)
  expect_like_anosim(d, group, 0)
  expect_like_anosim(round(4 * d), data$env$soil, 99, strata = data$env$block)
  expect_like_anosim(as.matrix(d), factor(c(9, group[-1]), 0:9), t(replicate(9, sample(30))))
  for (method in c("bray", "jaccard", "euclidean", "manhattan", "gower")) {
    expect_like_anosim(data$x, group, 19, method, info = method)
  }
  shown <- function(fun) {
    result <- seeded(fun, d, group)$value
    capture.output(summary(result), summary(vegan::permustats(result)))
  }
  expect_identical(shown(gpuAnosim), shown(vegan::anosim))
  withr::local_pdf(NULL)
  expect_null(suppressMessages(suppressWarnings(plot(gpuAnosim(d, group, 9)))))
})

test_each_device("few groups and many give the definition's statistics, in any configuration", {
  # There are enough distances to be ranked in several buckets.
  d <- round(dist(normal_matrix(401, 3)), 3)
  ranks <- rank(d)
  orders <- t(replicate(5, sample(401)))
  for (groups in c(3, 60)) {
    group <- sample(groups, 401, TRUE)
    expected <- apply(orders, 1, function(p) {
      within <- c(dist(group[p])) == 0
      (mean(ranks[!within]) - mean(ranks[within])) / (length(d) / 2)
    })
    for_each_configuration(device, function(label) {
      result <- gpuAnosim(d, group, orders)
      expect_identical(result$dis.rank, ranks, info = label)
      expect_close(result$perm, expected, 1e-10, label)
    })
  }
})

test_each_device("Canberra distances of points with no species in common are tied", {
  x <- diag(49)[rep(1:7, 7), ] + diag(49)
  x[1:20, 30:49] <- x[1:20, 30:49] + diag(20)
  apart <- c(as.dist(tcrossprod(x))) == 0
  expect_length(unique(gpuAnosim(x, gl(7, 7), 0, "canberra")$dis.rank[apart]), 1)
})

test_each_device("faults in the distances and the groups are named", {
  data <- community()
  d <- dist(data$x)
  group <- setNames(data$env$group, labels(d))
  expect_refused(gpuAnosim(d, group[-1]), "`x` has 30 points, but `grouping` has 29")
  expect_refused(gpuAnosim(d, rep(1, 30)), "only one level")
  expect_refused(gpuAnosim(d, 1:30), "a level for each point")
  expect_refused(gpuAnosim(d, replace(group, 3, NA)), "`grouping` is missing for point 3")
  expect_refused(gpuAnosim(replace(d, 435, NA), group), "points 29 and 30 is NA")
  expect_refused(gpuAnosim(cbind(1:7e4), 1:7e4), "at most 65,536")
  expect_warning(gpuAnosim(data$x[1:8, ], gl(2, 4), 9, "mahalanobis"), "but for rounding")
  expect_warning(gpuAnosim(-d, group, 9), "negative")
  expect_warning(gpuAnosim(d, rev(group), 9), "same labels in different orders")
})
