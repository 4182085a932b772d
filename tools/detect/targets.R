# What to compile for: list(cubins, ptx), from the capabilities `wanted` and those that nvcc
# `supports`. A cubin runs on its own major version, from its minor upward. PTX runs on anything
# newer, after the driver has compiled it.
choose_targets <- function(wanted, supports) {
  if (length(wanted) == 0L) {
    cubins <- supports[!duplicated(supports %/% 10L)]
    return(list(cubins = cubins, ptx = max(cubins)))
  }
  too_old <- wanted[wanted < min(supports)]
  if (length(too_old) > 0L) {
    reject(
      "it builds for compute capability %s and later, not %s; install an older toolkit",
      format_capabilities(min(supports)), format_capabilities(too_old)
    )
  }
  nearest <- vapply(wanted, function(capability) max(supports[supports <= capability]), 0L)
  native <- nearest %/% 10L == wanted %/% 10L
  ptx <- c(nearest[!native], max(nearest))
  list(cubins = sort(unique(nearest[native])), ptx = sort(unique(ptx)))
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
