test_each_device("each method gives vegan's result, also with missing distances", {
  skip_if_not_installed("vegan")
  data <- community(20)
  x <- vegan::vegdist(data$x)
  y <- round(dist(data$env["depth"]), 1)
  expect_like_mantel <- function(...) expect_like_vegan(gpuMantel, vegan::mantel, ...)
  for (method in c("pearson", "spearman", "kendall")) {
    expect_like_mantel(x, y, method, 49, info = method)
    expect_like_mantel(replace(x, 3:9, NA), y, method, 49, na.rm = TRUE, info = method)
    expect_like_mantel(x, replace(y, 5, NA), method, 49, na.rm = TRUE, info = method)
  }
  expect_like_mantel(x, y, permutations = 0)
  expect_like_mantel(x, y, permutations = 49, strata = data$env$block)
  expect_like_mantel(x + 1e4, 1e4 - y, permutations = permute::how(permute::Within("series")))
  shown <- function(fun) {
    result <- seeded(fun, x, y)$value
    capture.output(result, summary(vegan::permustats(result)))
  }
  expect_identical(shown(gpuMantel), shown(vegan::mantel))
})

test_each_device("every form of the distances gives one answer, in any configuration", {
  skip_if_not_installed("bigmemory")
  counts <- community(301, 6)$x
  places <- normal_matrix(301, 2)
  x <- dist(counts, "manhattan")
  y <- dist(places)
  orders <- t(replicate(5, sample(301)))
  expected <- apply(orders, 1, function(p) cor(c(as.dist(as.matrix(x)[p, p])), c(y)))
  permuted <- function(...) gpuMantel(..., permutations = orders)$perm
  expect_close(permuted(counts, places, distance = c("manhattan", "euclidean")), expected)
  expect_close(permuted(x, places, distance = "euclidean"), expected)
  expect_close(permuted(stored_distances(counts, "manhattan"), as.matrix(y)), expected)
  storage.mode(x) <- "integer"
  for_each_configuration(device, function(at) expect_close(permuted(x, y), expected, info = at))
  # There are more permutations than one task takes.
  many <- orders[rep(1:5, 60), ]
  expect_close(gpuMantel(x, y, permutations = many)$perm, rep(expected, 60))
})

test_each_device("faults in the distances are named", {
  x <- community()$x
  d <- dist(x)
  expect_refused(gpuMantel(d, dist(x[-1, ])), "`xdis` has 30 points, but `ydis` has 29")
  expect_refused(gpuMantel(d, replace(d, 1, NA)), "In `ydis`.*points 1 and 2 is NA.*na.rm")
  expect_refused(gpuMantel(replace(d, 1:2, c(NA, Inf)), d, na.rm = TRUE), "`xdis`.*1 and 3")
  expect_refused(gpuMantel(d, 0 * d + 0.1), "All distances in `ydis` are equal")
  expect_refused(gpuMantel(x, d), "`xdis` must be.*give a `distance`")
  expect_refused(gpuMantel(replace(as.matrix(d), 33, 99), d), "symmetric")
  expect_warning(gpuMantel(d, dist(x[30:1, ]), permutations = 9), "same labels in different orders")
})
