test_each_device("every method matches dist() around the edges of blocks and k-tiles", {
  shapes <- list(
    c(2, 1), c(3, 7), c(47, 8), c(49, 9), c(63, 17), c(64, 16), c(65, 255), c(129, 257), c(400, 3)
  )
  for (shape in shapes) {
    x <- normal_matrix(shape[[1]], shape[[2]])
    for (method in all_methods) {
      expect_like_dist(x, method, p = 2.5, info = toString(shape))
      expect_like_dist(sprinkle(x), method, p = 2.5, info = paste(toString(shape), "with NA"))
    }
  }
})

test_each_device("every pair of special values follows dist()'s rules", {
  tiny <- .Machine$double.xmin
  values <- c(
    NA, NaN, Inf, -Inf, 0, -0, 1, -1, 3, 1e308, -1e308, 1.5e308, 1e200, 1e-200, 1e-310,
    tiny, -tiny, tiny / 2, 2 * tiny
  )
  for_each_configuration(device, function(label) {
    for (method in all_methods) {
      expect_like_dist(values, method, p = 3, info = label)
      expect_like_dist(cbind(values, seq_along(values), rev(values)), method, p = 3, info = label)
    }
  })
})

test_each_device("canberra rounds every quotient as dist() does", {
  # Among these pairs are sums whose bits are all ones, the hardest to divide by.
  near_one <- 1 + -40:40 * 2^-53
  # A GPU has a shorter way to divide between 2^-400 and 2^400.
  for (scale in 2^c(0, -1000, -400, -399, 399, 400, 1000)) {
    expect_like_dist(c(near_one * scale, 0, NA), "canberra", info = paste("scale", scale))
  }
  x <- rnorm(1500) * 2^sample(-60:60, 1500, replace = TRUE)
  expect_like_dist(x, "canberra")
  expect_like_dist(rnorm(1500), "canberra")
  counts <- sprinkle(matrix(rpois(100 * 70, 0.5), 100), values = NA)
  for (extreme in c(Inf, 1e308, 1e-310)) {
    for (at in c(1, 3033, length(counts))) {
      expect_like_dist(replace(counts, at, extreme), "canberra", info = paste(extreme, at))
    }
  }
})

test_each_device("canberra notices one odd column among ordinary values", {
  x <- normal_matrix(100, 70)
  for (odd in c(0, NA, Inf, 1e308, 1e-310)) {
    for (column in c(1, 33, 70)) {
      marked <- x
      marked[c(32, 100), column] <- odd
      expect_like_dist(marked, "canberra", info = paste(odd, "in column", column))
    }
  }
})

test_each_device("a pair with no usable column is NA, not NaN", {
  for (method in all_methods) {
    distance <- c(gpuDist(rbind(c(NA, 1), c(1, NaN)), method))
    expect_true(is.na(distance) && !is.nan(distance), info = method)
  }
})

test_each_device("results do not depend on tiles, threads or instruction set", {
  # NA only in the middle, so that clean and screened k-tiles follow each other in both orders.
  x <- normal_matrix(203, 600) * (runif(203 * 600) > 0.3)
  x[, 300:310] <- sprinkle(x[, 300:310], 0.2)
  for (method in all_methods) {
    expected <- suppressWarnings(dist(x, method, p = 3))
    for_each_configuration(device, function(label) {
      expect_like_dist(x, method, p = 3, info = label, expected = expected)
    })
  }
})

test_each_device("random shapes, types and budgets match dist()", {
  for (round in 1:40) {
    x <- normal_matrix(sample(2:260, 1), sample(c(1:20, 300), 1)) * 10^sample(-3:3, 1)
    if (runif(1) < 0.3) storage.mode(x) <- "integer"
    if (runif(1) < 0.5) x <- sprinkle(x, runif(1, 0, 0.5), NA)
    withr::local_options(gpustats.memory = 2^runif(1, 15, 24), gpustats.threads = sample(3, 1))
    expect_like_dist(x, sample(all_methods, 1), p = runif(1, 0.5, 5), info = paste("round", round))
  }
})

test_each_device("a result of many pages arrives whole", {
  expect_like_dist(normal_matrix(6000, 3))
})

test_each_device("tiles large enough for the GPU's large blocks match dist()", {
  x <- normal_matrix(2113, 19)
  for (method in c("euclidean", "maximum", "manhattan")) {
    expect_like_dist(x, method)
    single <- c(gpuDist(x, method, precision = "single"))
    expect_lte(worst_error(single, c(dist(x, method))), (19 + 270) * 2^-24)
  }
})

test_each_device("the classic benchmark is identical to dist()", {
  expect_like_dist(matrix(sample(100, 2e5, replace = TRUE), nrow = 1000))
})

test_each_device("integers and logicals convert without overflow, and keep their NA", {
  extreme <- matrix(c(.Machine$integer.max, -.Machine$integer.max, NA, 0L, 5L, 7L), 3)
  logical <- sprinkle(normal_matrix(70, 30) > 0, values = NA)
  for (method in all_methods) {
    expect_like_dist(extreme, method)
    expect_like_dist(logical, method)
    expect_like_dist(1:10, method)
  }
})

test_each_device("integers are exact at the edges of the ranges that have shortcuts", {
  # Up to 255 they cross to the GPU as bytes. Below 2^25 (single: 2^11) the CPU fuses their squares.
  for (edge in c(255, 256, 2^11 - 1, 2^12 - 1, 2^25 - 1, 2^25, 2^27 - 1)) {
    for (lowest in c(0, -1, -edge)) {
      values <- c(lowest, lowest + 1, edge - 1, edge)
      x <- matrix(as.integer(sample(values, 51 * 37, replace = TRUE)), 51)
      expect_like_dist(x, info = paste(lowest, "to", edge))
      single <- function(points) c(gpuDist(points, precision = "single"))
      expect_identical(single(x), single(x + 0))
    }
  }
  # Only some chunks and k-tiles qualify.
  x <- matrix(sample(0:255, 201 * 700, replace = TRUE), 201)
  x[c(70000, length(x))] <- c(NA, .Machine$integer.max)
  expected <- dist(x)
  for_each_configuration(device, function(label) {
    expect_like_dist(x, info = label, expected = expected)
  })
})

test_each_device("real data match dist()", {
  for (method in all_methods) {
    expect_like_dist(USArrests, method, p = 1.5)
    expect_like_dist(airquality, method, p = 4)
  }
  # Where R fuses, its ties are others.
  if (gpustats:::dist_is_unfused()) {
    expect_identical(hclust(gpuDist(iris[1:4]))$merge, hclust(dist(iris[1:4]))$merge)
  }
  skip_if_not_installed("cluster")
  expect_like_dist(cluster::votes.repub, "canberra")
})

test_each_device("gene expression matches dist()", {
  expect_like_dist(gene_expression()[1:1500, ])
})

test_each_device("minkowski is within 1e-14 for any p, and is manhattan at p = 1", {
  x <- normal_matrix(60, 400)
  for (p in c(0.1, 0.5, 1, 2, 3, 7, 8, 9, 17.5, 100)) {
    expect_like_dist(x, "minkowski", p, info = paste("p =", p))
  }
  expect_lte(worst_error(c(gpuDist(x, "mi", 0.02)), c(dist(x, "mi", p = 0.02))), 1e-15 / 0.02)
  expect_identical(c(gpuDist(x, "minkowski", 1)), c(gpuDist(x, "manhattan")))
})

test_each_device("edge shapes match dist()", {
  shapes <- list(
    numeric(), 1, matrix(0, 0, 3), matrix(1, 1, 3), matrix(0, 4, 0), matrix(0, 0, 0),
    c(a = 1, b = 4, c = 9), array(1:8, c(2, 2, 2))
  )
  for (x in shapes) {
    for (method in all_methods) expect_like_dist(x, method)
  }
})

test_each_device("binary warns once, and just where dist() warns", {
  count_warnings <- function(code) length(capture_warnings(code))
  cases <- list(
    cbind(c(Inf, 1, 0), c(Inf, 2, 3)), cbind(c(Inf, Inf)), cbind(c(Inf, NA), 1:2),
    cbind(c(Inf, NaN), c(NA, -Inf)), cbind(Inf), cbind(c(NA, 1), 1:2)
  )
  for (x in cases) {
    expected <- min(count_warnings(dist(x, "binary")), 1L)
    expect_identical(count_warnings(gpuDist(x, "binary")), expected)
  }
  expect_warning(gpuDist(cases[[1]], "binary"), "treating non-finite values as NA")
  expect_no_warning(gpuDist(cases[[1]]))
})

test_each_device("a result past 2^31 values is right from end to end", {
  skip_if(Sys.getenv("GPUSTATS_TEST_LARGE") != "true", "GPUSTATS_TEST_LARGE is not true")
  gc()
  # The second size also passes 2^32 values.
  sizes <- Filter(function(n) 4.4 * n^2 < gpustats:::available_memory_cpp(), c(65537, 92683))
  skip_if(length(sizes) == 0, "needs 19 GB of memory")
  n <- max(sizes)
  x <- rnorm(n)
  distances <- gpuDist(x, "manhattan")
  expect_identical(as.double(length(distances)), n * (n - 1) / 2)
  for (i in c(1, 2, sample(n - 1, 200), n - 1)) {
    before <- (i - 1) * n - i * (i - 1) / 2
    expect_true(identical(distances[before + seq_len(n - i)], abs(x[-seq_len(i)] - x[[i]])))
  }
  rm(distances)
  gc()
})

test_that("attributes are dist()'s, in its order", {
  x <- as.matrix(mtcars)
  actual <- gpuDist(x, "minkowski", 3L, diag = TRUE, upper = TRUE)
  expected <- dist(x, "minkowski", diag = TRUE, upper = TRUE, p = 3L)
  expect_identical(names(attributes(actual)), names(attributes(expected)))
  expect_identical(attributes(without_call(actual)), attributes(without_call(expected)))
  expect_identical(attr(gpuDist(x, "man"), "call"), quote(gpuDist(points = x, method = "man")))
})

test_that("methods match by dist()'s prefixes", {
  for (method in c("e", "euclidian", "euclidi", "euclide", "c", "b", "man", "max", "mi")) {
    expect_identical(attr(gpuDist(1:3, method), "method"), attr(dist(1:3, method), "method"))
  }
  for (method in list("m", "ma", "", "Euclidean", NA, NA_character_, 1, NULL, c("e", "b"))) {
    expect_error(gpuDist(1:3, method), "`method`", class = "gpustats_error_argument")
  }
})

test_that("a logical is not taken for `p`, as in a call with dist()'s order of arguments", {
  expect_refused(gpuDist(diag(3), "minkowski", TRUE, TRUE, 3), "`p`.*`diag` and `upper` by name")
  expect_warning(gpuDist(diag(3), "euclidean", TRUE), "`diag` and `upper` by name")
})

test_that("p is read as dist() reads it, and only for minkowski", {
  for (p in list("3", 1L, c(1, 2), 0.5)) {
    expect_like_dist(USArrests, "minkowski", p)
  }
  for (p in list(0, -1, Inf, NA, NULL, "three", sum)) {
    expect_error(gpuDist(1, "minkowski", p), "`p`", class = "gpustats_error_argument")
    expect_s3_class(gpuDist(1:3, p = p), "dist")
  }
})

test_that("diag and upper must be flags", {
  expect_error(gpuDist(1:3, diag = "yes"), "`diag`", class = "gpustats_error_argument")
  expect_error(gpuDist(1:3, upper = NA), "`upper`", class = "gpustats_error_argument")
})
