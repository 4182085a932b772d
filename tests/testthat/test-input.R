test_each_device("base R's classes give dist()'s result", {
  inputs <- list(
    mtcars, iris[1:4], iris[c(5, 60, 110), 1:4], data.frame(a = 1:3, b = c(TRUE, NA, FALSE)),
    data.frame(a = 1:3, m = I(diag(3))), mtcars[0, ], mtcars[, 0], Nile, EuStockMarkets[1:50, ],
    ts(diag(3)), table(mtcars$cyl, mtcars$gear), table(mtcars$cyl), ftable(Titanic),
    dist(USArrests), scale(USArrests), as.Date("2020-01-01") + 0:3, matrix(as.raw(250:255), 3)
  )
  for (x in inputs) expect_like_dist(x, info = class(x)[[1]])
  expect_like_product(gpuCrossprod(mtcars), t(mtcars), as.matrix(mtcars))
})

test_that("tibbles and data.tables give the data frame's result", {
  skip_if_not_installed("tibble")
  skip_if_not_installed("data.table")
  expect_like_dist(tibble::as_tibble(airquality), expected = dist(airquality))
  expect_like_dist(data.table::as.data.table(airquality), expected = dist(airquality))
})

test_that("64-bit integers count for their values, not their bits", {
  skip_if_not_installed("bit64")
  frame <- data.frame(reads = c(3e9, 5e9, NA, 1), depth = 1:4)
  wide <- frame
  wide$reads <- bit64::as.integer64(frame$reads)
  expect_like_dist(wide, expected = dist(frame))
  expect_like_dist(wide$reads, expected = dist(frame$reads))
  expect_s3_class(wide$reads, "integer64")
})

test_that("Matrix classes are read, or refused with the size", {
  skip_if_not_installed("Matrix")
  x <- as.matrix(mtcars)
  for (sparse in c(FALSE, TRUE)) {
    expect_like_dist(Matrix::Matrix(x, sparse = sparse), expected = dist(x))
  }
  expect_identical(gpuMatMult(Matrix::Diagonal(3), 1:3), diag(3) %*% 1:3)
  skip_on_os(c("windows", "mac"))
  huge <- Matrix::sparseMatrix(1, 1, x = 1, dims = c(1e8, 1e6))
  expect_error(gpuQr(huge), "`x` would take 800 TB", class = "gpustats_error_memory")
  for (analyse in c(gpuDist, gpuDistClust, function(x, ...) gpuCrossDist(x, x, ...))) {
    expect_error(analyse(huge, "spearman"), "take [48]0 PB", class = "gpustats_error_memory")
  }
})

test_that("an ExpressionSet is refused with the way to its matrix", {
  skip_if_not_installed("Biobase")
  arrays <- Biobase::ExpressionSet(as.matrix(mtcars))
  for (analyse in list(gpuDist, gpuCor, gpuPrcomp)) {
    expect_error(
      analyse(arrays), "is an ExpressionSet. Pass exprs()",
      fixed = TRUE, class = "gpustats_error_argument"
    )
  }
})

test_that("a column that is not numeric is named", {
  expect_error(
    gpuDist(iris), "column 5 (`Species`) is a factor",
    fixed = TRUE, class = "gpustats_error_argument"
  )
  commas <- utils::read.csv(text = "id;mass\n1;2,5\n2;3,5", sep = ";")
  expect_error(gpuDist(commas), "`mass`\\) is text.*decimal commas")
  expect_error(gpuMatMult(diag(2), commas), "`b` must have only numeric columns")
  expect_error(gpuDist(data.frame(day = Sys.Date())), "`day`) is of class Date", fixed = TRUE)
  expect_error(gpuDist(as.data.frame(matrix("a", 2, 9))), "and 4 more")
  odd <- stats::setNames(data.frame("a"), "{x} 100%s")
  expect_error(gpuDist(odd), "`{x} 100%s`", fixed = TRUE)
})

test_that("what is not real numbers is refused, and the next call works", {
  inputs <- list(
    NULL, "1", as.matrix(iris), factor(1:3), 1i, list(1, 2), sum, quote(x), globalenv(), y ~ x,
    lm(mpg ~ wt, mtcars), data.frame(a = I(list(1, 2)))
  )
  for (x in inputs) {
    expect_error(gpuDist(x), "`points`", class = "gpustats_error_argument")
    expect_error(gpuCrossprod(x), "`a`", class = "gpustats_error_argument")
  }
  expect_error(gpuDist(), "`points` is missing", class = "gpustats_error_argument")
  expect_like_dist(USArrests)
})

test_that("a vector too long to be a column is refused without being expanded", {
  expect_error(gpuMatMult(1:3e9, 1), "3,000,000,000 values", class = "gpustats_error_argument")
})

test_that("an error belongs to the user's call", {
  error <- tryCatch(gpuDist(iris, "man"), gpustats_error = identity)
  expect_identical(conditionCall(error), quote(gpuDist(iris, "man")))
})

test_each_device("the input is left alone, and neither it nor the result is copied", {
  skip_if_not(capabilities("profmem"))
  x <- normal_matrix(30, 30)
  before <- x + 0
  tracemem(x)
  expect_silent({
    distances <- gpuDist(x)
    product <- gpuMatMult(x, x)
  })
  untracemem(x)
  expect_identical(x, before)
  copies <- utils::capture.output(local({
    distances <- gpuDist(x)
    product <- gpuMatMult(x, x)
    tracemem(distances)
    tracemem(product)
    listed <- gpuCor(x)
    for (i in 1:3) tracemem(listed[[i]])
    for (i in 1:3) listed[[i]][1] <- 0
    nearest <- gpuKnn(x, 2)
    tracemem(nearest$nn.dist)
    nearest$nn.dist[1] <- 0
    distances[1] <- 0
    product[1] <- 0
  }))
  expect_identical(copies, character())
})

test_each_device("a data frame that is read in place gives its matrix's answer", {
  frame <- data.frame(sprinkle(normal_matrix(120, 300), 0.001), whole = 1:120, flag = c(TRUE, NA))
  counts <- data.frame(round(50 * normal_matrix(120, 300)), row.names = paste0("r", 1:120))
  for (x in list(frame, counts, frame[c(3, 1), 1:2])) {
    dense <- as.matrix(x)
    expect_identical(gpustats:::view_columns(x), dense)
    for (method in c("euclidean", "binary", "cosine")) {
      expect_identical(c(quietly(gpuDist(x, method))), c(quietly(gpuDist(dense, method))))
    }
    expect_identical(gpuCrossDist(x, x[1:2, ]), gpuCrossDist(dense, as.matrix(x[1:2, ])))
    expect_identical(quietly(gpuCor(x, use = "pair")), quietly(gpuCor(dense, use = "pair")))
  }
})

test_that("distances and correlations make no copy of a data frame", {
  frame <- data.frame(normal_matrix(50, 2e3))[rep(1:50, 2), ]
  tall <- data.frame(normal_matrix(1e5, 3))
  expect_lt(heap_megabytes(gpuDist(frame, device = "cpu")), 0.8)
  expect_lt(heap_megabytes(gpuCor(tall, device = "cpu")), 0.8)
})
