# Linear algebra is written once, against an engine: a list of operations on whole matrices, which
# are ordinary ones on the CPU and arrays on the GPU. Every operand may also be an ordinary vector,
# which is a column, or a gpuMatrix. None is changed, and none is empty on the GPU.
#
#   load(x)                     `x` as the engine's matrix, for which nrow() and ncol() work
#   fetch(x, attributes)        a double vector of its values
#   keep(x, type, dimnames)     a gpuMatrix of them
#   drop(x)                     frees it, unless it is a gpuMatrix's. Others go when the job ends
#   map(operator, x, y, dim)    R's operator; by_column() marks an operand that is not recycled
#   pick(x, rows, columns)      by number, or NULL for all
#   cells(x, positions)         an ordinary vector
#   transpose(x)                as t()
#   unpack(d)                   the square matrix of a `dist` object
#   sums(x, margin, mean, na_rm)  of each row or column
#   digest(x, generic)          a vector of which that function of the Summary group gives the same
#   largest(x)                  the greatest absolute value, which is finite only if all are
#   product(a, b, form, dims)   as in R/linalg-product-shapes.R
#   times(x, vector)            an ordinary vector
#   qr(x, tol)                  list(factors, rank, pivot, ...), by the rule of qr()
#   linpack(qr, attributes)     list(qr, qraux), as in qr(). It spends the decomposition
#   least_squares(x, y, tol)    list(qr, coefficients, effects, residuals). The last three are
#                               ordinary matrices, the first with a row for each column of the rank
#   pseudo_inverse(qr)          of a matrix of full column rank
#   solve(a, b, tol)            the inverse if `b` is NULL
#   cholesky(x)                 from the upper triangle
#   eigen(x, count)             list(values, vectors): every value, and the first `count` vectors
#   svd(x, nu, nv)              list(d, u, v)

# The value of `compute(engine)`. "auto" takes the GPU for `operands` that are there already. The
# job `uses` "cuSOLVER", with cuBLAS; "cuBLAS"; or "kernels" of our own alone.
run_algebra <- function(operands, flops, settings, compute, uses = "cuSOLVER") {
  operands <- Filter(Negate(is.null), operands)
  if (any(vapply(operands, is_resident, NA))) {
    require_not_forked(settings$call)
    flops <- Inf
  }
  has_empty <- any(lengths(operands) == 0L)
  value <- NULL
  on.exit(value <- NULL)
  native <- function(ctx) {
    ctx$requested_device <- settings$device
    new_engine <- if (ctx$device == "cuda" && !has_empty) gpu_engine else cpu_engine
    engine <- new_engine(ctx, uses)
    on.exit(engine$close())
    value <<- compute(engine)
    engine$timings()
  }
  cost <- size_only_cost(if (has_empty) 0 else flops)
  withCallingHandlers(run_job(native, cost, settings), error = stop_if_out_of_memory)
  value
}

by_column <- function(values) {
  matrix(values, 1L)
}

# The operations of an engine, each of which gets `state` as its first argument.
bind_operations <- function(operations, state) {
  lapply(operations, function(operation) {
    function(...) {
      # An operation frees what is made while it runs, and so must not be the one to run this code.
      list(...)
      operation(state, ...)
    }
  })
}

# What either engine remembers of a job.
new_engine_state <- function(ctx) {
  list2env(parent = emptyenv(), list(
    ctx = ctx, started = steady_seconds_cpp(), precision = "double",
    seconds = c(setup = 0, upload = 0, compute = 0, download = 0)
  ))
}

add_timings <- function(state, outcome) {
  state$seconds <- state$seconds + outcome$seconds
  if (outcome$precision == "single") {
    state$precision <- "single"
  }
  invisible(outcome)
}

timings_of <- function(state) {
  list(seconds = state$seconds, precision = state$precision, filtered = 0L)
}

# `x` for an engine: a gpuMatrix, or else a vector or matrix of numbers that has no class.
as_operand <- function(x, arg, call) {
  as_numbers(x, arg, call, resident = TRUE)
}

# The same, where a vector is a column.
as_matrix_operand <- function(x, arg, call) {
  x <- as_operand(x, arg, call)
  if (has_two_dims(x)) x else as_one_column(x)
}

has_two_dims <- function(x) {
  length(dim(x)) == 2L
}

# `x` in the engine. It is an error, which names the columns at fault, unless the rows of `x` that
# are `used` are finite.
load_finite <- function(engine, x, arg, settings, used = TRUE) {
  loaded <- engine$load(x)
  if (!is.finite(engine$max_abs(loaded))) {
    rows <- if (all(used)) as.matrix(x) else as.matrix(x)[used, , drop = FALSE]
    require_finite_columns(rows, arg, "Drop such rows, or fill them in.", settings)
  }
  loaded
}

# `x operator y`, after which `x` is dropped.
map_and_free <- function(engine, x, operator, y) {
  result <- engine$map(operator, x, y)
  engine$free(x)
  result
}

fetch_matrix <- function(engine, x, dimnames = NULL) {
  engine$fetch(x, list(dim = dim(x), dimnames = if (any(lengths(dimnames) > 0L)) dimnames))
}

# About the multiplications in a factorisation of `x`.
factorisation_flops <- function(x) {
  prod(dim(x), min(dim(x)))
}
