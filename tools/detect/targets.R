# Machine code does not carry over between these chips, which are Jetsons and the like, and others.
tegra <- c(53L, 62L, 72L, 87L, 88L, 101L, 110L)
# The first with dp4a, and with integer tensor cores. Code for 6.0 or 7.0 would run without them.
integer_units <- c(61L, 75L)

# What to compile for, from the capabilities `wanted` and those that nvcc `supports`.
#   cubins    machine code, which runs on its own major version, from its minor upward
#   ptx       code that runs on anything newer too, once the driver has compiled it
#   too_new   those wanted that get PTX alone
#   too_old   those wanted that get nothing
choose_targets <- function(wanted, supports, arch) {
  if (length(wanted) == 0L) {
    first_of_major <- !duplicated(supports %/% 10L)
    special <- c(integer_units, if (arch == "aarch64") tegra)
    cubins <- supports[first_of_major | supports %in% special]
    return(list(cubins = cubins, ptx = max(supports[first_of_major])))
  }
  nearest <- vapply(wanted, function(capability) {
    max(0L, supports[supports == capability | (supports < capability & !supports %in% tegra)])
  }, 0L)
  served <- nearest > 0L
  native <- nearest == wanted | (nearest %/% 10L == wanted %/% 10L & !wanted %in% tegra)
  list(
    cubins = sort(unique(nearest[native])),
    ptx = sort(unique(nearest[served & (!native | nearest == max(nearest))])),
    too_new = wanted[served & !native],
    too_old = wanted[!served]
  )
}

gencode_flags <- function(targets) {
  c(
    sprintf("-gencode=arch=compute_%1$d,code=sm_%1$d", targets$cubins),
    sprintf("-gencode=arch=compute_%1$d,code=compute_%1$d", targets$ptx)
  )
}

format_targets <- function(targets) {
  toString(c(sprintf("sm_%d", targets$cubins), sprintf("PTX %d", targets$ptx)))
}
