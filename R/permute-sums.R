# The two sums over all pairs of points from which the tests make their statistics. Each gives a
# value for each column of `orders`, from draw_permutations(). See docs/dev/permutation.md.

# The sums over i > j of a[i, j] * w[i] * w[j], with a column for each w in `basis`. `a` is the
# dissimilarities or their `squares`. Under permutation p, w[i] becomes w[p[i]], or with `inverse`,
# w[p[i]] becomes w[i]. No permutation may change the last column of `basis`.
quadratic_forms <- function(given, squares, basis, orders, inverse, settings) {
  size <- given$size
  pairs <- choose(size, 2)
  metric <- given$metric
  data <- given$data
  if (!is.null(metric)) {
    data <- prepare_points(stats::setNames(list(data), given$arg), metric, settings)[[1L]]
  }
  vectors <- (ncol(basis) - 1) * ncol(orders)
  per_pair <- vectors + if (is.null(metric)) 0 else ncol(data) * metric$cost
  bytes <- 4 * length(orders) + 8 * if (is.null(metric)) pairs else length(stored_values(data))
  cost <- new_cost(pairs, per_pair, c(size, size), bytes, blas = TRUE, gpu = 1e-3)
  dim <- c(ncol(orders), ncol(basis))
  forms <- new_result(prod(dim), list(dim = dim), settings$call, "The permuted statistics")
  native <- function(ctx) {
    quadratic_forms_cpp(forms, data, as.list(metric), squares, basis, orders, inverse, ctx)
  }
  run_job(native, cost, settings)
  forms / given$divisor^(1 + squares)
}

# The sums over i > j of (x[p[i], p[j]] - centres[1]) * (y[i, j] - centres[2]), for two `dist`.
permuted_products <- function(x, y, centres, orders, settings) {
  sums <- new_result(ncol(orders), NULL, settings$call, "The permuted statistics")
  size <- nrow(orders)
  cost <- new_cost(
    choose(size, 2), gather_instructions * ncol(orders), c(size, size),
    8 * size^2 + 4 * length(orders), "single",
    gpu = 1e-3
  )
  run_job(function(ctx) permuted_products_cpp(sums, x, y, centres, orders, ctx), cost, settings)
  sums
}

# A term of permuted_products() reads memory at random, and takes the CPU as long as about this many
# terms of quadratic_forms().
gather_instructions <- 24
