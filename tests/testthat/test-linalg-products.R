test_each_device("products match base R around the edges of blocks and k-tiles", {
  shapes <- list(
    c(1, 1, 1), c(1, 300, 1), c(5, 1, 7), c(47, 9, 49), c(65, 257, 63), c(400, 30, 130),
    c(900, 20, 1)
  )
  for (shape in shapes) {
    a <- normal_matrix(shape[[1]], shape[[2]])
    b <- normal_matrix(shape[[2]], shape[[3]])
    for_each_configuration(device, function(label) {
      info <- paste(toString(shape), label)
      expect_like_product(gpuMatMult(a, b), a, b, info = info)
      expect_like_product(gpuCrossprod(t(a), b), a, b, info = info)
      expect_like_product(gpuTcrossprod(a, t(b)), a, b, info = info)
    })
  }
})

test_each_device("a matrix with its own transpose gives an exactly symmetric product", {
  x <- normal_matrix(300, 270)
  for_each_configuration(device, function(label) {
    inner <- gpuCrossprod(x)
    outer <- gpuTcrossprod(x)
    expect_like_product(inner, t(x), x, info = label)
    expect_like_product(outer, x, t(x), info = label)
    expect_true(identical(inner, t(inner)) && identical(outer, t(outer)), info = label)
  })
  square <- x[1:270, ]
  expect_like_product(gpuMatMult(square, square), square, square)
})

test_each_device("a product of many pages arrives whole", {
  a <- normal_matrix(4200, 3)
  b <- normal_matrix(3, 4100)
  expect_like_product(gpuMatMult(a, b), a, b)
  expect_like_product(gpuTcrossprod(a), a, t(a))
})

test_each_device("integers and logicals give base R's doubles exactly", {
  genotypes <- matrix(sample(0:2, 130 * 300, replace = TRUE), 130)
  for_each_configuration(device, function(label) {
    expect_identical(gpuMatMult(genotypes, t(genotypes)), genotypes %*% t(genotypes), info = label)
    expect_identical(gpuCrossprod(genotypes > 0, genotypes), crossprod(genotypes > 0, genotypes))
  })
  expect_identical(gpuMatMult(.Machine$integer.max, 4L), .Machine$integer.max %*% 4L)
})

test_each_device("NA, NaN and Inf spread as in base R", {
  for (special in list(NA, c(NaN, Inf, -Inf, 0), c(Inf, 0, 0, 0))) {
    a <- sprinkle(round(10 * normal_matrix(90, 12)), 0.03, special)
    b <- sprinkle(round(10 * normal_matrix(12, 70)), 0.03, special)
    for (precision in c("double", "single")) {
      withr::local_options(gpustats.precision = precision)
      expect_true(identical(gpuMatMult(a, b), a %*% b))
      expect_true(identical(gpuCrossprod(b), crossprod(b)))
      expect_true(identical(gpuTcrossprod(a), tcrossprod(a)))
    }
  }
  counts <- matrix(c(1L, NA, 3L, 4L), 2)
  expect_true(identical(gpuMatMult(counts, counts), counts %*% counts))
  expect_true(identical(c(gpuMatMult(c(NaN, NA), 1:2), gpuMatMult(c(NA, NaN), 1:2)), c(NA, NA) + 0))
})

expect_same_or_refused <- function(ours, theirs, a, b) {
  testthat::expect_identical(
    tryCatch(ours(a, b), gpustats_error_argument = function(error) "refused"),
    tryCatch(theirs(a, b), error = function(error) "refused"),
    info = paste(deparse1(a), "with", deparse1(b))
  )
}

test_each_device("vectors, 1-d arrays, empty dimensions and names follow base R", {
  named <- function(rows, columns) {
    matrix(seq_len(rows * columns), rows, columns,
      dimnames = list(r = letters[seq_len(rows)], c = LETTERS[seq_len(columns)])
    )
  }
  shapes <- list(
    numeric(), 2, c(x = 1, y = 2), 1:3, table(k = c("u", "v", "v")), array(1:8, c(2, 2, 2)),
    named(1, 1), named(1, 2), named(2, 1), named(2, 2), named(2, 3), unname(named(3, 2)),
    matrix(1:4, 2, dimnames = list(NULL, c("p", "q"))), matrix(0, 0, 2), matrix(0, 2, 0)
  )
  for (a in shapes) {
    for (b in shapes) {
      # Base R lets any vector conform to some empty matrices, and gives nonsense.
      if (xor(is.matrix(a), is.matrix(b)) && xor(length(a) == 0, length(b) == 0)) next
      expect_same_or_refused(gpuMatMult, `%*%`, a, b)
      expect_same_or_refused(gpuCrossprod, crossprod, a, b)
      expect_same_or_refused(gpuTcrossprod, tcrossprod, a, b)
    }
    expect_identical(gpuCrossprod(a), crossprod(a), info = deparse1(a))
    expect_identical(gpuTcrossprod(a), tcrossprod(a), info = deparse1(a))
  }
})

test_that("cpuMatMult() takes the CPU whatever the default device", {
  withr::local_options(gpustats.device = "cuda", gpustats.verbose = TRUE)
  x <- as.matrix(mtcars)
  expect_message(product <- cpuMatMult(x, t(x)), "ran on cpu")
  expect_like_product(product, x, t(x))
})

test_that("non-conformable factors are named, with their shapes", {
  expect_error(
    gpuMatMult(diag(2), matrix(0, 3, 4)),
    "`a` (2 x 2) and `b` (3 x 4) are non-conformable: `a` must have as many columns as `b` has",
    fixed = TRUE, class = "gpustats_error_argument"
  )
  expect_error(gpuCrossprod(1:3, diag(2)), "as many rows as `b` has rows")
  expect_error(gpuMatMult(diag(2), NULL), "`b`", class = "gpustats_error_argument")
  expect_error(gpuMatMult(diag(2)), "`b` is missing", class = "gpustats_error_argument")
})

test_each_device("a product with a vector is right in every shape, on any number of threads", {
  for (dim in list(c(1, 7), c(7, 1), c(3, 200001), c(2049, 259), c(33000, 5))) {
    x <- normal_matrix(dim[[1]], dim[[2]])
    v <- rnorm(ncol(x))
    w <- rnorm(nrow(x))
    products <- function() list(gpuMatMult(x, v), gpuCrossprod(x, w), gpuMatMult(t(w), x))
    expect_close(products(), list(x %*% v, crossprod(x, w), t(w) %*% x), 1e-11)
    expect_identical(withr::with_options(list(gpustats.threads = 1), products()), products())
  }
  odd <- replace(normal_matrix(5, 6), c(1, 7, 13), c(NA, NaN, Inf))
  expect_identical(gpuMatMult(odd, numeric(6)), cbind(c(NA, NaN, NaN, 0, 0)))
})
