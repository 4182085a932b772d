# Calls that between them launch every variant of every kernel, on shapes that end inside a block.
# The script that sources this defines `check(compute, ..., memory)`, which makes each call.

source("scripts/knn-in-cells.R", local = TRUE)

set.seed(1)
clean <- matrix(sample(0:9, 70 * 37, replace = TRUE), 70)
with_na <- replace(clean / 4, c(5, 2000), NA)
for (method in names(gpustats:::the$metrics)) {
  columns <- if (method == "haversine") 1:2 else TRUE
  pseudocount <- method == "aitchison"
  check(gpuDist, clean[, columns] / 4 + pseudocount, method, 2.5)
  # Streamed, and in several launches a tile.
  check(gpuDist, with_na[, columns] + pseudocount, method, 2.5, memory = 3e4)
}
check(gpuDist, clean, "minkowski", 3)
check(gpuDist, with_na, "minkowski", 3)
for (x in list(clean + 0.5, replace(with_na, 70, 1e300))) check(gpuDist, x, "canberra")
# Whole numbers in bytes, in several planes or plain words, and in bytes and words with NA.
for (method in c("euclidean", "maximum", "manhattan", "hamming", "binary")) {
  for (whole in list(clean, 1e5 * clean, 4 * with_na, 400 * with_na)) check(gpuDist, whole, method)
}
# With no room for the bits, so in doubles.
check(gpuDist, matrix(c(NA, 0, 1, 2, 0), 11, 4000), "binary", memory = 1e4)
check(gpuCrossDist, matrix(1:3, 3, 33000), matrix(0:1, 2, 33000))
# The widest kernel needs 128 x 128 pairs for each multiprocessor, of which an H100 has 132.
tall <- matrix(runif(2301 * 9, 1, 2), 2301)
for (method in c("euclidean", "sqeuclidean", "maximum", "manhattan")) check(gpuDist, tall, method)
for (method in c("correlation", "abscorrelation", "spearman")) check(gpuDist, tall, method)
grid <- matrix(sample(0:5, 1100 * 11, replace = TRUE), 1100)
for (method in c("euclidean", "sqeuclidean", "cosine", "spearman", "manhattan")) {
  check(gpuKnn, grid, 35, grid[1:131, ], method)
}
# The prefilter in floats, and in halves with more columns than its stages hold.
for (columns in c(3, 140)) check(gpuKnn, matrix(runif(1100 * columns), 1100), 5)
# Cells that are skipped, and schedules that are narrowed.
blobs <- 3 * matrix(rnorm(30 * 6), 30)[rep_len(1:30, 1100), ] + rnorm(1100 * 6)
for (method in c("euclidean", "sqeuclidean", "cosine", "spearman")) {
  check(knn_in_cells, blobs, 35, blobs, method)
}
check(function(...) gpuKnn(gpuMatrix(blobs, ...), 3, ...))
# Candidate lists that overflow.
check(gpuKnn, grid[rep(1:2, 1500), ], 3, grid[1:131, ])
check(function(...) suppressWarnings(gpuKmeans(grid, grid[1:5, ], 1, ...)))
for (method in c("single", "ward.D2", "centroid")) {
  check(gpuDistClust, grid[1:301, 1:3], "manhattan", method)
}
check(gpuHclust, dist(grid[1:70, ]))
for (memory in c(Inf, 3e4)) {
  check(gpuMatMult, clean, t(with_na), memory = memory)
  check(gpuCrossprod, 100L * clean, memory = memory)
}
incomplete <- replace(grid[1:45, rep(1:11, 6)] + rnorm(45 * 66), c(1:40, 50, 999), NA)
for (method in c("pearson", "spearman", "kendall", "bicor")) {
  check(gpuCor, incomplete, incomplete[, 1:3], "pairwise", method, simplify = TRUE, memory = 3e4)
}
check(gpuCov, t(grid))
check(gpuCorPairs, incomplete[, -1], threshold = 0.5)
check(gpuCorPairs, incomplete[, -1], top = 2, covariates = 1:45)
check(gpuAssoc, incomplete[-(1:9), 3:9], sqrt(1:36), 1:36, top = 2)
# Permutations with one product and with two, in whole tiles and in many small ones.
for (memory in c(Inf, 3e4)) {
  permute <- function(test, ...) {
    set.seed(1)
    test(...)$p.adjusted
  }
  check(permute, gpuCorPerm, clean, B = 37, memory = memory)
  check(permute, gpuRowTtest, grid, 1:11 > 4, B = 37, memory = memory)
}
# With scratch in shared memory, and with too much for that.
for (size in c(3, 20)) {
  check(gpuMi, grid[1:70, ], NULL, size, size %% 16)
  check(gpuGranger, incomplete[-(1:9), c(3:9, 3)], NULL, size %/% 2)
}
# A dependent column, reflectors in two panels, and sums of more than one round.
design <- matrix(rnorm(150 * 70), 150)[, c(1, 1:70)]
check(function(...) gpuLm.fit(design, grid[1:150, 1:2], ...)$residuals)
check(function(...) gpuLm.fit(outer(1:20, 0:2, "^"), sqrt(1:20), ...)$residuals)
check(function(...) gpuSvd(design[, 2:9], ...)$d)
check(function(...) abs(gpuCmdscale(dist(design[, 2:4]) / 9, 1, ...)))
check(gpuSolve, crossprod(design[, 2:9]), 1:8)
check(function(...) {
  held <- gpuMatrix(incomplete, ...)
  c(rowSums(t(held)[-1, 3:9] %*% held[3:9, ], na.rm = TRUE), max(crossprod(held) > 0, na.rm = TRUE))
})
# Temporaries that reuse the pool's blocks.
check(function(...) {
  held <- gpuMatrix(crossprod(design) / 999, ...)
  v <- held[, 1:2]
  for (step in 1:6) {
    v <- held %*% v + v / 2 - design[seq_len(nrow(v)), 1:2]
    gc(full = FALSE)
  }
  as.matrix(v)
})
# Permutation tests, in one block or panel and in many.
orders <- t(replicate(5, sample(70)))
for (memory in c(Inf, 4e4)) {
  check(function(...) gpuAdonis2(clean ~ gl(7, 10), NULL, orders, ...)$F[[1]], memory = memory)
  check(function(...) gpuAnosim(clean, gl(7, 10), orders, ...)$perm, memory = memory)
  check(function(...) gpuMantel(dist(clean), dist(1:70), "p", orders, ...)$perm, memory = memory)
}
check(function(...) gpuBetadisper(dist(clean), gl(7, 10), ...)$distances)
# Clusters from points and from stored distances, and networks, in one tile and in many.
apart <- clean[, 1:3] + 20 * rep_len(1:3, 70)
for (memory in c(Inf, 1e5)) {
  for (input in list(apart, dist(apart))) {
    check(gpuSilhouette, rep_len(1:3, 70), input, memory = memory)
    check(gpuPam, input, 4, memory = memory / 4)
    check(gpuDbscan, input, 9, memory = memory / 4)
    check(gpuHdbscan, input, 3, memory = memory / 4)
  }
  check(gpuTom, t(clean), memory = memory)
  check(gpuTom, t(clean), output = "dist", memory = memory)
  check(gpuTom, t(clean), output = "tree", memory = 2 * memory)
  check(function(...) {
    capture.output(picked <- gpuPickSoftThreshold(t(clean), powerVector = c(1, 2.5), ...))
    picked$fitIndices$mean.k.
  }, memory = memory)
}
# Sparse factors in two bands of rows, and the truncated SVD by panels and by the entries alone.
thin <- gpustats:::sparse_copy(matrix(runif(1100 * 290) * (runif(1100 * 290) < 0.1), 1100))
check(gpuKnn, thin, 3, method = "cosine")
check(gpuTcrossprod, thin)
check(gpuDist, gpustats:::sparse_copy(with_na[, 2:9]), "manhattan", memory = 3e4)
state <- gpustats:::the
for (order in c(0L, 4096L)) {
  state$max_gram_order <- order
  check(function(...) gpuPca(thin, 1, scale. = TRUE, clip = 3, ...)$x)
}
check(function(...) gpuPca(gpuMatrix(design, ...), 2, clip = 1, ...)$x)
