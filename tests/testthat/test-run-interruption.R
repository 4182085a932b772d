# Runs `action(message)` from inside a job, at its first report of progress.
during_job <- function(action, job = endless_job) {
  withr::local_options(cli.progress_show_after = 0)
  acted <- FALSE
  withCallingHandlers(job(), cliMessage = function(message) {
    if (!acted) {
      acted <<- TRUE
      action(message)
    }
    invokeRestart("muffleMessage")
  })
}

interrupt_a_job <- function() {
  withr::local_options(gpustats.progress = FALSE)
  system2("sh", c("-c", shQuote(paste("sleep 0.5; kill -INT", Sys.getpid()))), wait = FALSE)
  endless_job()
}

test_each_device("Ctrl-C ends a job, leaks no thread or GPU memory, and the next call works", {
  skip_if_not(dir.exists("/proc/self/task"), "not Linux")
  holdings <- function() c(length(list.files("/proc/self/task")), gpustats:::gpu_usage_cpp())
  gc()
  # On a busy machine a signal may come before the job has started its threads.
  expect_error(during_job(function(message) stop("enough")), "enough")
  before <- holdings()
  for (i in 1:3) expect_interrupted(interrupt_a_job())
  expect_identical(holdings(), before)
  expect_like_dist(normal_matrix(300, 40))
})

test_each_device("a time limit ends a job with R's own error", {
  withr::local_options(gpustats.progress = FALSE)
  withr::defer(setTimeLimit())
  expect_error(
    {
      setTimeLimit(elapsed = 0.5, transient = TRUE)
      endless_job()
    },
    "time limit"
  )
  expect_like_dist(normal_matrix(300, 40))
})

test_each_device("every family can be stopped, and leaves nothing behind", {
  x <- normal_matrix(1e6, 3)
  # Every row's nearest is the last, and so is scanned again at each merge.
  hub <- structure(-sequence(4999:1, from = 2:5000), Size = 5000)
  # A million points that share two columns, and a matrix whose singular values are hard to
  # separate.
  rows <- seq_len(1e6) - 1L
  thin <- gpustats:::new_sparse(
    c(0:2, rep(2L, 30)) * 1000000L, c(rows, rows), c(x[, 1:2]), c(1000000L, 32L), FALSE
  )
  slow <- gpustats:::new_sparse(0:2e4, 0:19999, 1 - (1:2e4 / 2e4)^2, c(20000L, 20000L), FALSE)
  # Each must outlast the 50 ms until a job's first report, on the fastest GPU too.
  jobs <- list(
    function() gpuKnn(thin, 1, method = "cosine"), function() gpuKnn(thin, 1),
    function() gpuSvds(slow, 3),
    function() gpuHclust(hub), function() gpuKnn(normal_matrix(1e6, 16), 1),
    function() gpuKnn(x, 1, method = "man"),
    function() gpuKnn(x, 600, x[1:2000, ]), function() gpuKmeans(x, 50, 1e4, 1e3),
    function() gpuCorPairs(t(x), top = 1), function() gpuCorPairs(t(x), threshold = 1),
    function() gpuAdonis2(x ~ I(x[, 1]), permutations = 1, method = "euclidean"),
    function() gpuMantel(dist(x[1:5000, ]), dist(1:5000), permutations = 3000),
    function() gpuCorPerm(matrix(x, 3000), B = 2000),
    function() gpuRowTtest(matrix(x, ncol = 15), rep_len(1:2, 15), B = 1e5),
    function() gpuSilhouette(rep_len(1:2, 1e6), x), function() gpuPam(x, 2),
    function() gpuDbscan(x, 1e-3), function() gpuHdbscan(x, 5, method = "manhattan"),
    function() gpuPickSoftThreshold(t(x), powerVector = 1.5),
    function() gpuTom(replace(matrix(x, 300), 1:3e6 %% 9 == 0, NA), corType = "bicor"),
    function() gpuMi(matrix(x, 3000), bins = 500),
    function() gpuGranger(matrix(x[1:3e5], 600), lag = 60)
  )
  for (job in jobs) {
    expect_error(during_job(function(message) stop("enough"), job), "enough", info = deparse1(job))
  }
  # A small budget shrinks the buffers that are kept on purpose, and so shows any others.
  if (device == "cuda") {
    withr::with_options(list(gpustats.memory = 4096), gpuDist(USArrests))
    expect_lte(gpustats:::gpu_usage_cpp()[["held"]], 4096)
  }
  expect_identical(gpuDistClust(USArrests)$merge, hclust(dist(USArrests))$merge)
})

test_each_device("a long job shows a progress bar, and closes it however it ends", {
  expect_error(
    during_job(function(message) stop(conditionMessage(message))),
    if (device == "cuda") "Computing on the GPU.*%" else "Computing on the CPU.*%"
  )
  expect_identical(cli::cli_progress_num(), 0L)
})

test_that("the bar waits for its delay, and obeys the option", {
  messages_at <- function(delay, enabled) {
    withr::local_options(cli.progress_show_after = delay)
    progress <- gpustats:::new_progress("Working", enabled)
    capture_messages({
      progress$tick(0.5)
      progress$close()
    })
  }
  expect_match(messages_at(0, TRUE)[[1]], "50%")
  expect_length(messages_at(0, FALSE), 0)
  expect_length(messages_at(1000, TRUE), 0)
})

test_each_device("a handler cannot start a second job inside the first", {
  expect_error(
    during_job(function(message) gpuDist(normal_matrix(300, 40))),
    "Another gpustats call is running",
    class = "gpustats_error"
  )
  expect_like_dist(normal_matrix(300, 40))
})
