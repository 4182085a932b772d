# The right side of gpuAdonis2()'s formula, as orthonormal columns for each test.

# Returns a list of:
#   x       the centred design matrix, without the intercept
#   assign  the number of each column's term
#   terms
#   kept    the numbers of the points that `na_action` keeps, which are the rows of `x`
adonis_design <- function(formula, data, na_action, given, call) {
  if ("|" %in% all.names(formula[[3L]]) && !"I" %in% all.names(formula[[3L]])) {
    stop_argument(call, "`formula` can have no random effect. Pass its groups as `strata`.")
  }
  frame <- as_argument_errors(variables_frame(formula, data, given$size), call)
  where <- if (is.null(data)) "formula" else "data"
  require_same_size(nrow(frame), where, given, call)
  warn_of_order(row.names(frame), where, given, call)
  terms <- attr(frame, "terms")
  frame <- without_missing_variables(frame, na_action, call)
  check_model_frame(frame, call)
  require_two_levels(frame, call)
  # As in vegan, update() rewrites the formula from its terms, which can reorder an interaction.
  x <- as_argument_errors(stats::model.matrix(stats::update(terms, ~.), frame), call)
  assign <- attr(x, "assign")
  if (!all(is.finite(base::colSums(x^2)))) {
    stop_argument(call, "The variables in `%s` are so large that they overflow. Scale them.", where)
  }
  list(
    x = scale(x[, assign > 0L, drop = FALSE], scale = FALSE), assign = assign[assign > 0L],
    terms = terms, kept = setdiff(seq_len(given$size), attr(frame, "na.action"))
  )
}

variables_frame <- function(formula, data, size) {
  if (is_gpu_matrix(data)) data <- as.data.frame(data)
  if (is_phyloseq(data, "phyloseq")) data <- data@sam_data
  if (is_phyloseq(data, "sample_data")) data <- methods::as(data, "data.frame")
  terms <- stats::delete.response(stats::terms(formula, data = data))
  if (length(all.vars(terms)) == 0L && is.null(data)) {
    data <- data.frame(row.names = seq_len(size))
  }
  eval(with_plain_arguments(quote(stats::model.frame(data = data, na.action = NULL)), terms))
}

without_missing_variables <- function(frame, na_action, call) {
  if (!anyNA(frame)) {
    return(frame)
  }
  refuse <- function(reason) {
    stop_argument(
      call, "There is no value of %s in %s (%s). To leave such points out, pass %s.",
      format_some(sprintf("`%s`", names(Filter(anyNA, frame))), "variable"),
      format_rows(row.names(frame)[!stats::complete.cases(frame)]), reason, "`na.action = na.omit`"
    )
  }
  replace_errors(structure(match.fun(na_action)(frame), terms = attr(frame, "terms")), refuse)
}

require_two_levels <- function(frame, call) {
  factors <- attr(attr(frame, "terms"), "factors")
  used <- if (length(factors) > 0L) base::rowSums(factors) > 0 else FALSE
  for (name in names(frame)[used]) {
    values <- frame[[name]]
    if ((is.factor(values) || is.character(values)) && length(unique(values)) < 2L) {
      stop_argument(
        call, "`%s` has only one level, so it explains nothing. Take it out of `formula`.", name
      )
    }
  }
}

# Returns a list of:
#   basis    orthonormal columns that sum to zero. The first `rank` span the whole model
#   rank
#   columns  for each test, by its name, the columns of `basis` whose sums of squares add up to it
adonis_tests <- function(design, by, call) {
  whole <- ordered_basis(design$x)
  rank <- ncol(whole$basis)
  if (rank >= nrow(design$x) - 1L) {
    stop_argument(
      call, "`formula` leaves no residual degrees of freedom: %d points, and %d for the model. %s",
      nrow(design$x), rank + 1L, "Take out terms, such as a factor with a level for each point."
    )
  }
  labels <- attr(design$terms, "term.labels")
  if (rank == 0L) by <- "model"
  columns <- switch(by,
    model = list(Model = seq_len(rank)),
    terms = split(seq_len(rank), factor(labels, labels)[design$assign[whole$from]], drop = TRUE),
    onedf = stats::setNames(as.list(seq_len(rank)), colnames(design$x)[whole$from]),
    margin = list()
  )
  bases <- list(whole$basis)
  marginal_terms <- if (by == "margin") intersect(labels, stats::drop.scope(design$terms))
  for (label in marginal_terms) {
    own <- marginal_basis(design$x, labels[design$assign] == label)
    columns[[label]] <- sum(vapply(bases, ncol, 0L)) + seq_len(ncol(own))
    bases <- c(bases, list(own))
  }
  # The sums of squares assume columns that sum to zero, so their rounding errors are centred too.
  list(basis = scale(do.call(cbind, bases), scale = FALSE), rank = rank, columns = columns)
}

# list(basis, from): orthonormal columns that span those of `x` in order, and the column of `x` that
# each comes from. A column that depends on those before it gives none, as in lm().
ordered_basis <- function(x) {
  decomposition <- qr(x)
  independent <- seq_len(decomposition$rank)
  list(
    basis = qr.qy(decomposition, diag(1, nrow(x), decomposition$rank)),
    from = decomposition$pivot[independent]
  )
}

# A basis for what the columns of `x` that are `tested` add to the others.
marginal_basis <- function(x, tested) {
  last <- ordered_basis(x[, order(tested), drop = FALSE])
  last$basis[, last$from > sum(!tested), drop = FALSE]
}
