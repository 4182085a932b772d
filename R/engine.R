# Linear algebra is written once, against an engine: a list of operations on whole matrices, which
# are ordinary matrices on the CPU and device arrays on the GPU. An operand may also be a gpuMatrix,
# or an ordinary vector, which is a column. None is empty on the GPU, and none is modified except
# one named `to`, which must be the new result of another operation.
#
#   load(x)                       `x` as the engine's matrix, for which nrow() and ncol() work
#   fetch(x, attributes)          its values, as an ordinary double vector
#   keep(x, type, dimnames)       its values, as a gpuMatrix
#   free(x)                       frees it now, not when the job ends; no effect on a gpuMatrix
#   zeros(dim)                    a matrix of zeros
#   set_block(to, x, row, column) copies `x` into `to`, after that many rows and columns
#   map(operator, x, y, dim)      R's elementwise operator; see by_column() for recycling
#   subset(x, rows, columns)      x[rows, columns], by number, or NULL for all
#   elements(x, positions)        x[positions], as an ordinary vector
#   transpose(x)                  t(x)
#   mirror(to)                    copies the lower triangle to the upper, in place
#   unpack(d)                     the square matrix of a `dist` object
#   sums(x, margin, mean, na_rm)  the sum or mean of each row or column
#   reduce_summary(x, generic)    a vector on which that Summary function gives the same as on `x`
#   max_abs(x)                    max(abs(x)), which is finite only if all of `x` is
#   product(a, b, form, dims)     a matrix product; see R/linalg-product-shapes.R
#   add_product(to, a, b, form)   adds a product of finite factors to `to`, in double
#   matvec(x, vector)             x %*% vector, as an ordinary vector
#   qr(x, tol)                    list(factors, rank, pivot, ...), pivoted as by qr()
#   linpack(qr, attributes)       list(qr, qraux), as in qr(). It overwrites the decomposition
#   least_squares(x, y, tol)      list(qr, coefficients, effects, residuals). The last three are
#                                 ordinary matrices, and `coefficients` has `rank` rows
#   pseudo_inverse(qr)            that of a matrix of full column rank
#   solve(a, b, tol)              solve(a, b), or the inverse if `b` is NULL
#   cholesky(x)                   chol(x), from the upper triangle
#   eigen(x, count)               list(values, vectors): every value, and the first `count` vectors
#   svd(x, nu, nv)                list(d, u, v)
#   state                         not an operation, but the engine's state: see new_engine_state()

# Returns `compute(engine)`, on the device that suits a job of about this many `flops`. "auto" takes
# the GPU if one of the `operands` is there already. `uses` says what the job needs on the GPU:
# "cuSOLVER" (with cuBLAS), "cuBLAS", or only our own "kernels". A job that is mainly a
# factorisation of its first operand names its `kind`, for factorisation_cost().
run_algebra <- function(operands, flops, settings, compute, uses = "cuSOLVER", kind = NULL) {
  has_empty <- any(lengths(operands) == 0L & !vapply(operands, is.null, NA))
  if (any(vapply(operands, is_resident, NA))) {
    require_not_forked(settings$call)
    flops <- Inf
  }
  value <- NULL
  on.exit(value <- NULL)
  native <- function(ctx) {
    ctx$requested <- settings[c("device", "precision")]
    new_engine <- if (ctx$device == "cuda" && !has_empty) gpu_engine else cpu_engine
    engine <- new_engine(ctx, uses)
    on.exit(engine$close())
    value <<- compute(engine)
    engine$timings()
  }
  cost <- if (is.null(kind) || has_empty || flops == Inf) {
    size_only_cost(if (has_empty) 0 else flops)
  } else {
    factorisation_cost(kind, dim(operands[[1L]]), flops)
  }
  withCallingHandlers(run_job(native, cost, settings), error = stop_if_out_of_memory)
  value
}

# Marks an operand of `map` as one value per column. An ordinary vector is recycled down the rows.
by_column <- function(values) {
  matrix(values, 1L)
}

is_gpu_engine <- function(engine) {
  !is.null(engine$state$pointers)
}

# Tells the progress bar that the job's next operations take it from `from` to `to`.
set_stage <- function(engine, from, to = from) {
  tick <- engine$state$tick
  engine$state$ctx$tick <- function(fraction) tick(from + fraction * (to - from))
  tick(from)
}

# The state that both engines keep for a job: its context, the precision used, and its timings.
new_engine_state <- function(ctx) {
  list2env(parent = emptyenv(), list(
    ctx = ctx, tick = ctx$tick, started = steady_seconds_cpp(), precision = "double",
    seconds = c(setup = 0, upload = 0, compute = 0, download = 0)
  ))
}

# Adds the timings in a native call's `run_stats` to the engine's state, and returns those stats.
add_timings <- function(state, run_stats) {
  state$seconds <- state$seconds + run_stats$seconds
  if (run_stats$precision == "single") {
    state$precision <- "single"
  }
  invisible(run_stats)
}

timings_of <- function(state) {
  list(seconds = state$seconds, precision = state$precision, prefiltered = 0L)
}

# `x` for an engine: a gpuMatrix, or else a vector or matrix of numbers that has no class.
as_operand <- function(x, arg, call) {
  as_numbers(x, arg, call, resident = TRUE)
}

# As as_operand(), but a vector becomes a one-column matrix.
as_matrix_operand <- function(x, arg, call) {
  x <- as_operand(x, arg, call)
  if (has_two_dims(x)) x else as_one_column(x)
}

has_two_dims <- function(x) {
  length(dim(x)) == 2L
}

# Loads `x` into the engine. If a row that is `used` has a value that is not finite, the error names
# the columns.
load_finite <- function(engine, x, arg, settings, used = TRUE) {
  loaded <- engine$load(x)
  if (!is.finite(engine$max_abs(loaded))) {
    rows <- if (all(used)) as.matrix(x) else as.matrix(x)[used, , drop = FALSE]
    require_finite_columns(rows, arg, "Drop such rows, or fill them in.", settings)
  }
  loaded
}

# Returns `x operator y`, and frees `x`.
map_and_free <- function(engine, x, operator, y) {
  result <- engine$map(operator, x, y)
  engine$free(x)
  result
}

fetch_matrix <- function(engine, x, dimnames = NULL) {
  engine$fetch(x, list(dim = dim(x), dimnames = if (any(lengths(dimnames) > 0L)) dimnames))
}

# Returns fetch_matrix() of `x`, and frees it.
take_matrix <- function(engine, x, dimnames = NULL) {
  force(x)
  on.exit(engine$free(x))
  fetch_matrix(engine, x, dimnames)
}

# Roughly the number of multiplications in a factorisation of `x`.
factorisation_flops <- function(x) {
  prod(dim(x), min(dim(x)))
}
