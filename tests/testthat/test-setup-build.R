dynamic_section <- function(library) {
  testthat::skip_on_os(c("windows", "mac"))
  testthat::skip_if(Sys.which("readelf") == "", "no readelf")
  system2("readelf", c("-d", shQuote(library)), stdout = TRUE)
}

test_that("the package's own library needs nothing from CUDA", {
  needed <- grep("NEEDED", dynamic_section(getLoadedDLLs()$gpustats[["path"]]), value = TRUE)
  expect_match(needed, "libc[.]", all = FALSE)
  expect_false(any(grepl("libcu", needed)))
})

test_that("the CUDA library finds its toolkit by an RPATH, and links neither R nor the driver", {
  build <- gpustats:::build_info()
  library <- gpustats:::the$cuda_library
  expect_identical(nzchar(library), build[["Backends"]] == "CUDA and CPU")
  expect_false(any(grepl("failed to build", build$Reason)))
  skip_if(is.null(build$Libraries), "no toolkit outside the system's folders")
  section <- dynamic_section(library)
  rpath <- grep("(RPATH)", section, fixed = TRUE, value = TRUE)
  expect_match(rpath, paste(build$Libraries, collapse = ":"), fixed = TRUE)
  expect_false(any(grepl("stubs|NEEDED.*lib(R[.]|cu)", section)))
})

test_that("cuBLAS and cuSOLVER are each loaded only by the first call that needs it", {
  skip_without_gpu()
  skip_if_not(file.exists("/proc/self/maps"), "not Linux")
  output <- in_new_process(quote({
    library(gpustats)
    options(gpustats.device = "cuda")
    for (call in alist(gpuDist(gpuMatrix(diag(3)) + 1), gpuCrossprod(1:3), gpuChol(1))) {
      eval(call)
      mapped <- readLines("/proc/self/maps")
      writeLines(toString(Filter(function(name) any(grepl(name, mapped)), c("cublas", "cusolver"))))
    }
  }))
  expect_identical(output, c("", "cublas", "cublas, cusolver"))
})
