classic <- matrix(1, 1000, 1000)

test_that("gpuDevices() has a row for each GPU, if there is one", {
  gpus <- gpuDevices()
  expect_named(gpus, c("id", "name", "capability", "memory", "multiprocessors", "double_rate"))
  skip_without_gpu()
  expect_true(gpuAvailable())
  expect_identical(gpus$id[[1]], 0L)
  expect_match(gpus$capability, "^[0-9]+[.][0-9]$")
  expect_true(all(nzchar(gpus$name) & gpus$memory > 1e9 & gpus$double_rate < 1))
})

test_that("chooseGpu() takes an id in range, and returns it as gputools does", {
  for (id in list(-1, 0.5, NA, "0", 0:1)) {
    expect_error(chooseGpu(id), "`deviceId`", class = "gpustats_error_argument")
  }
  expect_identical(getGpuId(), 0L)
  skip_without_gpu()
  expect_identical(withVisible(chooseGpu(0)), list(value = list(0L), visible = TRUE))
  expect_error(chooseGpu(nrow(gpuDevices())), "`deviceId`", class = "gpustats_error_argument")
  expect_identical(getGpuId(), 0L)
})

test_that("with no GPU, cuda is an error and auto says once that it takes the CPU", {
  output <- in_new_process(shell = "export CUDA_VISIBLE_DEVICES=", quote({
    library(gpustats)
    kind <- function(code) class(tryCatch(code, error = identity))[[1]]
    cat(gpuAvailable(), nrow(gpuDevices()), getGpuId(), "\n")
    cat(kind(gpuDist(1, device = "cuda")), kind(chooseGpu(0)), "\n")
    classic <- matrix(1, 1000, 1000)
    cat(length(gpuDist(1:3)), length(gpuDist(classic, device = "cpu")), "\n")
    cat(length(gpuDist(classic)), length(gpuMatMult(classic, classic)), "\n")
  }))
  expect_length(output, 5)
  expect_identical(
    trimws(output[-4]),
    c("FALSE 0 0", "gpustats_error_device gpustats_error_device", "3 499500", "499500 1000000")
  )
  expect_match(output[[4]], "running on the CPU.*(built without CUDA|No NVIDIA|hides every GPU)")
})

test_that("a CUDA library that does not load is a device error that names it", {
  skip_if_not(has_cuda_build(), "built without CUDA")
  output <- in_new_process(quote({
    assign("cuda_library", "/no/such/library.so", gpustats:::the)
    cat(tryCatch(gpustats::gpuDist(1, device = "cuda"), gpustats_error_device = conditionMessage))
  }))
  expect_match(output, "Can't load /no/such/library.so.*Reinstall")
})

test_that("auto keeps small jobs on the CPU, and runs the classic benchmark on the GPU", {
  withr::local_options(gpustats.verbose = TRUE)
  expect_message(gpuDist(USArrests), "ran on cpu.*compute [0-9.]+ ms, total")
  skip_without_gpu()
  expect_message(gpuDist(classic), "ran on cuda.*upload.*compute.*download")
  local_state("card", made_up_card(132, 1 / 2))
  expect_message(gpuMatMult(classic, classic), "ran on cuda")
})

test_that("auto takes the CPU, and says why, when the GPU fails", {
  skip_without_gpu()
  local_state("said_cpu", FALSE)
  withr::local_options(gpustats.memory = 100)
  expect_message(distances <- gpuDist(classic), "gpustats.memory", class = "gpustats_message_cpu")
  expect_identical(range(distances), c(0, 0))
})

test_that("CUDA loads only when a GPU is used, and cuBLAS only for products", {
  skip_without_gpu()
  output <- in_new_process(quote({
    library(gpustats)
    loaded <- function() {
      maps <- readLines("/proc/self/maps")
      cat(any(grepl("gpustats_cuda|libcuda[.]", maps)), any(grepl("libcublas", maps)), "\n")
    }
    x <- matrix(1, 1000, 1000)
    result <- list(gpuDist(x, device = "cpu"), cpuMatMult(x, x), gpuDist(1:3))
    loaded()
    result <- list(gpuDist(x), gpuCrossprod(x[, 1:400]))
    loaded()
    result <- gpuMatMult(x, x, device = "cuda")
    loaded()
  }))
  expect_identical(trimws(output), c("FALSE FALSE", "TRUE FALSE", "TRUE TRUE"))
})

test_that("under \"auto\", a GPU that fails is a warning every time, and one that is full is not", {
  skip_without_gpu()
  local_state("said_cpu", FALSE)
  local_state("card", made_up_card(1000, 1 / 2))
  withr::local_options(gpustats.threads = 1)
  x <- normal_matrix(800, 500)
  expected <- c(gpuDist(x, device = "cpu"))
  failing <- function(kind) {
    hook("dist_cpp", bquote(if (arguments[[7]]$device == "cuda") {
      gpustats:::stop_native("It broke.", .(kind), NULL)
    }))
  }
  for (again in 1:2) {
    expect_warning(
      distances <- with_hooks(c(failing("device")), gpuDist(x)), "GPU failed.*It broke",
      class = "gpustats_warning_device"
    )
    expect_identical(c(distances), expected)
  }
  expect_message(with_hooks(c(failing("memory")), gpuDist(x)), "running on the CPU")
  expect_silent(with_hooks(c(failing("memory")), gpuDist(x)))
  expect_true(gpuAvailable())
})

test_that("the variables that let cuBLAS round more do not change our products", {
  skip_without_gpu()
  withr::local_envvar(
    NVIDIA_TF32_OVERRIDE = "1", CUBLAS_EMULATE_DOUBLE_PRECISION = "1",
    CUBLAS_EMULATION_STRATEGY = "eager", CUBLAS_FIXEDPOINT_EMULATION_MANTISSA_BIT_COUNT = "23"
  )
  errors <- in_new_process(quote({
    set.seed(1)
    x <- matrix(rnorm(512^2), 512)
    for (precision in c("single", "double")) {
      product <- gpustats::gpuMatMult(x, x, "cuda", precision)
      cat(max(abs(product - x %*% x) / abs(x) %*% abs(x)), "\n")
    }
  }))
  expect_lt(as.double(errors[[1]]), 2e-6)
  expect_lt(as.double(errors[[2]]), 1e-14)
})
