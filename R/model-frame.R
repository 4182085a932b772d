# How the formula interfaces get their data, through lm(), glm() and model.frame().

# Evaluates the user's `call` of gpuLm() or gpuGlm() in `frame`, as a call of lm() or glm() that
# fits with `fitter`. `install(call, fitter)` returns that rewritten call.
call_modeller <- function(call, formula, frame, fitter, install) {
  is_fitting <- FALSE
  inner <- install(call, function(...) {
    list(...)
    is_fitting <<- TRUE
    on.exit(is_fitting <<- FALSE)
    fitter(...)
  })
  # lm() and glm() call model.response() after they build the model frame and before the design
  # matrix, so this is where the frame can be checked.
  response <- function(data, ...) {
    check_model_frame(data, call)
    stats::model.response(data, ...)
  }
  # With `x`, the design is part of the result.
  design <- if (is.null(call[["x"]])) design_in_place else stats::model.matrix
  inner[[1L]] <- with_substitutes(inner[[1L]], model.response = response, model.matrix = design)
  # A data.table changes its columns in place, so its fit needs the copies that na.omit() makes.
  if (identical(getOption("na.action"), "na.omit")) {
    before <- options(na.action = omit_if_any_missing)
    on.exit(options(before))
    if (!is.null(inner[["data"]])) {
      inner$data <- as.call(list(restore_for_data_table, inner$data))
    }
  }
  widened <- new.env()
  fit <- as_argument_errors(call = call, is_ours = function() is_fitting, {
    eval(with_plain_arguments(inner, if (!missing(formula)) formula, widened), frame)
  })
  if (length(widened) > 0L && inherits(fit, "lm")) {
    attr(fit$terms, "predvars") <- divided_by_one(attr(fit$terms, "predvars"), names(widened))
  }
  fit
}

# A copy of `fun` that calls the functions in `...` in place of those with the same names.
with_substitutes <- function(fun, ...) {
  environment(fun) <- list2env(list(...), parent = environment(fun))
  fun
}

# Refuses values that are not finite, naming the variable and rows as the user's data do, and checks
# the memory for the design matrix. A row of weight 0 may hold anything.
check_model_frame <- function(frame, call) {
  terms <- attr(frame, "terms")
  factors <- attr(terms, "factors")
  taken_out <- if (length(factors) > 0L) which(base::rowSums(factors) == 0)
  taken_out <- setdiff(taken_out, c(attr(terms, "response"), attr(terms, "offset")))
  used <- if (is.numeric(frame[["(weights)"]])) !frame[["(weights)"]] %in% 0 else TRUE
  for (i in setdiff(seq_along(frame), taken_out)) {
    values <- .subset2(frame, i)
    delayedAssign("name", sub("^[(](.*)[)]$", "\\1", names(frame)[[i]]))
    if (inherits(values, "integer64")) {
      stop_argument(call, "`%s` gives 64-bit integers. Put it inside as.double().", name)
    }
    if (!is_surely_finite(values) && (is.double(values) || anyNA(values))) {
      faulty <- (is.na(values) | is.infinite(values)) & used
      refuse_faulty_rows(faulty, name, row.names(frame), call)
    }
  }
  columns <- count_design_columns(frame, factors)
  delayedAssign("shape", paste(format_count(c(nrow(frame), columns)), collapse = " x "))
  require_memory(8 * nrow(frame) * columns, sprintf("The design matrix, about %s,", shape), call)
}

# Estimates the columns of the design matrix. `factors` is the attribute of terms(), where 1 stands
# for contrasts and 2 for all levels.
count_design_columns <- function(frame, factors) {
  if (length(factors) == 0L) {
    return(1)
  }
  widths <- function(i) {
    values <- .subset2(frame, i)
    levels <- if (is.character(values)) length(unique(values)) else nlevels(values)
    c(1, if (levels > 0L) c(levels - 1, levels) else rep(NCOL(values), 2L))[factors[i, ] + 1L]
  }
  1 + sum(Reduce(`*`, lapply(seq_len(nrow(factors)), widths)))
}

# Rewrites a `call` of model.frame(), lm() or glm() so that it sees ordinary numbers: model.frame()
# takes no gpuMatrix, and model.matrix() misreads 64-bit integers. `formula` is the evaluated
# formula. The environment `widened` collects the names of the 64-bit integers made doubles.
with_plain_arguments <- function(call, formula, widened = new.env()) {
  extras <- as.list(call)[names(call) %in% c("weights", "offset", "etastart", "mustart")]
  is_formula <- inherits(formula, "formula")
  numeric <- if (is_formula) unlist(lapply(c(formula, extras), numeric_names)) else "."
  plain <- plain_converter(numeric, widened)
  if (is_formula) {
    names <- c(all.vars(formula), all.names(call[["subset"]]), numeric)
    formula <- with_plain_variables(formula, unique(names), plain)
  }
  call$formula <- formula
  if (!is.null(call[["data"]])) {
    plain_data <- function(x) if (is_gpu_matrix(x)) as.data.frame(x) else plain(x, "data")
    call$data <- as.call(list(plain_data, call$data))
  }
  call
}

# Within calls of these, 64-bit integers are labels. They stay as they are, since two of them may
# round to the same double.
grouping_functions <- c("factor", "as.factor", "ordered", "as.character", "interaction", "paste")

is_call_of <- function(code, functions) {
  is.call(code) && is.name(code[[1L]]) && as.character(code[[1L]]) %in% functions
}

numeric_names <- function(code) {
  if (!is.call(code)) {
    return(all.names(code))
  }
  # A terms object would keep its class, whose `[` drops terms.
  arguments <- as.list(unclass(code))[-1L]
  if (!is_call_of(code, grouping_functions)) unlist(lapply(arguments, numeric_names))
}

# Returns a function(x, name) that converts a gpuMatrix to an ordinary matrix, and 64-bit integers
# with one of the `numeric` names to doubles, also within a list or data frame.
#
# A saved fit may hold this function, so the package functions that it calls must keep their names.
plain_converter <- function(numeric, widened) {
  list(numeric, widened) # Forces the arguments, so the closure does not hold the caller's frame.
  is_numeric <- function(names) names %in% numeric | "." %in% numeric
  function(x, name) {
    if (inherits(x, "integer64") && is_numeric(name)) {
      assign(name, TRUE, widened)
      return(as_numbers(x, name, NULL))
    }
    columns <- if (is.list(x)) setdiff(names(x), "")
    for (column in columns[is_numeric(columns)]) {
      if (inherits(x[[column]], "integer64")) x[[column]] <- Recall(x[[column]], column)
    }
    with_plain_matrices(x)
  }
}

# `code` with each of these variables divided by 1, which converts 64-bit integers to doubles. So
# predict() reads new data as the fit read its own.
divided_by_one <- function(code, names) {
  if (is.name(code) && as.character(code) %in% names) {
    return(call("/", code, 1))
  }
  if (is.call(code) && !is_call_of(code, c(grouping_functions, "$"))) {
    code <- as.call(c(code[[1L]], lapply(as.list(code)[-1L], divided_by_one, names)))
  }
  code
}

# Gives `formula` an environment of active bindings that convert these variables by `plain()`. So
# they are read anew at each use, as by update(), and no copy is kept.
with_plain_variables <- function(formula, names, plain) {
  home <- environment(formula)
  # A name may belong to a column of `data`, and also to a missing or faulty argument in `home`.
  is_held <- function(name) is_unreadable(tryCatch(get0(name, home), error = function(error) NULL))
  held <- Filter(is_held, names)
  if (length(held) > 0L) {
    environment(formula) <- new.env(parent = home)
  }
  for (name in held) {
    makeActiveBinding(name, plain_reader(name, home, plain), environment(formula))
  }
  formula
}

# Whether `x` is a gpuMatrix or 64-bit integers, or is a list or data frame that holds either.
is_unreadable <- function(x) {
  if (is.data.frame(x) || is.list(x) && !is.object(x)) {
    return(any(vapply(x, is_unreadable, NA)))
  }
  is_gpu_matrix(x) || inherits(x, "integer64")
}

plain_reader <- function(name, home, plain) {
  list(name, home, plain) # Forces the arguments, as in plain_converter().
  function() plain(get(name, home), name)
}
