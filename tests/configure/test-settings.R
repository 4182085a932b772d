usual <- list("/usr/local/cuda" = cuda("13.0"))

test_that("what the user demands and cannot have fails the install, with the remedy", {
  cases <- list(
    "GPUSTATS_CUDA=required.*a CUDA toolkit" = fake_machine(env = c(GPUSTATS_CUDA = "required")),
    "auto, required or off" = fake_machine(usual, env = c(GPUSTATS_CUDA = "yes")),
    "GPUSTATS_CUDA_HOME was given.*/none/bin/nvcc.*Set GPUSTATS_CUDA_HOME to the folder" =
      fake_machine(usual, env = c(GPUSTATS_CUDA_HOME = "/none")),
    "GPUSTATS_CUDA_ARCHS" = fake_machine(usual, env = c(GPUSTATS_CUDA_ARCHS = "ampere")),
    "must list capabilities" = fake_machine(usual, env = c(GPUSTATS_CUDA_ARCHS = "12")),
    "quote that is not closed" = fake_machine(usual, env = c(GPUSTATS_NVCC_FLAGS = "-I'a b")),
    "GPUSTATS_HOST_CXX was given.*later than 15" = fake_machine(
      usual,
      compilers = c("g++" = 12, "g++-16" = 16), env = c(GPUSTATS_HOST_CXX = "g++-16")
    ),
    "GPUSTATS_HOST_CXX was given.*no such compiler" =
      fake_machine(usual, env = c(GPUSTATS_HOST_CXX = "icpx"))
  )
  for (reason in names(cases)) {
    result <- configure_on(cases[[reason]])
    expect_identical(result$status, 1L)
    expect_match(result$said, paste0("ERROR: .*", reason))
    expect_identical(result$files, "cleanup")
  }
})

test_that("the overrides win over detection", {
  toolkits <- c(usual, list("/srv/other" = cuda("12.4")))
  env <- c(
    GPUSTATS_CUDA_HOME = "<root>/srv/other", GPUSTATS_CUDA_ARCHS = "6.1, sm_80;90",
    GPUSTATS_HOST_CXX = "g++-9"
  )
  compilers <- c("g++" = 12, "g++-9" = 9)
  record <- cuda_record(fake_machine(toolkits, 75L, 13000, env, compilers))
  expect_identical(record$CUDA, "12.4")
  expect_identical(record$Targets, "sm_61, sm_80, sm_90, PTX 90")
  expect_identical(basename(record$`Host-Compiler`), "g++-9")
  machine <- fake_machine(toolkits)
  argument <- paste0("--with-cuda=", machine$root, "/srv/other")
  expect_identical(cuda_record(machine, argument)$CUDA, "12.4")
  expect_cpu_only(fake_machine(usual, env = c(GPUSTATS_CUDA = "off")), "set to off", "Unset it")
})

test_that("GPUSTATS_CUDA_HOME may name the toolkit, its bin folder or its nvcc", {
  for (ending in c("/", "/bin", "/bin/nvcc")) {
    env <- c(GPUSTATS_CUDA_HOME = paste0("<root>/srv/other", ending))
    machine <- fake_machine(c(usual, list("/srv/other" = cuda("12.4"))), env = env)
    expect_identical(cuda_record(machine)$Nvcc, in_root(machine, "/srv/other/bin/nvcc"))
  }
})

test_that("a stale CUDA_HOME is reported and skipped", {
  record <- cuda_record(fake_machine(usual, env = c(CUDA_HOME = "/gone")))
  expect_identical(record$Rejected, "/gone/bin/nvcc (CUDA_HOME): there is no such file")
  result <- expect_cpu_only(fake_machine(env = c(CUDA_HOME = "/gone")), "No CUDA", "CUDA toolkit")
  expect_match(result$record$Rejected, "CUDA_HOME")
})

test_that("GPUSTATS_NVCC_FLAGS can add the folders of a toolkit that is split up", {
  split <- list("/store/nvcc" = cuda("13.0", layout(include = "../a b/dev", cublas = "../a b/lib")))
  env <- c(CUDA_HOME = "<root>/store/nvcc")
  expect_cpu_only(fake_machine(split, env = env), "lacks cuBLAS", "Add cuBLAS")
  flags <- c(GPUSTATS_NVCC_FLAGS = "-I'<root>/store/a b/dev' \"-L<root>/store/a b/lib\"")
  machine <- fake_machine(split, env = c(env, flags))
  expect_match(cuda_record(machine)$Libraries, "/store/a b/lib$")
})

test_that("paths with spaces, quotes and other letters reach the compiler and the linker whole", {
  folder <- "/a b's \"c\" $HOME `id` #%,é漢"
  env <- c(CUDA_HOME = paste0("<root>", folder), NVCC_CCBIN = paste0("<root>", folder, "/cxx"))
  machine <- fake_machine(stats::setNames(list(cuda("13.0")), folder), env = env)
  put_compiler(in_root(machine, paste0(folder, "/cxx")), 12, machine)
  record <- cuda_record(machine)
  expect_identical(record$`Host-Compiler`, in_root(machine, paste0(folder, "/cxx")))
  expect_identical(record$Libraries, in_root(machine, paste0(folder, "/lib64")))
  expect_true(record$Libraries %in% logged(machine))
})

test_that("configuring again with other settings leaves nothing stale", {
  folder <- local_source_folder()
  fresh <- configure_on(fake_machine(usual, env = c(GPUSTATS_CUDA = "off")))$files
  configure_on(fake_machine(usual), folder = folder)
  built <- c(
    "r_all.cc", "r_all.o", "knn/cuda/top_k_kernels.cuda.o", "cuda_all.cuda.obj",
    "gpustats.so", "gpustats_cuda.so", "gpustats_cuda.dll", "gpustats_cuda.lib",
    "nvcc-work.123/tmpxft", "Makevars.win"
  )
  lapply(file.path(folder, "src", built), put)
  again <- configure_on(fake_machine(usual, env = c(GPUSTATS_CUDA = "off")), folder = folder)
  expect_identical(again$files, fresh)
  expect_identical(again$record$Backends, "CPU only")
})

test_that("a build that fails after the probe leaves the CPU package, unless CUDA was demanded", {
  make_library <- function(env) {
    machine <- fake_machine(usual, env = env)
    folder <- local_source_folder()
    configure_on(machine, folder = folder)
    put_toolkit(in_root(machine, names(usual)), cuda("13.0", error = "error: no"), machine)
    put_compiler(in_root(machine, "/usr/bin/g++"), 11, machine, link_error = "no such file")
    ok <- make_cuda_library(folder)
    c(read_record(file.path(folder, "inst/build-record.dcf")), ok = ok)
  }
  optional <- make_library(character())
  expect_true(optional$ok)
  expect_identical(optional$Backends, "CPU only")
  expect_match(optional$Reason, "failed to build")
  expect_false(make_library(c(GPUSTATS_CUDA = "required"))$ok)
})

test_that("a build takes two cores, unless the user has chosen how many", {
  jobs <- function(...) {
    result <- configure_on(fake_machine(usual, env = c(GPUSTATS_CUDA = "off", ...)))
    grep("^MAKEFLAGS", result$makevars, value = TRUE)
  }
  expect_identical(jobs(), "MAKEFLAGS = -j2")
  expect_identical(jobs(MAKEFLAGS = "-s"), "MAKEFLAGS = -j2")
  expect_length(jobs(MAKEFLAGS = "-s -j1"), 0)
  expect_length(jobs(MAKE = "make --jobs=8"), 0)
})

test_that("macOS gets the CPU backend, with no OpenMP, libdl or GNU make syntax", {
  result <- expect_cpu_only(fake_machine(os = "darwin"), "Linux and Windows only", "For a GPU")
  expect_false(any(grepl("OPENMP|openmp|-ldl|%|[:+?]=|\\$\\((shell|wildcard)", result$makevars)))
})
