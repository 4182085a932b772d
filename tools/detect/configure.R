# Returns the exit status.
configure <- function(args, machine) {
  tryCatch(
    {
      request <- read_request(args, machine)
      decision <- decide(request, machine)
      record <- make_record(decision, request)
      print_summary(record)
      insist(decision, request)
      write_build_files(decision, record, machine)
      0L
    },
    refused = function(reason) {
      message("ERROR: ", conditionMessage(reason))
      1L
    }
  )
}

# list(toolchain, gpus, rejected, reason), with a reason in place of a toolchain for the CPU alone.
decide <- function(request, machine) {
  if (request$mode == "off") {
    return(list(reason = "GPUSTATS_CUDA was set to off. Unset it and reinstall gpustats."))
  }
  if (machine$os != "linux") {
    return(list(reason = "The CUDA backend is built on Linux only."))
  }
  gpus <- find_gpus(machine)
  found <- find_toolchain(request, gpus, machine)
  reason <- if (!is.null(found$toolchain)) {
    NULL
  } else if (length(found$rejected) > 0L) {
    sprintf("No CUDA toolkit worked. %s. Mend that and reinstall gpustats.", found$rejected[[1L]])
  } else {
    paste(
      "No CUDA toolkit was found.",
      "Install one, or set GPUSTATS_CUDA_HOME to its folder, and reinstall gpustats."
    )
  }
  c(found, list(gpus = gpus, reason = reason))
}

# A toolkit or compiler that the user has named is never quietly passed over.
insist <- function(decision, request) {
  if (!is.null(decision$toolchain) || request$mode == "off") {
    return()
  }
  demands <- c(
    if (request$mode == "required") "GPUSTATS_CUDA=required",
    names(request$home),
    if (length(request$host_cxx) > 0L && length(decision$rejected) > 0L) "GPUSTATS_HOST_CXX"
  )
  if (length(demands) > 0L) {
    refuse("%s was given, but the CUDA backend cannot be built. %s", demands[[1L]], decision$reason)
  }
}

make_record <- function(decision, request) {
  toolchain <- decision$toolchain
  seen <- decision$gpus$capabilities
  c(
    Backends = if (is.null(toolchain)) "CPU only" else "CUDA and CPU",
    Reason = decision$reason,
    GPUs = if (length(seen) > 0L) paste("compute capability", format_capabilities(seen)),
    GPUs = if (length(seen) == 0L && !is.null(decision$gpus)) "none in sight",
    if (!is.null(toolchain)) {
      c(
        CUDA = format(toolchain$toolkit$version),
        Nvcc = toolchain$toolkit$nvcc,
        `Host-Compiler` = toolchain$host_cxx,
        Targets = format_targets(toolchain$targets),
        Rpath = paste(toolchain$library_folders, collapse = ":")
      )
    },
    R = sprintf("%s, with headers in %s", getRversion(), R.home("include")),
    Rejected = paste(decision$rejected, collapse = "\n"),
    Ignored = paste(request$ignored, collapse = " ")
  )
}

print_summary <- function(record) {
  record <- record[nzchar(record)]
  values <- gsub("\n", paste0("\n", strrep(" ", 17L)), record, fixed = TRUE)
  writeLines(c("gpustats configuration", sprintf("  %-14s %s", paste0(names(record), ":"), values)))
}

write_build_files <- function(decision, record, machine) {
  # Objects from other settings would look up to date.
  machine$run("sh", "./cleanup")
  with_cuda <- !is.null(decision$toolchain)
  if (with_cuda) {
    writeLines(toolchain_script(decision$toolchain), "src/cuda-toolchain.sh")
  }
  writeLines(
    makevars(exact_arithmetic_flags(machine), with_cuda, machine),
    if (machine$os == "windows") "src/Makevars.win" else "src/Makevars"
  )
  dir.create("inst", showWarnings = FALSE)
  record <- record[nzchar(record)]
  write.dcf(t(record), "inst/build-record.dcf", keep.white = names(record))
}
