# The path of floor.cu's library, built once with the toolchain that built the package.
floor_library <- local({
  path <- NULL
  function() {
    if (is.null(path)) {
      record <- gpustats:::build_record()
      built <- tempfile("floor", fileext = ".so")
      stopifnot(system2(record[["Nvcc"]], shQuote(c(
        "-ccbin", record[["Host-Compiler"]], "-std=c++17", "-O3", "-arch=native", "--shared",
        "-Xcompiler=-fPIC", paste0("-I", R.home("include")), "bench/floor.cu", "-o", built
      ))) == 0L)
      path <<- built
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
