# The GPUs in sight: list(capabilities, driver). `driver` is the newest CUDA major version that
# the driver runs, or NA. A driver that hangs or fails counts as no GPU.
find_gpus <- function(machine) {
  program <- tempfile("gpus")
  on.exit(unlink(program))
  build <- c(machine$r_cxx[-1L], "tools/probes/gpus.cpp", "-o", program, "-ldl")
  if (machine$run(machine$r_cxx[[1L]], build)$ok) {
    answer <- machine$run(program, timeout = 60)
    if (answer$ok) {
      return(list(
        capabilities = matching_numbers(answer$output, "^gpu ([0-9]+)$"),
        driver = matching_numbers(answer$output, "^driver ([0-9]+)$")[1L]
      ))
    }
  }
  list(capabilities = ask_nvidia_smi(machine), driver = NA_integer_)
}

ask_nvidia_smi <- function(machine) {
  query <- c("--query-gpu=compute_cap", "--format=csv,noheader")
  answer <- machine$run("nvidia-smi", query, timeout = 30)
  if (answer$ok) matching_numbers(answer$output, "^([0-9]+[.][0-9])$") else integer()
}

# The number in the pattern's group, without its point, from each line that matches.
matching_numbers <- function(lines, pattern) {
  found <- sub(pattern, "\\1", grep(pattern, lines, value = TRUE, useBytes = TRUE))
  as.integer(sub(".", "", found, fixed = TRUE))
}

format_capabilities <- function(capabilities) {
  toString(sprintf("%.1f", capabilities / 10))
}
