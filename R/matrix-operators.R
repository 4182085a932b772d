# Arithmetic, mathematical functions and linear algebra on a gpuMatrix.

# Sets the method of a generic for a gpuMatrix in either of its first two arguments.
set_binary_methods <- function(generic, method) {
  for (classes in list(c("gpuMatrix", "ANY"), c("ANY", "gpuMatrix"), c("gpuMatrix", "gpuMatrix"))) {
    setMethod(generic, classes, method, where = topenv())
  }
}

# The name of the group member, such as "+", for which the calling method was dispatched.
dispatched_generic <- function() {
  parent.frame()$.Generic
}

#' @exportMethod Ops
set_binary_methods("Ops", function(e1, e2) binary_op(dispatched_generic(), e1, e2, sys.call()))

setMethod("Ops", c("gpuMatrix", "missing"), function(e1, e2) {
  operator <- dispatched_generic()
  if (!operator %in% c("+", "-")) {
    stop_argument(sys.call(), "`%s` needs two operands.", operator)
  }
  binary_op("*", e1, if (operator == "-") -1L else 1L, sys.call())
})

# For an object that has just been read, R looks for S4 methods before it loads the object's
# package, and for S3 methods afterwards. So this method and the next serve the first operation in
# such a process.
#' @export
Ops.gpuMatrix <- function(e1, e2) {
  operator <- get(dispatched_generic(), baseenv())
  if (missing(e2)) operator(e1) else operator(e1, e2)
}

#' @rawNamespace if (getRversion() >= "4.3.0") S3method(matrixOps, gpuMatrix, matrix_ops_method)
matrix_ops_method <- function(x, y = NULL, ...) {
  get(dispatched_generic(), baseenv())(x, y)
}

binary_op <- function(operator, e1, e2, call) {
  direct <- if (operator %in% c("+", "-", "*", "/", "^")) direct_arithmetic(operator, e1, e2, call)
  if (!is.null(direct)) {
    return(direct)
  }
  operands <- list(as_operand(e1, "e1", call), as_operand(e2, "e2", call))
  dim <- dim(Find(is_gpu_matrix, operands))
  check_recycling(operands, dim, call)
  prototypes <- lapply(operands, function(x) vector(type_of(x)))
  empty <- do.call(operator, prototypes)
  if (prod(dim) > 0 && any(lengths(operands) == 0L)) {
    return(empty)
  }
  names <- Find(Negate(is.null), lapply(Filter(has_two_dims, operands), dimnames))
  result <- run_operator(operands, call, function(engine) {
    engine$keep(engine$map(operator, operands[[1L]], operands[[2L]], dim), typeof(empty), names)
  })
  # Only arithmetic passes on other attributes.
  if (is.logical(empty)) {
    return(scalar_to_host(result))
  }
  do.call(with_attributes_of, c(list(result), Filter(has_two_dims, operands)))
}

# `if` and `while` take no S4 object, so a logical result of one element is an ordinary matrix.
scalar_to_host <- function(x) {
  if (length(x) == 1L) as.matrix(x) else x
}

check_recycling <- function(operands, dim, call) {
  size <- prod(dim)
  for (x in operands) {
    shape <- as.integer(dim(x))
    conforms <- if (length(shape) == 0L) size == 0 || length(x) <= size else identical(shape, dim)
    if (!conforms) {
      stop_argument(
        call, "non-conformable arrays: %s and %s. Give them one shape, or see sweep().",
        format_shape(operands[[1L]]), format_shape(operands[[2L]])
      )
    }
    if (length(x) > 0L && size %% length(x) != 0) {
      warn(call, "longer object length is not a multiple of shorter object length")
    }
  }
}

map_elements <- function(x, operator, type, call) {
  direct <- if (type == "double") direct_map(operator, x, list(x@values), NULL, call)
  if (!is.null(direct)) {
    return(direct)
  }
  mapped <- run_operator(list(x), call, function(engine) {
    engine$keep(engine$map(operator, x), type, dimnames(x))
  })
  if (type == "logical") scalar_to_host(mapped) else with_attributes_of(mapped, x)
}

#' @export
`!.gpuMatrix` <- function(x) {
  binary_op("==", x, 0L, sys.call())
}

#' @export
is.na.gpuMatrix <- function(x) {
  map_elements(x, "is.na", "logical", sys.call())
}

#' @export
is.nan.gpuMatrix <- function(x) {
  map_elements(x, "is.nan", "logical", sys.call())
}

#' @export
is.finite.gpuMatrix <- function(x) {
  !is.na(x * 0)
}

#' @export
is.infinite.gpuMatrix <- function(x) {
  !is.na(x) & is.na(x * 0)
}

#' @export
anyNA.gpuMatrix <- function(x, recursive = FALSE) {
  any(is.na(x))
}

# The Math functions that src/linalg/cuda/operators.h implements.
gpu_math_functions <- c(
  "abs", "sign", "sqrt", "floor", "ceiling", "trunc", "round", "exp", "expm1", "log", "log2",
  "log10", "log1p", "cos", "sin", "tan", "acos", "asin", "atan", "cosh", "sinh", "tanh", "acosh",
  "asinh", "atanh"
)

#' @export
Math.gpuMatrix <- function(x, ...) {
  call <- sys.call()
  generic <- dispatched_generic()
  math <- get(generic, baseenv())
  more <- list(...)
  if (generic == "log" && length(more) == 1L && is_number(more[[1L]])) {
    return(log_to_base(x, as_number(more[[1L]])))
  }
  if (generic %in% gpu_math_functions && all(vapply(more, identical, NA, 0))) {
    return(map_elements(x, generic, typeof(math(vector(x@type))), call))
  }
  via_host(math, call, x, ...)
}

log_to_base <- function(x, base) {
  if (base == 2) log2(x) else if (base == 10) log10(x) else log(x) / log(base)
}

multiply_operands <- function(x, y, form, call) {
  direct <- if (form != "tcrossprod") direct_product(x, y, form, call)
  if (!is.null(direct)) {
    return(direct)
  }
  multiply(x, y, form, operator_settings(list(x, y), call), c("x", "y"))
}

#' @exportMethod %*%
set_binary_methods("%*%", function(x, y) multiply_operands(x, y, "product", sys.call()))

# From R 4.4 these two are primitives, and so no generic is made or exported.
#' @exportMethod crossprod
set_binary_methods("crossprod", function(x, y = NULL, ...) {
  multiply_operands(x, y, "crossprod", sys.call())
})

#' @exportMethod tcrossprod
set_binary_methods("tcrossprod", function(x, y = NULL, ...) {
  multiply_operands(x, y, "tcrossprod", sys.call())
})

#' @method solve gpuMatrix
#' @export
solve.gpuMatrix <- function(a, b, tol = .Machine$double.eps, ...) {
  call <- sys.call()
  b <- if (!missing(b)) b
  solve_system(as_square(a, "a", call), b, tol, c("a", "b"), operator_settings(list(a, b), call))
}

# An S4 method is needed here, since S3 dispatches only on the first argument.
#' @exportMethod solve
setMethod("solve", c("ANY", "gpuMatrix"), function(a, b, ...) {
  # A factorisation, from qr() or from Matrix, has a method of its own.
  is_factorisation <- inherits(a, c("qr", "MatrixFactorization"))
  if (is_factorisation) via_host(solve, sys.call(), a, b, ...) else solve.gpuMatrix(a, b, ...)
})
