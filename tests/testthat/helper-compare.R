# Comparisons with reference results, and expectations built on them.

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

# Skips a test of bit-for-bit agreement if this R fuses multiplication and addition.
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

# Describes where two objects first differ, or returns NULL. Numbers may differ by `tolerance` times
# the largest absolute value in their vector. All else must be identical, except calls, functions
# and environments.
difference <- function(actual, expected, tolerance, where = "x") {
  if (is.function(expected) || is.environment(expected) || is.call(expected)) {
    return(NULL)
  }
  sorted <- function(x) attributes(x)[sort(setdiff(names(attributes(x)), "names"))]
  if (typeof(actual) != typeof(expected) || length(actual) != length(expected)) {
    return(sprintf("%s has another type or length", where))
  }
  if (!identical(names(actual), names(expected))) {
    return(sprintf("%s has other names", where))
  }
  c(
    if (length(c(sorted(actual), sorted(expected))) > 0) {
      difference(sorted(actual), sorted(expected), tolerance, sprintf("attributes(%s)", where))
    },
    value_difference(unclass(actual), unclass(expected), tolerance, where)
  )[1]
}

value_difference <- function(actual, expected, tolerance, where) {
  if (is.list(expected)) {
    labels <- if (is.null(names(expected))) seq_along(expected) else names(expected)
    parts <- paste0(where, "$", labels)
    return(unlist(Map(difference, actual, expected, tolerance, parts))[1])
  }
  if (!is.double(expected)) {
    return(if (!identical(c(actual), c(expected))) sprintf("%s differs", where))
  }
  scale <- rep(max(0, abs(expected[is.finite(expected)])), length(expected))
  error <- worst_error(as.vector(actual), as.vector(expected), scale)
  if (error > tolerance) sprintf("%s is off by %.2g", where, error)
}

expect_close <- function(actual, expected, tolerance = 1e-11, info = NULL) {
  found <- difference(actual, expected, tolerance)
  testthat::expect(is.null(found), paste(found, info))
}

# `x` with the sign of each column flipped to match `like`.
signed_like <- function(x, like) {
  x * rep(ifelse(colSums(x * like) < 0, -1, 1), each = nrow(x))
}

# The value of `code`, and its warnings, each once.
with_warnings <- function(code) {
  said <- character()
  value <- withCallingHandlers(code, warning = function(warning) {
    said <<- union(said, conditionMessage(warning))
    invokeRestart("muffleWarning")
  })
  list(value = value, warnings = said)
}

# The most that R's heap grows by while `code` runs.
heap_megabytes <- function(code) {
  before <- gc(reset = TRUE)["Vcells", "used"]
  force(code)
  8e-6 * (gc()["Vcells", "max used"] - before)
}
