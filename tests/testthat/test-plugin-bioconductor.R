test_that("library(gpustats) loads none of the packages that it plugs into", {
  loaded <- in_new_process(quote({
    library(gpustats)
    writeLines(loadedNamespaces())
  }))
  base <- rownames(utils::installed.packages(priority = "base"))
  expect_setequal(setdiff(loaded, c(base, "cli")), c("gpustats", "Rcpp"))
})

test_each_device("the parameters give the exact results of Bioconductor's own", {
  expect_in_new_process(device, c("BiocSingular", "BiocNeighbors"), {
    x <- thin_matrix(120, 30, 0.5)[, -2]
    ours <- BiocSingular::runSVD(as_csc(x), 4, 2, 5, TRUE, TRUE, BSPARAM = GpuSvdParam())
    exact <- BiocSingular::runExactSVD(x, 4, 2, 5, TRUE, TRUE)
    expect_close(lapply(ours, abs), lapply(exact, abs), 1e-9)
    nothing <- BiocSingular::runSVD(x, 0, BSPARAM = GpuSvdParam())
    expect_identical(lapply(nothing, dim), list(d = NULL, u = c(120L, 0L), v = c(29L, 0L)))
    expect_warning(BiocSingular::runSVD(x, Inf, BSPARAM = GpuSvdParam()), "more singular values")

    x <- named_matrix(120, 5)
    query <- normal_matrix(9, 5)
    find <- function(...) BiocNeighbors::findKNN(..., BNPARAM = GpuKnnParam())
    expect_refused(find(x), "`k`")
    expect_refused(find(x, 2, last = NA), "`last`")
    expect_refused(find(x, 2, subset = c(-1, 2)), "subscripts")
    expect_refused(find(rbind(x, NA), 2), "missing values")
    sorted <- function(found) {
      Map(function(i, d) cbind(i, d)[order(i), ], found$index, found$distance)
    }
    searches <- alist(
      findKNN(x, 4, BNPARAM = param), findKNN(x, 4, subset = c("r9", "r2"), BNPARAM = param),
      findKNN(x, 6, last = 2, get.index = FALSE, BNPARAM = param),
      findKNN(t(x), 3, transposed = TRUE, BNPARAM = param),
      findKNN(k = 3, BNINDEX = buildIndex(x, BNPARAM = param)),
      queryKNN(x, query, 3, BNPARAM = param),
      queryKNN(x, t(query), 3, transposed = TRUE, subset = 2:3, BNPARAM = param),
      queryKNN(
        query = query, k = 3, BNINDEX = buildIndex(x, BNPARAM = param), BNPARAM = param
      )$index,
      suppressWarnings(findKNN(x[1:5, ], 9, BNPARAM = param)),
      sorted(findNeighbors(x, 1.5, BNPARAM = param)),
      queryNeighbors(x, query, 1:9 / 3, get.index = FALSE, get.distance = FALSE, BNPARAM = param),
      findMutualNN(x[1:50, ], x[51:120, ], 5, BNPARAM = param)
    )
    for (distance in c("Euclidean", "Manhattan", "Cosine")) {
      for (search in searches) {
        with <- function(param) {
          eval(
            search, list(param = param, x = x, query = query, sorted = sorted),
            asNamespace("BiocNeighbors")
          )
        }
        expected <- with(BiocNeighbors::KmknnParam(distance = distance))
        expect_close(with(GpuKnnParam(distance)), expected, info = deparse1(search))
      }
    }
  })
})

test_that("scater, scran and bluster take them, and gpuSnn() has bluster's weights", {
  expect_in_new_process("auto", c("scater", "scran", "bluster"), {
    cells <- scuttle::logNormCounts(scuttle::mockSCE(150, 300))
    SummarizedExperiment::assay(cells, "logcounts") <- as_csc(
      SingleCellExperiment::logcounts(cells)
    )
    scores <- function(param) {
      SingleCellExperiment::reducedDim(scater::runPCA(cells, ncomponents = 8, BSPARAM = param))
    }
    x <- scores(GpuSvdParam())
    exact <- scores(BiocSingular::ExactParam())
    expect_close(abs(x[, ]), abs(exact[, ]), 1e-8)
    expect_equal(attr(x, "percentVar"), attr(exact, "percentVar"))

    weights <- function(graph) igraph::as_adjacency_matrix(graph, attr = "weight")
    ours <- scran::buildSNNGraph(cells, d = 8, BSPARAM = GpuSvdParam(), BNPARAM = GpuKnnParam())
    expect_identical(
      weights(ours),
      weights(scran::buildSNNGraph(cells, d = 8, BSPARAM = BiocSingular::ExactParam()))
    )
    x <- unname(x[, ])
    for (type in c("rank", "number", "jaccard")) {
      expected <- as.matrix(weights(bluster::makeSNNGraph(x, 10, type)))
      expect_identical(
        as.matrix(weights(bluster::makeSNNGraph(x, 10, type, BNPARAM = GpuKnnParam()))), expected
      )
      if (type == "jaccard") diag(expected) <- 1
      expect_identical(as.matrix(gpuSnn(x, 11, type, prune = 0)), expected)
    }
  })
})

test_each_device("they work on BiocParallel's workers", {
  expect_in_new_process(device, c("BiocSingular", "BiocNeighbors", "BiocParallel"), {
    x <- normal_matrix(60, 6)
    work <- function(i, x, svd, knn) {
      list(
        BiocSingular::runSVD(x, 2, BSPARAM = svd)$d,
        BiocNeighbors::findKNN(x, 3, BNPARAM = knn)$index
      )
    }
    expected <- list(svd(x)$d[1:2], gpuKnn(x, 3)$nn.index)
    on <- function(workers, ...) {
      found <- BiocParallel::bplapply(
        1:2, work, x, GpuSvdParam(...), GpuKnnParam("E", ...), BPPARAM = workers
      )
      expect_close(found, list(expected, expected))
    }
    on(BiocParallel::SnowParam(2, manager.hostname = "localhost"))
    on(BiocParallel::MulticoreParam(2, manager.hostname = "localhost"), "auto")
  })
})
