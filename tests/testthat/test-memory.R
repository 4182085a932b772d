test_each_device("a result too large for memory is refused, with its size", {
  expect_error(gpuDist(numeric(5e6)), "would take 100 TB", class = "gpustats_error_memory")
  expect_error(gpuTcrossprod(numeric(5e6)), "would take 200 TB", class = "gpustats_error_memory")
  expect_like_dist(USArrests)
})

test_that("an allocation that R refuses is a memory error too", {
  output <- in_new_process(shell = "export R_MAX_VSIZE=200M", quote({
    cat(tryCatch(gpustats::gpuDist(1:10000), gpustats_error_memory = conditionMessage))
  }))
  expect_match(output, "would take 400 MB, but R says")
})

test_that("input and result may both be far larger than the GPU budget", {
  skip_without_gpu()
  withr::local_options(gpustats.device = "cuda")
  withr::local_seed(1)
  for (case in list(c(1024, 25, 30), c(1e5, 700, 300), c(1e5, 3, 40000), c(3e6, 2500, 400))) {
    withr::local_options(gpustats.memory = case[[1]])
    x <- sprinkle(normal_matrix(case[[2]], case[[3]]), 1e-5, NA)
    expect_like_dist(x)
    expect_lte(gpustats:::gpu_usage_cpp()[["last_call"]], case[[1]])
    expect_true(identical(gpuTcrossprod(round(x)), tcrossprod(round(x))))
    expect_lte(gpustats:::gpu_usage_cpp()[["last_call"]], case[[1]])
  }
})

test_that("statistics of pairs keep to the GPU budget too", {
  skip_without_gpu()
  withr::local_options(gpustats.device = "cuda", gpustats.memory = 1e5)
  withr::local_seed(1)
  x <- normal_matrix(50, 300)
  gapped <- sprinkle(x, 0.02, NA)
  jobs <- alist(
    gpuCov(x), gpuCor(gapped, method = "kendall"), gpuCorPairs(x, threshold = 0.3),
    gpuCorPairs(gapped, top = 3, covariates = 1:50), gpuMi(x, bins = 8), gpuGranger(x, lag = 2)
  )
  for (job in jobs) {
    expect_equal(eval(job), withr::with_options(list(gpustats.device = "cpu"), eval(job)))
    expect_lte(gpustats:::gpu_usage_cpp()[["last_call"]], 1e5, deparse(job))
  }
})

test_that("a GPU budget too small for any tile is a memory error, and the next call works", {
  skip_without_gpu()
  withr::local_options(gpustats.device = "cuda")
  error <- withr::with_options(
    list(gpustats.memory = 1000),
    expect_error(gpuDist(USArrests), "gpustats.memory", class = "gpustats_error_memory")
  )
  expect_identical(conditionCall(error), quote(gpuDist(USArrests)))
  expect_like_dist(USArrests)
})
