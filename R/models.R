# What the model functions share.

# The defaults that gputools' signatures name.
# nolint start: object_name_linter.
gpuLm.defaultTol <- function(useSingle = FALSE) {
  if (useSingle) 1e-4 else 1e-7
}

gpuGlm.defaultEps <- function(useSingle = FALSE) {
  if (useSingle) 1e-5 else 1e-8
}

gpuGlm.control <- function(useSingle = FALSE, epsilon = gpuGlm.defaultEps(useSingle), maxit = 25,
                           trace = FALSE) {
  stats::glm.control(epsilon, maxit, trace)
}
# nolint end

# `use_single` is NULL unless the user gave it, and then it decides the precision.
model_settings <- function(use_single, device, precision, call) {
  if (!is.null(use_single)) {
    precision <- if (check_flag(use_single, "`useSingle`", call)) "single" else "double"
  }
  resolve_settings(device, precision, call)
}

# Evaluates in `frame` the user's `call` of a formula interface as one of `modeller`, which is lm()
# or glm(). `fitter` is the function that it is to fit with, and `install(modeller_call, fitter)`
# makes it do so.
call_modeller <- function(call, formula, frame, fitter, install) {
  is_fitting <- FALSE
  inner <- install(call, function(...) {
    list(...)
    is_fitting <<- TRUE
    on.exit(is_fitting <<- FALSE)
    fitter(...)
  })
  as_argument_errors(call = call, is_ours = function() is_fitting, {
    eval(with_plain_arguments(inner, if (!missing(formula)) formula), frame)
  })
}

# model.frame() takes no gpuMatrix. In this `call` of it or of a modeller, whose `formula` has been
# evaluated, it finds an ordinary matrix in place of each.
with_plain_arguments <- function(call, formula) {
  if (inherits(formula, "formula")) {
    in_frame <- names(call) %in% c("subset", "weights", "offset", "etastart", "mustart")
    formula <- with_plain_variables(formula, c(all.vars(formula), all.names(call[in_frame])))
  }
  call$formula <- formula
  if (!is.null(call[["data"]])) {
    call$data <- as.call(list(plain_data, call$data))
  }
  call
}

plain_data <- function(data) {
  if (is_gpu_matrix(data)) as.data.frame(data) else with_plain_matrices(data)
}

# The variables are read anew at each use, as by update(), and no copy is kept.
with_plain_variables <- function(formula, names) {
  home <- environment(formula)
  # A name may be one of `data`, and here that of an argument that is missing or faulty.
  is_held <- function(name) has_gpu_matrix(tryCatch(get0(name, home), error = function(error) NULL))
  held <- Filter(is_held, unique(names))
  if (length(held) > 0L) {
    environment(formula) <- new.env(parent = home)
  }
  for (name in held) {
    makeActiveBinding(name, plain_reader(name, home), environment(formula))
  }
  formula
}

plain_reader <- function(name, home) {
  list(name, home)
  function() with_plain_matrices(get(name, home))
}

as_design <- function(x, call) {
  x <- as_matrix_operand(x, "x", call)
  if (nrow(x) == 0L) {
    stop_argument(call, "0 (non-NA) cases: `x` has no rows. Pass at least one.")
  }
  x
}

require_rows <- function(values, arg, rows, call) {
  if (NROW(values) != rows || length(dim(values)) > 2L) {
    stop_argument(
      call, "incompatible dimensions: `%s` (%s) must have a row for each of the %s rows of `x`.",
      arg, format_shape(values), format_count(rows)
    )
  }
  values
}

# An ordinary vector or matrix of finite numbers with so many rows, or NULL for NULL.
as_observations <- function(values, arg, rows, call) {
  if (!missing(values) && is.null(values)) {
    return(NULL)
  }
  values <- require_rows(as_numbers(values, arg, call), arg, rows, call)
  if (!all(is.finite(values))) {
    faulty <- unique((which(!is.finite(values)) - 1) %% rows + 1)
    stop_argument(
      call, "`%s` has a missing or infinite value in %s. Drop such rows, or fill them in.",
      arg, format_rows(sort(faulty))
    )
  }
  values
}

as_weights <- function(weights, arg, rows, call) {
  weights <- drop(as_observations(weights, arg, rows, call))
  if (!is.null(weights) && (length(weights) != rows || any(weights < 0))) {
    stop_argument(call, "`%s` must be one number for each row, and none may be negative.", arg)
  }
  weights
}

# Least squares on the rows of `x`, which is in the engine, that are `used`, each times its `root`
# of a weight. `y` and `root` have only those rows. The coefficients are in the order of the
# columns, with NA for one that depends on those before it.
weighted_fit <- function(engine, x, y, root, used, tol) {
  design <- if (all(used)) x else engine$pick(x, which(used))
  if (!is.null(root)) {
    weighted <- engine$map("*", design, as.vector(root))
    if (!all(used)) {
      engine$drop(design)
    }
    design <- weighted
    on.exit(engine$drop(weighted))
    y <- y * as.vector(root)
  }
  fit <- engine$least_squares(design, y, tol)
  coefficients <- matrix(NA_real_, ncol(x), NCOL(y))
  coefficients[fit$qr$pivot[seq_len(fit$qr$rank)], ] <- fit$coefficients
  replace(fit, "coefficients", list(coefficients))
}

zero_for_na <- function(coefficients) {
  replace(coefficients, is.na(coefficients), 0)
}

# The residuals of every row of `y`, not weighted, from a weighted_fit() in which `root` is not 0.
all_residuals <- function(engine, x, y, fit, root, used) {
  residuals <- matrix(as.double(y), nrow(x))
  residuals[used, ] <- if (is.null(root)) fit$residuals else fit$residuals / root
  if (!all(used)) {
    fitted <- engine$product(engine$pick(x, which(!used)), zero_for_na(fit$coefficients), "product")
    residuals[!used, ] <- residuals[!used, ] - engine$fetch(fitted)
  }
  residuals
}

require_full_rank <- function(qr, x, singular_ok, call) {
  if (!singular_ok && qr$rank < ncol(x)) {
    stop_argument(
      call, "singular fit encountered. Drop %s of the design, or allow it with `singular.ok`.",
      format_columns(x, sort(qr$pivot[seq_len(ncol(x)) > qr$rank]))
    )
  }
}

# What `x[used, ]` would have.
attributes_of_rows <- function(x, used) {
  names <- dimnames(x)
  if (!is.null(names[[1L]])) {
    names[[1L]] <- names[[1L]][used]
  }
  list(dim = c(sum(used), ncol(x)), dimnames = names)
}

# The columns of the rank, and then nothing.
effect_names <- function(names, qr, rows) {
  c(names[qr$pivot[seq_len(qr$rank)]], character(rows - qr$rank))
}
