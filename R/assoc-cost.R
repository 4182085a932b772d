# The memory and the cost of a statistic of pairs of columns.

# Native code rewrites each variable into a record of about `copies` doubles an observation, and
# each thread sorts one at a time.
prepared_bytes <- function(variables, copies, settings) {
  columns <- sum(vapply(input_matrices(variables), ncol, 0L))
  8 * count_observations(variables) * (copies * columns + 3 * min(columns, settings$threads))
}

# R's results are untouched until native code fills them, so the system does not count them yet.
require_assoc_memory <- function(variables, copies, result_bytes, settings) {
  require_memory(
    prepared_bytes(variables, copies, settings) + result_bytes,
    sprintf(
      "The result for %s x %s columns, with a working copy of the data,",
      format_count(ncol(variables$x)), format_count(ncol(partners(variables)))
    ),
    settings$call
  )
}

# A GPU gives each pair one thread, unless a product is all it takes. So it gains nothing on a few.
min_gpu_pairs <- 2000

# Either device does such instructions at about a sixth of its full rate.
per_pair_cost <- function(variables, per_row, unit = "double", blas = FALSE) {
  pairs <- count_pairs(variables)
  if (pairs < min_gpu_pairs) {
    return(size_only_cost(0))
  }
  rows <- count_observations(variables)
  dim <- pair_attributes(variables)$dim
  bytes <- 8 * (pairs + count_values(variables))
  cost <- new_cost(pairs, 6 * rows * per_row, dim, bytes, unit, blas, gpu = 1e-3)
  replace(cost, "instructions", cost$instructions / 6)
}
