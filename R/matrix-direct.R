# The short way through the commonest operators of a gpuMatrix of doubles. An engine takes R several
# hundred microseconds for each, which is most of the time of a loop on vectors. Each function here
# returns NULL for anything but its plain case, and the caller then goes the general way, which has
# all the rules, warnings and errors.

# The most values or multiplications of an operation that the GPU is not waited for. That is about a
# millisecond on the slowest cards.
max_direct_work <- 2^24

# `x` with the values of an elementwise `operator`. Its operands are x's values, those of a
# gpuMatrix just like it, or one double; `right` may be NULL.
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

# A gpuMatrix's values come in a list, which tells them from a number.
direct_arithmetic <- function(operator, e1, e2, call) {
  is_first <- is_gpu_matrix(e1)
  x <- if (is_first) e1 else e2
  other <- if (is_first) e2 else e1
  if (!is.double(other) || length(other) != 1L || !is.null(attributes(other))) {
    if (!is_gpu_matrix(other) || !identical(without_values(other), without_values(x))) {
      return(NULL)
    }
    other <- list(other@values)
  }
  own <- list(x@values)
  direct_map(operator, x, if (is_first) own else other, if (is_first) other else own, call)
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
    if (is.null(right)) fun(left[[1L]]) else fun(left[[1L]], right[[1L]])
  })
}

# x %*% y, for two on the GPU that have no names.
direct_product <- function(x, y, call) {
  settings <- if (is_gpu_matrix(x) && is_gpu_matrix(y)) direct_settings(x, call)
  is_plain <- !is.null(settings) && all(
    x@precision == "double", x@shape[[2L]] == y@shape[[1L]], length(x@labels) == 0L,
    length(y@labels) == 0L, length(attributes(x)) == length(slot_names) + 1L,
    prod(x@shape, y@shape[[2L]]) <= max_direct_work
  )
  if (!is_plain) {
    return(NULL)
  }
  shape <- c(x@shape[[1L]], y@shape[[2L]])
  values <- direct_op("small_product", "", x@values, y@values, c(shape, x@shape, y@shape), settings)
  if (!is.null(values)) `attr<-`(`attr<-`(x, "values", values), "shape", shape)
}

# As reduce_for_summary(), for the sum or the mean.
direct_reduction <- function(x, statistic, call) {
  settings <- direct_settings(x, call)
  if (is.null(settings) || is.null(device_location_cpp(x@values))) {
    return(if (!is.null(settings)) x@values)
  }
  size <- length(x@values)
  if (size <= max_direct_work) {
    shapes <- c(1L, 3L, size, 1L, 0L, 0L)
    # The value, the count and any missing value, as in gpu_reduce().
    reduced <- direct_op("reduce_columns", statistic, x@values, NULL, shapes, settings, TRUE)
    if (!is.null(reduced)) reduced[c(reduced[[2L]] > 0, FALSE, is.na(reduced[[3L]]))]
  }
}

# The settings, less the call.
direct_settings <- function(x, call) {
  cached <- cached_settings(getOption("gpustats.device", "auto"), x@precision, call)
  if (x@type == "double" && !cached$checked$verbose && !cached$is_forked) cached$checked
}

direct_op <- function(routine, variant, x, y, shapes, settings, fetch = FALSE) {
  if (as.double(shapes[[1L]]) * shapes[[2L]] <= max_direct_work) {
    limits <- c(settings$memory, the$collect_at_bytes)
    direct_op_cpp(routine, variant, x, y, shapes, fetch, the$gpu, limits)
  }
}
