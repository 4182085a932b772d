methods <- c("pearson", "spearman", "kendall")
uses <- c("everything", "all.obs", "complete.obs", "na.or.complete", "pairwise.complete.obs")

bare_cor <- function(...) gpuCor(..., simplify = TRUE)

# How a result differs from base R's, in its error, warning, attributes or values. NULL if not.
difference <- function(actual, expected, scale = 1) {
  actual <- outcome_of(actual)
  expected <- outcome_of(expected)
  if (inherits(expected$value, "error") || inherits(actual$value, "error")) {
    refused <- inherits(expected$value, "error") &&
      inherits(actual$value, "gpustats_error_argument")
    return(if (!refused) "error")
  }
  error <- worst_error(c(actual$value), c(expected$value), rep_len(scale, length(expected$value)))
  c(
    if (actual$warned != expected$warned) "warning",
    if (!identical(attributes(actual$value), attributes(expected$value))) "attributes",
    if (error > 1e-12) paste("worst error", error)
  )
}

expect_like_cor <- function(x, y = NULL, use = "everything", method = "pearson", info = NULL) {
  testthat::expect_null(
    difference(bare_cor(x, y, use, method), stats::cor(x, y, use, method)),
    info = paste(use, method[[1]], info)
  )
}

# Columns of every kind that has a rule of its own.
awkward_matrix <- function(rows, columns) {
  x <- vapply(sample(9, columns, replace = TRUE), function(kind) {
    values <- if (kind %% 2 == 0) sample(3, rows, replace = TRUE) else stats::rnorm(rows)
    if (kind == 5) values[] <- 0.1
    if (kind == 6) values[sample(rows, 1)] <- sample(c(Inf, -Inf), 1)
    if (kind >= 7) values[stats::runif(rows) < 0.3] <- sample(c(NA, NaN), 1)
    values
  }, numeric(rows))
  matrix(x, rows, dimnames = list(NULL, if (stats::runif(1) < 0.5) letters[seq_len(columns)]))
}

differences_in_mode <- function(use, method, x, y) {
  used <- if (grepl("^complete|^na", use)) sum(stats::complete.cases(cbind(x, y))) else nrow(x)
  # Ranking a single row, cor() loses the names and the NAs.
  if (used == 1 && method != "pearson") {
    return(NULL)
  }
  scale <- c(pearson = 4, spearman = nrow(x)^2, kendall = 1)[[method]]
  found <- c(
    cor = difference(bare_cor(x, y, use, method), stats::cor(x, y, use, method)),
    cov = difference(gpuCov(x, y, use, method), stats::cov(x, y, use, method), scale)
  )
  # Beside a column with an NA, whether cor() warns here varies from run to run.
  if (all(method == "kendall", use == "everything", anyNA(x))) found <- found[found != "warning"]
  sprintf("%s %s %s: %s", use, method, names(found), found)
}

test_each_device("cor() and cov() are matched on awkward columns, in every mode", {
  for (round in 1:20) {
    rows <- c(1, 2, 3, 6, 33)[[round %% 5 + 1]]
    x <- awkward_matrix(rows, sample(2:5, 1))
    y <- if (round %% 2 == 0) awkward_matrix(rows, sample(3, 1))
    faults <- Map(differences_in_mode, uses, rep(methods, each = 5), list(x), list(y))
    expect_identical(unlist(faults, use.names = FALSE), character(), info = round)
  }
})

test_each_device("results do not depend on how the job is cut, and are exactly symmetric", {
  whole <- cbind(normal_matrix(65, 40), grid_matrix(65, 31))
  incomplete <- cbind(sprinkle(whole[, 1:60], 0.1, NA), whole[, 61:71])
  for (method in methods) {
    for (x in list(whole, incomplete)) {
      expected <- cor(x, use = "pairwise", method = method)
      for_each_configuration(device, function(label) {
        alone <- bare_cor(x, use = "pairwise", method = method)
        crossed <- bare_cor(x[, 1:67], x[, 3:71], "pairwise", method)
        expect_lte(max(abs(alone - expected), abs(crossed - expected[1:67, 3:71])), 1e-12, label)
        expect_identical(alone, t(alone))
      })
    }
  }
})

test_each_device("a result that is large enough to be mirrored on the GPU keeps every rule", {
  x <- normal_matrix(6, 1030)
  x[, 5] <- 1
  x[2, 1029] <- NA
  x[3, 700] <- Inf
  expect_like_cor(x)
  expect_like_cor(x, use = "pairwise")
  covariances <- gpuCov(x)
  expect_null(difference(covariances, cov(x), 4))
  expect_identical(covariances, t(covariances))
})

test_each_device("the warning is cor()'s, once, and depends on the order of columns as there", {
  expect_warning(
    bare_cor(cbind(1, 2, 1:3)), "^the standard deviation is zero$",
    class = "gpustats_warning"
  )
  expect_length(capture_warnings(bare_cor(cbind(1, 2, c(1, 2, NA)), use = "pair")), 1)
  for (method in methods) {
    expect_like_cor(cbind(c(1, NA, 3), 2), method = method)
    expect_like_cor(cbind(2, c(1, NA, 3)), method = method)
    expect_like_cor(cbind(rep(2, 3)), method = method)
  }
})

test_each_device("large means and extreme scales cost no digits", {
  x <- round(1024 * normal_matrix(200, 6)) / 1024
  for (data in list(x, sprinkle(x, 0.1, NA))) {
    expected <- cor(data, use = "pairwise")
    for (moved in list(data + 2^40, data * 2^700, data * 2^-700, data * 2^1021, data * 2^-1060)) {
      expect_lte(max(abs(bare_cor(moved, use = "pairwise") - expected)), 1e-12)
    }
    covariances <- cov(data, use = "pairwise")
    expect_lte(max(abs(gpuCov(data + 2^40, use = "pairwise") - covariances)), 1e-12)
    expect_lte(max(abs(gpuCov(data * 2^500, use = "pairwise") / 2^1000 - covariances)), 1e-12)
  }
  expect_equal(bare_cor(1 + c(0, 3) * 2^-52, 1:2), 1, tolerance = 1e-15)
  expect_like_cor(cbind(x, 1e300 * x[, 1]) + 1e15, method = "spearman")
  expect_like_cor(cbind(c(0, -0, 1, -1, 5e-324), c(1, 2, 3, 4, 5)), method = "kendall")
})

test_each_device("a pair is right where its NAs take out most of a column's variance", {
  x <- normal_matrix(60, 6)
  x[1, 1:3] <- c(1e8, 1e30, Inf)
  x[1:30, 4] <- x[1:30, 4] + 1e9
  x[, 5] <- c(5, rep(0.1, 59))
  y <- normal_matrix(60, 3)
  y[1, 1] <- y[1:30, 2] <- y[-c(7, 8), 3] <- NA
  for (method in methods) expect_like_cor(x, y, "pairwise", method)
  expected <- cov(x, y, "pairwise")
  # The bound is in the standard deviations of each pair's own rows.
  deviations <- outer(1:6, 1:3, Vectorize(function(i, j) {
    rows <- !is.na(y[, j])
    max(sd(x[rows, i]) * sd(y[rows, j]), 1)
  }))
  expect_null(difference(gpuCov(x, y, "pairwise"), expected, deviations))
  expect_like_cor(sprinkle(normal_matrix(300, 40), 0.93, NA), use = "pairwise")
})

test_each_device("long columns of few values neither drift nor overflow", {
  # Of two binary columns, all three are the phi coefficient.
  counts <- c(2e5, 3e4, 1e4, 6e4)
  x <- rep(c(0.1, 0.1, 0.7, 0.7), counts)
  y <- rep(c(0.3, 1.1, 0.3, 1.1), counts)
  phi <- (2e5 * 6e4 - 3e4 * 1e4) / sqrt(2.3e5 * 7e4 * 2.1e5 * 9e4)
  for (method in methods) {
    expect_lte(abs(bare_cor(x, y, method = method) - phi), 1e-13)
    incomplete <- bare_cor(c(x, rep(NA, 1e5), 9), c(y, rep(0.3, 1e5), NA), "pairwise", method)
    expect_lte(abs(incomplete - phi), 1e-13)
  }
  expect_identical(gpuCov(1:1e5, 1e5:1, method = "kendall"), -1e5 * (1e5 - 1))
  expect_warning(none <- bare_cor(c(rep(0.1, 1e5), 1), c(1:1e5, NA), "pairwise"), "deviation")
  expect_identical(none, NA_real_)
})

test_each_device("ranks are right around the edges of their words", {
  for (rows in c(31, 32, 33, 64, 129, 1030)) {
    x <- cbind(sprinkle(normal_matrix(rows, 2), 0.1, NA), grid_matrix(rows, 1), rows:1)
    for (method in methods[-1]) expect_like_cor(x, use = "pairwise", method = method, info = rows)
  }
  expect_equal(bare_cor(c(1, 2, 2, 3), c(1, 1, 2, 3), method = "k"), 0.8)
})

test_each_device("no correlation leaves [-1, 1], and that of a copy is 1", {
  x <- outer(stats::rnorm(50), stats::runif(40, -9, 9)) + 3
  for (data in list(x, sprinkle(x, 0.05, NA))) {
    for (precision in c("double", "single")) {
      sizes <- abs(bare_cor(data, data, "pairwise", precision = precision))
      expect_lte(max(sizes), 1)
      expect_gte(min(sizes), 1 - if (precision == "double") 0 else 52 * 2^-24)
    }
  }
})

test_each_device("single precision is used, and keeps its bound", {
  x <- normal_matrix(100, 20) * 1e60 + 1e64
  error <- max(abs(bare_cor(x, precision = "single") - cor(x)))
  expect_gt(error, 1e-10)
  expect_lte(error, 102 * 2^-24)
})

test_each_device("the list is gputools', with the true t and the names of cor()", {
  stored <- gputools_results()
  for (call in grep("^gpuCor", names(stored$results), value = TRUE)) {
    expected <- stored$results[[call]]
    expected$ts[expected$ts == 10000] <- Inf
    expect_equal(lapply(eval(str2lang(call), stored$inputs), unname), expected, tolerance = 1e-4)
  }
  x <- as.matrix(airquality[1:4])
  result <- gpuCor(x, x[, 3:4], "pairwise")
  expect_identical(result$pairs, crossprod(!is.na(x), !is.na(x[, 3:4])))
  expect_identical(attributes(result$ts), attributes(result$coefficients))
  expect_equal(result$ts[["Ozone", "Temp"]], cor.test(x[, 1], x[, 4])$statistic[["t"]])
  expect_identical(unique(c(gpuCor(x, use = "complete")$pairs)), 111)
  expect_identical(gpuCor(x)$ts[1:2], c(Inf, NA))

  expect_named(gpuCor(x, method = "kendall"), c("coefficients", "pairs"))
  expect_identical(unique(c(gpuCor(x[, 1:3], method = "kendall")$pairs)), 153L)
  expect_identical(gpuCor(x, use = "pairwise", method = "kendall")$pairs[1:2], c(116L, 111L))
  expect_identical(gpuCor(1:3), list(coefficients = matrix(1), ts = matrix(Inf), pairs = matrix(3)))
})

test_each_device("input as users hold it gives what cor() gives", {
  expect_like_cor(mtcars)
  expect_like_cor(mtcars, mtcars$mpg, method = "kendall")
  expect_like_cor(airquality, use = "pairwise", method = "spearman")
  expect_like_cor(c(a = TRUE, b = FALSE, c = NA, d = TRUE), 1:4, "complete")
  expect_like_cor(EuStockMarkets, method = c("pearson", "kendall", "spearman"))
  expect_like_cor(dist(USArrests), cophenetic(hclust(dist(USArrests))))
  for (use in uses) {
    for (x in list(matrix(0, 0, 2), matrix(0, 3, 0), matrix(NA, 2, 2))) {
      expect_like_cor(x, use = use)
    }
  }
  expect_equal(unname(diag(bare_cor(anscombe[1:4], anscombe[5:8]))),
    c(0.816421, 0.816237, 0.816287, 0.816521),
    tolerance = 1e-6
  )
})

test_each_device("real expression data agree with cor()", {
  genes <- t(gene_expression()[1:150, ])
  expect_like_cor(genes)
  expect_like_cor(genes, method = "spearman")
  expect_like_cor(sprinkle(genes, 0.05, NA), use = "pairwise")
})

test_that("bad arguments are refused by name", {
  x <- diag(3)
  expect_refused(gpuCor(), "`x` is missing")
  expect_refused(gpuCor(x, use = "some"), "`use` must be one of")
  expect_refused(gpuCor(x, NULL, "spearman"), "`use` must be one of")
  expect_refused(gpuCor(x, method = "taxi"), "`method`")
  expect_refused(gpuCor(x, simplify = NA), "`simplify`")
  expect_refused(gpuCor(x, 1:4), "`x` has 3 rows and `y` has 4")
  expect_refused(gpuCor(x, iris[1:3, ]), "`y` must have only numeric columns.*Species")
  expect_refused(gpuCov(1:3), "Supply both")
  expect_refused(gpuCov(x, use = "pairwise", method = "kendall"), "cannot handle")
  expect_refused(gpuCor(x, c(1, NA, 3), "all.obs"), "missing observations.*`y`")
  expect_refused(gpuCor(c(NA, 1), c(1, NA), "complete.obs"), "no complete element pairs")
  expect_error(gpuCor(matrix(0, 2, 3e6)), "3,000,000 x 3,000,000", class = "gpustats_error_memory")
})

test_that("columns too long for the GPU's budget are an error, and the next call works", {
  skip_without_gpu()
  x <- normal_matrix(1000, 3)
  withr::with_options(list(gpustats.memory = 2e4), {
    expect_error(
      gpuCor(x, method = "kendall", device = "cuda"), "gpustats.memory",
      class = "gpustats_error_memory"
    )
    expect_lte(max(abs(bare_cor(x, device = "cuda") - cor(x))), 1e-12)
  })
})

test_each_device("gpuTtest() is cor.test()'s statistic, with no shape and no cap", {
  expect_equal(gpuTtest(10, 0.5), 1.632993, tolerance = 1e-6)
  expect_equal(gpuTtest(c(10L, 10L), c(0.9995, -0.9995)), c(89.40917, -89.40917), tolerance = 1e-6)
  expect_identical(gpuTtest(matrix(6, 2, 2), diag(2)), c(Inf, 0, 0, Inf))
  expect_equal(gpuTtest(c(11, 18), 0.6), c(2.25, 3))
  expect_equal(gpuTtest(6, 1 - 2^-52), 2^26.5, tolerance = 1e-15)
  expect_true(identical(gpuTtest(c(5, NA, 1, 2), c(NA, 0.5, 0.5, 1)), c(NA, NA, NaN, NaN)))
  expect_identical(gpuTtest(numeric(), numeric()), numeric())
  expect_warning(t <- gpuTtest(5, c(0, 1.1)), "beyond 1", class = "gpustats_warning")
  expect_identical(t, c(0, NaN))
  expect_refused(gpuTtest(3:5, c(0.1, 0.2)), "`goodPairs` has 3 values and `coeffs` has 2")
  expect_refused(gpuTtest(5), "`coeffs` is missing")
})
