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
  incomplete <- sprinkle(x, 0.02, NA)
  jobs <- alist(
    gpuCov(x), gpuCor(incomplete, method = "kendall"), gpuCorPairs(x, threshold = 0.3),
    gpuCorPairs(incomplete, top = 3, covariates = 1:50), gpuMi(x, bins = 8), gpuGranger(x, lag = 2),
    withr::with_seed(1, gpuCorPerm(x, x[, 1:9], 9)),
    withr::with_seed(1, gpuRowTtest(x, 1:300 > 99, B = 9))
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

test_each_device("whichever line R runs out of memory at, the error is the memory error", {
  said <- in_new_process(bquote({
    library(gpustats)
    options(gpustats.device = .(device))
    x <- diag(1500) + 1
    frame <- as.data.frame(x)
    d <- structure(double(4e6 - 2000 * 1001 + 1000) + 1, Size = 2000L, class = "dist")
    on_host <- gpuMatrix(x, "cpu")
    calls <- alist(
      gpuSolve(x), gpuChol(x), gpuEigen(x), gpuSvd(x), gpuQr(x), gpuPrcomp(x), gpuCor(frame),
      gpuLsfit(x, x), gpuLm(V1 ~ ., frame), gpuGlm.fit(x, x[, 1]), gpuDist(x, "mahalanobis"),
      gpuCmdscale(d, x.ret = TRUE), gpuMatMult(x, x), t(on_host), on_host + 1, on_host[, -1]
    )
    # R takes no limit below its heap's size, so what is left of that is filled.
    mem.maxVSize(gc()[2, 4] + 1)
    ballast <- raw((mem.maxVSize() - gc()[2, 2] - 12) * 2^20)
    for (call in calls) writeLines(class(tryCatch(eval(call), error = identity))[[1]])
  }))
  expect_identical(said, rep("gpustats_error_memory", 16))
})

test_that("so it is when many small vectors fill the memory to the last byte", {
  for (megabytes in c(10.5, 11.4, 12.6)) {
    said <- in_new_process(bquote({
      library(gpustats)
      frame <- as.data.frame(diag(1500) + 1)
      mem.maxVSize(gc()[2, 4] + 1)
      ballast <- raw((mem.maxVSize() - gc()[2, 2] - .(megabytes)) * 2^20)
      writeLines(class(tryCatch(gpuLm(V1 ~ ., frame, device = "cpu"), error = identity))[[1]])
    }))
    expect_identical(said, "gpustats_error_memory")
  }
})

test_that("`ulimit -v` counts as the end of memory", {
  skip_if_not(Sys.info()[["sysname"]] == "Linux" && Sys.getenv("ASAN_OPTIONS") == "")
  said <- in_new_process(shell = "ulimit -v 3000000 && export OPENBLAS_NUM_THREADS=1", quote({
    x <- matrix(1, 11000, 11000)
    cat(tryCatch(gpustats::gpuSolve(x, device = "cpu"), gpustats_error_memory = conditionMessage))
  }))
  expect_match(said, "would take 2.9 GB, but this process has only .* left")
})

test_that("a large working copy is refused before it is made", {
  withr::local_options(gpustats.device = "cpu")
  tall <- matrix(runif(2e6), ncol = 10)
  long <- c(tall)
  wide <- matrix(long, 2)
  groups <- data.frame(y = tall[1:2e4], g = gl(1000, 20))
  g <- gpuMatrix(rbind(tall, tall))
  calls <- alist(
    gpuLsfit(tall, tall[, 1]), gpuLm(y ~ g, groups), gpuCor(long, long), gpuDist(wide, "spearman"),
    t(g), g[rep(1, 3000), rep(1, 3000)], gpuLm.fit(tall, tall), gpuGlm.fit(tall, tall[, 1]),
    gpuKmeans(long, 2), gpuDist(tall, "mahalanobis"), gpuMi(long, long), gpuGranger(long, long, 1)
  )
  little <- hook("available_memory_cpp", quote(return(gpustats:::working_bytes + 1e7)))
  for (call in calls) {
    before <- gc(reset = TRUE)[2, 2]
    error <- with_hooks(c(little), tryCatch(eval(call), error = identity))
    expect_s3_class(error, "gpustats_error_memory")
    expect_lt(gc()[2, 6] - before, 12, label = deparse(call))
  }
})
