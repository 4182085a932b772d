expect_base_answers <- function(on) {
  withr::local_seed(1)
  clean <- normal_matrix(130, 270)
  for (x in list(clean, sprinkle(clean))) {
    for (method in all_methods) {
      expected <- c(suppressWarnings(stats::dist(x, method, p = 2.5)))
      tolerance <- if (method == "minkowski") 1e-14 else 0
      error <- worst_error(compute(method, x, on), expected)
      testthat::expect_lte(error, tolerance, label = paste(method, on[[1]]))
    }
  }
  whole <- round(10 * clean)
  for (precision in c("double", "single")) {
    testthat::expect_identical(compute("product", whole, on, precision), c(tcrossprod(whole)))
  }
  single <- compute("manhattan", whole, on, "single")
  testthat::expect_identical(single, c(stats::dist(whole, "manhattan")))
}

test_that("the CPU backend gives base R's answers with every instruction set", {
  sets <- matches(client("describe")$output, "^cpu (.*)$")
  has_avx2 <- any(grepl("avx2", readLines("/proc/cpuinfo")))
  expect_true(all(c("portable", if (has_avx2) "avx2") %in% sets))
  for (set in sets) {
    expect_base_answers(set)
  }
})

# Debian's MinGW is patched never to write such a move, so one is written by hand.
test_that("configure.win's flags turn an aligned move to the stack into an unaligned one", {
  withr::local_dir(top)
  machine <- list(os = "windows", run = run_command, r_cxx = "x86_64-w64-mingw32-g++-posix")
  source <- withr::local_tempfile(fileext = ".cpp", lines = 'asm("vmovapd %ymm0, (%rsp)");')
  object <- withr::local_tempfile(fileext = ".o")
  move_with <- function(flags) {
    run_r_compiler(machine, c(flags, "-c", source, "-o", object))
    matches(run_command("x86_64-w64-mingw32-objdump", c("-d", object))$output, "^.*(vmov...).*$")
  }
  expect_identical(c(move_with(NULL), move_with(last_flags(machine))), c("vmovapd", "vmovupd"))
})

test_that("the CUDA library's host code gives base R's answers, as a DLL", {
  installation <- local_installation()
  expect_base_answers(c(installation$library, installation$folders))
})

test_that("free memory and the driver's GPUs are read", {
  withr::local_envvar(FAKE_CUDA_GPUS = "61 120")
  output <- client("describe", folder = local_client_with_driver())$output
  memory <- as.double(matches(output, "^memory (.*)$"))
  expect_true(memory > 1e8 && is.finite(memory))
  expect_identical(matches(output, "^gpu (.*)$"), c("61", "120"))
  expect_match(client("describe")$output, "nvcuda.dll was not found", all = FALSE)
})
