#' Check the GPU set-up
#'
#' Prints a checklist: the build, the driver against the toolkit, each GPU and any watchdog on it,
#' variables that change NVIDIA's arithmetic, the libraries that are really loaded, the compilers
#' and flags used, and what was rejected when gpustats was installed.
#' A line that fails ends with what to do next. Mend the first such line first.
#'
#' It raises no error, whatever state the set-up is in. It starts CUDA and loads cuBLAS, which can
#' take a few seconds. It reports cuDNN if there is one, though gpustats does not use it.
#'
#' @return Invisibly, a data frame with a row for each line: the `check`; its `status`, which is
#'   `"ok"`, `"note"` or `"failed"`; the `finding`; and the `remedy`, or `NA` unless it failed.
#' @seealso [gpuSelfTest()] checks the answers, and [gpuBenchmark()] the speed.
#' @examples
#' findings <- gpuDoctor()
#' findings$remedy[findings$status == "failed"]
#' @export
gpuDoctor <- function() {
  findings <- examine(current_setup())
  print_checklist(findings)
  invisible(findings)
}

examine <- function(setup) {
  run_all <- function(checks) do.call(rbind, lapply(checks, run_check, setup))
  findings <- run_all(c(setup_checks(), check_code))
  findings <- unique(rbind(
    findings,
    # After a failure above, this could only say the same less well.
    if (!any(findings$status == "failed")) run_all(list(check_start)),
    run_all(list(check_watchdog, check_math_variables)),
    run_all(list(check_toolkit_libraries, check_solver, check_cudnn)),
    run_all(list(check_compilers, check_cpu, check_install))
  ))
  rownames(findings) <- NULL
  findings
}

# Warnings are dropped, since options(warn = 2) would make them errors.
run_check <- function(check, setup) {
  tryCatch(suppressWarnings(check(setup)), error = function(error) {
    text <- sprintf("A check could not be made (%s).", conditionMessage(error))
    failed("Doctor", text, "Reinstall gpustats.")
  })
}

check_start <- function(setup) {
  # Another package's error may have ended CUDA since it was opened.
  note_gpu_failure()
  failure <- gpu_failure()
  if (is.null(failure)) {
    finding("Start", "ok", sprintf("GPU %d is ready for use", the$gpu))
  } else {
    failed_with("Start", failure)
  }
}

check_watchdog <- function(setup) {
  ids <- which(vapply(setup$driver$gpus, function(gpu) isTRUE(gpu$watchdog), NA)) - 1L
  finding("Watchdog", "note", sprintf(paste(
    "GPU %d has a watchdog, as for a display, which ends a kernel after a few seconds.",
    "Only the factorisation of a very large matrix should take that long"
  ), ids))
}

check_math_variables <- function(setup) {
  set <- variables(setup$machine, "NVIDIA_TF32_OVERRIDE|CUBLAS_.*EMULAT.*")
  finding("Variable", "note", sprintf(
    "%s=%s can let NVIDIA's libraries round more. gpustats overrides it in cuBLAS, not in cuSOLVER",
    names(set), set
  ))
}

check_toolkit_libraries <- function(setup) {
  if (!identical(check_library(setup)$status, "ok")) {
    return(NULL)
  }
  tryCatch(
    {
      files <- strsplit(load_toolkit_cpp(), "\n", fixed = TRUE, useBytes = TRUE)[[1L]]
      folders <- setup$record$Libraries
      foreign <- length(folders) > 0L & !real_path(dirname(files)) %in% folders
      finding("Loaded", ifelse(foreign, "note", "ok"), paste0(
        real_path(files), ifelse(foreign, ", not from the toolkit that built gpustats", "")
      ))
    },
    gpustats_error_device = function(error) failed_with("Loaded", conditionMessage(error))
  )
}

check_solver <- function(setup) {
  if (!identical(check_library(setup)$status, "ok")) {
    return(NULL)
  }
  tryCatch(
    finding("cuSOLVER", "ok", real_path(load_solver_cpp())),
    gpustats_error_device = function(error) {
      # A library that does not load has a `reason`. One that the build did without is no fault.
      if (is.null(error$reason)) {
        return(finding("cuSOLVER", "note", conditionMessage(error)))
      }
      failed_with("cuSOLVER", conditionMessage(error))
    }
  )
}

# It is not loaded, since that copy would then be forced on packages that bring their own.
check_cudnn <- function(setup) {
  machine <- setup$machine
  folders <- c(
    setup$record$Libraries,
    listed_folders(machine, if (machine$os == "windows") "PATH" else "LD_LIBRARY_PATH"),
    find_below(paste0(machine$root, "/usr"), "lib64"),
    find_below(paste0(machine$root, "/usr"), "lib/.*-linux-gnu")
  )
  files <- find_below(folders, "libcudnn[.]so[.][0-9.]+|cudnn64_[0-9]+[.]dll")
  if (length(files) > 0L) {
    file <- files[[1L]]
    text <- sprintf("%s, in %s; gpustats does not need it", cudnn_version(file), dirname(file))
    finding("cuDNN", "note", text)
  }
}

# The library's name may have the major version alone.
cudnn_version <- function(file) {
  header <- existing(file.path(dirname(dirname(file)), "include", "cudnn_version.h"))
  lines <- unlist(lapply(header, readLines))
  parts <- grep("^#define CUDNN_(MAJOR|MINOR|PATCHLEVEL) +[0-9]+", lines, value = TRUE)
  if (length(parts) == 3L) {
    paste(gsub("[^0-9]", "", parts), collapse = ".")
  } else {
    gsub("^libcudnn[.]so[.]|^cudnn64_|[.]dll$", "", basename(file))
  }
}

check_compilers <- function(setup) {
  record <- setup$record
  rbind(
    finding("Compiler", "ok", sprintf("%s, with %s", record$Nvcc, record$`Host-Compiler`)),
    finding("Flags", "ok", record$Flags)
  )
}

check_cpu <- function(setup) {
  tryCatch(
    finding("CPU", "ok", sprintf(
      "%s kernels on %s, built by %s",
      the$instruction_set, format_threads(thread_count()), setup$record$`R-Compiler`
    )),
    gpustats_error_argument = function(error) {
      failed("CPU", conditionMessage(error), "Set options(gpustats.threads = NULL).")
    }
  )
}

check_install <- function(setup) {
  rbind(
    finding("Warning", "note", setup$record$Warnings),
    finding("Rejected", "note", setup$record$Rejected)
  )
}
