# Diagnoses why the GPU cannot be used, for the errors of `device = "cuda"` and for gpuDoctor().
# Each diagnose_*() takes current_setup(), and returns checklist rows, or NULL if it does not apply.

# The machine, the build info and the driver, each evaluated when a check first needs it.
current_setup <- function() {
  setup <- new.env(parent = emptyenv())
  delayedAssign("machine", this_machine(), assign.env = setup)
  delayedAssign("build", build_info(), assign.env = setup)
  delayedAssign("driver", ask_driver(), assign.env = setup)
  setup
}

# Returns list(file, status, version, gpus), or list(absent) with the system's reason. NULL in a
# forked child, which must not call the driver, and on macOS, for which NVIDIA has none.
ask_driver <- function() {
  if (is_forked() || Sys.info()[["sysname"]] == "Darwin") {
    return(NULL)
  }
  tryCatch(ask_driver_cpp(), gpustats_error_device = function(error) {
    list(absent = sub("^[^(]*[(](.*)[)][.]$", "\\1", error$reason, useBytes = TRUE))
  })
}

# The checks that must pass for any GPU to work, in the order in which to fix them.
setup_checks <- function() {
  list(diagnose_process, diagnose_build, diagnose_library, diagnose_driver, diagnose_gpus)
}

# The text and remedy of the first check that fails, or NULL.
first_failure <- function(checks, setup = current_setup()) {
  for (check in checks) {
    checklist <- check(setup)
    if (any(checklist$status == "failed")) {
      return(as_sentences(checklist)[checklist$status == "failed"][[1L]])
    }
  }
  NULL
}

diagnose_process <- function(setup) {
  if (is_forked()) {
    failed_row(
      "Process", "CUDA does not work in a forked process, as under mclapply().",
      "Use the PSOCK workers of parallel::makeCluster()."
    )
  }
}

diagnose_build <- function(setup) {
  build <- setup$build
  if (build$Backends != "CPU only") {
    return(checklist_row("Build", "ok", sprintf("CUDA %s and CPU backends", build$CUDA)))
  }
  # If configure did not look for GPUs, it did not look for toolkits either.
  nvccs <- if (!is.null(build$GPUs)) existing(find_nvccs(setup$machine))
  new <- setdiff(real_path(as.character(nvccs)), build$Toolkits)
  if (length(new) > 0L) {
    failed_row(
      "Build", sprintf("gpustats was built without CUDA, before %s was in sight.", new[[1L]]),
      "Reinstall gpustats."
    )
  } else {
    failed_row("Build", paste("gpustats was built without CUDA.", build$Reason), build$Remedy)
  }
}

diagnose_library <- function(setup) {
  if (setup$build$Backends == "CPU only" || is_forked()) {
    return(NULL)
  }
  if (!has_cuda_build()) {
    return(failed_row("Library", "The CUDA library of gpustats is missing.", "Reinstall gpustats."))
  }
  tryCatch(
    {
      open_cuda_library()
      checklist_row("Library", "ok", real_path(the$cuda_library))
    },
    gpustats_error_device = function(error) failed_row_from("Library", conditionMessage(error))
  )
}

# The CUresult codes of a driver that works, but sees no GPU.
no_gpu_statuses <- c(no_device = 100L, invalid_device = 101L)

diagnose_driver <- function(setup) {
  driver <- setup$driver
  if (is.null(driver)) {
    return(NULL)
  }
  toolkit <- if (!is.null(setup$build$CUDA)) numeric_version(setup$build$CUDA)
  if (!is.null(driver$absent)) {
    text <- sprintf("No NVIDIA driver was found (%s).", driver$absent)
    return(failed_row("Driver", text, remedy_for_no_driver(setup$machine, toolkit)))
  }
  if (!driver$status %in% c(0L, no_gpu_statuses)) {
    return(driver_fault(driver))
  }
  version <- as_cuda_version(driver$version)
  runs <- sprintf("runs CUDA %s", if (is.null(version)) "of some version" else version)
  if (!is.null(toolkit) && driver_is_too_old(version, toolkit)) {
    text <- sprintf("The NVIDIA driver is too old: it %s, and gpustats needs %s.", runs, toolkit)
    return(failed_row("Driver", text, sprintf("Install %s.", driver_for(toolkit))))
  }
  against <- if (is.null(toolkit)) "" else sprintf(", which suits the toolkit's %s", toolkit)
  checklist_row("Driver", "ok", sprintf("%s %s%s", real_path(driver$file), runs, against))
}

remedy_for_no_driver <- function(machine, toolkit) {
  driver <- if (is.null(toolkit)) "NVIDIA's driver" else driver_for(toolkit)
  if (length(variables(machine, "(APPTAINER|SINGULARITY)_CONTAINER")) > 0L) {
    "Start the container with --nv."
  } else if (any(file.exists(paste0(machine$root, c("/.dockerenv", "/run/.containerenv"))))) {
    "Start the container with --gpus all, on a host that has a GPU."
  } else if (length(wsl_driver_folder(machine)) > 0L) {
    sprintf("Install %s in Windows, not in WSL.", driver)
  } else if (in_slurm_job(machine)) {
    slurm_remedy
  } else {
    sprintf("Install %s, or move to a machine that has a GPU.", driver)
  }
}

in_slurm_job <- function(machine) {
  length(variables(machine, "SLURM_JOB_ID")) > 0L
}

slurm_remedy <- "Ask Slurm for a GPU, as with --gres=gpu:1."

driver_fault <- function(driver) {
  fault <- function(format, remedy) failed_row("Driver", sprintf(format, driver$file), remedy)
  switch(as.character(driver$status),
    "34" = fault(
      "%s is a stub from a CUDA toolkit, loaded in place of the NVIDIA driver.",
      "Take its folder off LD_LIBRARY_PATH, then restart R."
    ),
    "802" = fault(
      "%s says that the system's GPUs are not ready.", "Start the service nvidia-fabricmanager."
    ),
    "803" = fault(
      "%s does not match the driver's kernel module, as after an update.", "Restart the machine."
    ),
    "804" = fault(
      "%s is a forward-compatible driver, which this GPU does not support.",
      "Remove the package cuda-compat."
    ),
    fault(paste0("%s fails to start, with CUDA error ", driver$status, "."), "Restart the machine.")
  )
}

diagnose_gpus <- function(setup) {
  driver <- setup$driver
  if (!isTRUE(driver$status %in% c(0L, no_gpu_statuses))) {
    return(NULL)
  }
  gpus <- gpu_table(driver)
  if (nrow(gpus) == 0L) {
    return(no_gpu_fault(setup$machine, driver))
  }
  checklist_row(paste("GPU", gpus$id), "ok", sprintf(
    "%s, compute capability %s, %s, double precision at 1/%.0f of single",
    gpus$name, gpus$capability, vapply(gpus$memory, format_bytes, ""), 1 / gpus$double_rate
  ))
}

no_gpu_fault <- function(machine, driver) {
  visible <- machine$env["CUDA_VISIBLE_DEVICES"]
  in_slurm <- in_slurm_job(machine)
  wsl <- wsl_driver_folder(machine)
  # A list that starts with 0 shows the first GPU, if there is one.
  if (!is.na(visible) && !grepl("^0(,|$)", visible)) {
    failed_row(
      "GPU", sprintf("CUDA_VISIBLE_DEVICES is \"%s\", which hides every GPU.", visible),
      if (in_slurm) slurm_remedy else "Unset it, then restart R."
    )
  } else if (length(wsl) > 0L && !startsWith(driver$file, dirname(wsl))) {
    failed_row(
      "GPU", sprintf("%s is a Linux driver, which sees no GPU under WSL.", driver$file),
      "Remove the package that holds it."
    )
  } else {
    failed_row(
      "GPU", "The NVIDIA driver sees no GPU.",
      if (in_slurm) slurm_remedy else "Run nvidia-smi, which tells whether the card works."
    )
  }
}

# Whether the build holds code for the GPUs with these ids, by default all.
diagnose_gpu_code <- function(setup, ids = seq_along(setup$driver$gpus) - 1L) {
  build <- setup$build
  if (is.null(build$Targets)) {
    return(NULL)
  }
  capabilities <- vapply(setup$driver$gpus, `[[`, 0L, "capability")
  runs <- vapply(capabilities, has_code_for, NA, build, as_cuda_version(setup$driver$version))
  lacking <- intersect(ids, which(!runs) - 1L)
  if (length(lacking) == 0L) {
    return(checklist_row("GPU code", "ok", build$Targets))
  }
  do.call(rbind, lapply(lacking, function(id) {
    capability <- capabilities[[id + 1L]]
    failed_row("GPU code", sprintf(
      "gpustats has no code for GPU %d, of compute capability %s: it was built for %s.",
      id, format_capabilities(capability), build$Targets
    ), remedy_for_no_code(capability, build))
  }))
}

has_code_for <- function(capability, build, driver) {
  targets <- strsplit(build$Targets, ", ", fixed = TRUE)[[1L]]
  numbers <- as.integer(gsub("[^0-9]", "", targets))
  is_ptx <- startsWith(targets, "PTX")
  # A driver compiles only the PTX of toolkits that are no newer than itself.
  usable <- ifelse(is_ptx, !isTRUE(driver < build$CUDA), numbers %/% 10L == capability %/% 10L)
  any(usable & numbers <= capability)
}

remedy_for_no_code <- function(capability, build) {
  last <- last_major_for(capability)
  if (last < 11L) {
    "Use a newer GPU."
  } else if (last < major_of(numeric_version(build$CUDA))) {
    sprintf("Install CUDA %d, then reinstall gpustats.", last)
  } else {
    "Reinstall gpustats on this machine, with GPUSTATS_CUDA_ARCHS unset."
  }
}
