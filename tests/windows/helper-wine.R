source("../configure/helper-configure.R", local = TRUE, chdir = TRUE)
source("../testthat/helper-compare.R", local = TRUE)
source("../testthat/helper-data.R", local = TRUE)

# Made by scripts/test-windows.
built <- Sys.getenv("GPUSTATS_TEST_FAKE_CUDA")

awkward <- "Program Files (x86) & Büro 漢 it's 100% ^!"

windows_path <- function(paths) {
  paste0("Z:", chartr("/", "\\", paths), recycle0 = TRUE)
}

# As configure.win records them.
slashed_path <- function(paths) {
  paste0("Z:", paths, recycle0 = TRUE)
}

client <- function(..., folder = built) {
  run_command("wine", c(file.path(folder, "client.exe"), ...))
}

# The package's library, and a toolkit with its DLLs in `dll_folder`: list(library, dlls, folders).
local_installation <- function(dll_folder = "bin/x64", frame = parent.frame()) {
  root <- file.path(withr::local_tempdir(.local_envir = frame), awkward)
  dlls <- file.path(root, "CUDA", dll_folder)
  dir.create(dlls, recursive = TRUE)
  file.copy(list.files(file.path(built, "toolkit"), "dll$", full.names = TRUE), dlls)
  file.copy(file.path(built, c("gpustats_cuda.dll", "other_version.dll")), root)
  list(
    root = root, dlls = list.files(dlls, full.names = TRUE),
    library = slashed_path(file.path(root, "gpustats_cuda.dll")),
    folders = slashed_path(file.path(root, "CUDA", c("bin/x64", "bin")))
  )
}

# The client, with a driver where Windows looks for its own DLLs.
local_client_with_driver <- function(frame = parent.frame()) {
  folder <- withr::local_tempdir(.local_envir = frame)
  file.copy(file.path(built, c("client.exe", "driver/nvcuda.dll")), folder)
  folder
}

# What the client computes from `x`, on an instruction set or on a library and its folders.
compute <- function(job, x, on, precision = "double") {
  folder <- local_client_with_driver()
  withr::local_dir(folder)
  writeBin(c(x), "input")
  answer <- client(job, precision, dim(x), on, folder = folder)
  testthat::expect_true(answer$ok, info = paste(answer$output, collapse = "\n"))
  readBin("output", 0, file.size("output") / 8)
}
