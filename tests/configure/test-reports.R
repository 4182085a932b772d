# Failures that other GPU projects' users have reported.
# Those that take a real compiler or loader are in tests/install and tests/windows.

usual <- list("/usr/local/cuda" = cuda("13.0"))

test_that("gputools#14: on Arch, a default g++ that is too new gives way, or its error is shown", {
  arch <- list("/opt/cuda" = cuda("12.4"))
  record <- cuda_record(fake_machine(arch, compilers = c("g++" = 15, "g++-12" = 12)))
  expect_identical(basename(record$`Host-Compiler`), "g++-12")
  expect_cpu_only(
    fake_machine(arch, compilers = c("g++" = 15)),
    "host_config.h:143:2: error: #error -- unsupported GNU version", "Install g[+][+] 13,"
  )
})

test_that("gputools#16: nvcc under Program Files is quoted, and without MSVC the CPU installs", {
  machine <- fake_windows(windows_toolkits("12.9"))
  expect_true(cuda_record(machine)$`Host-Compiler` %in% logged(machine))
  expect_cpu_only(
    fake_windows(windows_toolkits("12.9"), studios = list()),
    "needs Microsoft's C[+][+] compiler", "Install Build Tools for Visual Studio"
  )
})

test_that("gpuRcuda#2: nvcc is never shown R's or Rcpp's headers", {
  machine <- fake_machine(usual, env = c(GPUSTATS_CUDA = "required"))
  folder <- local_source_folder()
  configure_on(machine, folder = folder)
  r_flags <- c("ALL_CPPFLAGS=-I/R/include", "ALL_CXXFLAGS=-Werror=format-security")
  expect_true(make_cuda_library(folder, r_flags))
  expect_identical(unique(grep("^-I", logged(machine), value = TRUE)), "-I.")
  folders <- file.path(top, "src", c("core", "cuda"))
  sources <- list.files(folders, "[.](cpp|cu|h)$", full.names = TRUE)
  expect_false(any(grepl("^#include [<\"](R|r_)", unlist(lapply(sources, readLines)))))
})

test_that("gpuR#32: Windows needs no variable, whether or not there is a toolkit", {
  expect_identical(cuda_record(fake_windows(windows_toolkits("12.9")))$CUDA, "12.9")
  with_gpu <- fake_windows(gpus = 86L, driver = 13000)
  expect_cpu_only(with_gpu, "No CUDA toolkit was found.$", "^Install a CUDA toolkit, then")
  laptop <- fake_windows(studios = list())
  expect_cpu_only(laptop, "and no NVIDIA GPU", "^If there is a GPU.*driver.*toolkit.*Visual Studio")
})

test_that("xgboost#11634: MSVC 14.50 gives way to 14.44, which sees no GCC flag", {
  studios <- list("18/Community" = "14.50.35717", "2022/BuildTools" = "14.44.35207")
  machine <- fake_windows(windows_toolkits("12.9"), studios)
  record <- cuda_record(machine)
  expect_match(record$`Host-Compiler`, "14.44.35207")
  expect_match(record$Rejected, "14.50.35717.*unsupported Microsoft Visual Studio")
  expect_true("-Xcompiler=-MT,-EHsc,-nologo" %in% logged(machine))
  expect_false(any(grepl("-fPIC|-m64|^-Wl|-pthread", logged(machine))))
})

test_that("xgboost#8493: a GPU of capability 6.1 gets CUDA 12, or is told to", {
  both <- c(usual, list("/usr/local/cuda-12.9" = cuda("12.9")))
  record <- cuda_record(fake_machine(both, 61L, 13000))
  expect_identical(c(record$CUDA, record$Targets), c("12.9", "sm_61, PTX 61"))
  expect_cpu_only(fake_machine(usual, 61L, 13000), "capability 6.1", "Install CUDA 12,")
})

test_that("cuda.ml#210: unknown versions are ordered as numbers, and judged by the probe", {
  future <- function(error = "") {
    list(
      "/usr/local/cuda-14.10" = cuda("14.10", error = error, codes = 150),
      "/usr/local/cuda-14.9" = cuda("14.9", codes = 150)
    )
  }
  record <- cuda_record(fake_machine(future(), 150L, 14100))
  expect_identical(c(record$CUDA, record$Targets), c("14.10", "sm_150, PTX 150"))
  record <- cuda_record(fake_machine(future("error: something new"), 150L, 14100))
  expect_identical(record$CUDA, "14.9")
  expect_match(record$Rejected, "does not compile [(]error: something new")
})

test_that("cuda.ml#208: a conda compiler that cannot link gives way to the next", {
  env <- c(PATH = "<root>/conda/bin:<root>/usr/bin")
  machine <- fake_machine(list("/conda" = cuda("12.9", targets_layout())), env = env)
  error <- "ld: cannot find /lib64/libpthread.so.0"
  put_compiler(in_root(machine, "/conda/bin/g++"), 12, machine, link_error = error)
  record <- cuda_record(machine)
  expect_identical(record$`Host-Compiler`, in_root(machine, "/usr/bin/g++"))
  expect_match(record$Rejected, paste0("does not link (", error), fixed = TRUE)
})

test_that("candle#733: an nvidia-smi that fails, hangs or says N/A puts no junk in -gencode", {
  answers <- c(
    "echo 'Field \"compute_cap\" is not a valid field to query.'; echo 8.6; exit 2",
    "exec sleep 100", "echo '[N/A]'", "echo 'NVIDIA-SMI has failed'"
  )
  for (answer in answers) {
    machine <- fake_machine(usual)
    put(in_root(machine, "/usr/bin/nvidia-smi"), sh_script(answer))
    expect_identical(cuda_record(machine)$Targets, cuda_record(fake_machine(usual))$Targets)
  }
  driver_470 <- fake_machine(list("/usr/local/cuda" = cuda("11.8")), 75L, 11040)
  put(in_root(driver_470, "/usr/bin/nvidia-smi"), sh_script(answers[[1]]))
  expect_identical(cuda_record(driver_470)$Targets, "sm_75, PTX 75")
})

test_that("whisper.cpp#876: CUDA 11.5, the last resort, gives a GPU of 8.9 sm_86 plus PTX", {
  ubuntu <- list("/usr" = cuda("11.5"))
  record <- cuda_record(fake_machine(ubuntu, 89L, 12040))
  expect_identical(record$Targets, "sm_86, PTX 86")
  expect_match(record$Warnings, "older than gpustats supports")
  newer <- list("/opt/cuda" = cuda("12.4"))
  expect_identical(cuda_record(fake_machine(c(ubuntu, newer), 89L, 12040))$CUDA, "12.4")
})

test_that("cuda-samples#378: a clash with glibc leads to the next toolkit, and is not put on gcc", {
  clash <- list("/usr/local/cuda" = cuda("12.9", error = paste(
    "/usr/include/x86_64-linux-gnu/bits/mathcalls.h(79): error: exception specification is",
    "incompatible with that of previous function \"cospi\""
  )))
  compilers <- c("g++" = 15, "g++-14" = 14)
  newer <- list("/opt/cuda" = cuda("13.0"))
  expect_identical(cuda_record(fake_machine(c(clash, newer), compilers = compilers))$CUDA, "13.0")
  expect_cpu_only(fake_machine(clash, compilers = compilers), "newer glibc", "^Install a newer")
  pascal <- fake_machine(c(clash, newer), 61L, 13000, compilers = compilers)
  expect_cpu_only(pascal, "newer glibc", "conda-forge's cuda-nvcc 12")
})
