# The memory and the cost of a statistic of pairs of columns.

# The memory for the prepared columns. Native code turns each variable into about `copies` doubles
# per observation, and each thread needs workspace to sort one column.
prepared_bytes <- function(variables, copies, settings) {
  sets <- input_matrices(variables)
  columns <- sum(vapply(sets, ncol, 0L))
  column_bytes <- 8 * count_observations(variables)
  # Sparse variables take their entries once more, or else two panels.
  held <- vapply(sets, function(x) {
    dense <- column_bytes * copies * ncol(x)
    if (is_sparse(x)) min(dense, 8 * length(x$values) + 128 * 2^20) else dense
  }, 0)
  sum(held) + 3 * column_bytes * min(columns, settings$threads)
}

# Checks the prepared columns and the result together, because the system does not count a result's
# pages until native code has written them.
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

# The cost of a statistic that is computed pair by pair, at `per_row` instructions per observation.
# Either device runs such code at about a sixth of its peak rate. The GPU gives each pair one
# thread, so a few long columns take it as long as many thousands of pairs would.
per_pair_cost <- function(variables, per_row, unit = "double", blas = FALSE) {
  pairs <- count_pairs(variables)
  rows <- count_observations(variables)
  bytes <- 8 * (pairs + count_values(variables))
  one_pair <- 4.4e-8 * rows * per_row
  cost <- new_cost(pairs, 6 * rows * per_row, NULL, bytes, unit, blas, gpu = 1e-3 + one_pair)
  replace(cost, "instructions", cost$instructions / 6)
}
