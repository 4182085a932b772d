# The short way through the commonest operators of a gpuMatrix of doubles. An engine takes R several
# hundred microseconds for each, which is most of the time of a loop on vectors. Each function here
# returns NULL for anything but its plain case, and the caller then goes the general way, which has
# all the rules, warnings and errors.

# The most values or multiplications of an operation that the GPU is not waited for. That is about a
# millisecond on the slowest cards.
max_direct_work <- 2^24

# `x` with the values of an elementwise `operator`. Each operand is one double, or a list that
# holds as many values as `x` has; `right` may be NULL.
direct_map <- function(operator, x, left, right, call) {
  settings <- direct_settings(x, call)
  if (is.null(settings)) {
    return(NULL)
  }
  if (is.null(device_location_cpp(x@values))) {
    values <- map_on_host(operator, x, left, right, settings, call)
  } else {
    shape <- x@shape
    shapes <- c(shape, shape * is.list(left), shape * is.list(right))
    values <- direct_op("map", operator, left[[1L]], right[[1L]], shapes, settings)
  }
  if (!is.null(values)) `attr<-`(x, "values", values)
}

direct_arithmetic <- function(operator, e1, e2, call) {
  is_first <- is_gpu_matrix(e1)
  x <- if (is_first) e1 else e2
  other <- direct_operand(if (is_first) e2 else e1, x)
  if (is.null(other)) {
    return(NULL)
  }
  own <- list(x@values)
  direct_map(operator, x, if (is_first) own else other, if (is_first) other else own, call)
}

# `other` as an operand of direct_map() beside `x`. It is NULL unless `other` is a gpuMatrix just
# like `x`, one double, or as many ordinary doubles as `x` has.
direct_operand <- function(other, x) {
  if (is_gpu_matrix(other)) {
    return(if (identical(without_values(other), without_values(x))) list(other@values))
  }
  if (is.double(other) && length(other) == 1L && is.null(attributes(other))) {
    return(other)
  }
  shape <- if (is.matrix(other)) x@shape else c(length(x@values), 1L)
  if (identical(plain_shape(other), shape)) list(other)
}

# The dim of a double matrix, or of a double vector as one column. It is NULL if `x` is anything
# else, has an attribute other than dim, or has more than max_direct_work values.
plain_shape <- function(x) {
  if (is.double(x) && length(x) <= max_direct_work && length(attributes(x)) == is.matrix(x)) {
    if (is.matrix(x)) dim(x) else c(length(x), 1L)
  }
}

without_values <- function(x) {
  attributes(`attr<-`(x, "values", NULL))
}

map_on_host <- function(operator, x, left, right, settings, call) {
  is_elsewhere <- is.list(right) && !is.null(device_location_cpp(right[[1L]]))
  if (is_elsewhere || settings$device == "cuda" && x@device != "cpu") {
    return(NULL)
  }
  require_memory(8 * length(x@values), "The result", call)
  fun <- baseenv()[[operator]]
  withCallingHandlers(error = stop_if_out_of_memory, {
    if (is.null(right)) fun(left[[1L]]) else `dim<-`(fun(left[[1L]], right[[1L]]), NULL)
  })
}

# x %*% y or crossprod(x, y), by `form`, for factors that have no names. The first gpuMatrix of the
# two must be on the GPU.
direct_product <- function(x, y, form, call) {
  held <- if (is_gpu_matrix(x)) x else y
  settings <- if (is_plain_resident(held)) direct_settings(held, call)
  left <- if (!is.null(settings)) direct_factor(x)
  right <- if (!is.null(left)) direct_factor(y)
  if (is.null(right)) {
    return(NULL)
  }
  is_transposed <- form == "crossprod" || !is_gpu_matrix(x) && !is.matrix(x)
  values <- if (is_transposed) {
    crossprod_with_column(left, right, settings)
  } else {
    small_product(left, right, settings)
  }
  shape <- c(left$shape[[1L + is_transposed]], right$shape[[2L]])
  if (!is.null(values)) `attr<-`(`attr<-`(held, "values", values), "shape", shape)
}

# Whether a gpuMatrix is on the GPU, in double precision, with no attributes but its slots.
is_plain_resident <- function(x) {
  x@precision == "double" && length(attributes(x)) == length(slot_names) + 1L && is_resident(x)
}

# A factor of a product, as list(values, shape). It is NULL unless `x` is a gpuMatrix with no names,
# or has a plain_shape().
direct_factor <- function(x) {
  if (is_gpu_matrix(x)) {
    return(if (length(x@labels) == 0L) list(values = x@values, shape = x@shape))
  }
  shape <- plain_shape(x)
  if (!is.null(shape)) list(values = x, shape = shape)
}

small_product <- function(left, right, settings) {
  shapes <- c(left$shape[[1L]], right$shape[[2L]], left$shape, right$shape)
  if (left$shape[[2L]] == right$shape[[1L]] && prod(shapes[1:2], shapes[[4L]]) <= max_direct_work) {
    direct_op("small_product", "", left$values, right$values, shapes, settings)
  }
}

# For a column v, t(v) %*% a has the values of both crossprod(v, a) and crossprod(a, v).
crossprod_with_column <- function(left, right, settings) {
  as_row <- function(column) list(values = column$values, shape = column$shape[2:1])
  if (left$shape[[2L]] == 1L) {
    small_product(as_row(left), right, settings)
  } else if (right$shape[[2L]] == 1L) {
    small_product(as_row(right), left, settings)
  }
}

# As reduce_for_summary(), for the sum or the mean.
direct_reduction <- function(x, statistic, call) {
  settings <- direct_settings(x, call)
  if (is.null(settings) || !is_resident(x)) {
    return(if (!is.null(settings)) x@values)
  }
  reduced <- reduce_lines(x, c(length(x@values), 1L), 2L, statistic, settings)
  if (!is.null(reduced)) reduced[c(reduced[[2L]] > 0, FALSE, is.na(reduced[[3L]]))]
}

# As an engine's sums(), for a matrix on the GPU. It is NULL if any value or sum is NA or NaN.
direct_sums <- function(x, margin, statistic, call) {
  settings <- if (is_resident(x)) direct_settings(x, call)
  reduced <- if (!is.null(settings)) reduce_lines(x, x@shape, margin, statistic, settings)
  if (!anyNA(reduced)) reduced[seq_len(x@shape[[margin]])]
}

# Reduces each row (`margin` 1) or column (2) of the values of `x`, taken as a matrix of this
# `shape`. Returns c(value, count, missing), which are as in gpu_reduce().
reduce_lines <- function(x, shape, margin, statistic, settings) {
  if (length(x@values) <= max_direct_work) {
    routine <- if (margin == 1L) "reduce_rows" else "reduce_columns"
    shapes <- c(shape[[margin]], 3L, shape, 0L, 0L)
    direct_op(routine, statistic, x@values, NULL, shapes, settings, TRUE)
  }
}

# The settings, less the call.
direct_settings <- function(x, call) {
  cached <- cached_settings(getOption("gpustats.device", "auto"), x@precision, call)
  if (x@type == "double" && !cached$checked$verbose && !cached$is_forked) cached$checked
}

direct_op <- function(routine, variant, x, y, shapes, settings, fetch = FALSE) {
  if (as.double(shapes[[1L]]) * shapes[[2L]] <= max_direct_work) {
    limits <- c(settings$memory, the$collect_at_bytes, settings$threads)
    direct_op_cpp(routine, variant, x, y, shapes, fetch, the$gpu, limits)
  }
}
