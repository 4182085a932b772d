# Base R's rules for the shapes and names in a product. `form` is "product", "crossprod" or
# "tcrossprod".

# The dimensions of both factors, before any transpose. Whatever is not a matrix is a column,
# unless these rules make it a row.
factor_dims <- function(a, b, form) {
  shape <- function(x, is_row) {
    if (has_two_dims(x)) dim(x) else if (is_row) c(1L, length(x)) else c(length(x), 1L)
  }
  dim_a <- shape(a, switch(form,
    product = !has_two_dims(b) || length(a) == nrow(b),
    crossprod = FALSE,
    tcrossprod = has_two_dims(b) && length(a) == ncol(b)
  ))
  dim_b <- shape(b, switch(form,
    product = dim_a[[2L]] == 1L,
    crossprod = dim_a[[1L]] == 1L,
    tcrossprod = has_two_dims(a) && nrow(a) == 1L
  ))
  list(a = dim_a, b = dim_b)
}

# Describes a product, as a list of:
#   left, right  the factors, as native code takes them
#   kept         for each factor, the dimension (1 or 2) that the result keeps
#   dim          the dimensions of the result
#   inner_dim    the length of the left factor's other dimension, which is summed over
#   conform      whether the right factor's has the same length
product_factors <- function(a, b, form, dims) {
  left <- list(values = a, dim = dims$a, transposed = form == "crossprod")
  right <- list(values = b, dim = dims$b, transposed = form == "tcrossprod")
  kept <- c(1L + left$transposed, 2L - right$transposed)
  inner_dim <- dims$a[[3L - kept[[1L]]]]
  list(
    left = left, right = right, kept = kept, dim = c(dims$a[[kept[[1L]]]], dims$b[[kept[[2L]]]]),
    inner_dim = inner_dim, conform = inner_dim == dims$b[[3L - kept[[2L]]]]
  )
}

product_dimnames <- function(a, b, kept, dim, form) {
  names <- c(
    kept_dimnames(a, kept[[1L]], form == "product" && length(a) == dim[[1L]]),
    kept_dimnames(b, kept[[2L]], form != "tcrossprod" && length(b) == dim[[2L]])
  )
  if (is.null(names[[1L]]) && is.null(names[[2L]])) NULL else names
}

# The names of the `kept` dimension, as a list of one. A 1-d array, such as a table, passes on its
# names only if `from_array`.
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

stop_non_conformable <- function(a, b, kept, args, call) {
  summed <- c("columns", "rows")[kept]
  stop_argument(
    call, "`%1$s` (%3$s) and `%2$s` (%4$s) are non-conformable: %5$s.",
    args[[1L]], args[[2L]], format_shape(a), format_shape(b),
    sprintf(
      "`%s` must have as many %s as `%s` has %s", args[[1L]], summed[[1L]], args[[2L]], summed[[2L]]
    )
  )
}
