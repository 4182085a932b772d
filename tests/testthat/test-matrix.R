# Runs `code` on ordinary matrices, and again with those named in `resident` as gpuMatrix objects.
# A matrix must come back as one, on the device in use.
expect_same_as_plain <- function(code, data, resident = names(data), tolerance = 0) {
  expected <- with_warnings(eval(code, data, parent.frame()))
  data[resident] <- lapply(data[resident], gpuMatrix)
  actual <- with_warnings(eval(code, data, parent.frame()))
  info <- deparse1(code)
  if (is.matrix(expected$value)) {
    testthat::expect_s4_class(actual$value, "gpuMatrix")
    on_gpu <- getOption("gpustats.device") == "cuda" && all(lengths(data) > 0)
    on_gpu <- on_gpu && length(actual$value) > 0
    testthat::expect_identical(is_resident(actual$value), on_gpu, info = info)
    actual$value <- as.matrix(actual$value)
  }
  expect_close(actual, expected, max(tolerance, 0), info)
  if (is.double(expected$value) && tolerance > 0) {
    error <- worst_error(c(actual$value), c(expected$value), 1 + abs(expected$value))
    testthat::expect_lte(error, tolerance)
  }
}

special_values <- c(0, 1, -1, 2, -2, 0.5, -0.5, 2.5, 3, 7, -7.25, 1e-3, Inf, -Inf)

test_each_device("a matrix comes back as it went in", {
  inputs <- list(
    sprinkle(named_matrix(40, 7)), matrix(c(1:5, NA), 2), matrix(c(TRUE, NA, FALSE), 3),
    matrix(0, 0, 3), scale(as.matrix(USArrests)), normal_matrix(700, 500),
    matrix(1:4, 2, dimnames = list(from = NULL, to = c("a", "b")))
  )
  for (x in inputs) {
    held <- gpuMatrix(x)
    expect_identical(as.matrix(held), x)
    expect_identical(as.matrix(gpuMatrix(held)), x)
    for (property in c(dim, dimnames, length)) {
      expect_identical(property(held), property(x))
    }
    expect_identical(is_resident(held), device == "cuda" && length(x) > 0)
  }
  expect_identical(as.matrix(gpuMatrix(mtcars)), as.matrix(mtcars))
  expect_identical(as.data.frame(gpuMatrix(mtcars)), mtcars)
  expect_identical(as.vector(gpuMatrix(1:3)), 1:3)
  expect_identical(as.numeric(gpuMatrix(1:3)), c(1, 2, 3))
  expect_refused(gpuMatrix(iris), "Species")
})

test_each_device("operators give R's values, types and warnings on every kind of number", {
  pairs <- function(values) {
    a <- matrix(values, length(values), length(values))
    list(a = a, b = t(a))
  }
  whole <- pairs(c(0L, 1L, -1L, 2L, -7L, 9L, NA, .Machine$integer.max))
  for (operator in unlist(lapply(c("Arith", "Compare", "Logic"), getGroupMembers))) {
    code <- call(operator, quote(a), quote(b))
    tolerance <- if (operator %in% c("^", "%%")) 1e-15 else 0
    for (data in lapply(list(c(special_values, NA), c(1, 0, NaN), c(TRUE, FALSE, NA)), pairs)) {
      expect_same_as_plain(code, data, tolerance = tolerance)
    }
    expect_same_as_plain(code, whole, tolerance = tolerance)
  }
  for (code in alist(-a, +a, !a, is.na(a), anyNA(a), 1 / -a)) {
    expect_same_as_plain(code, pairs(c(special_values, NA)))
    expect_same_as_plain(code, whole)
  }
  expect_same_as_plain(quote(a^b), list(a = matrix(-9:9, 19, 9), b = rep(1:9, each = 19)), "a")
})

test_each_device("operands are recycled and named as in R, in any mix", {
  data <- list(a = named_matrix(6, 4), b = normal_matrix(6, 4), row = named_matrix(1, 4))
  codes <- alist(
    a + b, b + a, a * 2, 2 / a, a - 1:6, 1:4 - a, a + 1:24, a > 1:5, a + numeric(), scale(a) * b,
    scale(a) > b, (a > 0) * b, (a > 0) + (b > 0) & a, row * 1:4 + row, row - 1:2 + sum(a > 0)
  )
  for (code in codes) expect_same_as_plain(code, data, tolerance = 1e-14)
  for (code in codes[1:2]) {
    for (one in c("a", "b")) expect_same_as_plain(code, data, one)
  }
  a <- gpuMatrix(data$a)
  expect_identical(as.matrix(a + as.data.frame(data$b)), data$a + data$b)
  expect_refused(a + t(a), "non-conformable arrays: 6 x 4 and 4 x 6")
  expect_refused(a + 1:25, "non-conformable")
  expect_refused(a + "1", "`e2` must hold real numbers")
})

test_each_device("the Math group gives R's values and warnings", {
  values <- c(special_values, NA, NaN, rnorm(32))
  data <- list(a = matrix(values, 8, dimnames = list(letters[1:8], NULL)))
  on_host <- c("gamma", "lgamma", "digamma", "cospi", "cumsum", "cummax", "signif")
  for (name in c(gpu_math_functions, on_host)) {
    expect_same_as_plain(call(name, quote(a)), data, tolerance = 1e-15)
    expect_same_as_plain(call(name, quote(a)), list(a = matrix(c(-1:3, NA), 2)), tolerance = 1e-15)
  }
  for (code in alist(round(a, 2), round(a, 0), log(a, 2), log(a, base = 10), log(a, 3))) {
    expect_same_as_plain(code, data, tolerance = 1e-15)
  }
})

test_each_device("summaries, sums and means follow R's rules for missing values", {
  x <- named_matrix(300, 150)
  inputs <- list(
    x, sprinkle(x, 0.002, NA), sprinkle(x, 0.002, c(NaN, Inf)), x > 3, x > -9, matrix(NA, 2, 2),
    matrix(c(1:5, NA), 2), matrix(0, 0, 2), matrix(c(FALSE, NA), 1)
  )
  lines <- c("rowSums", "colSums", "rowMeans", "colMeans")
  for (a in inputs) {
    of_logicals <- if (!is.double(a)) c("any", "all")
    for (name in c("sum", "mean", "min", "max", "range", lines, of_logicals)) {
      for (na_rm in c(FALSE, TRUE)) {
        expect_same_as_plain(call(name, quote(a), na.rm = na_rm), list(a = a), tolerance = 1e-15)
      }
    }
  }
  data <- list(a = sprinkle(x[1:9, 1:9], 0.1, Inf))
  for (code in alist(prod(a), max(-a, 99, -a), range(a, finite = TRUE), mean(a, trim = 0.3))) {
    expect_same_as_plain(code, data)
  }
  expect_identical(colMeans(gpuMatrix(matrix(0.1, 1000, 2))), c(0.1, 0.1))
  expect_identical(sum(gpuMatrix(rep(c(2^55, 1, -2^55), 200))), 200)
})

test_each_device("scale() and sweep() are base R's", {
  data <- list(a = sprinkle(named_matrix(30, 5), 0.05, NA))
  names(dimnames(data$a)) <- c("case", "variable")
  codes <- alist(
    scale(a), scale(a, FALSE), scale(a, scale = FALSE), scale(a, 1:5, 5:1), scale(a, FALSE, FALSE),
    t(scale(a)), sweep(a, 2, 1:5), sweep(a, 1, rowSums(a), "/"), sweep(a, "variable", 1:5, `>`),
    sweep(a, 2, 1:2, "*"), sweep(a, 1, 3), sweep(a, 2, 1:5, function(x, y, k) k * x + y, k = 2)
  )
  for (code in codes) expect_same_as_plain(code, data, tolerance = 1e-14)
  expect_named(attr(scale(gpuMatrix(mtcars)), "scaled:center"), names(mtcars))
  expect_refused(scale(gpuMatrix(diag(3)), 1:2), "`center`")
})

test_each_device("indices are read as for a matrix", {
  data <- list(a = sprinkle(named_matrix(7, 5), 0.1, NA))
  codes <- alist(
    a[2:4, c(5, 1, 1)], a[-1, ], a[, c("c2", "c4")], a[c(TRUE, FALSE), -(1:2)], a[2, ], a[, 3],
    a[2, 3], a[2, , drop = FALSE], a[c(1, NA), 1:2], a[0, ], a[, ], a[], a[c(3, 99, NA)], a[-1],
    a[a > 0], a[cbind(1:2, 4:5)], a[0], (a > 0)[1:2, 1:2], (a > 0)[3], t(a), head(a, 2), tail(a, 2)
  )
  for (code in codes) expect_same_as_plain(code, data)
  a <- gpuMatrix(data$a)
  expect_refused(a[8, ], "out of bounds")
  expect_refused(a[, "none"], "out of bounds")
  expect_refused(a[1, 1, 1], "dimensions")
})

test_each_device("a change makes a new matrix, and leaves every other alone", {
  x <- named_matrix(4, 3)
  changes <- alist(
    a[2, 3] <- 9, a[, "c1"] <- 1:4, a[a < 0] <- 0, a[] <- 1, a[1:2, ] <- a[3:4, ],
    rownames(a) <- NULL, colnames(a) <- 3:1, dimnames(a) <- NULL, a <- a + 1
  )
  for (change in changes) {
    expect_same_as_plain(call("{", change, quote(a)), list(a = x))
    a <- original <- gpuMatrix(x)
    eval(change)
    expect_identical(as.matrix(original), x)
  }
  source <- x + 0
  a <- gpuMatrix(source)
  plain <- as.matrix(a)
  values <- a@values
  source[1] <- plain[2] <- values[3] <- 99
  expect_identical(as.matrix(a), x)
  expect_refused(colnames(a) <- "one", "dimnames")
  expect_refused(a[1, 1] <- "text", "`value`")
})

test_each_device("products and solutions stay resident, in any mix", {
  data <- list(a = named_matrix(70, 40), b = named_matrix(40, 40) + diag(9, 40))
  codes <- alist(
    a %*% b, t(a %*% b), crossprod(t(a), b), tcrossprod(a, b), solve(b, t(a)),
    gpuMatMult(a, b), gpuCrossprod(b, t(a)), gpuTcrossprod(b, a), gpuSolve(b, t(a))
  )
  for (code in codes) {
    for (resident in list("a", "b", c("a", "b"))) expect_same_as_plain(code, data, resident, 1e-12)
  }
  codes <- alist(
    crossprod(a), tcrossprod(a), a %*% 1:40, 1:70 %*% a, crossprod(a, 1:70), solve(b),
    solve(b, 1:40), (a > 0) %*% b, gpuSolve(a)
  )
  for (code in codes) expect_same_as_plain(code, data, tolerance = 1e-12)
  expect_same_as_plain(quote(a %*% b), list(a = matrix(0, 2, 0), b = matrix(0, 0, 3)))

  a <- gpuMatrix(data$a)
  expect_true(isSymmetric(as.matrix(crossprod(a)), tol = 0))
  with_na <- replace(data$a, c(3, 73, 80), c(NaN, NA, NaN))
  product <- as.matrix(tcrossprod(gpuMatrix(with_na)))
  expect_identical(is.nan(product), is.nan(gpuTcrossprod(with_na)))
  # The first row and column show an NA even where it meets only zeros.
  lone <- replace(diag(40), 777, NA)
  for (factors in list(list(lone, 0 * data$b), list(0 * data$b, lone))) {
    product <- as.matrix(gpuMatrix(factors[[1]]) %*% factors[[2]])
    expect_identical(sum(is.na(product) & !is.nan(product)), 40L)
  }
  single <- as.matrix(gpuMatrix(data$a, precision = "single") %*% data$b)
  expect_like_product(single, data$a, data$b, unit = 2^-24)
  expect_gt(max(abs(single - data$a %*% data$b)), 1e-9)
  expect_refused(a %*% a, "`x` .70 x 40. and `y` .70 x 40. are non-conformable")
  expect_refused(solve(a), "square")
  expect_refused(solve(gpuMatrix(matrix(1, 2, 2))), "singular")
})

test_each_device("every function of the package takes one", {
  x <- abs(named_matrix(40, 5))
  group <- gl(2, 20)
  orders <- rbind(40:1, c(2:40, 1))
  star <- structure(class = "phylo", list(
    edge = cbind(6, 1:5), edge.length = 1:5, tip.label = colnames(x), Nnode = 1, root.edge = 0
  ))
  calls <- alist(
    gpuAdonis2(x ~ group, NULL, orders), gpuAnosim(x, group, orders), gpuUniFrac(x, star, TRUE),
    gpuMantel(x, x[, 1:2], permutations = orders, distance = "bray"), gpuRowTtest(t(x), group),
    gpuBetadisper(x, group, "centroid", distance = "euclidean")$distances,
    gpuCorPerm(x, B = 1)$coefficients, gpuAssoc(x[, 1:3], x[, 4:5], top = 1),
    gpuSilhouette(group, x), gpuPam(x, 2), gpuDbscan(x, 1), gpuHdbscan(x, 3), gpuTom(x),
    capture.output(gpuPickSoftThreshold(x)),
    gpuDist(x), gpuDist(x, "binary"), gpuDist(x, "cosine"), gpuDist(x / (x > 0.1), "manhattan"),
    gpuDist(x, precision = "single"), gpuDist(x, device = "cpu"), gpuCrossDist(x, x[1:3, ]),
    gpuCrossDist(x, c(1:4, NA)), gpuDistClust(x), gpuKnn(x, 3), gpuKmeans(x, x[1:2, ]), gpuCor(x),
    gpuCov(x, x), gpuCorPairs(x[, 1:3], top = 1, covariates = x[, 4:5]), gpuTtest(9, x / 9),
    gpuMi(x), gpuGranger(x, lag = 1), as.matrix(cpuMatMult(x, t(x))), gpuQr(x), gpuSvd(x),
    gpuChol(crossprod(x)), gpuEigen(crossprod(x))$values, gpuPrcomp(x), gpuSolve(x, 1:40),
    gpuCmdscale(abs(x[1:5, ] - t(x[1:5, ])), 1), gpuLm.fit(x, x[, 1:2]^2), gpuLsfit(x, 1:40),
    gpuSvds(x, 2), gpuPca(x), gpuGlm.fit(x, 1:40), coef(gpuLm(1:40 ~ x)),
    coef(gpuGlm(c1 ~ c2, data = x[, 1:2] + 0))
  )
  has_matrix <- system.file(package = "Matrix") != ""
  calls <- c(if (has_matrix) quote(as.matrix(gpuSnn(x))), calls)
  for (call in calls) {
    if (identical(call, calls[[length(calls)]])) {
      expected <- coef(glm(c1 ~ c2, data = as.data.frame(x)))
    } else {
      expected <- eval(call)
    }
    expect_close(eval(call, list(x = gpuMatrix(x))), expected, 1e-12, deparse1(call))
  }
  exported <- ls("package:gpustats", pattern = "^gpu")
  computes <- Filter(function(name) "device" %in% names(formals(name)), exported)
  products <- c("gpuMatMult", "gpuCrossprod", "gpuTcrossprod")
  untried <- setdiff(computes, c(unlist(lapply(calls, all.names)), products, "gpuMatrix"))
  expect_setequal(untried, c(
    "gpuHclust", "gpuSelfTest", "gpuRunPCA", "gpuFindNeighbors", if (!has_matrix) "gpuSnn"
  ))
})

test_each_device("everyday functions of base R give what they do for the ordinary matrix", {
  data <- list(
    a = replace(named_matrix(5, 3), c(2, 8, 9, 11), c(NA, NaN, Inf, -Inf)), b = cor(mtcars[1:3]),
    column = matrix(1:5), v = 5:1, tiny = matrix(c(-1e-20, -1e-17, 1e-20, 1e-17))
  )
  codes <- alist(
    c(a, 1, b), cbind(1, a), cbind(v, w = v, a, column), rbind(b, a, 1:3), na.omit(a),
    cbind(a, data.frame(v)), subset(a, v > 2), subset(a, column > 2, 2:3),
    subset(b, select = -cyl, drop = TRUE), `dim<-`(a, c(3, 5)), `dim<-`(a, NULL), drop(column),
    drop(a), diag(a), diag(b), diag(b, names = FALSE), diag(a[0, ]), a[[7]], b[["mpg", 2]],
    as.integer(column), as.logical(a), as.character(column), isSymmetric(b), is.nan(a),
    is.finite(a), is.infinite(a), is.finite(column), is.infinite(column), tiny %% 1, tiny %% -1,
    unclass(c(summary(b))), c(format(b)), all.equal(b, b + 1, check.attributes = FALSE),
    all.equal(b, as.matrix(b)), identical(b, b * 1), solve(qr(as.matrix(b)), b)
  )
  for (code in codes) expect_same_as_plain(code, data, setdiff(names(data), "v"))
  expect_refused(gpuMatrix(diag(2))[[5]], "out of bounds")
  expect_refused(diag(gpuMatrix(diag(2)), 3), "`nrow`")
  expect_refused(cbind(gpuMatrix(diag(2)), diag(3)), "number of rows")
})

test_each_device("print() is short", {
  printed <- capture.output(gpuMatrix(matrix(1:700, 100)))
  where <- if (device == "cuda") "on GPU 0" else "in host memory"
  expect_identical(printed, c(
    sprintf("<gpuMatrix: 100 x 7, integer, %s>", where),
    capture.output(matrix(1:700, 100)[1:6, 1:6]), "and 94 more rows, 1 more column"
  ))
  expect_length(capture.output(print(gpuMatrix(diag(2)))), 4)
})

test_that("the exported generics leave ordinary matrices, and Matrix's, to their own methods", {
  x <- as.matrix(mtcars)
  expect_identical(crossprod(x), base::crossprod(x))
  expect_identical(gpustats::sweep(x, 2, 1:11), base::sweep(x, 2, 1:11))
  skip_if_not_installed("Matrix")
  sparse <- Matrix::Matrix(x, sparse = TRUE)
  expect_close(gpustats::colSums(sparse), colSums(x))
  expect_close(as.matrix(Matrix::crossprod(gpuMatrix(x))), crossprod(x))
  expect_close(as.matrix(gpuMatrix(t(x)) %*% sparse), crossprod(x))
  solution <- solve(Matrix::Matrix(x[1:3, 5:7]), gpuMatrix(1:3))
  expect_close(as.vector(solution), unname(solve(x[1:3, 5:7], 1:3)))
})

test_each_device("a name among the arguments is the user's, whatever it is", {
  x <- matrix(1:4, 2)
  for (name in c("c", "f", "call", "fun", "x")) {
    more <- stats::setNames(list(9L), name)
    for (join in list(c, cbind, rbind)) {
      joined <- do.call(join, c(list(gpuMatrix(x)), more))
      expect_identical(as_plain(joined), do.call(join, c(list(x), more)))
    }
  }
})

test_each_device("an empty matrix recycles, one element is a condition, and norm() works", {
  expect_identical(as.matrix(gpuMatrix(matrix(0, 3, 0)) + 1:3), matrix(0, 3, 0) + 1:3)
  one <- crossprod(gpuMatrix(c(0.1, 0.2)))
  expect_true(if (one < 1 && !is.na(one) && is.finite(one)) TRUE)
  x <- normal_matrix(4, 3)
  expect_identical(norm(gpuMatrix(x)), norm(x))
  for (type in c("I", "F", "M", "2")) expect_identical(norm(gpuMatrix(x), type), norm(x, type))
})

test_each_device("a saved matrix works at once in a process that has not loaded the package", {
  file <- withr::local_tempfile()
  saveRDS(gpuMatrix(diag(2)), file)
  # Before 4.3, R has no S3 dispatch for products.
  firsts <- c(alist(g * 2, 1 + g + g - 1, -g * -2), if (getRversion() >= "4.3") quote(g %*% g * 2))
  for (first in firsts) {
    said <- in_new_process(bquote({
      g <- readRDS(.(file))
      cat(as.matrix(suppressMessages(.(first))))
    }))
    expect_identical(said, "2 0 0 2")
  }
})
