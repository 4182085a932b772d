# scripts/lint-layers.R, on made-up trees. Each fault must be found, or the lint shows nothing.

lint_tree <- function(...) {
  folder <- withr::local_tempdir()
  file.copy(file.path(top, "tools"), folder, recursive = TRUE)
  files <- list(...)
  Map(put, file.path(folder, "src", names(files)), lapply(files, sprintf, fmt = "#include %s"))
  withr::with_dir(folder, run_command("Rscript", file.path(top, "scripts/lint-layers.R")))
}

test_that("includes that keep to the rules pass", {
  expect_true(lint_tree(
    "base/a.h" = "<vector>", "knn/b.h" = '"base/a.h"', "knn/cpu/c.cpp" = '"knn/b.h"',
    "knn/cuda/d.h" = c("<cub/cub.cuh>", '"knn/b.h"'), "cuda_entry/e.cpp" = '"knn/cuda/d.h"',
    "r_knn.cpp" = c("<Rcpp.h>", '"knn/b.h"')
  )$ok)
})

test_that("each kind of fault is named", {
  expect_fault <- function(message, ...) {
    linted <- lint_tree(...)
    expect_false(linted$ok)
    expect_match(linted$output, message)
  }
  expect_fault("later layer", "base/a.h" = '"knn/b.h"', "knn/b.h" = "<map>")
  expect_fault("later layer", "knn/b.h" = '"r_call.h"', "r_call.h" = "<map>")
  expect_fault("include cycle", "knn/a.h" = '"knn/b.h"', "knn/b.h" = '"knn/a.h"')
  expect_fault("outside a cuda/ folder", "knn/a.h" = "<cuda_runtime_api.h>")
  expect_fault("outside the CUDA library", "r_a.cpp" = '"knn/cuda/b.h"', "knn/cuda/b.h" = "<map>")
  expect_fault("outside a cpu/ folder", "knn/cuda/a.h" = '"knn/cpu/b.h"', "knn/cpu/b.h" = "<map>")
  expect_fault("outside the entry points", "knn/a.cpp" = "<Rinternals.h>")
  expect_fault("relative path", "base/a.h" = '"../knn/b.h"', "knn/b.h" = "<map>")
  expect_fault("in no layer", "pam/a.h" = "<map>")
})
