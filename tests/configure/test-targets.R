usual <- list("/usr/local/cuda" = cuda("13.0"))

targets_for <- function(wanted, version, arch = "x86_64") {
  format_targets(choose_targets(wanted, sort(as.integer(cuda(version)$codes)), arch))
}

test_that("with no variable and no nvcc on PATH, it builds for the GPU in sight", {
  machine <- fake_machine(usual, gpus = 90L, driver = 13000)
  result <- configure_on(machine)
  expect_identical(result$record$Targets, "sm_90, PTX 90")
  expect_identical(
    unique(grep("^-gencode", logged(machine), value = TRUE)),
    c("-gencode=arch=compute_90,code=sm_90", "-gencode=arch=compute_90,code=compute_90")
  )
  expect_true("all: gpustats_cuda.so $(SHLIB)" %in% result$makevars)
  expect_null(result$record$Warnings)
})

test_that("a login node gets every major architecture, plus PTX", {
  expect_identical(
    cuda_record(fake_machine(usual))$Targets,
    "sm_75, sm_80, sm_90, sm_100, sm_110, sm_120, PTX 120"
  )
  expect_identical(
    targets_for(integer(), "12.4", "aarch64"),
    "sm_50, sm_53, sm_60, sm_61, sm_62, sm_70, sm_72, sm_75, sm_80, sm_87, sm_90, PTX 90"
  )
  # With 6.1 and 7.5, GTX 10 cards and the T4 keep their integer instructions.
  expect_identical(
    targets_for(integer(), "12.4"), "sm_50, sm_60, sm_61, sm_70, sm_75, sm_80, sm_90, PTX 90"
  )
})

test_that("each GPU gets the nearest code that runs on it", {
  expect_identical(targets_for(c(86L, 61L, 86L), "12.4"), "sm_61, sm_86, PTX 86")
  expect_identical(targets_for(107L, "13.0"), "sm_103, PTX 103")
  expect_identical(targets_for(c(75L, 120L), "12.4"), "sm_75, PTX 90")
  # A Jetson runs no other chip's machine code.
  expect_identical(targets_for(87L, "12.4"), "sm_87, PTX 87")
  expect_identical(targets_for(110L, "12.9"), "PTX 103")
  expect_identical(targets_for(88L, "12.4"), "PTX 86")
})

test_that("a GPU newer than the only toolkit gets PTX, with a warning", {
  record <- cuda_record(fake_machine(list("/usr/local/cuda" = cuda("12.4")), 120L, 13000))
  expect_identical(record$Targets, "PTX 90")
  expect_match(record$Warnings, "12.0, which gets PTX alone.*Install a newer CUDA toolkit")
})

test_that("PTX is not offered to a driver that is too old to compile it", {
  machine <- fake_machine(list("/usr/local/cuda" = cuda("12.9")), 110L, 12080)
  expect_cpu_only(machine, "newer than the driver, which runs CUDA 12.8", "newer NVIDIA driver")
})

test_that("an old toolkit on PATH does not shadow one that has machine code for the GPU", {
  toolkits <- list("/usr" = cuda("12.0"), "/usr/local/cuda-12.9" = cuda("12.9"))
  record <- cuda_record(fake_machine(toolkits, 120L, 13000))
  expect_identical(c(record$CUDA, record$Targets), c("12.9", "sm_120, PTX 120"))
  expect_match(record$Rejected, "/usr/bin/nvcc [(]PATH[)]: CUDA 12.0 is older than")
  expect_identical(cuda_record(fake_machine(toolkits, 86L, 13000))$CUDA, "12.0")
})

test_that("mixed GPUs get a toolkit that serves them all, or else the best there is", {
  both <- c(usual, list("/usr/local/cuda-12.9" = cuda("12.9")))
  expect_identical(
    cuda_record(fake_machine(both, c(89L, 61L), 13000))$Targets, "sm_61, sm_89, PTX 89"
  )
  record <- cuda_record(fake_machine(usual, c(89L, 61L), 13000))
  expect_identical(record$Targets, "sm_89, PTX 89")
  expect_match(record$Warnings, "cannot build for compute capability 6.1. Install CUDA 12")
})

test_that("a GPU too old for every toolkit is told which one it needs", {
  expect_cpu_only(fake_machine(usual, 35L, 11040), "capability 3.5", "Install CUDA 11")
  expect_cpu_only(fake_machine(usual, 30L, 11040), "capability 3.0", "newer GPU")
  named <- fake_machine(usual, env = c(GPUSTATS_CUDA_ARCHS = "7.0,9.0"))
  expect_cpu_only(named, "capability 7.0", "Install CUDA 12")
})

test_that("a toolkit newer than the driver gives way, but not within a major version", {
  both <- c(usual, list("/usr/local/cuda-12.9" = cuda("12.9")))
  record <- cuda_record(fake_machine(both, 86L, 12040))
  expect_identical(record$CUDA, "12.9")
  expect_match(record$Rejected, "CUDA 13.0 is newer than the driver, which runs CUDA 12.4 at most")
  expect_cpu_only(fake_machine(usual, 86L, 12040), "newer than the driver", "driver 580 or later")
})

test_that("the driver of a machine with no GPU is heeded, but rules nothing out", {
  both <- c(usual, list("/usr/local/cuda-12.9" = cuda("12.9")))
  expect_identical(cuda_record(fake_machine(both, driver = 12040))$CUDA, "12.9")
  expect_match(cuda_record(fake_machine(usual, driver = 12040))$Warnings, "newer than the driver")
})

test_that("GPUs that CUDA_VISIBLE_DEVICES hides are built for all the same", {
  smi <- sh_script("[ $# = 0 ] && echo '| CUDA Version: 13.0 |' || printf '8.6\\n9.0\\n'")
  for (visible in list(list("", integer()), list("0", 86L))) {
    machine <- fake_machine(usual, visible[[2]], 13000, c(CUDA_VISIBLE_DEVICES = visible[[1]]))
    put(in_root(machine, "/usr/bin/nvidia-smi"), smi)
    expect_identical(cuda_record(machine)$Targets, "sm_86, sm_90, PTX 90")
  }
})

test_that("nvidia-smi stands in for the driver's version too", {
  # Drivers from 610 print the second.
  for (words in c("CUDA Version", "CUDA UMD Version")) {
    machine <- fake_machine(usual)
    smi <- sh_script(sprintf("[ $# = 0 ] && echo '| 550.54  %s: 12.4   |' || echo 8.6", words))
    put(in_root(machine, "/usr/bin/nvidia-smi"), smi)
    expect_cpu_only(machine, "runs CUDA 12.4 at most", "driver 580")
  }
})
