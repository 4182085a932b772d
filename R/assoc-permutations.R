# The permutations of gpuRowTtest() and gpuCorPerm(), and their cost.

# With this limit, tests times permutations fits in 64 bits for any result that fits in memory.
max_permutations <- 100000000L

# The memory for `count` permutations of `size` observations, with the largest statistic of each.
permutation_bytes <- function(size, count) {
  (4 * size + 8) * count
}

# A matrix whose columns are `count` calls of sample.int(size), or with `inverse` their inverses.
sample_permutations <- function(size, count, inverse = FALSE) {
  draw <- function(b) {
    drawn <- sample.int(size)
    if (inverse) replace(drawn, drawn, seq_len(size)) else drawn
  }
  vapply(seq_len(count), draw, integer(size))
}

# The cost of an ExceedanceJob on `dim` tests, whose operands have `inner_dim` columns.
exceedance_cost <- function(dim, inner_dim, count) {
  bytes <- 8 * (2 * prod(dim) + prod(inner_dim, sum(dim))) + permutation_bytes(inner_dim, count)
  new_cost(
    prod(dim, count), inner_dim, dim * c(1, count), bytes, blas = TRUE, gpu = 3e-3
  )
}
