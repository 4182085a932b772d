# How the formula interfaces get their data, through lm(), glm() and model.frame().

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
  # Both read the response as soon as they have the frame, and before they make the design matrix.
  inner[[1L]] <- with_substitutes(inner[[1L]], model.response = function(data, ...) {
    check_model_frame(data, call)
    stats::model.response(data, ...)
  })
  as_argument_errors(call = call, is_ours = function() is_fitting, {
    eval(with_plain_arguments(inner, if (!missing(formula)) formula), frame)
  })
}

# `fun`, which calls the functions in `...` in place of those with their names.
with_substitutes <- function(fun, ...) {
  environment(fun) <- list2env(list(...), parent = environment(fun))
  fun
}

# Names a faulty variable, and its rows, as the user's data do. A row of weight 0 may hold anything.
check_model_frame <- function(frame, call) {
  terms <- attr(frame, "terms")
  factors <- attr(terms, "factors")
  taken_out <- if (length(factors) > 0L) which(base::rowSums(factors) == 0)
  taken_out <- setdiff(taken_out, c(attr(terms, "response"), attr(terms, "offset")))
  used <- if (is.numeric(frame[["(weights)"]])) !frame[["(weights)"]] %in% 0 else TRUE
  for (i in setdiff(seq_along(frame), taken_out)) {
    values <- frame[[i]]
    name <- sub("^[(](.*)[)]$", "\\1", names(frame)[[i]])
    if (inherits(values, "integer64")) {
      stop_argument(call, "`%s` gives 64-bit integers. Put it inside as.double().", name)
    }
    if (is.double(values) && !is.finite(sum(without_class(values))) || anyNA(values)) {
      faulty <- (is.na(values) | is.infinite(values)) & used
      require_no_rows(faulty, name, row.names(frame), call)
    }
  }
  columns <- count_design_columns(frame, factors)
  shape <- paste(format_count(c(nrow(frame), columns)), collapse = " x ")
  require_memory(8 * nrow(frame) * columns, sprintf("The design matrix, about %s,", shape), call)
}

# `factors` is that of terms(), where 1 stands for contrasts and 2 for all levels.
count_design_columns <- function(frame, factors) {
  if (length(factors) == 0L) {
    return(1)
  }
  widths <- function(i) {
    values <- frame[[i]]
    levels <- if (is.character(values)) length(unique(values)) else nlevels(values)
    c(1, if (levels > 0L) c(levels - 1, levels) else rep(NCOL(values), 2L))[factors[i, ] + 1L]
  }
  1 + sum(Reduce(`*`, lapply(seq_len(nrow(factors)), widths)))
}

# model.frame() takes no gpuMatrix, and model.matrix() misreads 64-bit integers. In this `call` of
# the first or of a modeller, whose `formula` has been evaluated, they find ordinary numbers
# instead.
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
  if (is_gpu_matrix(data)) as.data.frame(data) else with_plain_numbers(data)
}

# Whether `x` is a gpuMatrix or 64-bit integers, or is a list or data frame that holds such.
needs_plain_numbers <- function(x) {
  if (is.data.frame(x) || is.list(x) && !is.object(x)) {
    return(any(vapply(x, needs_plain_numbers, NA)))
  }
  is_gpu_matrix(x) || inherits(x, "integer64")
}

with_plain_numbers <- function(x) {
  if (!needs_plain_numbers(x)) {
    return(x)
  }
  if (!is.list(x)) {
    return(as_numbers(x, "data", NULL))
  }
  for (i in which(vapply(x, needs_plain_numbers, NA))) {
    x[[i]] <- with_plain_numbers(x[[i]])
  }
  x
}

# The variables are read anew at each use, as by update(), and no copy is kept.
with_plain_variables <- function(formula, names) {
  home <- environment(formula)
  # A name may be one of `data`, and here that of an argument that is missing or faulty.
  is_held <- function(name) {
    needs_plain_numbers(tryCatch(get0(name, home), error = function(error) NULL))
  }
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
  function() with_plain_numbers(get(name, home))
}
