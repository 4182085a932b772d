by_t_test <- function(x, group, pooled = FALSE) {
  rows <- apply(x, 1, function(values) {
    found <- stats::t.test(values ~ group, var.equal = pooled)
    unname(c(found$estimate, found$statistic, found$parameter, found$p.value))
  })
  stats::setNames(data.frame(t(rows)), c("mean1", "mean2", "statistic", "df", "p.value"))
}

# abs(t) of every row. On small whole numbers, equal means give 0 and constant groups Inf exactly.
absolute_t <- function(x, is_first, pooled) {
  groups <- list(x[, is_first, drop = FALSE], x[, !is_first, drop = FALSE])
  n <- vapply(groups, ncol, 0L)
  means <- lapply(groups, rowMeans)
  squares <- Map(function(values, mean) rowSums((values - mean)^2), groups, means)
  weights <- if (pooled) rep(sum(1 / n) / (sum(n) - 2), 2) else 1 / (n * (n - 1))
  abs(means[[1]] - means[[2]]) / sqrt(weights[[1]] * squares[[1]] + weights[[2]] * squares[[2]])
}

by_permuting_labels <- function(x, group, pooled, count) {
  is_first <- group == sort(group)[[1]]
  least <- absolute_t(x, is_first, pooled) * (1 - 1e-10)
  own <- largest <- 1
  for (b in seq_len(count)) {
    permuted <- absolute_t(x, is_first[sample.int(ncol(x))], pooled)
    own <- own + (permuted >= least)
    largest <- largest + (max(permuted, na.rm = TRUE) >= least)
  }
  data.frame(p.perm = own, p.adjusted = largest) / (1 + count)
}

expect_like_loop <- function(x, group, pooled, count, plain = x) {
  force(x)
  testthat::expect_identical(
    under_seed(gpuRowTtest(x, group, pooled, count)[6:7]),
    under_seed(by_permuting_labels(plain, group, pooled, count)),
    info = paste(toString(table(group)), if (pooled) "pooled")
  )
}

test_each_device("each row has t.test()'s results, with its missing values dropped", {
  x <- named_matrix(25, 17) + 3
  group <- sample(rep(c("b", "a"), c(6, 11)))
  x[1:3, group == "a"] <- x[1:3, group == "a"] + c(5, 50, 5e3)
  x[4, group == "b"] <- 0.1
  x[5:25, ] <- sprinkle(x[5:25, ], 0.05, c(NA, NaN))
  for (pooled in c(FALSE, TRUE)) {
    actual <- gpuRowTtest(x, group, pooled)
    expected <- by_t_test(x, group, pooled)
    expect_identical(dimnames(actual), dimnames(expected))
    expect_lte(worst_error(as.matrix(actual), as.matrix(expected)), 1e-10)
  }
  alone <- c(1, rep(2, 16))
  expect_close(gpuRowTtest(x[1:3, ], alone, TRUE), by_t_test(x[1:3, ], alone, TRUE))
})

test_each_device("the permutation p-values and the generator's state are those of a plain loop", {
  for (sizes in list(c(6, 6), c(3, 10), c(2, 700))) {
    group <- sample(rep(1:2, sizes))
    x <- normal_matrix(30, sum(sizes))^3 + outer(c(1, 3, 30, double(27)), group)
    for (pooled in c(FALSE, TRUE)) expect_like_loop(x, group, pooled, 60)
  }
  expect_like_loop(normal_matrix(1, 7), c(1, rep(2, 6)), TRUE, 1100)
  expect_like_loop(normal_matrix(5, 9), rep_len(1:2, 9), FALSE, 1)
  expect_identical(under_seed(gpuRowTtest(x, group))[[2]], under_seed(NULL)[[2]])
})

test_each_device("ties count, also where the means are equal or the variances are zero", {
  for (sizes in list(c(3, 3), c(2, 4), c(3, 6))) {
    group <- rep(1:2, sizes)
    x <- unname(rbind(grid_matrix(40, sum(sizes), 2), grid_matrix(40, sum(sizes)), group, 5))
    for (pooled in c(FALSE, TRUE)) expect_like_loop(x / 10, group, pooled, 100, plain = x)
  }
})

test_each_device("a large mean or an extreme scale changes nothing", {
  x <- grid_matrix(20, 11, 50)
  group <- rep(1:2, c(4, 7))
  expected <- under_seed(gpuRowTtest(x, group, B = 50))[[1]][-(1:2)]
  for (moved in list(x + 1e15, x * 1e200, x * 1e-200, x * 3e306)) {
    expect_close(under_seed(gpuRowTtest(moved, group, B = 50))[[1]][-(1:2)], expected, 1e-13)
  }
})

test_each_device("rows with no test say so", {
  group <- c(1, 1, 1, 2, 2)
  x <- rbind(0.1, 0, c(0.1, 0.1, 0.1, 0.7, 0.7), c(1:4, NA), c(1:3, NA, NA))
  expect_identical(gpuRowTtest(x, group), data.frame(
    mean1 = c(0.1, 0, 0.1, 2, 2), mean2 = c(0.1, 0, 0.7, 4, NA),
    statistic = c(NaN, NaN, -Inf, NA, NA), df = NA_real_, p.value = c(NA, NA, 0, NA, NA)
  ))
  expect_identical(is.nan(gpuRowTtest(x, group)$statistic), 1:5 <= 2)
  expect_identical(gpuRowTtest(x, group, TRUE)$df, c(3, 3, 3, 2, NA))
  expect_identical(gpuRowTtest(x[1:2, ], group, B = 9)$p.adjusted, c(NA_real_, NA))
  expect_identical(dim(gpuRowTtest(x[0, ], group, B = 9)), c(0L, 7L))
})

test_each_device("the results do not depend on threads, budget or instruction set", {
  x <- grid_matrix(450, 13, 9)
  group <- rep_len(1:2, 13)
  for (pooled in c(FALSE, TRUE)) {
    expected <- under_seed(gpuRowTtest(x, group, pooled, 400, device = "cpu"))
    for_each_configuration(device, function(label) {
      expect_identical(under_seed(gpuRowTtest(x, group, pooled, 400)), expected, info = label)
    })
  }
})

test_each_device("groups follow their levels, and `x` may be a data frame or sparse", {
  x <- grid_matrix(6, 10) - 1
  group <- rep_len(1:2, 10)
  expected <- under_seed(gpuRowTtest(x, group, B = 20))
  labels <- list(group == 2, letters[group], factor(c("z", "a")[group], c("z", "unused", "a")))
  for (one in labels) expect_identical(under_seed(gpuRowTtest(x, one, B = 20)), expected)
  expect_identical(under_seed(gpuRowTtest(as.data.frame(x), group, B = 20)), expected)
  sparse <- gpustats:::compress(x, FALSE, gpustats:::resolve_settings("cpu", "double", NULL))
  expect_identical(under_seed(gpuRowTtest(sparse, group, B = 20, precision = "single")), expected)
  rownames(x) <- c("a", "a", NA, "b", "c", "d")
  expect_identical(row.names(gpuRowTtest(x, group)), c("a", "a.1", "NA", "b", "c", "d"))
})

test_that("bad input is refused, with the remedy", {
  x <- matrix(sqrt(1:12), 2)
  group <- rep(1:2, 3)
  expect_refused(gpuRowTtest(x), "`group` is missing")
  expect_refused(gpuRowTtest(x, as.list(group)), "`group` is of class list")
  expect_refused(gpuRowTtest(t(x), group), "6 labels and `x` has 2 columns.*t[(]x[)]")
  expect_refused(gpuRowTtest(x, replace(group, 3, NaN)), "missing for column 3")
  expect_refused(gpuRowTtest(x, rep(1:3, 2)), "two distinct labels, but has 3")
  expect_refused(gpuRowTtest(x, factor(rep(1, 6), 1:2)), "but has 1")
  expect_refused(gpuRowTtest(x, c("a", rep("b", 5))), "one column labelled \"a\"")
  expect_refused(gpuRowTtest(x[, 1:2], 1:2, TRUE), "three in all")
  expect_refused(gpuRowTtest(replace(x, 3, -Inf), group), "infinity in column 2")
  expect_refused(gpuRowTtest(replace(x, 3, NA), group, B = 9), "column 2.*`B = 0`")
  for (count in c(-1, 1.5, 1e9)) expect_refused(gpuRowTtest(x, group, B = count), "`B`")
  expect_error(
    gpuRowTtest(rbind(1:1e5), rep(1:2, 5e4), B = 1e8), "`B`", class = "gpustats_error_memory"
  )
})
