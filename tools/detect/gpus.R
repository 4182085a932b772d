# list(capabilities, driver): those of the machine's GPUs, and the newest CUDA version that its
# driver runs, or NULL. A driver that hangs or fails counts as no GPU.
find_gpus <- function(machine) {
  found <- run_driver_probe(machine)
  # nvidia-smi also sees the GPUs that this variable hides today, and that may be used tomorrow.
  if (length(found$capabilities) > 0L && !"CUDA_VISIBLE_DEVICES" %in% names(machine$env)) {
    return(found)
  }
  listed <- ask_nvidia_smi(machine)
  list(
    capabilities = unique(c(found$capabilities, listed$capabilities)),
    driver = if (is.null(found$driver)) listed$driver else found$driver
  )
}

run_driver_probe <- function(machine) {
  program <- program_file(machine, tempfile("gpus"))
  on.exit(unlink(program))
  sources <- c(
    "tools/probes/gpus.cpp", file.path("src", c("platform/nvidia_driver.cpp", loader_sources))
  )
  build <- c("-std=c++17", "-Isrc", sources, "-o", program, loader_libraries(machine))
  output <- if (run_r_compiler(machine, build)$ok) output_if_ok(machine, program)
  list(
    capabilities = unique(as.integer(matches(output, "^gpu ([1-9][0-9]+)$"))),
    driver = as_cuda_version(as.integer(matches(output, "^driver ([0-9]+)$")))
  )
}

ask_nvidia_smi <- function(machine) {
  folders <- c(wsl_driver_folder(machine), listed_folders(machine))
  smi <- utils::head(existing(file.path(folders, program_file(machine, "nvidia-smi"))), 1L)
  if (length(smi) == 0L) {
    return(list())
  }
  listed <- output_if_ok(machine, smi, c("--query-gpu=compute_cap", "--format=csv,noheader"))
  capabilities <- matches(listed, "^([1-9][0-9]?[.][0-9])$")
  # Drivers from 610 add "UMD".
  pattern <- "^.*CUDA (?:UMD )?Version *: *([0-9]+[.][0-9]+).*$"
  version <- matches(output_if_ok(machine, smi), pattern)
  list(
    capabilities = as.integer(sub(".", "", capabilities, fixed = TRUE)),
    driver = if (length(version) > 0L) numeric_version(version[[1L]])
  )
}

output_if_ok <- function(machine, command, args = character()) {
  answer <- machine$run(command, args, timeout = 30)
  if (answer$ok) answer$output
}
