# Methods that run base R's function on a copy of a gpuMatrix in host memory. Without a method, most
# of these would treat it as a single object, and silently give a wrong answer.

as_plain <- function(x) {
  if (is_gpu_matrix(x)) as.matrix(x) else x
}

# The values of `x` in host memory, where their shape does not matter. A gpuMatrix that is there
# already needs no copy to give them one.
values_of <- function(x) {
  if (is_gpu_matrix(x) && !is_resident(x) && typeof(x@values) == x@type) x@values else as_plain(x)
}

# `x` with an ordinary matrix in place of each gpuMatrix, also within lists.
with_plain_matrices <- function(x) {
  if (is.list(x) && !is.object(x)) {
    x[] <- lapply(x, with_plain_matrices)
  }
  as_plain(x)
}

# `result` as a gpuMatrix with the settings of the `operands`, if it is a numeric or logical matrix.
as_gpu_matrix_like <- function(result, operands, call) {
  if (is.matrix(result) && !is.object(result) && (is.numeric(result) || is.logical(result))) {
    to_gpu_matrix(result, operator_settings(operands, call))
  } else {
    result
  }
}

# Calls `.fun` on host copies of `...`. The leading dots keep users' argument names from matching.
via_host <- function(.fun, .call, ...) {
  result <- as_argument_errors(do.call(.fun, with_plain_matrices(list(...)), quote = TRUE), .call)
  as_gpu_matrix_like(result, list(...), .call)
}

#' @export
as.vector.gpuMatrix <- function(x, mode = "any") as.vector(as.matrix(x), mode)

#' @export
as.double.gpuMatrix <- function(x, ...) as.vector(x, "double")

#' @export
as.integer.gpuMatrix <- function(x, ...) as.vector(x, "integer")

#' @export
as.logical.gpuMatrix <- function(x, ...) as.vector(x, "logical")

#' @export
as.character.gpuMatrix <- function(x, ...) as.vector(x, "character")

#' @export
as.data.frame.gpuMatrix <- function(x, ...) as.data.frame(as.matrix(x), ...)

#' @export
format.gpuMatrix <- function(x, ...) format(as.matrix(x), ...)

#' @export
summary.gpuMatrix <- function(object, ...) summary(as.matrix(object), ...)

#' @method all.equal gpuMatrix
#' @export
all.equal.gpuMatrix <- function(target, current, ...) {
  all.equal(as.matrix(target), as_plain(current), ...)
}

#' @export
isSymmetric.gpuMatrix <- function(object, ...) isSymmetric(as.matrix(object), ...)

#' @exportMethod norm
setMethod("norm", c("gpuMatrix", "character"), function(x, type, ...) {
  via_host(base::norm, sys.call(), x, type)
})

# When R makes norm() generic, it adds a method for this signature that goes straight to base R, and
# that would replace Matrix's method. This one dispatches again, as Matrix's does.
setMethod("norm", c("ANY", "missing"), function(x, type, ...) norm(x, "O", ...))

#' @export
c.gpuMatrix <- function(...) via_host(c, sys.call(), ...)

#' @export
subset.gpuMatrix <- function(x, subset, ...) {
  rows <- if (missing(subset)) rep(TRUE, nrow(x)) else c(subset)
  # subset() reads `select` in its caller's frame.
  call <- match.call(expand.dots = FALSE)
  plain <- as.call(c(base::subset, list(as.matrix(x), rows), call$...))
  as_gpu_matrix_like(as_argument_errors(eval(plain, parent.frame()), call), list(x), call)
}

#' @importFrom stats na.omit
#' @export
na.omit.gpuMatrix <- function(object, ...) via_host(na.omit, sys.call(), object)

#' @export
`dim<-.gpuMatrix` <- function(x, value) via_host(`dim<-`, sys.call(), x, value)

#' @export
cbind.gpuMatrix <- function(...) bind_via_host(cbind, substitute(list(...)), ...)

#' @export
rbind.gpuMatrix <- function(...) bind_via_host(rbind, substitute(list(...)), ...)

# cbind() or rbind() on host copies. As in base R, a vector that is given as a variable is named
# after it.
bind_via_host <- function(.bind, .call, ...) {
  operands <- with_plain_matrices(list(...))
  label <- function(code) if (is.name(code)) toString(code) else ""
  labels <- vapply(as.list(.call)[-1L], label, "")
  labels[vapply(operands, has_two_dims, NA)] <- ""
  names(operands) <- ifelse(nzchar(allNames(operands)), allNames(operands), labels)
  as_gpu_matrix_like(as_argument_errors(do.call(.bind, operands), NULL), list(...), NULL)
}
