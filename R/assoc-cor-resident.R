# Pearson's correlations of a gpuMatrix, with no copy to the host.

# Whether `x` and any `y` are on the GPU, and all their columns have correlations. The rules for other
# columns are left to the host.
correlates_on_gpu <- function(x, y, method, settings) {
  if (missing(x) || !is_resident(x) || !is_prefix_of(method, "pearson")) {
    return(FALSE)
  }
  sets <- c(list(x), if (!is.null(y)) list(y))
  if (settings$device == "cpu" || !all(vapply(sets, is_on_current_gpu, NA))) {
    return(FALSE)
  }
  settings$verbose <- FALSE
  run_algebra(sets, Inf, settings, uses = "kernels", function(engine) {
    is_gpu_engine(engine) && all(vapply(sets, has_only_varying_columns, NA, engine$state))
  })
}

has_only_varying_columns <- function(x, gpu) {
  lowest <- gpu_reduce(gpu, "min", x, 2L)
  highest <- gpu_reduce(gpu, "max", x, 2L)$value
  all(is.finite(lowest$value + lowest$missing) & is.finite(highest) & lowest$value < highest)
}

correlate_on_gpu <- function(job, settings) {
  result <- new_result(job$size, job$attributes, settings$call)
  on.exit(result <- NULL)
  sets <- input_matrices(job$variables)
  run_algebra(sets, Inf, settings, uses = "cuBLAS", function(engine) {
    if (!is_gpu_engine(engine)) {
      job$variables[names(sets)] <- lapply(sets, as.matrix)
      range <- c(0, ncol(partners(job$variables)))
      return(cor_cpp(result, job, length(sets) == 1L, range, NULL, engine$state$ctx))
    }
    gpu <- engine$state
    units <- lapply(sets, gpu_unit_columns, gpu)
    add_timings(gpu, cor_of_units_cpp(result, units$x, units$y, budgeted_ctx(gpu)))
  })
  result
}

# The columns, centred and scaled to norm 1. A power of two first keeps their sums from overflowing,
# and the mean is subtracted twice, so that a large one costs no digits.
gpu_unit_columns <- function(x, gpu) {
  statistic <- function(name, of) gpu_reduce(gpu, name, of, 2L)$value
  units <- gpu_map(gpu, "*", x, by_column(unit_scales(statistic("max_abs", x))))
  for (pass in 1:2) {
    gpu_op(gpu, "map", "-", units, units, by_column(statistic("mean", units)))
  }
  gpu_op(gpu, "map", "/", units, units, by_column(statistic("norm", units)))
  units
}
