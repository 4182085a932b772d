# The permutations of a test on distances, drawn as vegan draws them, and its p-values.

# Returns a list of:
#   orders   an integer matrix with a permutation of `size` points in each column. The first is the
#            identity, which gives the observed statistic
#   control  the design, as permute::how() describes one
#   seed     .Random.seed as it was before the draws
draw_permutations <- function(permutations, size, strata, call) {
  seed <- get0(".Random.seed", globalenv(), inherits = FALSE)
  if (!inherits(permutations, "how") && length(permutations) != 1L) {
    return(given_permutations(permutations, size, strata, call))
  }
  if (!inherits(permutations, "how")) {
    count <- check_whole_number(permutations, 0L, max_permutations, "`permutations`", call)
    require_permutation_memory(min(count, factorial(min(size, 20))), size, call)
    if (is.null(strata)) {
      return(c(free_permutations(count, size), list(seed = seed)))
    }
    require_package("permute", "0.9", "strata", call)
    permutations <- permute::how(nperm = as.double(count))
  }
  rows <- designed_permutations(permutations, size, strata, call)
  list(orders = as_orders(rows), control = attr(rows, "control"), seed = seed)
}

require_permutation_memory <- function(count, size, call) {
  delayedAssign("what", {
    sprintf("%s permutations of %s points", format_count(count), format_count(size))
  })
  require_memory(8 * count * size, what, call)
}

# `rows` has a permutation in each row.
as_orders <- function(rows) {
  cbind(seq_len(ncol(rows)), t(matrix(as.integer(rows), nrow(rows), ncol(rows))))
}

# What permute::shuffleSet() gives for how(nperm = count). It takes from the list of all
# permutations if that is short, or no longer than `count`.
free_permutations <- function(count, size) {
  control <- free_design(count)
  possible <- factorial(min(size, 20))
  if (possible - 1 > max(count, control$minperm)) {
    draw <- function(i) if (i == 0L) seq_len(size) else sample.int(size)
    return(list(orders = vapply(0:count, draw, integer(size)), control = control))
  }
  message("There are only ", possible - 1, " other orders of the points, so all are listed.")
  control[c("nperm", "complete", "maxperm")] <- list(as.integer(possible - 1), TRUE, possible)
  chosen <- if (possible - 1 > count) sample.int(possible - 1, count) else seq_len(possible - 1)
  list(orders = all_permutations(size)[, c(1L, chosen + 1L), drop = FALSE], control = control)
}

# In lexicographic order, one in each column.
all_permutations <- function(size) {
  if (size == 1L) {
    return(matrix(1L))
  }
  rest <- all_permutations(size - 1L)
  starting_with <- function(first) rbind(first, rest + (rest >= first), deparse.level = 0L)
  do.call(cbind, lapply(seq_len(size), starting_with))
}

# permute::how(nperm = count), which vegan's methods print.
free_design <- function(count) {
  layout <- list(mirror = FALSE, ncol = NULL, nrow = NULL)
  within <- c(list(type = "free", constant = FALSE), layout, call = quote(Within()))
  plots <- c(list(strata = NULL, type = "none"), layout, plots.name = "NULL", call = quote(Plots()))
  structure(class = "how", list(
    within = structure(within, class = "Within"), plots = structure(plots, class = "Plots"),
    blocks = NULL, nperm = as.double(count), complete = FALSE, maxperm = 9999, minperm = 5040,
    all.perms = NULL, make = TRUE, observed = FALSE, blocks.name = "NULL",
    call = call("how", nperm = as.double(count))
  ))
}

designed_permutations <- function(control, size, strata, call) {
  require_package("permute", "0.9", "permutations", call)
  refuse <- function(reason) {
    stop_argument(call, "`permutations` is no design for %d points. %s", size, reason)
  }
  replace_errors(with = refuse, {
    if (!is.null(strata) && !is.null(permute::getBlocks(control))) {
      warn(call, "`strata` is disregarded, since `permutations` has blocks of its own.")
    } else if (!is.null(strata)) {
      control <- permute::`setBlocks<-`(control, strata)
    }
    if (anyNA(permute::getBlocks(control)) || anyNA(permute::getStrata(control, "plots"))) {
      refuse("Some have no block or no plot. Drop them, or give them one.")
    }
    require_permutation_memory(2 * permute::getNperm(control), size, call)
    permute::shuffleSet(size, control = control)
  })
}

given_permutations <- function(rows, size, strata, call) {
  if (!is.matrix(rows) || !is.numeric(rows) || ncol(rows) != size) {
    stop_argument(
      call, "`permutations` must be a count, a design from permute::how(), or a matrix with %s",
      sprintf("a permutation of the %d points in each row.", size)
    )
  }
  values <- as_numbers(rows, "permutations", call)
  is_permutation <- function(row) !anyNA(match(seq_len(size), row))
  faulty <- which(!vapply(seq_len(nrow(values)), function(i) is_permutation(values[i, ]), NA))
  if (length(faulty) > 0L) {
    stop_argument(
      call, "Each row of `permutations` must hold each number from 1 to %d once. Mend %s.",
      size, format_rows(faulty)
    )
  }
  if (!is.null(strata)) {
    warn(call, "`strata` is disregarded, since `permutations` is a matrix.")
  }
  control <- attr(rows, "control")
  if (!inherits(control, "how")) {
    control <- list(within = list(type = "supplied matrix"), nperm = nrow(rows))
    class(control) <- "how"
  }
  list(orders = as_orders(values), control = control, seed = attr(rows, "seed"))
}

# The lines with which vegan's tables describe a design.
describe_design <- function(control) {
  layout <- function(level, constant = FALSE) {
    is_ordered <- level$type %in% c("series", "grid")
    count <- function(number, noun) paste0(number, " ", noun, if (number != 1) "s")
    paste(collapse = " ", c(
      level$type, if (is_ordered && level$mirror) "mirrored",
      if (is_ordered && constant) "constant permutation within each Plot",
      if (level$type == "grid") c(count(level$nrow, "row"), count(level$ncol, "column"))
    ))
  }
  plots <- control[["plots"]]
  lines <- c(
    if (!is.null(control[["blocks"]])) paste("Blocks: ", control$blocks.name, ""),
    if (!is.null(plots$strata)) {
      paste0("Plots: ", plots$plots.name, ", plot permutation: ", layout(plots))
    },
    paste("Permutation:", layout(control$within, control$within$constant)),
    paste("Number of permutations:", control$nperm)
  )
  paste0(lines, "\n", collapse = "")
}

# The share of `statistics` that reach the first, which is the observed one. The allowance makes
# ties count in spite of rounding.
permutation_p_value <- function(statistics) {
  sum(statistics >= statistics[[1L]] - sqrt(.Machine$double.eps)) / length(statistics)
}
