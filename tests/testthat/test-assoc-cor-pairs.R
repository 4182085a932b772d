# The rows of the result that a matrix of correlations implies.
pairs_of <- function(r, alone, threshold = 0, top = NULL) {
  pairs <- data.frame(i = c(row(r)), j = c(col(r)), r = c(r))
  if (alone) {
    pairs <- pairs[if (is.null(top)) pairs$i < pairs$j else pairs$i != pairs$j, ]
  }
  pairs <- pairs[which(abs(pairs$r) >= threshold), ]
  pairs <- pairs[order(pairs$i, -abs(pairs$r), pairs$j), ]
  pairs[sequence(rle(pairs$i)$lengths) <= c(top, Inf)[[1]], ]
}

expect_pairs <- function(actual, expected, info = NULL) {
  testthat::expect_identical(c(actual$i, actual$j), c(expected$i, expected$j), info = info)
  testthat::expect_lte(max(abs(actual$r - expected$r)), 1e-12, label = paste("worst error", info))
}

# Each pair's r, n and p-value, from lm().
expect_like_lm <- function(pairs, x, y, covariates, tolerance = 1e-9) {
  expected <- mapply(function(i, j) {
    fit <- stats::lm(trait ~ ., data.frame(covariates, marker = x[, i], trait = y[, j]))
    test <- summary(fit)$coefficients["marker", ]
    c(test[[3]] / sqrt(test[[3]]^2 + fit$df.residual), stats::nobs(fit), test[[4]])
  }, pairs$i, pairs$j)
  testthat::expect_lte(max(abs(pairs$r - expected[1, ])), 1e-11)
  testthat::expect_identical(pairs$n, as.integer(expected[2, ]))
  testthat::expect_lte(worst_error(pairs$p.value, expected[3, ]), tolerance)
}

test_each_device("both cuts go by |r|, however the job is cut", {
  whole <- normal_matrix(30, 150)
  for (x in list(whole, sprinkle(whole, 0.1, NA))) {
    r <- cor(x, use = "pairwise")
    for_each_configuration(device, function(label) {
      expect_pairs(gpuCorPairs(x, threshold = 0.3), pairs_of(r, TRUE, 0.3), label)
      expect_pairs(gpuCorPairs(x, top = 4), pairs_of(r, TRUE, top = 4), label)
      expect_pairs(
        gpuCorPairs(x[, 1:70], x[, -(1:70)], threshold = 0.45, top = 2),
        pairs_of(r[1:70, -(1:70)], FALSE, 0.45, 2), label
      )
    })
    expect_pairs(gpuCorPairs(x, threshold = 0), pairs_of(r, TRUE))
    expect_pairs(gpuCorPairs(x[, 1], x, threshold = 0.2), pairs_of(t(r[1, ]), FALSE, 0.2))
    expect_pairs(gpuCorPairs(x[, 1:5], top = Inf), pairs_of(r[1:5, 1:5], TRUE, top = 4))
  }
  wide <- normal_matrix(20, 700)
  expect_pairs(
    gpuCorPairs(whole[1:20, 1:70], wide, top = 600),
    pairs_of(cor(whole[1:20, 1:70], wide), FALSE, top = 600)
  )
})

test_each_device("the data frame has names, r, n and cor.test()'s p-value", {
  for (method in c("pearson", "spearman")) {
    for (data in list(airquality, mtcars[1:5])) {
      pairs <- gpuCorPairs(data, threshold = 0, method = method)
      tests <- Map(function(a, b) {
        cor.test(data[[a]], data[[b]], method = method, exact = FALSE)
      }, pairs$x, pairs$y, USE.NAMES = FALSE)
      expect_identical(nrow(pairs), as.integer(choose(ncol(data), 2)))
      expect_lte(max(abs(pairs$r - vapply(tests, `[[`, 0, "estimate"))), 1e-12)
      expect_lte(worst_error(pairs$p.value, vapply(tests, `[[`, 0, "p.value")), 1e-10)
      expect_equal(pairs$n, crossprod(!is.na(data))[cbind(pairs$i, pairs$j)])
    }
  }
  pairs <- gpuCorPairs(cbind(a = 1:4), cbind(c(1, 2, 3, NA), b = c(4, 1, 3, 2)), top = 2)
  expect_identical(pairs[c("x", "y", "n", "i", "j")], data.frame(
    x = "a", y = c("1", "b"), n = 3:4, i = 1L, j = 1:2
  ))
  expect_equal(pairs$p.value, c(0, 0.6))
  expect_identical(gpuCorPairs(mtcars, threshold = 0.99), structure(pairs[0, ], tests = 55))
  none <- structure(pairs[0, ], tests = 0)
  expect_identical(gpuCorPairs(1:5, top = 1), none)
  expect_identical(gpuCorPairs(diag(3), matrix(0, 3, 0), top = 1), none)
})

test_each_device("adjusted p-values count every test, and not only the pairs that are kept", {
  noise <- normal_matrix(20, 300)
  pairs <- gpuCorPairs(noise, threshold = 0.5, adjust = "BH")
  expect_identical(attr(pairs, "tests"), choose(300, 2))
  expect_true(nrow(pairs) > 500 && all(p.adjust(pairs$p.value, "BH") < 0.05))
  expect_false(any(pairs$p.adjusted < 0.05))

  x <- noise[, 1:40] + 3 * cbind(noise[, rep(300, 8)], matrix(0, 20, 32))
  every <- gpuCorPairs(x, threshold = 0)
  key <- function(pairs) paste(pmin(pairs$i, pairs$j), pmax(pairs$i, pairs$j))
  for (method in c("BH", "BY", "holm", "bonferroni")) {
    expected <- setNames(p.adjust(every$p.value, method), key(every))
    strong <- gpuCorPairs(x, threshold = 0.8, adjust = method)
    expect_equal(strong$p.adjusted, unname(expected[key(strong)]))
    # Here each pair appears twice.
    twice <- gpuCorPairs(x, top = 39, adjust = method)
    expect_equal(twice$p.adjusted, unname(expected[key(twice)]))
    few <- gpuCorPairs(x, top = 1, adjust = method)
    expect_true(all(few$p.adjusted >= expected[key(few)] * (1 - 1e-12)))
  }
  with_constant <- quietly(gpuCorPairs(cbind(x[, 1:3], 1), cbind(NA, x), top = 1))
  expect_identical(attr(with_constant, "tests"), 120)
  expect_refused(gpuCorPairs(x, top = 1, adjust = "hommel"), "`adjust`")
})

test_each_device("a correlation that is the threshold exactly reaches it", {
  x <- replicate(80, sample(9))
  # Sixty times a rank correlation of nine rows is a whole number.
  sixtieths <- abs(crossprod(x - 5)[upper.tri(diag(80))])
  for (threshold in c(0.5, 0.8)) {
    for (data in list(x, rbind(x, NA))) {
      pairs <- gpuCorPairs(data, threshold = threshold, method = "spearman")
      expect_identical(nrow(pairs), sum(sixtieths >= 60 * threshold))
      expect_identical(min(abs(pairs$r)), threshold)
    }
  }
})

test_each_device("pairs of too few rows do not crowd out real ones", {
  x <- normal_matrix(30, 70)
  x[1:28, 3] <- x[1:26, 4] <- NA
  for (method in c("pearson", "spearman")) {
    expect_identical(min(gpuCorPairs(x, top = 1, method = method)$n), 4L)
    best <- gpuCorPairs(x, top = 1, method = method, min_n = 5)
    expect_pairs(best, pairs_of(suppressWarnings(cor(x, method = method)), TRUE, top = 1))
  }
  adjusted <- gpuCorPairs(x, top = 1, covariates = normal_matrix(30, 2))
  expect_identical(adjusted$n, rep(30L, 68))
})

test_each_device("p-values keep their digits from 1 down to 1e-300", {
  for (rows in c(3, 4, 12, 35, 400, 5e4)) {
    x <- stats::rnorm(rows)
    y <- outer(x, 10^seq(-4, 0.7, by = 0.1)) + stats::rnorm(rows)
    pairs <- gpuCorPairs(x, y, threshold = 0)
    expected <- 2 * pt(-abs(gpuTtest(rows, pairs$r)), rows - 2)
    kept <- expected > 1e-300
    expect_lte(worst_error(pairs$p.value[kept], expected[kept]), 1e-9, paste(rows, "rows"))
  }
})

test_each_device("copies have r = 1 exactly, and near copies an accurate p-value", {
  x <- normal_matrix(12, 70)
  for (data in list(x, sprinkle(x, 0.05, NA))) {
    copies <- gpuCorPairs(cbind(data, -3 * data + 1), threshold = 1)
    expect_identical(copies$j - copies$i, rep(70L, 70))
    expect_identical(copies$r, rep(-1, 70))
    # Among its copies, a column may not be the first of its own list.
    nearest <- gpuCorPairs(data[, rep(1, 70)], top = 2)
    expect_identical(nearest$i, rep(1:70, each = 2))
    expect_false(any(nearest$i == nearest$j))
    near <- data[, 1:3] + 1e-7 * x[, 4:6]
    pairs <- gpuCorPairs(data[, 1:3], near, top = 1)
    expect_like_lm(pairs, data, near, data.frame(one = rep(1, 12)), 1e-6)
  }
})

test_each_device("with covariates, a QTL scan has lm()'s p-values", {
  covariates <- data.frame(
    age = stats::runif(60, 20, 80), sex = sample(c("f", "m"), 60, replace = TRUE),
    batch = factor(c(1, 1, rep(2:3, 29)), levels = 0:3), treated = rep(c(TRUE, FALSE, FALSE), 20)
  )
  covariates$months <- 12 * covariates$age
  markers <- grid_matrix(60, 7, 3) - 1L
  traits <- normal_matrix(60, 4) + markers[, 1:4] + covariates$age / 10
  expect_like_lm(
    gpuCorPairs(traits, markers, top = 3, covariates = covariates), traits, markers, covariates
  )

  covariates$age[[9]] <- covariates$sex[[10]] <- NA
  markers <- sprinkle(markers, 0.05, NA)
  # The first batch is lost to these pairs, and lm() gives back its degree of freedom.
  markers[1:2, 1] <- markers[1, 2] <- traits[2, 3] <- NA
  traits[21:60, 4] <- NA
  all <- gpuCorPairs(traits, markers, threshold = 0, covariates = covariates)
  expect_identical(nrow(all), 28L)
  expect_like_lm(all, traits, markers, covariates)
  for_each_configuration(device, function(label) {
    strong <- gpuCorPairs(traits, markers, threshold = 0.15, covariates = covariates)
    expect_identical(strong$r, all$r[abs(all$r) >= 0.15], info = label)
    best <- gpuCorPairs(traits, markers, top = 1, covariates = covariates)
    expect_identical(best$r, all$r[!duplicated(all$i)], info = label)
  })
})

test_each_device("covariates may be many, a vector, or far from zero", {
  x <- sprinkle(normal_matrix(80, 66), 0.02, NA)
  x[1:3, ] <- NA
  many <- normal_matrix(80, 25)
  best <- gpuCorPairs(x, top = 1, covariates = many)
  expect_like_lm(best[1:9, ], x, x, many)
  all <- gpuCorPairs(x, top = Inf, covariates = many)
  expect_identical(best$j, all$j[!duplicated(all$i)])
  day <- sample(400, 80)
  expected <- gpuCorPairs(x, threshold = 0.3, covariates = day)
  expect_like_lm(expected[1:9, ], x, x, data.frame(day))
  for (same in list(day + 2^45, data.frame(as.Date("2020-01-01") + day), cbind(1, day))) {
    expect_equal(gpuCorPairs(x, threshold = 0.3, covariates = same), expected, tolerance = 1e-11)
  }
})

test_each_device("a wild covariate in a row that a pair lacks changes nothing", {
  covariates <- data.frame(normal_matrix(50, 2), site = addNA(factor(rep_len(c(1, 2, NA), 50))))
  x <- normal_matrix(50, 2) / 3 + covariates$X1 - covariates$X2
  x[1, 1] <- NA
  covariates[1, 1:2] <- -999999999
  expect_like_lm(gpuCorPairs(x, threshold = 0, covariates = covariates), x, x, covariates)
})

test_each_device("columns with no correlation are left out and named", {
  x <- cbind(normal_matrix(20, 66), 7, c(Inf, 2:20), 1:20, NA)
  colnames(x) <- paste0("g", 1:70)
  for (data in list(x[, -70], x)) {
    expect_warning(
      pairs <- gpuCorPairs(data, top = 69, covariates = 20:1),
      "covariates, in columns 67 \\(`g67`\\), 69 \\(`g69`\\) of `x`; .* infinity in column 68",
      class = "gpustats_warning"
    )
    expect_identical(nrow(pairs), 66L * 65L)
    expect_identical(nrow(quietly(gpuCorPairs(data, threshold = 0))), as.integer(choose(67, 2)))
  }
  expect_warning(
    gpuCorPairs(1:3, cbind(1:3, 1, NA), top = 1), "no values in column 3 of `y`.*zero in column 2"
  )
})

test_each_device("single precision finds the same pairs, with the same figures", {
  x <- normal_matrix(50, 80)
  expected <- gpuCorPairs(x, threshold = 0.3)
  expect_identical(gpuCorPairs(x, top = 2, precision = "single"), gpuCorPairs(x, top = 2))
  long <- normal_matrix(5e5, 3)
  expect_length(gpuCorPairs(long, threshold = 0.02, max_pairs = 1, precision = "single")$r, 0)
  # At a threshold that one pair reaches exactly.
  for (threshold in abs(expected$r[1:5])) {
    pairs <- gpuCorPairs(x, threshold = threshold, precision = "single")
    expect_identical(pairs$r, expected$r[abs(expected$r) >= threshold])
  }
})

test_each_device("a threshold that lets too many through is an error, and the next call works", {
  x <- normal_matrix(5, 100)
  expect_error(
    gpuCorPairs(x, threshold = 0, max_pairs = 4949),
    "`threshold = 0` lets through more than 4,949 pairs, which is `max_pairs`",
    class = "gpustats_error_memory"
  )
  expect_identical(nrow(gpuCorPairs(x, threshold = 0, max_pairs = 4950)), 4950L)
  expect_error(
    gpuCorPairs(normal_matrix(3, 1e5), threshold = 0.1, max_pairs = 1e4), "Raise it, or give `top`",
    class = "gpustats_error_memory"
  )
})

test_that("bad arguments are refused by name", {
  x <- as.matrix(mtcars)
  expect_refused(gpuCorPairs(x), "Give `threshold`, `top` or both")
  for (bad in list(-0.5, 2, NA, "0.5", 1:2 / 3)) {
    expect_refused(gpuCorPairs(x, threshold = bad), "`threshold` must")
  }
  for (bad in list(0, 1.5, NA, 1:2)) expect_refused(gpuCorPairs(x, top = bad), "`top` must")
  expect_refused(gpuCorPairs(x, top = 1, min_n = 33), "`min_n` must be a whole number from 3 to 32")
  expect_refused(gpuCorPairs(x, top = 1, max_pairs = 0), "`max_pairs`")
  expect_refused(gpuCorPairs(x, top = 1, method = "kendall"), "`method`")
  expect_refused(gpuCorPairs(x[1:2, ], top = 1), "needs 3 rows")
  expect_refused(gpuCorPairs(matrix(0, 3, 1e5), top = 1e5), "more than a data frame holds")
  adjusted <- function(covariates, ...) gpuCorPairs(x, top = 1, covariates = covariates, ...)
  expect_refused(adjusted(1:32, method = "spearman"), "`covariates` need \"pearson\"")
  expect_refused(adjusted(1:31), "`covariates` has 31 rows and `x` has 32")
  expect_refused(adjusted(data.frame(dose = 1 / 0:31)), "`covariates\\$dose` holds an infinity")
  expect_refused(adjusted(data.frame(dose = rep(c("1,5", "2"), 16))), "dose` holds decimal numbers")
  expect_refused(adjusted(data.frame(car = rownames(x))), "31 of them from `covariates\\$car`")
  expect_refused(adjusted(matrix(0, 32, 501)), "the limit is 500")
  expect_refused(adjusted(rep(NA, 32)), "no covariate missing")
  expect_refused(adjusted(~wt), "`covariates`")
})

test_each_device("the strongest partners among many columns are those of cor(), of either sign", {
  x <- normal_matrix(12, many_rows)
  x[, 5] <- -x[, 4]
  x[, 9] <- 1
  r <- suppressWarnings(cor(x))
  diag(r) <- NA
  pairs <- quietly(gpuCorPairs(x, top = 3))
  expect_identical(pairs$j, c(apply(-abs(r[, -9]), 2, order)[1:3, ]))
  expect_close(pairs$r, r[cbind(pairs$i, pairs$j)], 1e-12)
  # Each of these has correlation 0 with all the others, as has its negative.
  flat <- gpuCorPairs(matrix(c(1, -1, 0, 0), 4, 130), matrix(c(0, 0, 1, -1), 4, 1100), top = 2)
  expect_identical(flat$j, rep(1:2, 130))
})
