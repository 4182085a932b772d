# The CPU engine (see R/engine.R): base R's operators, LAPACK and LINPACK, and our own products.

# `uses` is as in run_algebra().
cpu_engine <- function(ctx, uses) {
  cpu <- new_engine_state(ctx)
  # Factorisations on the CPU are always in double, and so are the products in the same job.
  cpu$product_precision <- if (uses == "cuSOLVER") "double" else ctx$precision
  bind_cpu_operations(cpu)
}

bind_cpu_operations <- engine_maker(alist(
  load = function(cpu, x) as_plain(x),
  fetch = cpu_fetch,
  keep = cpu_keep,
  free = function(cpu, x) NULL,
  zeros = cpu_zeros,
  set_block = cpu_set_block,
  map = cpu_map,
  subset = cpu_subset,
  elements = function(cpu, x, positions) as.double(as_plain(x)[positions]),
  transpose = function(cpu, x) {
    require_result_memory(cpu, length(x))
    t(as_plain(x))
  },
  mirror = function(cpu, to) mirror_cpp(to, cpu$ctx),
  unpack = function(cpu, d) {
    require_memory(64 * length(d), "The square matrix of distances", cpu$ctx$call)
    unname(as.matrix(d))
  },
  sums = cpu_sums,
  reduce_summary = function(cpu, x, generic) values_of(x),
  max_abs = function(cpu, x) max_abs_cpp(values_of(x), cpu$ctx),
  product = cpu_product,
  add_product = cpu_add_product,
  matvec = function(cpu, x, vector) c(as_plain(x) %*% vector),
  qr = cpu_qr,
  linpack = function(cpu, qr, attributes) {
    list(qr = cpu_fetch(cpu, qr$factors, attributes), qraux = qr$qraux)
  },
  least_squares = cpu_least_squares,
  pseudo_inverse = function(cpu, qr) {
    cpu_factorise(cpu, qr$factors, 5, backsolve(qr.R(qr$base_qr), t(qr.Q(qr$base_qr))))
  },
  solve = cpu_solve,
  cholesky = function(cpu, x) {
    cpu_factorise(cpu, x, 1, chol(x), stop_not_positive)
  },
  eigen = cpu_eigen,
  svd = function(cpu, x, nu, nv) {
    copies <- 7 + (prod(nrow(x), nu) + prod(ncol(x), nv)) * 2 / length(x)
    cpu_factorise(cpu, x, copies, svd(x, nu, nv))
  },
  close = function(cpu) NULL,
  timings = function(cpu) {
    cpu$seconds[["compute"]] <- steady_seconds_cpp() - cpu$started
    timings_of(cpu)
  }
))

require_result_memory <- function(cpu, values) {
  require_memory(8 * values, "The result", cpu$ctx$call)
}

cpu_fetch <- function(cpu, x, attributes = NULL) {
  require_result_memory(cpu, if (is.double(x)) 0 else length(x))
  x <- as_plain(x)
  if (!is.double(x)) storage.mode(x) <- "double"
  # Setting them would copy a matrix that the caller still holds.
  if (!identical(attributes(x), Filter(length, attributes))) attributes(x) <- attributes
  x
}

cpu_keep <- function(cpu, x, type, dimnames) {
  dim <- dim(x)
  x <- as_plain(x)
  attributes(x) <- NULL
  if (typeof(x) != type) storage.mode(x) <- type
  new_gpu_matrix(x, dim, dimnames, type, cpu$ctx)
}

cpu_map <- function(cpu, operator, x, y = NULL, dim = base::dim(x)) {
  require_result_memory(cpu, 2 * prod(dim))
  recycle <- function(operand) {
    values <- values_of(operand)
    if (identical(nrow(operand), 1L)) {
      return(rep(c(values), each = dim[[1L]]))
    }
    # A matrix of the result's shape needs no copy to lose its attributes.
    is_bare <- identical(attributes(values), list(dim = as.integer(dim)))
    if (is_bare) values else as.vector(values)
  }
  fun <- get(operator, baseenv())
  result <- if (is.null(y)) fun(recycle(x)) else fun(recycle(x), recycle(y))
  if (is.null(base::dim(result))) dim(result) <- dim
  result
}

cpu_subset <- function(cpu, x, rows = NULL, columns = NULL) {
  all_if_null <- function(index, extent) if (is.null(index)) seq_len(extent) else index
  rows <- all_if_null(rows, nrow(x))
  columns <- all_if_null(columns, ncol(x))
  require_result_memory(cpu, prod(length(rows), length(columns)))
  as_plain(x)[rows, columns, drop = FALSE]
}

cpu_sums <- function(cpu, x, margin, mean = FALSE, na_rm = FALSE) {
  add <- if (mean) list(.rowMeans, .colMeans) else list(.rowSums, .colSums)
  add[[margin]](values_of(x), nrow(x), ncol(x), na_rm)
}

cpu_product <- function(cpu, a, b, form, dims = list(a = dim(a), b = dim(b))) {
  factors <- product_factors(values_of(a), values_of(b), form, dims)
  result <- new_result(prod(factors$dim), list(dim = factors$dim), cpu$ctx$call)
  # A job for the GPU also runs on this engine if an operand is empty.
  ctx <- replace(cpu$ctx, c("device", "precision"), list("cpu", cpu$product_precision))
  add_timings(cpu, product_cpp(result, factors$left, factors$right, NULL, ctx))
  result
}

# `terms` is as from count_sparse_terms().
cpu_add_product <- function(cpu, to, a, b, form, terms = NULL) {
  factors <- product_factors(a, b, form, list(a = dim(a), b = dim(b)))
  add_timings(cpu, add_product_cpp(to, factors$left, factors$right, terms, cpu$ctx))
}

cpu_zeros <- function(cpu, dim) {
  zeros <- new_result(prod(dim), list(dim = dim), cpu$ctx$call)
  fill_cpp(zeros, 0, cpu$ctx)
  zeros
}

cpu_set_block <- function(cpu, to, x, row, column) {
  copy_chunk_cpp(to, x, as.double(column) * nrow(to) + row, ncol(x), nrow(to), cpu$ctx)
}

# Evaluates `code`, a factorisation that needs memory for this many `copies` of `x`. The arguments
# have been checked, so an error means that the factorisation does not exist, and goes to
# `on_error(reason, call)`.
cpu_factorise <- function(cpu, x, copies, code, on_error = stop_not_converged) {
  require_memory(8 * length(x) * copies, "Factorising the matrix", cpu$ctx$call)
  replace_errors(code, function(reason) on_error(reason, cpu$ctx$call))
}

cpu_qr <- function(cpu, x, tol) {
  base_qr <- cpu_factorise(cpu, x, 3, qr.default(x, tol))
  c(list(factors = base_qr$qr, base_qr = base_qr), base_qr[c("rank", "pivot", "qraux")])
}

cpu_least_squares <- function(cpu, x, y, tol) {
  fit <- cpu_factorise(cpu, x, 2, stats::.lm.fit(x, as_plain(y), tol))
  as_columns <- function(values) {
    if (identical(names(attributes(values)), "dim")) values else matrix(values, nrow(x))
  }
  list(
    qr = c(list(factors = fit$qr), fit[c("rank", "pivot", "qraux")]),
    coefficients = matrix(fit$coefficients, ncol(x))[seq_len(fit$rank), , drop = FALSE],
    effects = as_columns(fit$effects), residuals = as_columns(fit$residuals)
  )
}

cpu_solve <- function(cpu, a, b, tol) {
  copies <- if (is.null(b)) 3 else 1 + NCOL(b) / ncol(a)
  cpu_factorise(cpu, a, copies, on_error = stop_singular, {
    solve.default(a, if (is.null(b)) base::diag(nrow(a)) else as.matrix(b), tol)
  })
}

cpu_eigen <- function(cpu, x, count) {
  found <- cpu_factorise(cpu, x, 4, eigen(x, symmetric = TRUE, only.values = count == 0L))
  list(values = found$values, vectors = found$vectors[, seq_len(count), drop = FALSE])
}
