usual <- list("/usr/local/cuda" = cuda_13)

test_that("with no variable and no nvcc on PATH, it builds for the GPU in sight", {
  machine <- fake_machine(usual, gpus = 90L, driver = 13)
  result <- configure_on(machine)
  expect_identical(result$status, 0L)
  expect_identical(result$record$Targets, "sm_90, PTX 90")
  expect_identical(result$record$Rpath, file.path(machine$root, "usr/local/cuda/lib64"))
  expect_match(result$script, "-gencode=arch=compute_90,code=sm_90", fixed = TRUE)
  expect_match(result$said, "CUDA and CPU")
  expect_true("all: gpustats_cuda.so $(SHLIB)" %in% result$makevars)
})

test_that("with no GPU in sight it builds for every major architecture, plus PTX", {
  expect_identical(
    configure_on(fake_machine(usual))$record$Targets,
    "sm_75, sm_80, sm_90, sm_100, sm_110, sm_120, PTX 120"
  )
})

test_that("each GPU gets the nearest code that this nvcc can make", {
  targets <- function(wanted) format_targets(choose_targets(wanted, as.integer(cuda_12$codes)))
  expect_identical(targets(c(86L, 61L, 86L)), "sm_61, sm_86, PTX 86")
  expect_identical(targets(87L), "sm_86, PTX 86")
  expect_identical(targets(c(75L, 120L)), "sm_75, PTX 90")
  expect_error(targets(35L), "5.0 and later, not 3.5", class = "rejected")
})

test_that("nvidia-smi stands in for the driver, and its noise is ignored", {
  machine <- fake_machine(smi = c("8.6", "[N/A]", "12.0"))
  expect_identical(find_gpus(machine)$capabilities, c(86L, 120L))
  expect_identical(find_gpus(fake_machine())$capabilities, integer())
})

test_that("a toolkit too new for the GPU or the driver gives way to an older one", {
  toolkits <- c(usual, list("/usr/local/cuda-12.4" = cuda_12))
  old_gpu <- configure_on(fake_machine(toolkits, gpus = 61L, driver = 13))$record
  expect_identical(old_gpu$CUDA, "12.4")
  expect_match(old_gpu$Rejected, "not 6.1")
  old_driver <- configure_on(fake_machine(toolkits, gpus = 86L, driver = 12))$record
  expect_identical(old_driver$CUDA, "12.4")
  expect_match(old_driver$Rejected, "update the driver")
})

test_that("a host compiler that fails the probe gives way to the newest that passes", {
  compilers <- c("g++" = FALSE, "g++-9" = TRUE, "g++-12" = TRUE, "g++-16" = FALSE)
  record <- configure_on(fake_machine(usual, compilers = compilers))$record
  expect_identical(basename(record$`Host-Compiler`), "g++-12")
  expect_match(record$Rejected, "g[+][+]-16: the probe does not compile: host_config.h:1: error")
})

test_that("without a working CUDA it builds the CPU backend and says why", {
  cases <- list(
    "No CUDA toolkit was found" = fake_machine(),
    "error: too new" = fake_machine(usual, compilers = c("g++" = FALSE)),
    "needs 11.8" = fake_machine(list("/usr" = list(version = "11.5", codes = 86))),
    "GPUSTATS_CUDA was set to off" = fake_machine(usual, env = c(GPUSTATS_CUDA = "off"))
  )
  for (reason in names(cases)) {
    result <- configure_on(cases[[reason]])
    expect_identical(result$status, 0L)
    expect_match(result$said, reason)
    expect_match(result$record$Reason, reason)
    expect_false(any(grepl("gpustats_cuda", result$makevars)))
  }
})

test_that("what the user demands and cannot have fails the install", {
  cases <- list(
    "GPUSTATS_CUDA=required" = fake_machine(env = c(GPUSTATS_CUDA = "required")),
    "auto, required or off" = fake_machine(usual, env = c(GPUSTATS_CUDA = "yes")),
    "GPUSTATS_CUDA_HOME was given" = fake_machine(usual, env = c(GPUSTATS_CUDA_HOME = "/none")),
    "GPUSTATS_CUDA_ARCHS" = fake_machine(usual, env = c(GPUSTATS_CUDA_ARCHS = "ampere")),
    "GPUSTATS_HOST_CXX was given" = fake_machine(
      usual,
      compilers = c("g++" = TRUE, icpx = FALSE), env = c(GPUSTATS_HOST_CXX = "icpx")
    )
  )
  for (reason in names(cases)) {
    result <- configure_on(cases[[reason]])
    expect_identical(result$status, 1L)
    expect_match(result$said, reason)
    expect_null(result$makevars)
  }
})

test_that("the overrides win over detection", {
  toolkits <- c(usual, list("/srv/other" = cuda_12))
  env <- c(GPUSTATS_CUDA_HOME = "<root>/srv/other", GPUSTATS_CUDA_ARCHS = "6.1, sm_80;90")
  record <- configure_on(fake_machine(toolkits, gpus = 75L, driver = 13, env = env))$record
  expect_identical(record$CUDA, "12.4")
  expect_identical(record$Targets, "sm_61, sm_80, sm_90, PTX 90")
  machine <- fake_machine(toolkits)
  argument <- paste0("--with-cuda=", machine$root, "/srv/other")
  expect_identical(configure_on(machine, argument)$record$CUDA, "12.4")
})

test_that("a stale CUDA_HOME is reported and skipped", {
  record <- configure_on(fake_machine(usual, env = c(CUDA_HOME = "/gone")))$record
  expect_identical(record$CUDA, "13.0")
  expect_identical(record$Rejected, "/gone/bin/nvcc (CUDA_HOME): there is no such file")
})

test_that("paths reach the compiler and the linker as they are", {
  folder <- file.path(withr::local_tempdir(), "a b's \"c\" $HOME `id` #%,d")
  dir.create(folder)
  echo <- file.path(folder, "echo")
  writeLines(c("#!/bin/sh", "printf '%s\\n' \"$@\""), echo)
  Sys.chmod(echo)
  script <- withr::local_tempfile(lines = toolchain_script(list(
    toolkit = list(nvcc = echo), host_cxx = echo, library_folders = folder,
    targets = list(cubins = 90L, ptx = 90L)
  )))
  expect_identical(run_command("sh", c(script, "compile"))$output[1:2], c("-ccbin", echo))
  expect_true(all(c(folder, paste0("-L", folder)) %in% run_command("sh", c(script, "link"))$output))
})
