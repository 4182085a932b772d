# The GPU engine's QR decomposition, with the rank and pivots of qr().
#
# qr() uses LINPACK's limited pivoting: columns stay in order, except that one moves to the end if
# its residual on the columns kept before it is below `tol` times its norm. cuSOLVER does not pivot.
# So the dropped columns are guessed, and the R factor of that order shows whether the guess was
# right. If the guesses run out, qr() of the small R factor decides.

# Two guesses are usual. Each gets at least one more column right.
max_pivot_guesses <- 6L

gpu_qr <- function(gpu, x, tol) {
  norms <- gpu_reduce(gpu, "norm", x, 2L)$value
  scales <- unit_scales(norms)
  limits <- tol * ifelse(norms > 0, norms * scales, 1)
  reordered <- function(qr, pivot) {
    if (identical(pivot, qr$pivot)) {
      return(qr)
    }
    gpu_free(gpu, qr)
    householder_qr(gpu, x, pivot, scales)
  }

  qr <- NULL
  dropped <- logical(ncol(x))
  for (guess in seq_len(max_pivot_guesses)) {
    qr <- reordered(qr, order(dropped))
    negligible <- negligible_columns(gpu, qr, dropped, limits)
    if (identical(negligible, dropped)) {
      return(unscale_qr(gpu, qr, scales, min(nrow(x), sum(!dropped))))
    }
    dropped <- negligible
  }
  triangle <- scoped(gpu, gpu_fetch(gpu, gpu_upper(gpu, qr$factors, min(dim(x)))))
  decided <- qr.default(matrix(triangle, min(dim(x)))[, order(qr$pivot), drop = FALSE], tol)
  unscale_qr(gpu, reordered(qr, decided$pivot), scales, decided$rank)
}

# LAPACK's QR decomposition of `x`, with each column multiplied by its scale, in the order `pivot`.
householder_qr <- function(gpu, x, pivot, scales) {
  scoped(gpu, {
    factors <- gpu_subset(gpu, x, NULL, pivot)
    gpu_op(gpu, "map", "*", factors, factors, by_column(scales[pivot]))
    tau <- new_array(gpu, c(min(dim(x)), 1L))
    gpu_factorise(gpu, "qr", factors, tau)
    diagonal <- gpu_diagonal(gpu, factors)
    list(factors = factors, tau = gpu_fetch(gpu, tau), diagonal = diagonal, pivot = pivot)
  })
}

# Which columns LINPACK's rule drops, assuming for each that `dropped` is right about those before
# it.
negligible_columns <- function(gpu, qr, dropped, limits) {
  rows <- nrow(qr$factors)
  kept_before <- function(gone) cumsum(!gone) - !gone
  skipped <- kept_before(dropped)
  position <- order(qr$pivot)
  # A column's residual is its part of R below the rows of the columns kept before it.
  remainder <- ifelse(skipped < rows, abs(qr$diagonal[position]), 0)
  moved <- which(skipped < rows & position > skipped + 1L)
  if (length(moved) > 0L) {
    remainder[moved] <- scoped(gpu, {
      top <- seq_along(qr$tau)
      block <- gpu_subset(gpu, qr$factors, top, position[moved])
      within <- function(operator, edge) gpu_map(gpu, operator, top, by_column(edge), dim(block))
      gpu_op(gpu, "map", "*", block, block, within(">", skipped[moved]))
      gpu_op(gpu, "map", "*", block, block, within("<=", position[moved]))
      gpu_reduce(gpu, "norm", block, 2L)$value
    })
  }
  negligible <- remainder < limits
  # Once as many columns are kept as there are rows, LINPACK drops no more.
  negligible & kept_before(negligible) < rows
}

# Undoes the scaling of the columns in R, and converts to LINPACK's signs. Unlike LAPACK, LINPACK
# reflects a column that has only zeros below the diagonal, and never reflects the one whose
# diagonal element is in the last row.
unscale_qr <- function(gpu, qr, scales, rank) {
  tau <- replace(qr$tau, qr$tau == 0 & qr$diagonal != 0, 2)
  tau[seq_along(tau) == nrow(qr$factors)] <- 0
  flipped <- (tau == 0) != (qr$tau == 0)
  if (any(flipped)) {
    gpu_op(gpu, "triangles", "", qr$factors, ifelse(flipped, -1, 1), 1)
  }
  gpu_op(gpu, "triangles", "", qr$factors, by_column(1 / scales[qr$pivot]), 1)
  # The scaled columns have norms near 1.
  min_diagonal <- min(1, abs(qr$diagonal[seq_len(rank)]))
  list(
    factors = qr$factors, pivot = qr$pivot, tau = tau, rank = as.integer(rank),
    min_diagonal = min_diagonal
  )
}

# Converts to qr()'s storage, in place. LINPACK stores each Householder vector multiplied by tau.
# After the last reflector, `qraux` holds the residual norms of the columns.
gpu_linpack <- function(gpu, qr, attributes) {
  dim <- dim(qr$factors)
  qraux <- c(qr$tau, numeric(dim[[2L]] - length(qr$tau)))
  gpu_op(gpu, "triangles", "", qr$factors, 1, by_column(qraux))
  if (dim[[2L]] >= dim[[1L]]) {
    last <- dim[[1L]]:dim[[2L]]
    qraux[last] <- abs(gpu_elements(gpu, qr$factors, last * dim[[1L]]))
  }
  list(qr = gpu_fetch(gpu, qr$factors, attributes), qraux = qraux)
}

# Q %*% y, or t(Q) %*% y if `side` is "Q'", where Q is the product of the first `count` reflectors.
# `y` is first padded to this many `columns` by gpu_pad().
apply_q <- function(gpu, qr, count, side, y, columns = NCOL(y)) {
  to <- gpu_pad(gpu, y, c(nrow(qr$factors), columns))
  if (count > 0L) {
    gpu_op(gpu, "rotate", side, to, qr$factors, qr$tau[seq_len(count)])
  }
  to
}

gpu_least_squares <- function(gpu, x, y, tol) {
  scoped(gpu, {
    qr <- gpu_qr(gpu, x, tol)
    as_matrix <- function(array) gpu_fetch(gpu, array, list(dim = dim(array)))
    effects <- apply_q(gpu, qr, qr$rank, "Q'", y)
    coefficients <- matrix(0, 0L, NCOL(y))
    if (qr$rank > 0L) {
      top <- gpu_pad(gpu, effects, c(qr$rank, NCOL(y)))
      gpu_op(gpu, "backsolve", "R", top, qr$factors)
      coefficients <- as_matrix(top)
    }
    if (qr$min_diagonal < refinement_threshold) {
      coefficients <- refine_coefficients(gpu, x, y, qr, coefficients)
    }
    unexplained <- gpu_map(gpu, "*", effects, seq_len(nrow(x)) > qr$rank)
    list(
      qr = qr, coefficients = coefficients, effects = as_matrix(effects),
      residuals = as_matrix(apply_q(gpu, qr, qr$rank, "Q", unexplained))
    )
  })
}

# The coefficients are refined if some column's residual on those before it is below this share of
# its norm. Otherwise the design is well conditioned, and loses few digits.
refinement_threshold <- 0.1

# One step of iterative refinement (Bjorck 1987): b + solve(R'R, X'(y - Xb)), with both products in
# twice the working precision. Without it, the result can have two correct digits fewer than lm()'s.
refine_coefficients <- function(gpu, x, y, qr, coefficients) {
  kept <- qr$pivot[seq_len(qr$rank)]
  y <- matrix(if (is_device_array(y)) gpu_fetch(gpu, y) else y, nrow(x))
  gradients <- vapply(seq_len(ncol(y)), FUN.VALUE = numeric(qr$rank), function(response) {
    beta <- replace(numeric(ncol(x)), kept, coefficients[, response])
    residuals <- gpu_reduce(gpu, "dot", x, 1L, -beta, y[, response])$value
    gpu_reduce(gpu, "dot", x, 2L, residuals)$value[kept]
  })
  corrections <- gpu_load(gpu, matrix(gradients, qr$rank))
  for (side in c("R'", "R")) {
    gpu_op(gpu, "backsolve", side, corrections, qr$factors)
  }
  corrections <- gpu_fetch(gpu, corrections)
  coefficients + ifelse(is.finite(corrections), corrections, 0)
}

gpu_pseudo_inverse <- function(gpu, qr) {
  scoped(gpu, {
    inverse <- gpu_transpose(gpu, apply_q(gpu, qr, qr$rank, "Q", NULL, qr$rank))
    gpu_op(gpu, "backsolve", "R", inverse, qr$factors)
    inverse
  })
}
