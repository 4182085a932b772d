# Returns the exit status.
configure <- function(args, machine) {
  tryCatch(
    {
      # Objects from other settings would look up to date.
      machine$run("sh", "./cleanup")
      request <- read_request(args, machine)
      decision <- decide_or_give_up(request, machine)
      record <- make_record(decision, request, machine)
      writeLines(c("gpustats configuration", format_record(record)), useBytes = TRUE)
      demands <- find_demands(decision, request)
      if (is.null(decision$toolchain) && length(demands) > 0L) {
        refuse(
          "%s was given, but the CUDA backend cannot be built. %s %s",
          demands[[1L]], decision$reason, decision$remedy
        )
      }
      write_build_files(decision, request, strict = length(demands) > 0L, machine)
      0L
    },
    refused = function(reason) {
      message("ERROR: ", conditionMessage(reason))
      1L
    }
  )
}

# list(toolchain, rejected, gpus, nvccs), with a reason and a remedy in place of a toolchain where
# the CPU backend is built alone.
decide <- function(request, machine) {
  if (request$mode == "off") {
    return(list(reason = "GPUSTATS_CUDA was set to off.", remedy = and_reinstall("Unset it")))
  }
  if (!machine$os %in% c("linux", "windows")) {
    return(list(
      reason = "NVIDIA makes CUDA for Linux and Windows only.",
      remedy = "For a GPU, use a machine with one of those."
    ))
  }
  gpus <- find_gpus(machine)
  home <- request$home
  nvccs <- if (length(home) > 0L) nvccs_named(machine, home) else find_nvccs(machine)
  found <- c(find_toolchain(nvccs, request, gpus, machine), list(gpus = gpus, nvccs = nvccs))
  c(found, if (is.null(found$toolchain)) explain_failure(found$rejected, gpus, request, machine))
}

# A fault of configure's own must not cost the user the CPU package.
decide_or_give_up <- function(request, machine) {
  tryCatch(decide(request, machine), error = function(error) {
    list(
      reason = sprintf("The search for CUDA failed (%s).", first_error(conditionMessage(error))),
      remedy = and_reinstall("Set GPUSTATS_CUDA_HOME to the toolkit's folder")
    )
  })
}

explain_no_toolkit <- function(gpus, machine) {
  no_gpu <- length(gpus$capabilities) == 0L
  no_msvc <- machine$os == "windows" && length(find_msvcs(machine)) == 0L
  needed <- c(if (no_gpu && is.null(gpus$driver)) "its driver", "a CUDA toolkit")
  needed <- c(needed, if (no_msvc) build_tools)
  verb <- if (no_gpu) "If there is a GPU to use, install" else "Install"
  list(
    reason = paste0("No CUDA toolkit was found", if (no_gpu) ", and no NVIDIA GPU", "."),
    remedy = and_reinstall(paste(verb, paste(needed, collapse = " and ")))
  )
}

explain_failure <- function(rejected, gpus, request, machine) {
  rank <- vapply(rejected, `[[`, 0L, "rank")
  none_found <- all(ranks[rank] == "absent")
  if (none_found && length(request$home) == 0L) {
    return(explain_no_toolkit(gpus, machine))
  }
  best <- which.max(rank)
  remedy <- if (none_found) {
    sprintf("Set %s to the folder that holds bin/nvcc", names(request$home))
  } else {
    rejected[[best]]$remedy
  }
  list(
    reason = sprintf("%s: %s.", names(rejected)[[best]], rejected[[best]]$reason),
    remedy = and_reinstall(remedy)
  )
}

# The settings that rule out a quiet fall back to the CPU.
find_demands <- function(decision, request) {
  if (request$mode == "off") {
    return(character())
  }
  c(
    if (request$mode == "required") "GPUSTATS_CUDA=required",
    names(request$home),
    if (length(request$host_cxx) > 0L && any(file.exists(as.character(decision$nvccs)))) {
      "GPUSTATS_HOST_CXX"
    }
  )
}

write_build_files <- function(decision, request, strict, machine) {
  write_record <- function(decision, path) {
    write_file(format_record(make_record(decision, request, machine)), path)
  }
  dir.create(dirname(record_file), showWarnings = FALSE)
  write_record(decision, record_file)
  cuda <- "none"
  if (!is.null(decision$toolchain)) {
    cuda <- if (strict) "strict" else "optional"
    write_file(toolchain_script(decision$toolchain, machine), script_file)
    write_record(after_failed_build(decision), fallback_file)
  }
  write_build_id()
  path <- if (machine$os == "windows") "src/Makevars.win" else "src/Makevars"
  write_file(makevars(cuda, machine), path)
}

after_failed_build <- function(decision) {
  decision$reason <- sprintf(
    "%s with %s passed the probe, but failed to build the CUDA library.",
    decision$toolchain$toolkit$nvcc, decision$toolchain$host_cxx
  )
  decision$remedy <- "Reinstall gpustats with GPUSTATS_CUDA=required, which stops at the error."
  decision$toolchain <- NULL
  decision
}
