exact_methods <- c("euclidean", "maximum", "manhattan", "canberra", "binary")
all_methods <- c(exact_methods, "minkowski")
every_metric <- function() names(gpustats:::the$metrics)

without_call <- function(distances) {
  attr(distances, "call") <- NULL
  distances
}

# The largest relative difference of any element. Inf unless NA, NaN and infinities all agree.
worst_error <- function(actual, expected, scale = abs(expected)) {
  finite <- is.finite(expected)
  if (!identical(actual[!finite], expected[!finite]) || anyNA(actual[finite])) {
    return(Inf)
  }
  differs <- finite & actual != expected
  max(0, abs(actual[differs] - expected[differs]) / scale[differs])
}

# Compares with dist(): attributes in order, and values to the bit where that is promised.
expect_like_dist <- function(x, method = "euclidean", p = 2, info = NULL, expected = NULL) {
  if (is.null(expected)) {
    expected <- suppressWarnings(stats::dist(x, method, p = p))
  }
  actual <- suppressWarnings(gpuDist(x, method, p = p), classes = "gpustats_warning")
  exact <- attr(expected, "method") != "minkowski" && gpustats:::dist_is_unfused()
  label <- paste("worst error of", method, info)
  testthat::expect_identical(
    attributes(without_call(actual)), attributes(without_call(expected)),
    info = info
  )
  testthat::expect_lte(worst_error(c(actual), c(expected)), if (exact) 0 else 1e-14, label = label)
}

# Within the documented bound, counted twice because base R rounds too.
expect_like_product <- function(actual, a, b, unit = 2^-53, info = NULL) {
  expected <- a %*% b
  scale <- abs(a) %*% abs(b)
  testthat::expect_identical(attributes(actual), attributes(expected), info = info)
  testthat::expect_lte(
    worst_error(actual, expected, scale), (ncol(a) + 2) * (unit + 2^-53),
    label = paste("worst error", info)
  )
}

quietly <- function(code) {
  suppressWarnings(code, classes = "gpustats_warning")
}

expect_refused <- function(code, pattern) {
  testthat::expect_error(code, pattern, class = "gpustats_error_argument")
}

# For promises of identity that rest on R's not fusing a multiply with an add.
skip_if_r_fuses <- function() {
  testthat::skip_if_not(gpustats:::dist_is_unfused(), "this R fuses multiplication and addition")
}

# The value of `code`, or its error, and whether it warned.
outcome_of <- function(code) {
  warned <- FALSE
  value <- withCallingHandlers(tryCatch(code, error = identity), warning = function(warning) {
    warned <<- TRUE
    invokeRestart("muffleWarning")
  })
  list(value = value, warned = warned)
}

gputools_results <- function() readRDS(testthat::test_path("gputools-results.rds"))
