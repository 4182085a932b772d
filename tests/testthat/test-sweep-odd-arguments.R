odd_values <- function() {
  list(
    NULL, NA, NA_integer_, NA_real_, NA_character_, NaN, Inf, -Inf, -1, 0, 1, 2.5, 1e10, 1e-320,
    TRUE, FALSE, "", "a", c("a", "b"), 1i, as.raw(2), factor(2), numeric(), character(), 1:3,
    c(NA, 1), 1:12, c(NA, 2:12), c(a = 2), list(), list(2), list(1, "a"), sum, quote(a),
    quote(a + b), y ~ x, emptyenv(),
    matrix(2), matrix(0, 0, 3), matrix(0, 12, 0), matrix(NA, 12, 12), matrix(0, 12, 12),
    matrix(1e308, 12, 12), matrix(1:24, 12), matrix("a", 12, 12), matrix(list(1), 12, 12),
    array(1, c(12, 2, 2)), array(1:12), data.frame(), data.frame(a = 1:12, b = "a"), dist(1:12),
    structure(1:3, class = "dist"), structure(1:3, class = "dist", Size = -2), table(1:12),
    Sys.Date() + 1:12, as.POSIXlt("2020-01-01"), as.difftime(2, units = "days"), ts(1:12), I(2),
    structure(list(), class = "lm"), structure(list(), class = "qr"), getClass("numeric"),
    gpuMatrix(2), gpuMatrix(1:12), gpuMatrix(diag(12))
  )
}

# Where a call of `name` fails with an error that is not ours.
unclassed_errors <- function(name, arguments, odd) {
  error <- try_export(name, replace(arguments, names(odd), odd))$value
  if (inherits(error, "error") && !inherits(error, "gpustats_error")) {
    shown <- paste(names(odd), "=", vapply(odd, function(x) deparse(x, nlines = 1), ""))
    sprintf("%s(%s): %s", name, toString(shown), conditionMessage(error))
  }
}

test_each_device("an odd value for any argument of any export gives a result or a classed error", {
  withr::local_dir(withr::local_tempdir())
  local_state("gpu_is_chosen", FALSE)
  values <- odd_values()
  # GPUSTATS_TEST_SWEEP=all tries every value, and not a sample.
  count <- if (Sys.getenv("GPUSTATS_TEST_SWEEP") == "all") length(values) else 12
  for (name in exported_functions()) {
    arguments <- valid_arguments(name)
    args <- argument_names(name)
    if (name %in% computing_functions()) {
      expect_false(inherits(try_export(name, arguments)$value, "error"), label = name)
    }
    alone <- lapply(args, function(arg) {
      lapply(sample(values, count), function(x) setNames(list(x), arg))
    })
    pairs <- if (length(args) > 1) {
      replicate(count, setNames(sample(values, 2), sample(args, 2)), simplify = FALSE)
    }
    cases <- c(unlist(alone, recursive = FALSE), pairs)
    absent <- lapply(if (name %in% computing_functions()) names(arguments), function(arg) {
      unclassed_errors(name, arguments[names(arguments) != arg], list())
    })
    found <- unlist(c(absent, lapply(cases, unclassed_errors, name = name, arguments = arguments)))
    expect(length(found) == 0, paste(found, collapse = "\n"))
  }
})

test_each_device("a number may be a 64-bit integer, and may not be a logical", {
  skip_if_not_installed("bit64")
  numbers <- list(
    k = 3, centers = 3, lag = 1, top = 2, threshold = 0, max_pairs = 1000, min_n = 4, beta = 0,
    p = 3, iter.max = 50, nstart = 2, bins = 3, splineOrder = 1, nu = 1, nv = 1, rank. = 2, tol = 0,
    tolerance = 0, B = 5, limit = 1000, tile = 2048
  )
  for (name in computing_functions()) {
    arguments <- valid_arguments(name)
    if ("p" %in% argument_names(name)) {
      arguments[intersect(c("distmethod", "metric", "method"), argument_names(name))] <- "minkowski"
    }
    for (arg in intersect(argument_names(name), names(numbers))) {
      outcome <- function(value) try_export(name, replace(arguments, arg, list(value)))$value
      label <- paste(name, arg)
      expected <- outcome(numbers[[arg]])
      expect_false(inherits(expected, "error"), label = label)
      expect_close(outcome(bit64::as.integer64(numbers[[arg]])), expected, 0, label)
      expect_s3_class(outcome(TRUE), "gpustats_error_argument")
    }
  }
  wide <- bit64::as.integer64(1:12)
  x <- valid_arguments("gpuDist")$points
  expect_identical(gpuDistClust(x, members = wide)$height, gpuDistClust(x, members = 1:12)$height)
  expect_close(gpuPrcomp(x, center = wide, scale. = wide)$x, gpuPrcomp(x, TRUE, 1:12, 1:12)$x)
  withr::local_options(gpustats.memory = bit64::as.integer64(1e9))
  expect_identical(gpustats:::memory_budget(NULL), 1e9)
})
