# With `gpustats.verbose`, every operator goes the general way.
in_general <- function(code) {
  withr::with_options(list(gpustats.verbose = TRUE), suppressMessages(code))
}

test_each_device("the short way through an operator gives what the general way does", {
  x <- replace(normal_matrix(40, 40), c(3, 50, 90), c(NA, NaN, Inf))
  operands <- list(
    a = gpuMatrix(x), b = gpuMatrix(abs(normal_matrix(40, 40))), v = gpuMatrix(x[, 4]),
    named = gpuMatrix(named_matrix(40, 40)), scaled = scale(gpuMatrix(normal_matrix(40, 40))),
    whole = gpuMatrix(matrix(1:1600, 40))
  )
  calls <- alist(
    a + b, a - 2, 2 - a, 2 / a, a^2, 2^a, a * NA_real_, -a, b * named, named * b, named / named,
    scaled + 1, b + scaled, whole * 2, a * whole, a + 1:40, a > 0, sqrt(b), exp(named), a %*% b,
    b %*% a, a %*% v, named %*% b, scaled %*% b, b %*% whole, sum(a), sum(b), mean(b),
    sum(a, na.rm = TRUE), sum(whole), range(b)
  )
  for (call in calls) {
    expected <- gpustats:::as_plain(in_general(eval(call, operands)))
    actual <- eval(call, operands)
    expect_identical(is_resident(actual), device == "cuda" && is.matrix(expected))
    expect_close(gpustats:::as_plain(actual), expected, 1e-14, deparse1(call))
    expect_identical(attributes(gpustats:::as_plain(actual)), attributes(expected))
  }
  expect_identical(as.matrix(operands$a), x)
  expect_warning(sqrt(-operands$b), "NaNs produced")
})

test_each_device("the two ways agree on ordinary operands, crossprod(), and row and column sums", {
  x <- normal_matrix(40, 30)
  operands <- list(
    a = gpuMatrix(x), odd = gpuMatrix(replace(x, c(3, 50, 90), c(NA, NaN, Inf))), x = x / 3,
    column = gpuMatrix(x[, 1]), row = gpuMatrix(t(x[1, ])), long = rnorm(40), short = rnorm(30),
    on_host = gpuMatrix(t(x), device = "cpu"), named = gpuMatrix(named_matrix(40, 30))
  )
  plain <- alist(
    a + x, x / a, a - c(x), column * long, long - column, odd * x, named + x, a %*% short,
    long %*% a, a %*% t(x), t(x) %*% a, a %*% on_host, odd %*% short, a %*% replace(short, 2, NA),
    a %*% as.double(1:30), crossprod(a, long), crossprod(long, odd), crossprod(odd, column),
    crossprod(x, column), crossprod(column, column), rowSums(a), colSums(named), rowMeans(named),
    colMeans(a)
  )
  others <- alist(
    a + long, a + named_matrix(40, 30), column %*% short, long %*% row, crossprod(row, short),
    crossprod(a, x), crossprod(a), tcrossprod(short, a), a %*% 1:30, named %*% short,
    a %*% c(first = 1, short[-1]), rowSums(odd), colMeans(odd), colSums(odd, na.rm = TRUE)
  )
  for (call in c(plain, others)) {
    expected <- withr::with_seed(1, in_general(eval(call, operands)))
    actual <- withr::with_seed(1, eval(call, operands))
    expect_identical(is_resident(actual), is_resident(expected), info = deparse1(call))
    if (isS4(actual) && !is_resident(actual)) expect_null(attributes(actual@values))
    results <- lapply(list(actual, expected), gpustats:::as_plain)
    expect_close(results[[1]], results[[2]], 1e-13, deparse1(call))
    expect_identical(attributes(results[[1]]), attributes(results[[2]]), info = deparse1(call))
  }
  for (call in alist(a + t(x), a %*% long, short %*% a, crossprod(a, short))) {
    expect_error(eval(call, operands), "non-conformable", class = "gpustats_error_argument")
  }
  with_hooks(c(hook("gpu_engine", quote(stop("It went the general way.")))), {
    for (call in plain) expect_error(eval(call, operands), NA, info = deparse1(call))
  })
})

test_each_device("a long loop that waits for nothing gives base R's answer", {
  x <- crossprod(normal_matrix(30, 30))
  step <- function(a, v) a %*% v / 100 + v * 0.1
  held <- gpuMatrix(x)
  v <- matrix(1, 30)
  w <- gpuMatrix(v)
  for (i in 1:150) {
    v <- step(x, v)
    w <- step(held, w)
    # The temporaries go back to the pool, and an upload takes one of their blocks.
    if (i %% 50 == 0) {
      gc(full = FALSE)
      expect_identical(as.matrix(gpuMatrix(v)), v)
    }
  }
  expect_close(as.matrix(w) / v, v / v, 1e-11)
})

test_that("an operator on the CPU allocates only its result", {
  held <- gpuMatrix(normal_matrix(1000, 1000), device = "cpu")
  v <- rnorm(1000)
  # The first use may copy the values from the matrix that they were shared with.
  colSums(held)
  expect_lt(heap_megabytes(held * 2), 9)
  expect_lt(heap_megabytes(list(held %*% v, sum(held), colSums(held))), 1)
})

test_that("neighbours and correlations read a gpuMatrix where it lies", {
  skip_without_gpu()
  withr::local_seed(1)
  x <- named_matrix(many_rows, 6) * rep(10^c(0, 200, -200, 3, 0, 0), each = many_rows)
  x[, 5] <- x[, 5] + 1e9
  points <- normal_matrix(many_rows, 6)
  held <- gpuMatrix(x)
  with_hooks(c(hook("download_values", quote(stop("It was downloaded.")))), {
    expect_close(gpuCor(held), gpuCor(x, device = "cpu"), 1e-12)
    across <- gpuCor(held, held[, 2:3], "complete", simplify = TRUE)
    expect_close(across, gpuCor(x, x[, 2:3], simplify = TRUE, device = "cpu"), 1e-12)
    expect_identical(gpuKnn(gpuMatrix(points), 4), gpuKnn(points, 4, device = "cpu"))
    expect_identical(gpuKnn(gpuMatrix(points), 4, points[1:9, ]), gpuKnn(points, 4, points[1:9, ]))
  })
  # The standardised columns do not fit in this.
  withr::with_options(list(gpustats.memory = 4e4, gpustats.device = "cuda"), {
    expect_close(gpuCor(held), gpuCor(x, device = "cpu"), 1e-12)
  })
  for (odd in list(replace(x, 1, NA), replace(x, 1, Inf), cbind(x, c7 = 1))) {
    expect_close(quietly(gpuCor(gpuMatrix(odd))), quietly(gpuCor(odd)), 1e-12)
  }
})
