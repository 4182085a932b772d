# The engine of the CPU: base R's own operators and its LAPACK and LINPACK, and our products.
host_engine <- function(run, uses) {
  host <- new_ledger(run)
  # Its factorisations are in double, and so are the products that go with them.
  host$product_precision <- if (uses == "cuSOLVER") "double" else run$precision
  bind_operations(state = host, list(
    load = function(host, x) as_plain(x),
    fetch = host_fetch,
    keep = host_keep,
    drop = function(host, x) NULL,
    map = host_map,
    pick = host_pick,
    cells = function(host, x, positions) as.double(as_plain(x)[positions]),
    transpose = function(host, x) {
      require_host_room(host, length(x))
      t(as_plain(x))
    },
    unpack = function(host, d) {
      require_memory(64 * length(d), "The square matrix of distances", host$run$call)
      unname(as.matrix(d))
    },
    sums = host_sums,
    digest = function(host, x, generic) as_plain(x),
    largest = function(host, x) max(-min(as_plain(x), 0), as_plain(x)),
    product = host_product,
    times = function(host, x, vector) c(as_plain(x) %*% vector),
    qr = host_qr,
    linpack = function(host, qr, attributes) {
      list(qr = host_fetch(host, qr$factors, attributes), qraux = qr$qraux)
    },
    least_squares = host_least_squares,
    pseudo_inverse = function(host, qr) {
      factorise_on_host(host, qr$factors, 5, backsolve(qr.R(qr$whole), t(qr.Q(qr$whole))))
    },
    solve = host_solve,
    cholesky = function(host, x) {
      factorise_on_host(host, x, 1, chol(x), stop_not_positive)
    },
    eigen = host_eigen,
    svd = function(host, x, nu, nv) {
      copies <- 7 + (prod(nrow(x), nu) + prod(ncol(x), nv)) * 2 / length(x)
      factorise_on_host(host, x, copies, svd(x, nu, nv))
    },
    close = function(host) NULL,
    account = function(host) {
      host$seconds[["compute"]] <- steady_seconds_cpp() - host$started
      account_of(host)
    }
  ))
}

require_host_room <- function(host, values) {
  require_memory(8 * values, "The result", host$run$call)
}

host_fetch <- function(host, x, attributes = NULL) {
  require_host_room(host, if (is.double(x)) 0 else length(x))
  x <- as_plain(x)
  if (!is.double(x)) storage.mode(x) <- "double"
  attributes(x) <- attributes
  x
}

host_keep <- function(host, x, type, dimnames) {
  dim <- dim(x)
  x <- as_plain(x)
  attributes(x) <- NULL
  if (typeof(x) != type) storage.mode(x) <- type
  new_gpu_matrix(x, dim, dimnames, type, host$run)
}

host_map <- function(host, operator, x, y = NULL, dim = base::dim(x)) {
  require_host_room(host, 2 * prod(dim))
  spread <- function(operand) {
    operand <- as_plain(operand)
    if (identical(nrow(operand), 1L)) rep(c(operand), each = dim[[1L]]) else as.vector(operand)
  }
  operate <- get(operator, baseenv())
  result <- if (is.null(y)) operate(spread(x)) else operate(spread(x), spread(y))
  dim(result) <- dim
  result
}

host_pick <- function(host, x, rows = NULL, columns = NULL) {
  all_if_null <- function(index, extent) if (is.null(index)) seq_len(extent) else index
  rows <- all_if_null(rows, nrow(x))
  columns <- all_if_null(columns, ncol(x))
  require_host_room(host, prod(length(rows), length(columns)))
  as_plain(x)[rows, columns, drop = FALSE]
}

host_sums <- function(host, x, margin, mean = FALSE, na_rm = FALSE) {
  add <- if (mean) list(base::rowMeans, base::colMeans) else list(base::rowSums, base::colSums)
  unname(add[[margin]](as_plain(x), na_rm))
}

host_product <- function(host, a, b, form, dims = list(a = dim(a), b = dim(b))) {
  factors <- product_factors(as_plain(a), as_plain(b), form, dims)
  result <- new_result(prod(factors$dim), list(dim = factors$dim), host$run$call)
  # An empty operand brings even a job for the GPU here.
  run <- replace(host$run, c("device", "precision"), list("cpu", host$product_precision))
  enter(host, product_cpp(result, factors$left, factors$right, run))
  result
}

# The value of `code`, which needs room for so many copies of `x`. Its arguments have been checked,
# so an error says that the matrix does not have the factorisation.
factorise_on_host <- function(host, x, copies, code, complain = stop_not_converged) {
  require_memory(8 * length(x) * copies, "Factorising the matrix", host$run$call)
  replace_errors(code, function(reason) complain(reason, host$run$call))
}

host_qr <- function(host, x, tol) {
  whole <- factorise_on_host(host, x, 3, qr.default(x, tol))
  c(list(factors = whole$qr, whole = whole), whole[c("rank", "pivot", "qraux")])
}

host_least_squares <- function(host, x, y, tol) {
  fit <- factorise_on_host(host, x, 2, stats::.lm.fit(x, as_plain(y), tol))
  list(
    qr = c(list(factors = fit$qr), fit[c("rank", "pivot", "qraux")]),
    coefficients = matrix(fit$coefficients, ncol(x))[seq_len(fit$rank), , drop = FALSE],
    effects = matrix(fit$effects, nrow(x)), residuals = matrix(fit$residuals, nrow(x))
  )
}

host_solve <- function(host, a, b, tol) {
  copies <- if (is.null(b)) 3 else 1 + NCOL(b) / ncol(a)
  factorise_on_host(host, a, copies, complain = stop_singular, {
    solve.default(a, if (is.null(b)) base::diag(nrow(a)) else as.matrix(b), tol)
  })
}

host_eigen <- function(host, x, count) {
  found <- factorise_on_host(host, x, 4, eigen(x, symmetric = TRUE, only.values = count == 0L))
  list(values = found$values, vectors = found$vectors[, seq_len(count), drop = FALSE])
}
