oldest_cuda <- "11.8"

# The nvcc of every toolkit that may be here, best first, each named for where it was found.
find_nvccs <- function(request, machine) {
  nvcc_in <- function(homes) stats::setNames(file.path(homes, "bin", "nvcc"), names(homes))
  from <- function(source, paths) stats::setNames(paths, rep(source, length(paths)))
  if (length(request$home) > 0L) {
    return(nvcc_in(request$home))
  }
  local <- paste0(machine$root, "/usr/local")
  usual <- nvcc_in(c(
    variables(machine, "CONDA_PREFIX"),
    file.path(local, "cuda"),
    newest_first(list.files(local, "^cuda-[0-9.]+$", full.names = TRUE)),
    paste0(machine$root, c("/opt/cuda", "/usr"))
  ))
  nvccs <- c(
    nvcc_in(variables(machine, c("CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"))),
    from("PATH", on_path(machine, "^nvcc$")),
    from("usual place", usual[file.exists(usual)])
  )
  nvccs[!duplicated(normalizePath(nvccs, mustWork = FALSE))]
}

# Asks nvcc itself: list(nvcc, version, capabilities).
describe_toolkit <- function(nvcc, machine) {
  if (!file.exists(nvcc)) {
    reject("there is no such file")
  }
  # Run through a symbolic link, nvcc does not find its headers.
  nvcc <- normalizePath(nvcc)
  banner <- machine$run(nvcc, "--version")$output
  version <- regmatches(banner, regexpr("(?<=release )[0-9]+[.][0-9]+", banner, perl = TRUE))
  if (length(version) == 0L) {
    reject("it does not run: %s", first_error(banner))
  }
  version <- numeric_version(version[[1L]])
  if (version < oldest_cuda) {
    reject("it is CUDA %s, and gpustats needs %s or later", format(version), oldest_cuda)
  }
  capabilities <- matching_numbers(machine$run(nvcc, "--list-gpu-code")$output, "^sm_([0-9]+)$")
  if (length(capabilities) == 0L) {
    reject("it lists no GPU architectures")
  }
  list(nvcc = nvcc, version = version, capabilities = sort(capabilities))
}

# Where this nvcc links from. Never the stubs, which would stand in for the driver at run time.
library_folders <- function(toolkit, host_cxx, machine) {
  plan <- machine$run(toolkit$nvcc, c("--dryrun", "-ccbin", host_cxx, "-c", probe_source))$output
  flags <- split_words(sub("^[^=]*=", "", grep("^#\\$ LIBRARIES=", plan, value = TRUE)))
  folders <- c(
    sub("^-L", "", grep("^-L", flags, value = TRUE)),
    file.path(dirname(dirname(toolkit$nvcc)), c("lib64", "lib"))
  )
  holds_cuda <- function(folder) length(list.files(folder, "^libcu(blas[.]so|dart_static)")) > 0L
  folders <- unique(normalizePath(Filter(holds_cuda, folders)))
  # The system's folders are searched anyway, and in an rpath they would shadow R's own.
  folders[basename(folders) != "stubs" & !grepl("^/usr/lib(64|/[^/]+-linux-gnu)?$", folders)]
}

# Host compilers to offer nvcc, best first.
find_host_compilers <- function(request, machine) {
  if (length(request$host_cxx) > 0L) {
    return(request$host_cxx)
  }
  # R's setting may have a launcher before the compiler, and flags after it.
  r_cxx <- grep("^-|(^|/)s?ccache$", machine$r_cxx, value = TRUE, invert = TRUE)[[1L]]
  unique(unname(c(
    variables(machine, c("NVCC_CCBIN", "CUDAHOSTCXX")),
    if (basename(r_cxx) == r_cxx) c(on_path_named(machine, r_cxx), r_cxx)[[1L]] else r_cxx,
    on_path_named(machine, "g++"),
    newest_first(on_path(machine, "^g[+][+]-[0-9]+$")),
    on_path_named(machine, "clang++"),
    newest_first(on_path(machine, "^clang[+][+]-[0-9]+$"))
  )))
}

on_path_named <- function(machine, name) {
  on_path(machine, paste0("^", gsub("([+.])", "[\\1]", name), "$"))
}
