# The largest absolute difference. Inf unless the same values are missing.
worst_difference <- function(actual, expected) {
  if (!identical(is.na(c(actual)), is.na(c(expected)))) {
    return(Inf)
  }
  max(0, abs(c(actual) - c(expected)), na.rm = TRUE)
}

pairwise <- function(x, distance) {
  pairs <- utils::combn(nrow(x), 2)
  apply(pairs, 2, function(pair) distance(x[pair[[1]], ], x[pair[[2]], ]))
}

one_less_cor <- function(x, method = "pearson") {
  c(as.dist(1 - suppressWarnings(cor(t(x), method = method))))
}

# Around the edges of k-tiles, where a row norm may be alone in the last one.
widths <- c(2, 15, 16, 17, 255, 256)

test_each_device("sqeuclidean is dist() before its root", {
  skip_if_r_fuses()
  for (x in list(sprinkle(normal_matrix(70, 30)), grid_matrix(70, 30, 100))) {
    expect_identical(sqrt(c(gpuDist(x, "sqeuclidean"))), c(dist(x)))
  }
  expect_identical(c(gpuDist(rbind(c(1, 2, NA), c(4, 6, 0)), "sq")), 37.5)
})

test_each_device("hamming is the share of usable columns that differ", {
  x <- sprinkle(grid_matrix(50, 13, 3), 0.3)
  x[1, ] <- NA
  expected <- pairwise(x, function(a, b) sum(a != b, na.rm = TRUE) / sum(!is.na(a != b)))
  expect_identical(worst_difference(gpuDist(x, "hamming"), expected), 0)
})

test_each_device("cosine and correlation match their formulas, at any scale and offset", {
  for (columns in widths) {
    x <- normal_matrix(40, columns)
    cosine <- pairwise(x, function(a, b) 1 - sum(a * b) / sqrt(sum(a^2) * sum(b^2)))
    bound <- (columns + 8) * 2^-51
    for (scale in 2^c(0, 900, -900)) {
      expect_lte(worst_difference(gpuDist(x * scale, "cosine"), cosine), bound)
      expect_lte(worst_difference(gpuDist(x * scale, "correlation"), one_less_cor(x)), bound)
    }
    far <- x + 1e9
    expect_lte(worst_difference(gpuDist(far, "correlation"), one_less_cor(far - 1e9)), bound)
  }
})

test_each_device("duplicates are exactly 0 apart, and opposites exactly 2", {
  x <- normal_matrix(30, 19)
  for (method in c("cosine", "correlation")) {
    expect_identical(diag(gpuCrossDist(x, x, method)), rep(0, 30))
    expect_identical(diag(gpuCrossDist(x, -x, method)), rep(2, 30))
  }
  for (method in setdiff(every_metric(), "spearman")) {
    x <- data_for(method, 53, 7)
    expect_identical(diag(gpuCrossDist(x, x + 0, method)), rep(0, 53), info = method)
  }
})

test_each_device("on counts, equal cosine and correlation distances are equal to the bit", {
  x <- unique(rbind(grid_matrix(80, 6, 3) - 1L, 0:5))
  x <- x[apply(x, 1, var) > 0, ]
  for (method in c("cosine", "correlation")) {
    distances <- c(gpuDist(x, method))
    expect_identical(anyDuplicated(round(unique(distances), 10)), 0L, info = method)
    expect_identical(c(gpuDist(3L * x[, 6:1], method)), distances, info = method)
  }
})

test_each_device("spearman is identical to 1 - cor(), with ties and infinities in the data", {
  for (columns in c(widths, 2000)) {
    for (x in list(normal_matrix(25, columns), sprinkle(grid_matrix(25, columns), values = Inf))) {
      actual <- quietly(gpuDist(x, "spearman", precision = "single"))
      expect_identical(worst_difference(actual, one_less_cor(x, "spearman")), 0)
    }
  }
  x <- normal_matrix(12, 30000)
  expect_lte(worst_difference(gpuDist(x, "spearman"), one_less_cor(x, "spearman")), 1e-15)
})

test_each_device("spearman gives genes the tree that cor() gives them", {
  skip_if_r_fuses()
  for (samples in c(12, 128)) {
    genes <- gene_expression()[1:2000, seq_len(samples)]
    expected <- hclust(as.dist(1 - cor(t(genes), method = "spearman")), "average")
    expect_identical(gpuDistClust(genes, "spearman", "average")[1:4], expected[1:4])
  }
})

test_each_device("braycurtis, jaccard, hellinger and mahalanobis match vegan", {
  skip_if_not_installed("vegan")
  vegan <- function(x, method) c(suppressWarnings(vegan::vegdist(x, method, na.rm = TRUE)))
  forest <- as.matrix(get(data("BCI", package = "vegan", envir = environment())))
  for (x in list(forest, data_for("bray", 70, 17))) {
    with_na <- rbind(sprinkle(x, values = NA), 0, 0)
    for (method in c("bray", "jaccard")) {
      expect_lte(worst_difference(gpuDist(x, method), vegan(x, method)), 1e-15)
      expect_lte(worst_difference(quietly(gpuDist(with_na, method)), vegan(with_na, method)), 1e-15)
    }
    error <- worst_difference(gpuDist(x, "hell")^2, vegan(x, "hellinger")^2)
    expect_lte(error, (ncol(x) + 8) * 2^-51)
  }
  # The forest has more columns than rows, and the third has a column that depends on others.
  flowers <- as.matrix(iris[1:4])
  for (x in list(forest, flowers, cbind(flowers, flowers %*% 1:4), as.matrix(USArrests) + 1e6)) {
    variances <- eigen(cov(x))$values
    ratio <- variances[[1]] / min(variances[variances > 1.5e-8 * variances[[1]]])
    expected <- c(vegan::vegdist(x, "mahalanobis"))
    actual <- expect_no_warning(gpuDist(x, "mahalanobis"))
    expect_lte(worst_difference(actual, expected), 1e-14 * ratio * max(expected))
  }
})

test_each_device("aitchison matches vegan, and a row's scale does not matter", {
  skip_if_not_installed("vegan", "2.6-2")
  for (x in list(grid_matrix(40, 17, 500), exp(20 * normal_matrix(40, 257)))) {
    expected <- c(vegan::vegdist(x, "aitchison"))
    bound <- sqrt(ncol(x)) * max(abs(log(x))) * 2^-48
    expect_lte(worst_difference(gpuDist(x, "aitchison"), expected), bound)
    expect_lte(worst_difference(gpuDist(x * 1:40, "ait"), expected), bound)
    expect_like_dense(function(x) gpuDist(x, "aitchison"), replace(x, 7, NA))
  }
  expect_identical(c(gpuDist(rbind(1:2, c(NA, 1), 1:2), "aitchison")), c(NA, 0, NA))
})

test_that("aitchison refuses zeros, and names the rows and the remedy", {
  x <- rbind(1:2, c(NA, 0), c(1, -1), c(Inf, 1))
  expect_refused(gpuDist(x, "aitchison"), "`points`.*no zero.*rows 2, 3, 4.*pseudocount")
  expect_refused(gpuKnn(as_csc(diag(3)), 1, method = "aitchison"), "`x`.*pseudocount")
})

test_each_device("mahalanobis takes the covariance of x, and says what it leaves out", {
  x <- as.matrix(iris[1:4])
  y <- normal_matrix(3, 4)
  expected <- apply(y, 1, function(point) sqrt(mahalanobis(x, point, cov(x))))
  actual <- gpuCrossDist(rbind(x, NA, Inf), y, "mah")
  expect_equal(actual, rbind(expected, NA, NA), tolerance = 1e-12)
  nearly <- cbind(x, x %*% 1:4 + 1e-6 * rnorm(150))
  expect_warning(gpuDist(nearly, "mah"), "nearly linear combinations", class = "gpustats_warning")
  expect_identical(c(gpuDist(matrix(1, 3, 2), "mah")), c(0, 0, 0))
  expect_refused(gpuDist(rbind(1:2, NA), "mah"), "two or more complete rows")
})

test_each_device("mahalanobis does not depend on the units of the columns", {
  x <- cbind(c(21, 54, 33, 87, 45, 120) * 1000, c(0.02, 0.09, 0.11, 0.03, 0.07, 0.05))
  expected <- expect_no_warning(c(gpuDist(x, "mahalanobis")))
  expect_equal(expected[1:3], c(2.451735, 2.754402, 1.928281), tolerance = 1e-6)
  for (units in list(c(1e-9, 1e-9), c(1e200, 1e-200))) {
    expect_equal(c(gpuDist(x * rep(units, each = 6), "mah")), expected, tolerance = 1e-13)
  }
  rounding <- 1 + (1:6) * 2^-50
  expect_equal(c(gpuDist(cbind(x, rounding, 0), "mah")), expected, tolerance = 1e-13)
})

test_each_device("mahalanobis in several blocks of columns is that of the pseudo-inverse", {
  skip_if_not_installed("MASS")
  x <- normal_matrix(4000, 100) %*% normal_matrix(100, 100)
  y <- normal_matrix(3, 200)
  for (x in list(x, cbind(x, x %*% normal_matrix(100, 100)))) {
    scaled <- scale(x)
    queries <- y[, seq_len(ncol(x))]
    at <- scale(queries, attr(scaled, "scaled:center"), attr(scaled, "scaled:scale"))
    inverse <- MASS::ginv(cor(x), 1e-12)
    expected <- apply(at, 1, function(point) sqrt(mahalanobis(scaled, point, inverse, TRUE)))
    expect_close(expect_no_warning(gpuCrossDist(x, queries, "mah")), expected, 1e-7)
  }
})

test_each_device("a distance that overflows is Inf, as in dist(), with a warning", {
  x <- matrix(900 * runif(60), 20)
  expect_warning(distances <- gpuDist(x, "minkowski", 150), "overflow.*lower `p`")
  expect_identical(is.infinite(c(distances)), is.infinite(c(dist(x, "minkowski", p = 150))))
  expect_warning(gpuKnn(x, 19, method = "minkowski", p = 150), "overflow")
  expect_refused(gpuDistClust(x, "minkowski", p = 150), "overflow")
  for (method in c("euclidean", "sqeuclidean", "manhattan", "maximum")) {
    expect_warning(gpuCrossDist(c(1, NA, 1e308), -1e308, method), "overflow")
    expect_no_warning(gpuDist(c(1, 2, Inf), method))
  }
  expect_warning(gpuDist(gpuMatrix(x * 1e160)), "overflow")
  expect_warning(gpuKnn(x * 1e160, 2), "overflow")
  expect_no_warning(gpuDist(x, "minkowski", 100))
  expect_warning(gpuKnn(x / 1e6, 2, method = "minkowski", p = 150), "underflows")
})

test_each_device("jensenshannon matches SciPy, and keeps the digits of near duplicates", {
  x <- rbind(c(1, 0, 3, 6), c(2, 5, 0, 1), c(0, 0, 0, 4), c(0.25, 0.5, 7, 1e-3))
  # scipy.spatial.distance.pdist(x, "jensenshannon"), SciPy 1.10.1
  scipy <- c(
    0.6494700014773149, 0.4048414381378958, 0.5638759560858831, 0.7049320014357696,
    0.7316948292515861, 0.8321688314069613
  )
  expect_lte(worst_difference(gpuDist(x, "jensenshannon"), scipy), 1e-15)

  x <- data_for("jensenshannon", 40, 33) * 10^sample(-20:0, 40 * 33, replace = TRUE)
  entropy <- function(a, m) sum((a * log(a / m))[a > 0])
  squares <- pairwise(x / rowSums(x), function(a, b) {
    (entropy(a, (a + b) / 2) + entropy(b, (a + b) / 2)) / 2
  })
  expect_lte(worst_difference(gpuDist(x, "jen")^2, squares), (33 + 8) * 2^-51)
  near <- rbind(1, 1 + c(1, -1) * 2^-30)
  expect_equal(c(gpuDist(near, "jen")) * 2^30, sqrt(1 / 8), tolerance = 1e-6)
})

test_each_device("haversine gives metres on the mean sphere", {
  radius <- 6371008.8
  x <- rbind(data_for("haversine", 60), c(10, 50), c(10 + 1e-9, 50))
  expected <- pairwise(x, function(a, b) {
    hav <- sinpi((a - b) / 360)^2
    2 * radius * asin(sqrt(hav[[2]] + prod(cospi(c(a[[2]], b[[2]]) / 180)) * hav[[1]]))
  })
  expect_lte(worst_error(c(gpuDist(x, "haversine")), expected), 1e-13)

  from <- function(origin, ...) c(gpuCrossDist(rbind(...), origin, "hav"))
  expect_equal(from(c(0, 0), c(90, 0), c(7, -90), c(180, 0)) / radius / pi, c(0.5, 0.5, 1))
  expect_identical(from(c(-180, 90), c(33, 90), c(180, 90)), c(0, 0))
  expect_length(unique(from(c(179, 40), c(177, 40), c(-179, 40), c(181, 40))), 1)
  expect_refused(gpuDist(cbind(1:3, 1:3, 1:3), "hav"), "2 columns, not 3")
  expect_refused(gpuDist(rbind(c(48, 2), c(-31, 115)), "hav"), "longitude.*then a latitude.*row 2")
  expect_refused(gpuDist(rbind(c(5e5, 2), 1), "hav"), "degrees")
})

test_each_device("a row that a whole-row metric cannot take gets NA, and no other does", {
  x <- data_for("cosine", 6, 2)
  rest <- 1:4
  for (method in c("cosine", "correlation", "spearman", "hellinger", "jensenshannon", "hav")) {
    x[5:6, ] <- c(NA, 1, 2, NaN)
    found <- with_warnings(as.matrix(gpuDist(x, method)))
    expect_length(found$warnings, method %in% c("correlation", "spearman") + 0)
    distances <- found$value
    expect_identical(unname(distances[5:6, rest]), matrix(NA_real_, 2, 4), info = method)
    expect_false(any(is.nan(distances)))
    expect_identical(distances[rest, rest], as.matrix(gpuDist(x[rest, ], method)), info = method)
    if (method == "hav") next
    x[5:6, ] <- 0
    expect_warning(zeros <- gpuDist(x, method), "In rows 5, 6 of `points`, .* zero")
    expect_identical(as.matrix(zeros), distances)
  }
  expect_warning(gpuDist(rbind(0.1, 1:7), "correlation"), "the standard deviation is zero")
  expect_identical(c(gpuDist(rbind(c(Inf, 1), 1:2), "cosine")), NA_real_)
  expect_warning(gpuDist(rbind(0, 1:2), "bray"), "In row 1 of `points`, all values are zero")
})

test_that("metrics of abundances refuse negative and infinite values, and name the rows", {
  for (method in c("braycurtis", "jaccard", "hellinger", "jensenshannon")) {
    expect_refused(gpuDist(rbind(1:2, c(NA, -1), c(Inf, 1)), method), "`points`.*negative.*2, 3")
    expect_refused(gpuCrossDist(rbind(1:2), -matrix(1, 9, 2), method), "`y`.*4, 5 and 4 more")
  }
})

test_each_device("no metric depends on tiles, threads, instruction set or layout", {
  for (method in setdiff(every_metric(), all_methods)) {
    x <- data_for(method, 140, if (method == "mahalanobis") 20 else 270)
    x[7, 2] <- NA
    expected <- c(quietly(gpuDist(x, method, device = "cpu")))
    # These call the device's own log() or sin(), or the CPU's product.
    bound <- if (method %in% c("jensenshannon", "haversine", "mahalanobis")) 1e-13 else 0
    for_each_configuration(device, function(label) {
      actual <- quietly(gpuDist(x, method))
      expect_lte(worst_error(c(actual), expected), bound, label = paste(method, label))
      expect_identical(c(as.dist(quietly(gpuCrossDist(x, x, method)))), c(actual), info = method)
    })
  }
})

test_each_device("tiles large enough for the GPU's large blocks are right", {
  x <- normal_matrix(2113, 19)
  expect_lte(worst_difference(gpuDist(x, "correlation"), one_less_cor(x)), 27 * 2^-51)
  expect_identical(worst_difference(gpuDist(x, "spearman"), one_less_cor(x, "spearman")), 0)
})

test_each_device("single precision is within the stated bounds", {
  x <- data_for("cosine", 90, 300)
  relative <- c(sqeuclidean = 570, braycurtis = 308, jaccard = 308) * 2^-23
  for (method in c(names(relative), "cosine", "correlation", "hellinger")) {
    single <- c(gpuDist(x, method, precision = "single"))
    double <- c(gpuDist(x, method))
    in_double <- device == "cpu" && method %in% c("braycurtis", "jaccard")
    expect_identical(identical(single, double), in_double, info = method)
    if (method %in% names(relative)) {
      expect_lte(worst_error(single, double), relative[[method]], label = method)
    } else {
      expect_lte(worst_difference(single, double), 308 * 2^-23, label = method)
    }
  }
})

test_each_device("every metric takes empty shapes", {
  for (method in setdiff(every_metric(), "mahalanobis")) {
    expect_length(gpuDist(matrix(0, 0, 2), method), 0)
    expect_length(gpuDist(rbind(1:2), method), 0)
    if (method == "haversine") next
    expect_identical(c(quietly(gpuDist(matrix(0, 2, 0), method))), NA_real_, info = method)
  }
})

test_that("base R's metrics keep their prefixes, and the others have theirs", {
  named <- function(method) attr(gpuDist(rbind(1:2, c(5, 3), 8:9), method), "method")
  prefixes <- c(c = "canberra", b = "binary", br = "braycurtis", cos = "cosine", sp = "spearman")
  expect_identical(vapply(names(prefixes), named, ""), prefixes)
  for (method in c("co", "s", "h", "j")) expect_refused(named(method), "`method`.*haversine")
})
