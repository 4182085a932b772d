# What vegan's namesakes take: dissimilarities in any form, and groups of their points.

# Reads a `dist`, a symmetric matrix, a result on disk, or points with a vegdist() `method`, which
# the user's argument `method_arg` names. Points are refused if it is NULL. Returns a list of:
#   data     a `dist`, a big_distances_reader(), or points
#   metric   for points, as from check_metric()
#   divisor  which turns that metric's distances into vegdist()'s
#   size, labels, method, arg
as_dissimilarities <- function(x, arg, method, method_arg, settings, options = list()) {
  call <- settings$call
  if (missing(x)) {
    stop_argument(call, "`%s` is missing. Pass a \"dist\" object.", arg)
  }
  stored <- stored_dissimilarities(x, arg, call)
  given <- if (!is.null(stored)) {
    refuse_vegdist_options(options, arg, call)
    c(stored_source(stored, arg), divisor = 1)
  } else if (is.null(method)) {
    stop_argument(
      call, "`%s` must be a \"dist\" object or a symmetric matrix. %s, give a `%s` too.", arg,
      "For the lower triangle of a matrix, use as.dist(). For points", method_arg
    )
  } else {
    vegdist_points(x, arg, check_vegdist_method(method, method_arg, call), options, settings)
  }
  if (given$size < 2L) {
    stop_argument(call, "`%s` must have at least two points, not %d.", arg, given$size)
  }
  replace(given, "arg", arg)
}

refuse_vegdist_options <- function(options, arg, call) {
  if (length(options) > 0L) {
    stop_argument(
      call, "`%s` holds distances, so there is no use for %s. Remove it, or check its spelling.",
      arg, format_some(sprintf("`%s`", allNames(options)), "the argument")
    )
  }
}

# The dissimilarities as a `dist` in memory.
as_dist <- function(given, settings) {
  if (inherits(given$data, "dist")) {
    return(given$data)
  }
  pairs <- choose(given$size, 2)
  if (is.function(given$data)) {
    require_memory(16 * pairs, sprintf("The distances in `%s`", given$arg), settings$call)
    values <- given$data(0, given$size - 1)
  } else {
    values <- vegdist_values(given, settings)
  }
  new_dist(values, given$size, given$labels, given$method)
}

# The numbers of the two points of a `dist`'s value at `position`, the smaller first.
pair_at <- function(position, size) {
  ends <- cumsum(as.double((size - 1L):1L))
  column <- findInterval(position - 1, ends) + 1L
  c(column, size - (ends[[column]] - position))
}

# The error for dissimilarities of which some are infinite, below `lowest`, or missing.
stop_faulty_dissimilarities <- function(given, call, lowest = -Inf, allow_na = FALSE,
                                        remedy = "Drop one of them.") {
  first_fault <- function(values) {
    which(is.infinite(values) | values < lowest | is.na(values) & !allow_na)[1L]
  }
  pair <- NULL
  if (is.function(given$data)) {
    for (column in seq_len(given$size - 1L)) {
      pair <- c(column, column + first_fault(given$data(column - 1, column)))
      if (!anyNA(pair)) break
    }
  } else if (inherits(given$data, "dist")) {
    position <- first_fault(unclass(given$data))
    pair <- if (!is.na(position)) pair_at(position, given$size)
  }
  kinds <- if (lowest > -Inf) "NA, infinite or negative" else "NA or infinite"
  if (length(pair) == 2L && !anyNA(pair)) {
    stop_argument(
      call, "In `%s`, the distance between points %d and %d is %s. %s", given$arg, pair[[1L]],
      pair[[2L]], kinds, remedy
    )
  }
  stop_argument(
    call, "Some distances in `%s` are NA, as between two empty rows, or overflow. %s", given$arg,
    "Drop such rows, or scale the data down."
  )
}

# c(mean, sum of squares about it) of a `dist`, which are finite only if all of it is.
dist_deviations <- function(values, settings) {
  run_on_host(function(ctx) deviations_cpp(values, ctx), settings)
}

# Whether `count` distances with these dist_deviations() differ only by rounding, as Mahalanobis
# distances do if there are more columns than points.
are_all_equal <- function(deviations, count) {
  sqrt(deviations[[2L]] / count) <= 1e-11 * abs(deviations[[1L]])
}

# rank() of a `dist`, whose values must be finite.
dist_ranks <- function(values, settings) {
  require_memory(12 * length(values), "The ranks of the distances", settings$call)
  ranks <- new_result(length(values), NULL, settings$call)
  run_on_host(function(ctx) average_ranks_cpp(ranks, values, ctx), settings)
  ranks
}

# Indices of the distances are 32-bit while they are ranked.
require_rankable <- function(given, call) {
  if (given$size > 65536L) {
    stop_argument(
      call, "`%s` has %s points, and the distances of at most 65,536 can be ranked. %s", given$arg,
      format_count(given$size), "Use a part of them, or gpuAdonis2()."
    )
  }
}

# A factor with a value for each point. Any that is NA gets an error, unless `allow_na`.
as_point_groups <- function(groups, arg, given, call, allow_na = FALSE) {
  if (!missing(groups) && is_string(groups)) {
    stop_argument(call, "`%s` is one string. Pass the column itself, and not its name.", arg)
  }
  groups <- as_factor(groups, arg, "each point", call)
  require_same_size(length(groups), arg, given, call)
  warn_of_order(names(groups), arg, given, call)
  if (!allow_na && anyNA(groups)) {
    stop_argument(
      call, "`%s` is missing for %s. Drop such points, or give them a group.", arg,
      format_some(which(is.na(groups)), "point")
    )
  }
  groups
}

as_strata <- function(strata, given, call) {
  if (!is.null(strata)) as_point_groups(strata, "strata", given, call)
}
