test_that("a bad argument or option is named", {
  expect_error(gpuDist(1, device = "gpu"), "`device`", class = "gpustats_error_argument")
  expect_error(gpuMatMult(1, 1, precision = 32), "`precision`", class = "gpustats_error_argument")
  bad <- list(
    gpustats.device = "tpu", gpustats.precision = "half", gpustats.threads = 0,
    gpustats.threads = 1.5, gpustats.threads = 1e9, gpustats.memory = "2GB", gpustats.memory = -1,
    gpustats.progress = NA, gpustats.verbose = "yes"
  )
  for (i in seq_along(bad)) {
    withr::with_options(
      bad[i],
      expect_error(gpuDist(1:3), names(bad)[[i]], class = "gpustats_error_argument")
    )
  }
})

test_that("threads follow the option, and R CMD check's limit", {
  withr::local_options(gpustats.threads = 7, gpustats.verbose = TRUE)
  withr::local_envvar(`_R_CHECK_LIMIT_CORES_` = "false")
  expect_message(gpuDist(1:3), "7 threads")
  withr::local_envvar(`_R_CHECK_LIMIT_CORES_` = "TRUE")
  expect_message(gpuDist(1:3), "2 threads")
})

test_that("threads follow the cgroup's quota and the CPU affinity", {
  skip_if(Sys.which("taskset") == "", "no taskset")
  processor <- parallel::mcaffinity()[[1]] - 1
  output <- in_new_process(
    quote(cat(gpustats:::thread_count())),
    shell = sprintf("taskset -cp %d $$ >/dev/null", processor)
  )
  expect_identical(output, "1")
  local_state("processor_quota", 0.5)
  expect_identical(gpustats:::thread_count(), 1L)
})

fake_root <- function(files, frame = parent.frame()) {
  root <- withr::local_tempdir(.local_envir = frame)
  for (name in names(files)) {
    dir.create(dirname(file.path(root, name)), recursive = TRUE, showWarnings = FALSE)
    writeLines(files[[name]], file.path(root, name))
  }
  root
}

test_that("the tightest limit of a version 2 cgroup and its ancestors binds", {
  skip_on_os(c("windows", "mac"))
  root <- fake_root(list(
    "proc/meminfo" = c("MemTotal: 9000 kB", "MemAvailable: 8000 kB"),
    "proc/self/cgroup" = "0::/slurm/job 1",
    "sys/fs/cgroup/slurm/cpu.max" = "250000 100000",
    "sys/fs/cgroup/slurm/memory.max" = "5000",
    "sys/fs/cgroup/slurm/memory.current" = "3000",
    "sys/fs/cgroup/slurm/memory.stat" = c("anon 2700", "inactive_file 200", "active_file 100"),
    "sys/fs/cgroup/slurm/job 1/cpu.max" = "max 100000",
    "sys/fs/cgroup/slurm/job 1/memory.max" = "max"
  ))
  expect_identical(gpustats:::processor_quota_cpp(root), 2.5)
  expect_identical(gpustats:::available_memory_cpp(root), 5000 - 3000 + 300)
})

test_that("a container's version 1 limits are found at the top of the mount", {
  skip_on_os(c("windows", "mac"))
  root <- fake_root(list(
    "proc/self/cgroup" = c("4:memory:/docker/abc", "3:cpuset:/", "2:cpu,cpuacct:/docker/abc"),
    "sys/fs/cgroup/cpu/cpu.cfs_quota_us" = "300000",
    "sys/fs/cgroup/cpu/cpu.cfs_period_us" = "100000",
    "sys/fs/cgroup/memory/memory.limit_in_bytes" = "4096",
    "sys/fs/cgroup/memory/memory.usage_in_bytes" = "1096",
    "sys/fs/cgroup/memory/memory.stat" = c("inactive_file 1", "total_inactive_file 50")
  ))
  expect_identical(gpustats:::processor_quota_cpp(root), 3)
  expect_identical(gpustats:::available_memory_cpp(root), 3050)
})

test_that("with no limit set, the machine's memory binds", {
  skip_on_os(c("windows", "mac"))
  root <- fake_root(list(
    "proc/meminfo" = "MemAvailable: 8000 kB",
    "proc/self/cgroup" = "1:cpu:/",
    "sys/fs/cgroup/cpu/cpu.cfs_quota_us" = "-1",
    "sys/fs/cgroup/cpu/cpu.cfs_period_us" = "100000"
  ))
  expect_identical(gpustats:::processor_quota_cpp(root), Inf)
  expect_identical(gpustats:::available_memory_cpp(root), 8000 * 1024)
})

test_that("a choice may have attributes", {
  distances <- gpuDist(1:2, matrix("manhattan"), device = c(a = "cpu"))
  expect_identical(attr(distances, "method"), "manhattan")
})
