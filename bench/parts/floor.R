# The path of a library made from `source`, with the toolchain that built the package.
build_library <- function(source, flags = NULL) {
  build <- gpustats:::build_info()
  built <- tempfile("measure", fileext = ".so")
  folders <- strsplit(build[["Libraries"]], "\n")[[1L]]
  stopifnot(system2(build[["Nvcc"]], shQuote(c(
    "-ccbin", build[["Host-Compiler"]], "-std=c++17", "-O3", "-arch=native", "--shared",
    "-Xcompiler=-fPIC", paste0("-I", R.home("include")), source, "-o", built,
    paste0("-L", folders), paste0("-Xlinker=-rpath=", folders), flags
  ))) == 0L)
  built
}

floor_library <- local({
  path <- NULL
  function() {
    if (is.null(path)) {
      path <<- build_library("bench/floor.cu")
    }
    path
  }
})

measure <- function(name, ..., library = floor_library()) {
  .Call(getNativeSymbolInfo(name, dyn_load_once(library)), ...)
}

dyn_load_once <- function(library) {
  loaded <- getLoadedDLLs()[[tools::file_path_sans_ext(basename(library))]]
  if (is.null(loaded)) dyn.load(library) else loaded
}

# The host's share of a call, as an action to time.
host_share <- function(inputs, result_length, library) {
  threads <- gpustats:::thread_count()
  function() measure("host_share", inputs, result_length, threads, library = library)
}

# The floor's other two times. The link carries both directions at once.
device_floor <- function(instructions, bytes_up, bytes_down) {
  rates <- measure("device_rates")
  c(
    arithmetic = instructions / rates[[1L]],
    link = max(bytes_up / rates[[2L]], bytes_down / rates[[3L]])
  )
}
