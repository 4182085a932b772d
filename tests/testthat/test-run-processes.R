test_each_device("mclapply() works after earlier use, and leaves the parent intact", {
  output <- in_new_process(bquote({
    library(gpustats)
    x <- matrix(sample(9, 1e6, replace = TRUE), 1000)
    compute <- function(...) list(c(gpuDist(x, ...)), gpuCrossprod(x, ...))
    expected <- compute(device = .(device))
    in_child <- function(i) {
      gc()
      result <- suppressMessages(compute())
      refusal <- tryCatch(compute(device = "cuda"), gpustats_error_device = conditionMessage)
      c(
        identical(result, expected), grepl("forked.*makeCluster", refusal), !gpuAvailable(),
        gpustats:::thread_count() == 1, nrow(gpuDevices()) == 0
      )
    }
    cat(unlist(parallel::mclapply(1:2, in_child, mc.cores = 2)), "")
    cat(identical(compute(device = .(device)), expected))
  }))
  expect_identical(output, paste(rep("TRUE", 11), collapse = " "))
})

test_that("a child that loads the package after the fork knows that it is a child", {
  output <- in_new_process(quote({
    in_child <- function(i) c(gpustats:::thread_count(), gpustats::gpuAvailable())
    cat(unlist(parallel::mclapply(1:2, in_child, mc.cores = 2)))
  }))
  expect_identical(output, "1 0 1 0")
})

test_each_device("unloading frees the GPU's memory, and the package works again after it", {
  output <- in_new_process(bquote({
    x <- matrix(rnorm(1e5), 500)
    compute <- function() c(gpustats::gpuDist(x, device = .(device)))
    expected <- compute()
    unloadNamespace("gpustats")
    invisible(gc())
    cat(gpustats:::gpu_usage_cpp()[["held"]], identical(compute(), expected))
  }))
  expect_identical(output, "0 TRUE")
})
