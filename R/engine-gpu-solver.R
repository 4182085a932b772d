# The GPU engine's LU, Cholesky, eigenvalue and singular value decompositions.

# The powers of two that bring these magnitudes near 1. Scaling by them is exact.
unit_scales <- function(magnitudes) {
  2^-pmin.int(pmax.int(round(log2(magnitudes + (magnitudes == 0))), -1022), 1022)
}

# Single precision has no correct digit left where the reciprocal condition number is below this.
min_single_rcond <- 2^-20

gpu_solve <- function(gpu, a, b, tol) {
  if (allows_single(gpu, a) && (is.null(b) || allows_single(gpu, b))) {
    attempt <- solve_by_lu(gpu, a, b, single = TRUE)
    if (attempt$rcond >= max(tol, min_single_rcond)) {
      return(attempt$solution)
    }
    gpu_free(gpu, attempt)
    gpu$precision <- "double"
  }
  attempt <- solve_by_lu(gpu, a, b, single = FALSE)
  if (attempt$zero_pivot > 0L) {
    reason <- sprintf("system is exactly singular: U[%1$d,%1$d] = 0", attempt$zero_pivot)
    stop_singular(reason, gpu$ctx$call)
  }
  if (attempt$rcond < tol) {
    reason <- "system is computationally singular: reciprocal condition number = %g"
    stop_singular(sprintf(reason, attempt$rcond), gpu$ctx$call)
  }
  attempt$solution
}

# Returns list(zero_pivot, rcond, solution). `rcond` is the reciprocal condition number in the
# 1-norm.
solve_by_lu <- function(gpu, a, b, single) {
  norm <- function(x) max(gpu_reduce(gpu, "sum_abs", x, 2L)$value)
  scoped(gpu, {
    factors <- gpu_map(gpu, "copy", a)
    pivots <- new_array(gpu, c(nrow(a), 1L))
    zero_pivot <- gpu_op(gpu, "solver", "lu", factors, pivots, single = single)
    solved <- function(y, variant = "lu_solve") {
      gpu_op(gpu, "solver", variant, y, factors, pivots, single = single)
      y
    }
    solve_for <- function(y, variant) gpu_fetch(gpu, solved(gpu_load(gpu, y), variant))
    if (zero_pivot > 0L) {
      list(zero_pivot = zero_pivot, rcond = 0)
    } else {
      solution <- solved(gpu_pad(gpu, b, c(nrow(a), if (is.null(b)) nrow(a) else NCOL(b))))
      inverse_norm <- if (is.null(b)) norm(solution) else estimate_norm(solve_for, nrow(a))
      list(zero_pivot = 0L, rcond = 1 / inverse_norm / norm(a), solution = solution)
    }
  })
}

# Estimates the 1-norm of an inverse (Hager 1984; Higham 1988). The result is a lower bound, and
# usually exact. It is a gradient ascent over the vertices of the unit ball, followed by one trial
# with a vector of alternating signs.
estimate_norm <- function(solve_for, order) {
  x <- rep(1 / order, order)
  for (iteration in 1:5) {
    y <- solve_for(x, "lu_solve")
    gradient <- solve_for(ifelse(y < 0 & !is.na(y), -1, 1), "lu_solve'")
    if (!all(is.finite(c(y, gradient)))) {
      return(Inf)
    }
    if (max(abs(gradient)) <= sum(gradient * x)) {
      break
    }
    x <- as.double(seq_len(order) == which.max(abs(gradient)))
  }
  x <- (-1)^seq_len(order) * seq(1, 2, length.out = order)
  max(sum(abs(y)), sum(abs(solve_for(x, "lu_solve"))) / sum(abs(x)), na.rm = TRUE)
}

gpu_cholesky <- function(gpu, x) {
  for (single in c(if (allows_single(gpu, x)) TRUE, FALSE)) {
    gpu$precision <- "double"
    factor <- gpu_upper(gpu, x)
    minor <- gpu_op(gpu, "solver", "cholesky", factor, single = single)
    # The cuSOLVER of CUDA 12.0.0 may fail without reporting it, but the factor's diagonal shows it.
    if (minor == 0L) {
      diagonal <- gpu_diagonal(gpu, factor)
      minor <- match(FALSE, is.finite(diagonal) & diagonal > 0, 0L)
    }
    if (minor == 0L) {
      # cuSOLVER may use the other triangle as workspace.
      gpu_op(gpu, "triangles", "", factor, 1, 0)
      return(factor)
    }
    gpu_free(gpu, factor)
  }
  stop_not_positive(sprintf("the leading minor of order %d is not positive", minor), gpu$ctx$call)
}

# Runs cuSOLVER in the requested precision. The matrix must have been scaled, so that it is within
# the range of floats.
gpu_factorise <- function(gpu, variant, ...) {
  gpu_op(gpu, "solver", variant, ..., single = gpu$ctx$precision == "single")
}

require_convergence <- function(gpu, status) {
  if (status != 0L) {
    stop_not_converged(sprintf("cuSOLVER gave %d", status), gpu$ctx$call)
  }
}

gpu_eigen <- function(gpu, x, count) {
  scoped(gpu, {
    scale <- unit_scales(gpu_max_abs(gpu, x))
    vectors <- gpu_map(gpu, "*", x, scale)
    values <- new_array(gpu, c(nrow(x), 1L))
    variant <- if (count > 0L) "eigen" else "eigenvalues"
    require_convergence(gpu, gpu_factorise(gpu, variant, vectors, values))
    list(
      values = rev(gpu_fetch(gpu, values)) / scale,
      vectors = if (count > 0L) gpu_subset(gpu, vectors, NULL, nrow(x) + 1L - seq_len(count))
    )
  })
}

# With x = QR and R = U D V', the left singular vectors of `x` are QU.
gpu_svd <- function(gpu, x, nu, nv) {
  if (nrow(x) < ncol(x)) {
    found <- scoped(gpu, gpu_svd(gpu, gpu_transpose(gpu, x), nv, nu))
    return(list(d = found$d, u = found$v, v = found$u))
  }
  scoped(gpu, {
    max_abs <- gpu_max_abs(gpu, x)
    scale <- unit_scales(max_abs)
    qr <- householder_qr(gpu, x, seq_len(ncol(x)), rep(scale, ncol(x)))
    small <- svd_of_triangle(gpu, qr$factors, max_abs > 0)
    list(
      d = abs(gpu_fetch(gpu, small$d)) / scale,
      u = if (nu > 0L) apply_q(gpu, qr, ncol(x), "Q", small$u, nu),
      v = if (nv > 0L) gpu_pad(gpu, small$v, c(ncol(x), nv))
    )
  })
}

# The SVD of the R factor. cuSOLVER's polar method is six times as fast as its QR iteration, but is
# not accurate near a singular matrix, so the latter is the fallback.
svd_of_triangle <- function(gpu, factors, try_polar) {
  order <- ncol(factors)
  found <- lapply(list(d = 1L, u = order, v = order), function(k) new_array(gpu, c(order, k)))
  attempt <- function(variant) {
    scoped(gpu, {
      triangle <- gpu_upper(gpu, factors, order)
      gpu_factorise(gpu, variant, triangle, found$d, found$u, found$v)
    })
  }
  if (try_polar && attempt("polar_svd") == 0L) {
    return(found)
  }
  require_convergence(gpu, attempt("svd"))
  replace(found, "v", list(gpu_transpose(gpu, found$v)))
}
