withr::local_options(warnPartialMatchDollar = TRUE)
profile <- local_workers(2, environment())
points <- withr::with_seed(1, normal_matrix(300, 20))

# `f` gives the same with workers as without, warnings included.
expect_same_with_workers <- function(f, ..., tolerance = 0) {
  results <- lapply(list(profile, NULL), function(workers) with_warnings(f(..., workers = workers)))
  expect_close(results[[1]], results[[2]], tolerance, deparse1(sys.call()))
}

# So that one worker cannot finish a small job before the other has begun.
keep_both_busy <- function(frame = parent.frame()) {
  hook_workers(profile, "compute_chunk", quote(if (count == 1) Sys.sleep(0.3)), frame)
}

test_each_device("distances from workers are those of one process", {
  withr::local_options(gpustats.memory = 2e5)
  x <- sprinkle(points)
  rownames(x) <- paste0("p", 1:300)
  expect_same_with_workers(gpuDist, x, diag = TRUE)
  expect_same_with_workers(gpuDist, x, "binary")
  expect_same_with_workers(gpuDist, points, "mahalanobis")
  expect_same_with_workers(gpuDist, iris, "gower")
  expect_same_with_workers(gpuDist, points > 0, "hamming")
  expect_same_with_workers(gpuDist, points, "minkowski", 3, tolerance = 1e-14)
  expect_same_with_workers(gpuCrossDist, x, grid_matrix(250, 20), "spearman")
  for (rows in 0:2) expect_same_with_workers(gpuDist, points[seq_len(rows), , drop = FALSE])
  expect_same_with_workers(gpuCrossDist, points[0, ], points[1:3, ])
  expect_same_with_workers(gpuCrossDist, points, points[0, ])
})

test_each_device("so are the results of sparse input", {
  x <- as_csc(thin_matrix(900, 60, 0.1))
  expect_same_with_workers(gpuDist, x, "correlation")
  expect_same_with_workers(gpuDist, x, "mahalanobis")
  expect_same_with_workers(gpuCrossDist, x, x[1:200, ], "manhattan")
  expect_same_with_workers(gpuKnn, x, 5, method = "cosine")
  withr::local_options(gpustats.memory = 2e5)
  wide <- Matrix::t(x[1:400, ])
  for (method in c("spearman", "kendall")) {
    expect_same_with_workers(gpuCor, wide, method = method, simplify = TRUE, tolerance = 1e-13)
  }
  expect_same_with_workers(gpuCorPairs, wide, threshold = 0.5, covariates = 1:60)
})

test_each_device("so are neighbours, with their ties", {
  x <- grid_matrix(1500, 4)
  expect_same_with_workers(gpuKnn, x, 12)
  expect_same_with_workers(gpuKnn, x, 3, self = TRUE, method = "manhattan")
  expect_same_with_workers(gpuKnn, normal_matrix(1500, 20), 15, method = "cosine")
  expect_same_with_workers(gpuKnn, points, 300, query = replace(points, 1:20 * 300, NA))
  expect_same_with_workers(gpuKnn, points, 1, query = points[0, ])
})

test_each_device("so are correlations, which are exactly symmetric", {
  x <- sprinkle(grid_matrix(15, 130), 0.01, NA)
  x[, 100] <- 1
  for (method in c("pearson", "spearman", "kendall")) {
    expect_same_with_workers(gpuCor, x, method = method, simplify = TRUE, tolerance = 1e-12)
    expect_same_with_workers(gpuCor, x, NULL, "pairwise", method, TRUE, tolerance = 1e-12)
  }
  incomplete <- sprinkle(points, values = NA)
  expect_same_with_workers(gpuCor, incomplete, points[300:1, ], "pairwise", tolerance = 1e-12)
  expect_same_with_workers(gpuCor, 1:3, c(1, 3, 2), simplify = TRUE, tolerance = 1e-12)
  expect_same_with_workers(gpuCor, points[1, , drop = FALSE], simplify = TRUE)
  wide <- normal_matrix(10, 2200)
  single <- gpuCor(wide, simplify = TRUE, precision = "single", workers = profile)
  expect_true(identical(single, t(single)))
  expect_lt(max(abs(single - cor(wide))), 12 * 2^-24)
})

test_each_device("so are strong pairs", {
  x <- sprinkle(t(points), 0.02, NA)
  x[, 7] <- 1
  expect_same_with_workers(gpuCorPairs, x, threshold = 0.2)
  expect_same_with_workers(gpuCorPairs, t(points), top = 3, method = "spearman")
  expect_same_with_workers(gpuCorPairs, x[, 1:90], x[, 91:300], 0.4, covariates = c(NA, 2:20))
  expect_same_with_workers(gpuCorPairs, x, threshold = 1)
  expect_error(
    gpuCorPairs(x, threshold = 0, max_pairs = 40000, workers = profile), "more than 40,000 pairs",
    class = "gpustats_error_memory"
  )
})

test_each_device("workers write a result to disk, and resume one that was begun without them", {
  file <- local_result_file()
  withr::local_options(gpustats.memory = 8 * 300 * 30)
  leave_unfinished(gpuDist(points, file = file))
  keep_both_busy()
  resumed <- with_report(gpuDist(points, file = file, workers = profile))
  expect_identical(whole(resumed$value), unname(as.matrix(gpuDist(points))))
  expect_match(resumed$report, "An earlier call: 20.0%", all = FALSE)
  expect_length(workers_in(resumed$report), 2)
  expect_match(resumed$report[-(1:2)], paste("on", device))
  stored <- gpuCor(t(points), file = file, overwrite = TRUE, workers = profile)
  expect_close(whole(stored), cor(t(points)), 1e-12)
})

test_that("each worker gets the input once, by file or by message, and keeps none of it", {
  skip_if_not(dir.exists("/proc"), "not Linux")
  log <- withr::local_tempfile()
  hook_workers(profile, "load_task", bquote({
    way <- if (arguments[[1]]$action == "load") "message" else "file"
    cat(paste(Sys.getpid(), way, "\n"), file = .(log), append = TRUE)
  }))
  # However slow the machine, one worker must not get both requests.
  hook_workers(profile, "release_task", quote(Sys.sleep(0.5)))
  pids <- unlist(on_workers(profile, quote(Sys.getpid())))
  # Nobody can write in /proc.
  scratch <- c(file = withr::local_tempdir(), message = "/proc")
  for (way in names(scratch)) {
    withr::local_options(gpustats.scratch = scratch[[way]], gpustats.memory = 1e6)
    unlink(log)
    expect_same_with_workers(gpuDist, grid_matrix(1500, 5))
    expect_identical(sort(readLines(log)), sort(paste(pids, way, "")))
    expect_identical(on_workers(profile, quote(length(gpustats:::the$task_state))), list(0L, 0L))
  }
  expect_length(dir(scratch[["file"]]), 0)
})

test_that("workers share the processors, within the caller's limit, unless they have their own", {
  threads <- function() {
    report <- with_report(gpuDist(points, device = "cpu", workers = profile))$report
    min(as.integer(sub(".* ([0-9]+) threads?:.*", "\\1", report[-1])))
  }
  keep_both_busy()
  expect_identical(threads(), max(gpustats:::thread_count() %/% 2L, 1L))
  withr::local_options(gpustats.threads = 1)
  expect_identical(threads(), 1L)
  on_workers(profile, quote(options(gpustats.threads = 2)))
  withr::defer(on_workers(profile, quote(options(gpustats.threads = NULL))))
  expect_identical(threads(), 2L)
})

test_that("the workers of a machine are spread over its GPUs, around those that have one", {
  registry <- list()
  register <- function(machine, gpus) {
    info <- list(gpu_group = machine, cpu_group = machine, gpus = gpus, has_task = TRUE)
    info$gpu_slot <- gpustats:::choose_gpu_slot(info, registry)
    registry[[letters[[length(registry) + 1]]]] <<- info
  }
  machines <- c("one", "two", "one", "one", "one", "three")
  Map(register, machines, list(1L, c(3L, 1L), c(1L, 0L, 2L), 0:2, 2:0, integer()))
  assignments <- gpustats:::list_assignments(registry)
  gpus <- sapply(assignments, `[[`, "gpu")
  expect_identical(gpus, c(a = 1L, b = 3L, c = 0L, d = 2L, e = 2L, f = NA))
  expect_identical(unname(sapply(assignments, `[[`, "n_sharing")), c(4L, 1L, 4L, 4L, 4L, 1L))

  # The job is too small for "auto" to open these GPUs, which are not there.
  withr::defer(on_workers(profile, quote(assign("gpu", 0L, gpustats:::the))))
  hook_workers(profile, "usable_gpus", quote(return(c(2L, 5L))))
  keep_both_busy()
  gpuDist(points, device = "auto", workers = profile)
  expect_setequal(unlist(on_workers(profile, quote(gpustats::getGpuId()))), c(2L, 5L))
})

test_that("a worker with no GPU uses its CPU and says so, unless the GPU was demanded", {
  hook_workers(profile, "gpu_failure", quote(return("It is out.")))
  local_state("said_cpu", FALSE)
  on_workers(profile, quote(assign("said_cpu", FALSE, gpustats:::the)))
  x <- grid_matrix(1000, 300)
  said <- capture_messages(distances <- gpuDist(x, device = "auto", workers = profile))
  expect_length(said, 1)
  expect_match(said, "worker .*:[0-9]+ is running on the CPU")
  expect_identical(c(distances), c(gpuDist(x, device = "cpu")))
  expect_error(
    gpuDist(points, device = "cuda", workers = profile), "On worker .*\"cuda\"` is not available",
    class = "gpustats_error_device"
  )
})

test_that("there is one progress bar", {
  withr::local_options(cli.progress_show_after = 0, gpustats.progress = TRUE, gpustats.memory = 1e5)
  labels <- character()
  count_bars <- function(message) {
    labels <<- c(labels, paste(cli::cli_progress_num(), conditionMessage(message)))
    invokeRestart("muffleMessage")
  }
  withCallingHandlers(gpuDist(points, workers = profile), cliMessage = count_bars)
  expect_match(grep("%", labels, value = TRUE), "^1 .*Computing on workers")
  expect_identical(cli::cli_progress_num(), 0L)
})

test_each_device("Ctrl-C cancels the chunks under way, and the next call works", {
  withr::local_options(gpustats.memory = 4096)
  hook_workers(profile, "compute_panel", bquote({
    if (arguments[[2]][[1]] == 0) tools::pskill(.(Sys.getpid()), tools::SIGINT)
    gpustats::gpuDist(matrix(seq_len(2e7) / 7, 10000), "minkowski", p = 2.5, device = "cpu")
  }))
  expect_interrupted(gpuKnn(points, 3, workers = profile))
  wait_for(sum(mirai::info(profile)[c("awaiting", "executing")]) == 0)
  on_workers(profile, undo_hooks)
  withr::local_options(gpustats.memory = NULL)
  expect_same_with_workers(gpuKnn, points, 3)
})

test_that("a task of the user's neither holds up a call nor is harmed by Ctrl-C in one", {
  skip_without_ctrl_c()
  go <- withr::local_tempfile()
  theirs <- mirai::mirai(while (!file.exists(go)) Sys.sleep(0.02), go = go, .compute = profile)
  expect_same_with_workers(gpuKnn, points, 3)
  for (wait in 1:3) {
    ctrl_c <- hook("await", bquote(if (count == .(wait)) .(interrupt)))
    expect_interrupted(with_hooks(c(ctrl_c), gpuKnn(points, 3, workers = profile)))
  }
  expect_identical(mirai::mirai(1, .compute = profile, .timeout = 30000)[], 1)
  file.create(go)
  expect_null(theirs[])
})

test_that("`workers` and its options are checked", {
  for (bad in list(2, TRUE, NA_character_, "", c("a", "b"))) {
    expect_refused(gpuKnn(points, 1, workers = bad), "name of a mirai compute profile")
  }
  expect_refused(gpuCorPairs(points, top = 1, workers = "none"), "\"none\", which has no daemons")
  mirai::daemons(url = "tcp://127.0.0.1:0", dispatcher = FALSE, .compute = "direct")
  withr::defer(mirai::daemons(0, .compute = "direct"))
  expect_refused(gpuCor(points, workers = "direct"), "no dispatcher")
  for (option in c("gpustats.wait", "gpustats.scratch")) {
    withr::with_options(setNames(list(-1), option), {
      expect_refused(gpuDist(points, workers = profile), option)
    })
  }
  local_state("process", NA_integer_)
  expect_refused(gpuDist(points, workers = profile), "forked child")
})
