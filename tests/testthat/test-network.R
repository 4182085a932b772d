pick_quietly <- function(...) {
  utils::capture.output(picked <- gpuPickSoftThreshold(...))
  picked
}

test_each_device("the overlaps follow their definition, for each network and TOM type", {
  x <- module_expression(25, 70)
  for (data in list(x, sprinkle(x, 0.05, NA))) {
    r <- cor(data, use = "pairwise")
    for (type in c("unsigned", "signed", "signed hybrid")) {
      a <- adjacency_of(r, type, 6)
      expect_close(gpuTom(data, networkType = type, TOMType = "unsigned"), overlap_of(a), 1e-13)
      signed <- if (type == "unsigned") a * unname(sign(r)) else a
      expect_close(gpuTom(data, networkType = type), overlap_of(signed), 1e-13, type)
    }
  }
  a <- adjacency_of(bicor_of_columns(x[, 1:12], x[, 1:12], 0.1), "signed", 2.5)
  actual <- gpuTom(x[, 1:12], NULL, "bicor", "signed", 2.5, TOMDenom = "mean", maxPOutliers = 0.1)
  expect_close(actual, overlap_of(a, function(a, b) (a + b) / 2), 1e-13)
  expect_close(gpuTom(x, precision = "single"), gpuTom(x), 1e-5)
  expect_like_dense(gpuTom, pmax(x, 0), 1e-13)
  expect_like_dense(gpuTom, replace(pmax(x, 0), 9, NA), 1e-13)
})

test_each_device("the distances and the tree are those of the overlaps, however the work is cut", {
  x <- module_expression(20, 110)
  overlaps <- overlap_of(adjacency_of(cor(x), "signed", 12))
  expected <- as.dist(1 - overlaps)
  check <- function(label) {
    tom <- function(output) gpuTom(x, networkType = "signed", power = 12, output = output)
    expect_identical(tom("similarity"), t(tom("similarity")))
    expect_close(tom("similarity"), overlaps, 1e-13, label)
    expect_close(c(tom("dist")), c(expected), 1e-13, label)
    expect_close(tom("tree")[1:3], hclust(expected, "average")[1:3], 1e-13, label)
  }
  for (threads in c(1, 5)) withr::with_options(list(gpustats.threads = threads), check(threads))
  withr::with_options(list(gpustats.memory = 2.5e5), check("small tiles"))
  expect_identical(labels(gpuTom(x, output = "dist")), colnames(x))
  expect_named(cutree(gpuTom(x, output = "tree"), 3), colnames(x))
})

test_each_device("connectivities are sums of adjacencies, for any powers in any order", {
  x <- module_expression(25, 130)
  powers <- c(7, 0.5, 2, 2, 70, 3.25)
  for (data in list(x, sprinkle(x, 0.05, NA))) {
    for (type in c("unsigned", "signed", "signed hybrid")) {
      r <- cor(data, use = "pairwise")
      k <- vapply(sort(powers), function(power) rowSums(adjacency_of(r, type, power)), double(130))
      table <- pick_quietly(data, powerVector = powers, networkType = type)$fitIndices
      expect_identical(table$Power, sort(powers))
      expect_equal(table$mean.k. / colMeans(k), rep(1, 6), tolerance = 1e-11)
      expect_equal(table$max.k. / apply(k, 2, max), rep(1, 6), tolerance = 1e-11)
    }
  }
  expected <- pick_quietly(x, device = "cpu")
  for_each_configuration(device, function(label) expect_close(pick_quietly(x), expected, 1e-10))
  expect_like_dense(pick_quietly, pmax(x, 0), 1e-10)
  spearman <- pick_quietly(x, corFnc = cor, corOptions = list(method = "spearman"))
  expect_close(spearman, pick_quietly(apply(x, 2, rank)), 1e-10)
  expect_output(gpuPickSoftThreshold(x, powerVector = 4), "Power SFT.R.sq")
})

test_each_device("a gene that has no correlations is named", {
  x <- module_expression(12, 9)
  flat <- replace(x, col(x) == 4, 7)
  for (output in c("similarity", "tree")) {
    expect_refused(gpuTom(flat, output = output), "constant or missing in gene 4 [(]`c4`[)]")
  }
  expect_warning(found <- pick_quietly(flat), "constant or missing in gene 4 [(]`c4`[)]")
  expect_equal(found$fitIndices$max.k., pick_quietly(x[, -4])$fitIndices$max.k.)
  replaced <- gpuTom(flat, networkType = "signed", replaceMissingAdjacencies = TRUE)
  expect_close(replaced[-4, -4], gpuTom(x[, -4], networkType = "signed"), 1e-13)
  expect_identical(replaced[4, ], diag(9)[4, ])
  apart <- replace(x, c(1:6, 19:24), NA)
  expect_refused(gpuTom(apart), "genes 1 [(]`c1`[)], 2 [(]`c2`[)] share too few samples")
  expect_refused(gpuTom(replace(x, 14, -Inf)), "infinite value in gene 2")
})

test_that("arguments that we lack are refused, and never ignored", {
  x <- withr::with_seed(1, module_expression(12, 9))
  expect_refused(gpuTom(x, weights = x), "`weights` is not supported")
  expect_refused(gpuTom(x, quickCor = 1), "`quickCor` is not supported")
  expect_refused(gpuTom(x, TOMType = "signed Nowick"), "`TOMType` must be one of")
  expect_refused(gpuTom(x, power = 31), "`power` must be from 1 to 30")
  expect_refused(gpuTom(x[, 1:2]), "12 x 2.*3 genes or more")
  expect_refused(gpuPickSoftThreshold(cor(x), FALSE), "`dataIsExpr = FALSE` is not supported")
  expect_refused(gpuPickSoftThreshold(x, corFnc = cov), "`corFnc` must be one of")
  expect_refused(gpuPickSoftThreshold(x, corOptions = list(cosine = TRUE)), "corOptions[$]cosine")
  expect_refused(gpuPickSoftThreshold(x, powerVector = 0:3), "`powerVector`")
  holed <- replace(x, 1, NA)
  expect_refused(gpuPickSoftThreshold(holed, corOptions = list(use = "all")), "missing values")
})

test_each_device("bicor, the threshold, the overlaps and the modules are WGCNA's", {
  expect_in_new_process(device, "WGCNA", {
    suppressMessages(loadNamespace("WGCNA"))
    x <- normal_matrix(30, 4)[, rep(1:4, 40)] * rep(runif(160, -1, 2), each = 30) + rnorm(4800)
    x[1:20, 7] <- 0
    for (data in list(x, sprinkle(x, 0.02, NA))) {
      both <- function(ours, theirs, ...) {
        capture.output(found <- suppressWarnings(list(ours(data, ...), theirs(data, ...))))
        found
      }
      bicor <- function(...) gpuCor(..., method = "bicor", simplify = TRUE)
      found <- both(bicor, WGCNA::bicor, use = "p", maxPOutliers = 0.05)
      expect_close(found[[1]], found[[2]], 1e-12)
      found <- both(
        gpuPickSoftThreshold, WGCNA::pickSoftThreshold,
        corFnc = WGCNA::bicor, networkType = "signed", removeFirst = anyNA(data),
        moreNetworkConcepts = TRUE, RsquaredCut = 0.2
      )
      expect_close(found[[1]], found[[2]], 1e-10)
      for (type in c("signed", "signed hybrid", "unsigned")) {
        found <- both(gpuTom, WGCNA::TOMsimilarityFromExpr, networkType = type)
        expect_close(found[[1]], found[[2]], 1e-12, type)
      }
      cut <- function(tree, distances) {
        dynamicTreeCut::cutreeDynamic(tree, distM = distances, minClusterSize = 10, verbose = 0)
      }
      modules <- cut(hclust(as.dist(1 - found[[2]]), "average"), 1 - found[[2]])
      expect_gte(max(modules), 3)
      expect_identical(cut(gpuTom(data, output = "tree"), 1 - found[[1]]), modules)
    }
  })
})
