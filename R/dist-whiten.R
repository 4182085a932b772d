# Mahalanobis distances are the Euclidean distances between whitened points.

# Whitens each set of points by the covariance of the first. It uses our own product, which unlike a
# BLAS rounds every row in the same way, so that duplicate rows stay 0 apart.
whiten <- function(sets, settings) {
  x <- sets[[1L]]
  arg <- names(sets)[[1L]]
  require_columns(x, arg, settings$call)
  if (any(vapply(sets, is_sparse, NA))) {
    return(whiten_sparse(lapply(sets, compress, by_row = TRUE, settings), settings))
  }
  require_memory(48 * length(x), sprintf("Whitening `%s`", arg), settings$call)
  complete <- x[finite_rows(x), , drop = FALSE]
  require_complete_rows(nrow(complete), arg, settings$call)
  moments <- vapply(
    seq_len(ncol(x)), function(j) mean_and_norm(complete[, j]), c(mean = 0, norm = 0)
  )
  map <- whitening_map(unit_columns(complete, moments), moments, nrow(complete), arg, settings)
  lapply(sets, function(y) {
    white <- multiply(unit_columns(y, moments), map, "product", settings)
    white[!finite_rows(y), ] <- NA
    white
  })
}

require_complete_rows <- function(count, arg, call) {
  if (count < 2L) {
    stop_argument(call, "For \"mahalanobis\", `%s` needs two or more complete rows.", arg)
  }
}

# Centres each column and scales it to norm 1, so that its unit does not matter.
unit_columns <- function(x, moments) {
  (x - rep(moments["mean", ], each = nrow(x))) / rep(moments["norm", ], each = nrow(x))
}

# The matrix that whitens unit_columns(). `standard` is those of `count` complete rows, or any
# matrix with the same cross product.
whitening_map <- function(standard, moments, count, arg, settings) {
  # Unless rows outnumber columns, the rank is deficient and min_norm_map() computes the map.
  found <- orthonormalise(standard, .Machine$double.eps^0.25, settings, count > ncol(standard))
  rounding <- 1e-12 * max(1, abs(moments["mean", ]) / moments["norm", ] * sqrt(count))
  if (found$left_out > rounding) {
    warn(settings$call, paste(
      "Some columns of `%s` are nearly linear combinations of others.",
      "The directions in which it hardly varies are left out."
    ), arg)
  }
  min_norm_map(standard, found, settings) * sqrt(count - 1)
}

finite_rows <- function(x) {
  is.finite(base::rowSums(x * 0))
}

# A column's mean, and the Euclidean norm of its deviations. The norm is Inf for a column that is
# constant up to rounding, so that scaling turns it into zeros.
mean_and_norm <- function(values) {
  centre <- mean(values)
  largest <- max(abs(values - centre))
  is_constant <- largest <= 1e-13 * abs(centre)
  c(centre, if (is_constant) Inf else largest * sqrt(sum(((values - centre) / largest)^2)))
}

# LAPACK cannot be interrupted, so it gets blocks of columns with about this many multiplications.
block_multiplications <- 3e7

# Block Gram-Schmidt. Returns list(basis, map, left_out), where `basis` is orthonormal and equals
# `x %*% map`. Directions with a singular value up to `tol` are dropped, and `left_out` is the
# largest such value.
orthonormalise <- function(x, tol, settings, with_map = TRUE) {
  matmul <- function(a, b, form = "product") multiply(a, b, form, settings)
  basis <- matrix(0, nrow(x), 0L)
  map <- matrix(0, if (with_map) ncol(x) else 0L, 0L)
  left_out <- 0
  width <- ceiling(sqrt(block_multiplications / nrow(x)))
  for (columns in split(seq_len(ncol(x)), (seq_len(ncol(x)) - 1L) %/% width)) {
    block <- x[, columns, drop = FALSE]
    block_map <- outer(seq_len(nrow(map)), columns, `==`)
    # The second round reorthogonalises, to remove the rounding error of the first.
    for (round in seq_len(if (ncol(basis) > 0L) 2L else 0L)) {
      along <- matmul(basis, block, "crossprod")
      block <- block - matmul(basis, along)
      block_map <- block_map - matmul(map, along)
    }
    axes <- svd(block, nu = 0L)
    kept <- axes$d > tol
    left_out <- max(left_out, axes$d[!kept])
    scaled <- axes$v[, kept, drop = FALSE] * rep(1 / axes$d[kept], each = length(columns))
    basis <- cbind(basis, matmul(block, scaled))
    map <- cbind(map, matmul(block_map, scaled))
  }
  list(basis = basis, map = map, left_out = left_out)
}

# If the columns of `x` are dependent, many maps take it to the basis, and they differ on other
# points. This returns the one of minimum norm, from the pseudo-inverse: L (L'L)^-1, with L = t(x)
# %*% basis.
min_norm_map <- function(x, found, settings) {
  rank <- ncol(found$map)
  # Rank 0 still gets one column, so that the points of constant data are 0 apart.
  if (rank == 0L || rank == ncol(x)) {
    return(if (rank == 0L) matrix(0, ncol(x), 1L) else found$map)
  }
  loadings <- orthonormalise(multiply(x, found$basis, "crossprod", settings), 0, settings)
  multiply(loadings$basis, loadings$map, "tcrossprod", settings)
}
