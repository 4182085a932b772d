points <- withr::with_seed(1, normal_matrix(300, 20))
expected <- unname(as.matrix(gpuDist(points, device = "cpu")))
# Panels of 20 columns of distances.
withr::local_options(gpustats.memory = 8 * 300 * 20)
withr::local_options(gpustats.wait = 0, gpustats.device = "cpu")

expect_worker_error <- function(code, pattern) {
  testthat::expect_error(code, pattern, class = "gpustats_error_worker")
}

test_each_device("the chunk of a worker that is killed goes to another", {
  profile <- local_workers(2)
  file <- local_result_file()
  # One dies with a panel on the disk that it has not reported.
  mark <- withr::local_tempfile()
  hook_workers(profile, "compute_panel", bquote({
    if (count == 2 && dir.create(.(mark), showWarnings = FALSE)) .(die)
  }))
  expect_identical(whole(gpuDist(points, file = file, workers = profile)), expected)
  expect_identical(mirai::info(profile)[["connections"]], 1L)
})

test_that("a late joiner gets the input, which the first does not get again, and does its share", {
  skip_if_not(dir.exists("/proc"), "not Linux")
  profile <- local_workers(1)
  # Nobody can write in /proc, so the input has to go in a message.
  for (scratch in c("/proc", tempdir())) {
    withr::local_options(gpustats.scratch = scratch)
    before <- mirai::info(profile)[["connections"]]
    on_workers(profile, hook("load_task", quote(if (count > 1) stop("twice"))))
    # Those who were there are slow, until the newcomer has done a chunk.
    mark <- withr::local_tempfile()
    old <- unlist(on_workers(profile, quote(Sys.getpid())))
    on_workers(profile, hook("compute_panel", bquote(if (!file.exists(.(mark))) Sys.sleep(0.3))))
    join <- hook("unspill", bquote({
      if (count == 1) add_workers(.(profile), 1)
      if (!sub(".*:", "", arguments[[1]]$worker) %in% .(old)) file.create(.(mark))
    }))
    joined <- with_hooks(c(join), with_report(gpuCrossDist(points, points, workers = profile)))
    expect_identical(joined$value, expected)
    expect_length(workers_in(joined$report), before + 1)
    on_workers(profile, undo_hooks)
  }
})

test_that("a worker may die while the input is sent, but no chunk is tried for ever", {
  skip_if_not(dir.exists("/proc"), "not Linux")
  profile <- local_workers(6)
  # The last to lack the input dies just before it is sent.
  marks <- withr::local_tempdir()
  pids <- unlist(on_workers(profile, quote(Sys.getpid())))
  hook_workers(profile, "load_task", bquote(file.create(file.path(.(marks), Sys.getpid()))))
  kill <- hook("send_task", bquote(if (count == 6) {
    tools::pskill(setdiff(.(pids), as.integer(dir(.(marks)))), tools::SIGKILL)
    wait_for(mirai::info(.(profile))[["connections"]] == 5)
  }))
  withr::with_options(list(gpustats.scratch = "/proc"), {
    found <- with_hooks(c(kill), gpuCrossDist(points, points, workers = profile))
  })
  expect_identical(found, expected)

  hook_workers(profile, "compute_panel", bquote(if (arguments[[2]][[1]] == 0) .(die)))
  expect_worker_error(gpuKnn(points, 3, workers = profile), "^4 workers have died")
  expect_identical(mirai::info(profile)[["connections"]], 1L)
})

test_that("with no worker left the call ends, and the same call goes on from what was done", {
  profile <- local_workers(0)
  expect_worker_error(gpuKnn(points, 3, workers = profile), "No worker .* has connected")
  calls <- list(
    function(...) gpuKnn(points, 90, ...),
    function(...) gpuCrossDist(points, points, file = local_file, overwrite = TRUE, ...)
  )
  local_file <- local_result_file()
  add_workers(profile, 1)
  for (call in calls) {
    on_workers(profile, hook("compute_panel", bquote(if (count == 4) .(die))))
    expect_worker_error(
      with_hooks(c(short_chunks), call(workers = profile)), "No worker .* is left.*kept.*Repeat"
    )
    expect_false(file.exists(local_file))
    add_workers(profile, 1)
    resumed <- with_report(call(workers = profile))
    expect_match(resumed$report, "An earlier call: (19|20).0%", all = FALSE)
    values <- function(result) if (is.list(result)) result else whole(result)
    expect_identical(values(resumed$value), values(call()))
  }
  expect_null(gpustats:::the$unfinished)
})

test_that("a worker's own fault ends the call with its cause, and keeps what was done", {
  profile <- local_workers(1)
  failing <- function(name, code, pattern, ...) {
    hook_workers(profile, name, code)
    expect_worker_error(gpuDist(points, workers = profile, ...), pattern)
  }
  fail_third <- quote(if (count == 3) stop("oh {no}"))
  failing("compute_panel", fail_third, "oh [{]no[}].*kept in this session")
  other <- with_report(gpuDist(points + 1, workers = profile))
  expect_false(any(grepl("earlier", other$report)))
  expect_identical(c(other$value), c(gpuDist(points + 1)))

  file <- local_result_file()
  failing("load_task", quote(unlink(arguments[[1]]$task$path)), "all workers share", file = file)

  # Its library has another version, which also has none of our functions.
  source <- file.path(withr::local_tempdir(), "gpustats")
  dir.create(source)
  file.create(file.path(source, "NAMESPACE"))
  writeLines(c("Package: gpustats", "Version: 0.0.1"), file.path(source, "DESCRIPTION"))
  library <- withr::local_tempdir()
  install <- c("CMD INSTALL --no-test-load -l", shQuote(c(library, source)))
  expect_identical(system2(file.path(R.home("bin"), "R"), install, FALSE, FALSE), 0L)
  join <- hook("write_manifest", bquote({
    if (count == 3) add_workers(.(profile), 1, c(.(library), .libPaths()))
  }))
  expect_worker_error(
    with_hooks(c(short_chunks, join), gpuDist(points, file = file, workers = profile)),
    "Worker .*:[0-9]+ has gpustats 0.0.1, and this session has .*kept on disk"
  )

  on_workers(profile, bquote(if (.libPaths()[[1]] == .(normalizePath(library))) {
    unloadNamespace("gpustats")
    .libPaths(.(source), include.site = FALSE)
  }))
  skip_if(nzchar(system.file(package = "gpustats", lib.loc = .Library)), "every worker has it")
  expect_worker_error(gpuDist(points, file = file, workers = profile), "can't load gpustats.*kept")
  resumed <- with_report(gpuDist(points, file = file))
  expect_match(resumed$report, "An earlier call", all = FALSE)
  expect_identical(whole(resumed$value), expected)
})

test_each_device("the chunk of a worker that has been stopped goes to an idle one", {
  skip_on_os("windows")
  profile <- local_workers(2)
  pids <- unlist(on_workers(profile, quote(Sys.getpid())))
  mark <- withr::local_tempfile()
  hook_workers(profile, "compute_panel", bquote({
    if (dir.create(.(mark), showWarnings = FALSE)) tools::pskill(Sys.getpid(), tools::SIGSTOP)
  }))
  withr::defer(tools::pskill(pids, tools::SIGCONT))
  expect_identical(whole(gpuDist(points, file = local_result_file(), workers = profile)), expected)
  # It is still stopped as these begin.
  expect_identical(gpuCrossDist(points, points, workers = profile), expected)
})

test_that("a chunk that two workers have done counts once", {
  profile <- local_workers(2)
  pids <- unlist(on_workers(profile, quote(Sys.getpid())))
  # The oldest chunk is always overdue, so whoever is idle does it too.
  always <- hook("is_overdue", quote(return(seq_along(arguments[[1]]) == 1)))
  unequal <- bquote(Sys.sleep(if (Sys.getpid() == .(pids[[1]])) 0.2 else 0.05))
  hook_workers(profile, "compute_panel", unequal)
  x <- t(points)
  found <- with_hooks(c(always), gpuCorPairs(x, threshold = 0.5, workers = profile))
  expect_identical(found, gpuCorPairs(x, threshold = 0.5))
})

test_that("pairwise distances and neighbours are shared among workers", {
  profile <- local_workers(2)
  x <- replace(points, seq(1, length(points), 41), NA)
  shared <- gpuDist(x, "correlation", use = "pairwise", workers = profile)
  expect_close(c(shared), c(as.dist(1 - cor(t(x), use = "pairwise"))), 1e-12)
  nearest <- function(...) gpuKnn(x, 3, method = "correlation", use = "pairwise", ...)
  expect_close(nearest(workers = profile), nearest(), 1e-12)
})
