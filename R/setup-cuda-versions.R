# Which CUDA toolkits, drivers and GPUs are compatible. `configure` sources this file too, so it
# must not depend on any other. A compute capability is a whole number throughout: 86 for 8.6.

format_capabilities <- function(capabilities) {
  toString(sprintf("%.1f", capabilities / 10))
}

# Converts the driver's code, such as 12040, to a version, 12.4. NULL for 0, which means unknown.
as_cuda_version <- function(code) {
  if (isTRUE(code > 0L)) numeric_version(sprintf("%d.%d", code %/% 1000L, code %% 1000L %/% 10L))
}

major_of <- function(version) {
  unlist(version)[[1L]]
}

# A driver runs every toolkit of its own major version and below. `driver` is NULL if unknown.
driver_is_too_old <- function(driver, toolkit) {
  !is.null(driver) && major_of(driver) < major_of(toolkit)
}

driver_for <- function(toolkit) {
  minimum <- c("11" = 450L, "12" = 528L, "13" = 580L)[as.character(major_of(toolkit))]
  if (is.na(minimum)) {
    sprintf("an NVIDIA driver that runs CUDA %d", major_of(toolkit))
  } else {
    sprintf("NVIDIA driver %d or later", minimum)
  }
}

# The last major version of CUDA that builds for a GPU, as far as is known.
last_major_for <- function(capability) {
  c(10, 11, 12, Inf)[[findInterval(capability, c(35L, 50L, 75L)) + 1L]]
}
