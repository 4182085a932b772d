# Base R's rules for the shapes and names in a product. `form` is "product", "crossprod" or
# "tcrossprod".

# The dimensions of both factors, before any transpose. Whatever is not a matrix is a column,
# unless these rules make it a row.
factor_dims <- function(a, b, form) {
  shape <- function(x, is_row) {
    if (is.matrix(x)) dim(x) else if (is_row) c(1L, length(x)) else c(length(x), 1L)
  }
  dim_a <- shape(a, switch(form,
    product = !is.matrix(b) || length(a) == nrow(b),
    crossprod = FALSE,
    tcrossprod = is.matrix(b) && length(a) == ncol(b)
  ))
  dim_b <- shape(b, switch(form,
    product = dim_a[[2L]] == 1L,
    crossprod = dim_a[[1L]] == 1L,
    tcrossprod = is.matrix(a) && nrow(a) == 1L
  ))
  list(a = dim_a, b = dim_b)
}

product_dimnames <- function(a, b, kept, dim, form) {
  names <- c(
    kept_dimnames(a, kept[[1L]], form == "product" && length(a) == dim[[1L]]),
    kept_dimnames(b, kept[[2L]], form != "tcrossprod" && length(b) == dim[[2L]])
  )
  if (is.null(names[[1L]]) && is.null(names[[2L]])) NULL else names
}

# A list of one. A 1-d array, such as a table, passes on its names only if `from_array`.
kept_dimnames <- function(x, kept, from_array) {
  names <- dimnames(x)
  if (length(names) == 2L) {
    names[kept]
  } else if (length(names) == 1L && from_array) {
    names
  } else {
    list(NULL)
  }
}

stop_non_conformable <- function(a, b, kept, call) {
  describe <- function(x) {
    if (is.matrix(x)) paste(dim(x), collapse = " x ") else paste("a vector of length", length(x))
  }
  summed <- c("columns", "rows")[kept]
  stop_argument(
    call, "`a` (%s) and `b` (%s) are non-conformable: `a` must have as many %s as `b` has %s.",
    describe(a), describe(b), summed[[1L]], summed[[2L]]
  )
}
