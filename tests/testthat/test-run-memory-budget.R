# Beside the exports, what takes other routes on the GPU.
budget_cases <- function(size) {
  exports <- Filter(function(name) "device" %in% argument_names(name), computing_functions())
  with <- function(name, ...) {
    list(list(name = name, arguments = utils::modifyList(valid_arguments(name, size), list(...))))
  }
  cases <- unlist(lapply(exports, with), recursive = FALSE)
  x <- valid_arguments("gpuDist", size)$points / 7
  with_na <- replace(x, c(2, 99), NA)
  sparse <- gpustats:::compress(
    x * (x %% 1 == 0), FALSE, gpustats:::resolve_settings("cpu", "double", NULL)
  )
  c(
    with("gpuPca", x = sparse), with("gpuCrossprod", a = sparse, b = NULL),
    with("gpuKnn", x = sparse, method = "cosine"), with("gpuCor", x = sparse, method = "kendall"),
    cases, with("gpuDist", points = x), with("gpuDist", points = bquote(gpuMatrix(.(x)))),
    with("gpuDist", points = with_na, method = "spearman", use = "pairwise"),
    with("gpuDistClust", points = with_na, distmethod = "correlation", use = "pairwise"),
    with("gpuCor", x = with_na, use = "pairwise"), with("gpuCor", method = "kendall"),
    with("gpuCorPairs", top = NULL, threshold = 0.3, covariates = seq_len(size)),
    with("gpuCmdscale", d = dist(x), k = 7), with("gpuCmdscale", add = TRUE, eig = TRUE),
    with("gpuPrcomp", scale. = TRUE), with("gpuSolve", x = x[, 1:9], y = NULL),
    with("gpuLm.fit", w = rep(0:1, size / 2)), with("gpuMatMult", a = bquote(gpuMatrix(.(x)))),
    with("gpuAnosim", x = rbind(x, x + 1), grouping = rep(seq_len(size), 2)),
    with("gpuPam", x = dist(x)), with("gpuHdbscan", x = dist(x)), with("gpuTom", output = "tree"),
    with("gpuTom", datExpr = with_na, corType = "bicor", output = "dist"),
    with("gpuKmeans", init = "greedy"), with("gpuChol", precision = "single")
  )
}

test_that("at any budget, the GPU gives the answer or the memory error, and leaks nothing", {
  skip_without_gpu()
  withr::local_options(gpustats.device = "cuda")
  arrays <- function() gpustats:::gpu_usage_cpp()[["arrays"]]
  for (case in budget_cases(48)) {
    # While a gpuMatrix lives, each memory error costs a garbage collection.
    is_code <- vapply(case$arguments, function(x) is.call(x) && !is.object(x), NA)
    case$arguments[is_code] <- lapply(case$arguments[is_code], eval)
    expected <- abs(numbers_in(try_export(case$name, case$arguments)$value))
    gc()
    before <- arrays()
    # Steps of a fifth, until five in a row have had room.
    budget <- 512
    successes <- 0
    faults <- character()
    while (successes < 5 && budget < 2^30) {
      budget <- 1.2 * budget
      held <- arrays()
      outcome <- withr::with_options(
        list(gpustats.memory = budget), try_export(case$name, case$arguments)
      )
      is_refused <- inherits(outcome$value, "gpustats_error_memory")
      successes <- if (is_refused) 0 else successes + 1
      fault <- if (is_refused) {
        if (arrays() > held) "an array outlives the error"
      } else {
        difference(abs(numbers_in(outcome$value)), expected, 1e-9)
      }
      faults <- c(faults, sprintf("%.0f bytes: %s", budget, c(fault, outcome$warnings)))
    }
    rm(outcome)
    gc()
    expect_identical(faults, character(), info = case$name)
    expect_identical(c(successes, arrays()), c(5, before), info = case$name)
  }
})
