# These take integer arithmetic, whose form changes at the edges of some ranges.

whole_methods <- c("euclidean", "manhattan", "maximum")

# Both ends of the range occur in every column, so that the largest differences do.
whole_matrix <- function(rows, columns, lowest, highest) {
  x <- matrix(floor(runif(rows * columns, lowest, highest + 1)), rows)
  x[2:3, ] <- c(lowest, highest)
  x
}

as_integers <- function(x) `storage.mode<-`(x, "integer")

takes_integers <- function(code) {
  withr::local_options(gpustats.verbose = TRUE)
  said <- testthat::capture_messages(quietly(code))
  any(grepl("by integer arithmetic", said))
}

test_each_device("whole numbers give dist()'s answer at the edges of each range", {
  top <- .Machine$integer.max
  for (width in c(0, 2, 127, 128, 255, 256, 65535, 65536, 2^24 - 1, 2^24, top)) {
    for (lowest in c(0, -1, -top, top - width)) {
      x <- whole_matrix(9, 7, lowest, lowest + width)
      for (method in whole_methods) {
        info <- paste(lowest, "+", width)
        expect_like_dist(x, method, info = info)
        expect_like_dist(as_integers(x), method, info = info)
        expect_like_dist(replace(as_integers(x), c(1, 30), NA), method, info = paste(info, "NA"))
      }
    }
  }
  for (ends in list(c(-top, top), c(-1, top), c(0, 2^31), c(-2^31, 0), c(2^53 - 9, 2^53))) {
    for (method in whole_methods) {
      expect_like_dist(whole_matrix(9, 7, ends[[1]], ends[[2]]), method, info = toString(ends))
    }
  }
})

test_each_device("whole numbers in any shape, budget and storage", {
  for (highest in c(2, 255, 60000, 3e6)) {
    x <- whole_matrix(131, 67, 0, highest) * (runif(131 * 67) > 0.3)
    for (points in list(as_integers(x), sprinkle(x, values = c(NA, NaN)))) {
      expected <- Map(dist, list(points), c(whole_methods, "binary"))
      for_each_configuration(device, function(label) {
        for (one in expected) {
          expect_like_dist(points, attr(one, "method"), info = label, expected = one)
        }
      })
    }
  }
  for (columns in c(1, 3, 4, 5, 15, 16, 17, 31, 32, 33, 64, 65)) {
    x <- matrix(runif(5 * columns) > 0.5, 5)
    for (method in c(whole_methods, "binary")) {
      expect_like_dist(x, method, info = columns)
      expect_like_dist(replace(x, seq(1, length(x), 5), NA), method, info = columns)
    }
  }
})

test_each_device("one value unlike the rest is noticed wherever it lies", {
  x <- whole_matrix(96, 30, 0, 2)
  odd <- c(256, -1, 0.5, 1 + 2^-52, 5e-324, -0, 2^32 + 1, 2^52 + 2^51, 1e300, NA, NaN, Inf, -Inf)
  for (value in odd) {
    for (position in c(2, length(x))) {
      for (method in c(whole_methods, "binary")) {
        expect_like_dist(replace(x, position, value), method, info = value)
      }
    }
  }
  far <- as_integers(replace(x + .Machine$integer.max - 2, 2, -.Machine$integer.max))
  expect_like_dist(far, "manhattan")
  expect_warning(gpuDist(replace(x, 2, Inf), "binary"), "non-finite")
  expect_no_warning(gpuDist(replace(x, 2, NA), "binary"))
})

test_each_device("long rows overflow no sum, and round where dist() does", {
  for (highest in c(255, 65535, 2^24 - 1)) {
    for (columns in c(32768, 70001)) {
      x <- whole_matrix(4, columns, 0, highest)
      x[4, ] <- highest
      for (method in c(whole_methods, "binary")) expect_like_dist(x, method, info = highest)
    }
  }
  # 32 squares of the largest difference stay under 2^53, and 33 do not.
  for (columns in 32:33) expect_like_dist(whole_matrix(9, columns, 0, 2^24 - 1), info = columns)
})

test_each_device("inputs that take several transfers, and two that differ in range", {
  x <- whole_matrix(3e5, 9, 0, 300)
  y <- whole_matrix(3, 9, -70000, 0)
  rows <- c(1:3, sample(3e5, 20), 3e5)
  for (method in c(whole_methods, "binary")) {
    expected <- unname(as.matrix(dist(rbind(y, x[rows, ]), method))[-(1:3), 1:3])
    expect_identical(gpuCrossDist(x, y, method)[rows, ], expected, info = method)
    expect_identical(t(gpuCrossDist(y, x, method))[rows, ], expected, info = method)
  }
})

test_each_device("Hamming distances of whole numbers", {
  for (highest in c(127, 255, 256)) {
    x <- matrix(pmin(sample(c(0, 1, 127, 128, 256), 20 * 35, replace = TRUE), highest), 20)
    for (points in list(x, sprinkle(x, values = NA))) {
      expect_identical(c(gpuDist(points, "hamming")), c(gpuDist(points + 0.5, "hamming")))
    }
  }
})

test_that("the GPU takes integer arithmetic wherever that is exact", {
  skip_without_gpu()
  withr::local_options(gpustats.device = "cuda")
  withr::local_seed(1)
  counts <- whole_matrix(70, 40, 0, 2^20)
  for (x in list(counts, as_integers(counts), counts > 5e5, -counts, replace(counts, 2, NA))) {
    for (method in c(whole_methods, "sqeuclidean", "hamming", "binary")) {
      expect_true(takes_integers(gpuDist(x, method)), info = method)
    }
  }
  expect_true(takes_integers(gpuDist(sprinkle(counts / 7), "binary")))
  expect_true(takes_integers(gpuDist(counts, precision = "single")))
  expect_true(takes_integers(gpuDistClust(counts)))
  expect_true(takes_integers(gpuKnn(counts, 3, method = "manhattan")))
  expect_true(takes_integers(gpuDist(whole_matrix(9, 32, 0, 2^24 - 1))))
  expect_false(takes_integers(gpuDist(whole_matrix(9, 33, 0, 2^24 - 1))))
  expect_false(takes_integers(gpuDist(replace(counts, 2, 0.5))))
  expect_false(takes_integers(gpuDist(counts, "canberra")))
})

test_that("the CPU takes whole numbers in floats just where they are exact", {
  withr::local_options(gpustats.device = "cpu")
  withr::local_seed(1)
  expect_route <- function(x, method, narrowed) {
    info <- paste(method, ncol(x), toString(range(x)))
    for (points in list(x, as_integers(x), sprinkle(x, values = c(NA, NaN)))) {
      expect_identical(takes_integers(gpuDist(points, method)), narrowed, info = info)
      expected <- dist(points, method)
      for_each_configuration("cpu", function(label) {
        expect_like_dist(points, method, info = paste(info, label), expected = expected)
      })
    }
  }
  # The first of each pair has a sum of 2^24, and the second an odd one that is larger.
  expect_route(whole_matrix(96, 16, -24, 1000), "euclidean", TRUE)
  expect_route(whole_matrix(96, 17, -24, 999), "euclidean", FALSE)
  expect_route(whole_matrix(96, 16, 0, 2^20), "manhattan", TRUE)
  expect_route(whole_matrix(96, 17, 1, 2^20), "manhattan", FALSE)
  expect_route(whole_matrix(96, 16, -2^23, 2^23), "maximum", TRUE)
  expect_route(whole_matrix(96, 16, -2^23, 2^23 + 1), "maximum", FALSE)
  for (sign in c(-1, 1)) {
    expect_route(sign * whole_matrix(96, 300, 2^24 - 2, 2^24), "euclidean", TRUE)
    expect_route(sign * whole_matrix(96, 300, 2^24 - 1, 2^24 + 1), "euclidean", FALSE)
  }
})

test_each_device("the range of whole numbers is that of both sets, and of every part of each", {
  x <- whole_matrix(100, 17, 0, 2)
  for (y in list(x[100:1, ], x + 1023, x + 0.1)) {
    expected <- unname(as.matrix(dist(rbind(x, y)))[1:100, 101:200])
    bound <- if (gpustats:::dist_is_unfused()) 0 else 1e-15
    expect_lte(worst_error(gpuCrossDist(x, y), expected), bound)
    expect_lte(worst_error(gpuCrossDist(y, x), t(expected)), bound)
  }
  long <- whole_matrix(96, 6000, 0, 2)
  for (position in c(1, length(long))) expect_like_dist(replace(long, position, 4097))
})
