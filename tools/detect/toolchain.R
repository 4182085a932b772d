probe_source <- "tools/probes/toolchain.cu"

# The script through which make, and the probe before it, builds CUDA code. Paths stay out of
# make, which cannot quote them. The host compiler links, since nvcc splits linker flags at
# commas and spaces.
toolchain_script <- function(toolchain) {
  compile <- c(
    toolchain$toolkit$nvcc, "-ccbin", toolchain$host_cxx, "-std=c++17", "-O3", "--fmad=false",
    "--threads=2", "-Xcompiler=-fPIC,-fvisibility=hidden", "-Wno-deprecated-gpu-targets",
    gencode_flags(toolchain$targets)
  )
  # An RPATH, unlike a RUNPATH, wins over the LD_LIBRARY_PATH that R sets.
  link <- c(toolchain$host_cxx, "-shared", "-Wl,--disable-new-dtags,--exclude-libs,ALL")
  search <- lapply(toolchain$library_folders, function(folder) {
    c(paste0("-L", folder), "-Xlinker", "-rpath", "-Xlinker", folder)
  })
  libraries <- c(unlist(search), "-lcudart_static", "-ldl", "-lrt", "-pthread")
  words <- function(x) paste(shQuote(x, "sh"), collapse = " ")
  c(
    "#!/bin/sh",
    "# Written by configure. Usage: compile|link ARGUMENT...",
    "step=$1",
    "shift",
    "case $step in",
    sprintf("compile) exec %s \"$@\" ;;", words(compile)),
    sprintf("link) exec %s \"$@\" %s ;;", words(link), words(libraries)),
    "esac",
    "exit 2"
  )
}

# Compiles and links a small library as the real one will be, and has a new R process load it,
# with cuBLAS. No GPU is needed.
probe_toolchain <- function(toolchain, machine) {
  folder <- tempfile("probe")
  dir.create(folder)
  on.exit(unlink(folder, recursive = TRUE))
  script <- file.path(folder, "toolchain.sh")
  object <- file.path(folder, "probe.o")
  library <- file.path(folder, "probe.so")
  writeLines(toolchain_script(toolchain), script)
  step <- function(name, command, args) {
    answer <- machine$run(command, args)
    if (!answer$ok) {
      reject("the probe does not %s: %s", name, first_error(answer$output))
    }
  }
  step("compile", "sh", c(script, "compile", "-c", probe_source, "-o", object))
  step("link", "sh", c(script, "link", object, "-o", library))
  step("load", file.path(R.home("bin"), "Rscript"), c("--vanilla", "tools/probes/load.R", library))
}

# The first toolkit and host compiler that pass the probe, or NULL; and why the others did not.
find_toolchain <- function(request, gpus, machine) {
  rejected <- character()
  attempt <- function(candidate, action) {
    tryCatch(action, rejected = function(reason) {
      rejected <<- c(rejected, sprintf("%s: %s", candidate, conditionMessage(reason)))
      NULL
    })
  }
  nvccs <- find_nvccs(request, machine)
  for (i in seq_along(nvccs)) {
    candidate <- sprintf("%s (%s)", nvccs[[i]], names(nvccs)[[i]])
    suited <- attempt(candidate, suit_toolkit(nvccs[[i]], request, gpus, machine))
    for (host_cxx in if (!is.null(suited)) find_host_compilers(request, machine)) {
      pairing <- paste(candidate, "with", host_cxx)
      toolchain <- attempt(pairing, try_compiler(suited, host_cxx, machine))
      if (!is.null(toolchain)) {
        return(list(toolchain = toolchain, rejected = rejected))
      }
    }
  }
  list(toolchain = NULL, rejected = rejected)
}

suit_toolkit <- function(nvcc, request, gpus, machine) {
  toolkit <- describe_toolkit(nvcc, machine)
  # Whoever names the architectures may be building for another machine.
  if (length(request$capabilities) > 0L) {
    wanted <- request$capabilities
  } else {
    wanted <- gpus$capabilities
    if (length(wanted) > 0L && isTRUE(unlist(toolkit$version)[[1L]] > gpus$driver)) {
      reject(
        "it is CUDA %s, but the driver runs CUDA %d at most; update the driver",
        format(toolkit$version), gpus$driver
      )
    }
  }
  list(toolkit = toolkit, targets = choose_targets(wanted, toolkit$capabilities))
}

try_compiler <- function(suited, host_cxx, machine) {
  toolchain <- c(suited, list(
    host_cxx = host_cxx,
    library_folders = library_folders(suited$toolkit, host_cxx, machine)
  ))
  probe_toolchain(toolchain, machine)
  toolchain
}
