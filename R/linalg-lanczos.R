# The largest eigenvalues of a symmetric matrix and their vectors, by block Lanczos with thick
# restarts (Wu and Simon 2000), on an engine. docs/dev/svd.md has the method.
#
# A `problem` is a list of:
#   multiply(x)   the matrix times `x`, as a new matrix of the engine
#   size          its order
#   width         the columns of a block
#   tolerance     the largest residual of an eigenvector, as a share of its value
#   max_steps     the most products to try
#   report(done)  is told the fraction done
# Results are list(values, vectors), with the values falling, and `vectors` in host memory.

# The `count` algebraically largest eigenvalues of an engine's matrix, whose values are near 1.
largest_eigenpairs <- function(engine, x, count, tolerance, report = identity) {
  size <- nrow(x)
  # For so small a matrix, cuSOLVER's workspace would be most of the job's memory.
  if (size <= 64L) {
    all <- eigen(fetch_matrix(engine, x), symmetric = TRUE)
    return(list(values = all$values[seq_len(count)], vectors = first_columns(all$vectors, count)))
  }
  on_gpu <- is_gpu_engine(engine)
  width <- if (on_gpu) 32L else 8L
  # cuSOLVER finds every value of a matrix of a few thousand in the time of a few dozen steps.
  # So does LAPACK for one of a few hundred.
  on_cpu <- min(if (the$blas_is_tuned) 600L else 256L, the$max_gram_order)
  found <- if (size > max(8 * count, if (on_gpu) the$max_gram_order else on_cpu)) {
    problem <- list(
      multiply = function(block) engine$product(x, block, "product"), size = size, width = width,
      tolerance = tolerance, max_steps = max(size %/% width, 50L), report = report
    )
    leading_eigenpairs(engine, problem, count, matrix(0, size, 0L))
  }
  if (is.null(found)) {
    all <- engine$eigen(x, count)
    found <- list(values = all$values[seq_len(count)], vectors = fetch_matrix(engine, all$vectors))
  }
  found
}

# The leading eigenpairs that are orthogonal to the columns of `locked`, or NULL if they do not
# converge. One run finds at most `width` copies of a repeated value. Where it has found that many,
# further runs look for more, with all vectors so far locked.
leading_eigenpairs <- function(engine, problem, count, locked) {
  problem$seed <- ncol(locked)
  found <- lanczos(engine, problem, count, locked)
  while (!is.null(found) && may_lack_copies(found, problem$width)) {
    # An earlier start would lead only to the copies that it has already found.
    problem$seed <- problem$seed + problem$size
    left <- problem$size - ncol(locked) - count
    more <- lanczos(engine, problem, min(problem$width, left), cbind(locked, found$vectors))
    if (is.null(more)) {
      return(NULL)
    }
    if (more$values[[1L]] <= found$values[[count]] + found$resolution[[count]]) break
    values <- c(found$values, more$values)
    best <- order(values, decreasing = TRUE)[seq_len(count)]
    found <- list(
      values = values[best], vectors = cbind(found$vectors, more$vectors)[, best, drop = FALSE],
      resolution = c(found$resolution, more$resolution)[best]
    )
  }
  found
}

# Whether `width` of the values are too close to tell apart, and are above the last.
may_lack_copies <- function(found, width) {
  count <- length(found$values)
  if (isTRUE(found$is_complete) || count <= width) {
    return(FALSE)
  }
  firsts <- seq_len(count - width)
  values <- found$values[firsts]
  margins <- found$resolution[firsts]
  any(
    values - found$values[firsts + width - 1L] <= 100 * margins &
      values > found$values[[count]] + margins
  )
}

# One run, whose start depends on `problem$seed`. The result also has the `resolution` of each
# value, which bounds its residual.
lanczos <- function(engine, problem, count, locked) {
  width <- problem$width
  kept <- width * ceiling((count + max(width, count / 2)) / width)
  limit <- kept + width * max(6L, ceiling(max(96L, count) / width))
  first <- ncol(locked)
  if (problem$size < first + limit + 2L * width) {
    return(eigenpairs_by_projection(engine, problem, count, locked))
  }
  # The columns of `basis` are the locked vectors, the `used` Lanczos vectors, and the next block.
  basis <- engine$zeros(c(problem$size, first + limit + width))
  on.exit(engine$free(list(basis, block)))
  block <- fixed_noise(problem$size, width, problem$seed)
  if (first > 0L) engine$set_block(basis, locked, 0, 0)
  block <- extend_basis(engine, basis, first, block, problem$seed)$block
  projected <- matrix(0, limit, limit)
  used <- 0L
  noise <- 0

  for (step in seq_len(problem$max_steps)) {
    image <- problem$multiply(block)
    engine$free(block)
    last <- used + seq_len(width)
    used <- used + width
    grown <- extend_basis(engine, basis, first + used, image, problem$seed)
    block <- grown$block
    projected[last, seq_len(used)] <- t(grown$coefficients[first + seq_len(used), ])
    # The asymmetry of the projection measures the rounding errors of a product.
    noise <- max(noise, abs(projected[last, last] - t(projected[last, last])))
    projected[seq_len(used - width), last] <- t(projected[last, seq_len(used - width)])
    if (used == limit || (used >= count && used <= 128L)) {
      ritz <- engine$eigen(projected[seq_len(used), seq_len(used)], min(used, kept))
      ritz$vectors <- take_matrix(engine, ritz$vectors)
      coupling <- take_matrix(engine, engine$product(block, image, "crossprod"))
      found <- check_ritz(ritz, coupling, count, problem, noise)
      if (found$has_converged) {
        engine$free(image)
        found$vectors <- take_matrix(engine, ritz_vectors(engine, basis, first, ritz, count))
        return(found)
      }
    }
    engine$free(image)
    if (used == limit) {
      vectors <- ritz_vectors(engine, basis, first, ritz, kept)
      engine$set_block(basis, vectors, 0, first)
      engine$set_block(basis, block, 0, first + kept)
      engine$free(vectors)
      projected <- base::diag(c(ritz$values[seq_len(kept)], double(limit - kept)))
      used <- kept
    }
  }
  NULL
}

# The residual of a Ritz vector is its part in the last block, times the `coupling` of that block to
# the next.
check_ritz <- function(ritz, coupling, count, problem, noise) {
  last <- nrow(ritz$vectors) - problem$width + seq_len(problem$width)
  values <- ritz$values[seq_len(count)]
  residuals <- sqrt(base::colSums((coupling %*% ritz$vectors[last, seq_len(count)])^2))
  floor <- max(4 * noise, 8 * .Machine$double.eps * abs(ritz$values))
  resolution <- pmax(problem$tolerance * abs(values), floor)
  has_converged <- all(residuals <= resolution)
  digits_left <- if (has_converged) 0 else log(max(residuals / resolution, na.rm = TRUE))
  problem$report(max(0, 1 + digits_left / log(problem$tolerance)))
  list(values = values, resolution = resolution, has_converged = has_converged)
}

ritz_vectors <- function(engine, basis, first, ritz, count) {
  weights <- rbind(matrix(0, first, count), ritz$vectors[, seq_len(count), drop = FALSE])
  dims <- list(a = c(nrow(basis), nrow(weights)), b = dim(weights))
  engine$product(basis, weights, "product", dims)
}

# Writes, after the first `used` columns of `basis`, orthonormal ones that span the rest of `block`.
# Returns them as `block`, and as `coefficients` the inner products of the old columns with the
# given block. Each round takes two products (Stathopoulos and Wu 2002), and two rounds are usually
# enough.
extend_basis <- function(engine, basis, used, block, seed) {
  width <- ncol(block)
  own <- used + seq_len(width)
  extent <- c(nrow(basis), used + width)
  # An eigenvalue of the Gram matrix of unit columns that is below this is mostly rounding error.
  min_value <- 1e-13
  engine$set_block(basis, block, 0, used)
  for (round in 1:10) {
    dims <- list(a = extent, b = dim(block))
    inner <- take_matrix(engine, engine$product(basis, block, "crossprod", dims))
    along <- inner[-own, , drop = FALSE]
    if (round == 1L) coefficients <- along else engine$free(block)
    squares <- inner[cbind(own, seq_len(width))]
    scales <- ifelse(squares > 0, 1 / sqrt(squares), 0)
    axes <- eigen((inner[own, ] - crossprod(along)) * outer(scales, scales), symmetric = TRUE)
    weights <- scales * axes$vectors / rep(sqrt(pmax(axes$values, min_value)), each = width)
    weights <- rbind(-along %*% weights, weights)
    block <- engine$product(basis, weights, "product", list(a = extent, b = dim(weights)))
    # A direction that is still too short lies in the span of the basis, and any other will do.
    is_lost <- round >= 3L & axes$values < min_value
    if (any(is_lost)) {
      fresh <- scale_columns(fixed_noise(nrow(basis), width, seed + used + round), is_lost)
      block <- map_and_free(engine, block, "+", fresh)
    }
    engine$set_block(basis, block, 0, used)
    if (axes$values[[width]] > 0.75) break
  }
  list(block = block, coefficients = coefficients)
}

# For a matrix too small for Lanczos: projects it on the whole complement of `locked`.
eigenpairs_by_projection <- function(engine, problem, count, locked) {
  size <- problem$size
  basis <- if (ncol(locked) == 0L) {
    base::diag(size)
  } else {
    qr.Q(qr.default(locked), complete = TRUE)[, -seq_len(ncol(locked)), drop = FALSE]
  }
  blocks <- split(seq_len(ncol(basis)), (seq_len(ncol(basis)) - 1L) %/% problem$width)
  images <- lapply(blocks, function(columns) {
    take_matrix(engine, problem$multiply(basis[, columns, drop = FALSE]))
  })
  all <- eigen(crossprod(basis, do.call(cbind, images)), symmetric = TRUE)
  list(
    values = all$values[seq_len(count)], vectors = basis %*% all$vectors[, seq_len(count)],
    resolution = double(count), is_complete = TRUE
  )
}

# Numbers that pass for uniform ones, and are the same for each `seed`. R's generator is the user's,
# and is left alone.
fixed_noise <- function(rows, columns, seed) {
  fraction <- function(x) x - floor(x)
  spread <- fraction(seq_len(rows * columns) * 0.6180339887498949 + sqrt(seed + 0.5))
  matrix(fraction(spread * spread * 1e9) - 0.5, rows)
}

# The sign that makes each column's largest element positive. Elements within a millionth of that
# count as tied, and the first decides, so that rounding cannot.
column_signs <- function(x) {
  vapply(seq_len(ncol(x)), function(j) {
    sizes <- abs(x[, j])
    if (x[which.max(sizes >= max(sizes) * (1 - 1e-6)), j] < 0) -1 else 1
  }, 0)
}

scale_columns <- function(x, factors) {
  x * rep(factors, each = nrow(x))
}
