#' Two-sample t tests of every row
#'
#' Compares two groups of columns in each row of `x`, as [t.test()] does, and can add permutation
#' p-values, also adjusted for the number of rows.
#'
#' The statistic is for the first level's mean less the second's. It keeps its digits where a mean
#' is far larger than the spread, and at scales such as `1e200`. Where `t.test()` would stop, the
#' row gets these results and the others go on:
#'
#' * A constant row has the statistic `NaN`, and `NA` for every p-value.
#' * A row that is constant within each group, at two values, has an infinite statistic and a
#'   `p.value` of 0. In both cases, Welch's `df` is `NA`.
#' * A row with too few values left, after its missing ones are dropped, has `NA`.
#'
#' @section Permutations:
#' Permutation `b` gives the columns the labels `group[sample.int(ncol(x))]`, from the `b`-th such
#' call, so [set.seed()] fixes the result. Each p-value is `(1 + count) / (1 + B)`. For `p.perm`,
#' the count is of the permutations in which the row's `abs(t)` reaches the observed one. For
#' `p.adjusted`, it is of those in which any row's does. That is Westfall and Young's single-step
#' maxT, which controls the family-wise error rate.
#'
#' A permuted statistic reaches the observed one if it is within a relative `1e-10` of it, or within
#' rounding error. So ties count, also at 0 and at infinity, and statistics in the millions may
#' tie with each other.
#'
#' Only the permutations run on the GPU. They need a dense copy of `x`, or two for Welch's test of
#' unequal groups, and 4 bytes for each column in each permutation. No permuted statistic is kept.
#'
#' @param x A numeric matrix, dense or sparse, or a data frame, with a variable in each row and a
#'   sample in each column. It may have missing values only if `B` is 0.
#' @param group A vector or factor with a label for each column, and two distinct labels. Unused
#'   levels are ignored. Each group needs two columns, but with `var.equal` one may have only one.
#' @param var.equal Whether to pool the variances (Student's test), or not (Welch's).
#' @param B The number of permutations, up to `1e8`.
#' @param precision Has no effect. Telling ties apart takes double precision.
#' @inheritParams gpuDist
#' @return A data frame with a row for each of `x`, under its name, made unique if need be:
#'   \item{mean1, mean2}{The means of the two groups.}
#'   \item{statistic, df, p.value}{The t statistic, its degrees of freedom and two-sided p-value.}
#'   \item{p.perm, p.adjusted}{The permutation p-values, if `B` is above 0.}
#' @seealso [gpuCorPerm()] for permutation tests of correlations.
#' @examples
#' set.seed(1)
#' gpuRowTtest(t(mtcars[1:7]), mtcars$am, B = 999)
#' t.test(mpg ~ am, mtcars)$p.value
#' @export
gpuRowTtest <- function(x, group, var.equal = FALSE, B = 0L, # nolint: object_name_linter.
                        device = getOption("gpustats.device", "auto"),
                        precision = getOption("gpustats.precision", "double")) {
  call <- sys.call()
  settings <- replace(resolve_settings(device, precision, call), "precision", "double")
  pooled <- check_flag(var.equal, "`var.equal`", call)
  count <- check_whole_number(B, 0L, max_permutations, "`B`", call)
  x <- as_points(x, "x", call)
  group <- as_two_groups(group, ncol(x), pooled, call)
  check_row_values(x, count, settings)
  # Welch's statistic is Student's if the groups are of one size. Otherwise it takes two products.
  inner_dim <- ncol(x) * if (pooled || 2 * sum(group == 1L) == ncol(x)) 1 else 2
  fields <- c("mean1", "mean2", "statistic", "df", "p.value")
  fields <- c(fields, if (count > 0L) c("p.perm", "p.adjusted"))
  require_memory(
    8 * nrow(x) * (length(fields) + inner_dim * (count > 0L)) + permutation_bytes(ncol(x), count),
    "The result, with `B` permutations and a working copy of `x`,", call
  )
  x <- reorient(x, by_row = TRUE, settings)
  orders <- sample_permutations(ncol(x), count)
  table <- sapply(fields, function(field) new_result(nrow(x), NULL, call), simplify = FALSE)
  if (nrow(x) > 0L) {
    cost <- if (count > 0L) exceedance_cost(c(nrow(x), 1), inner_dim, count) else size_only_cost(0)
    run_job(function(ctx) row_t_tests_cpp(table, x, group, pooled, orders, ctx), cost, settings)
  }
  table <- list2DF(table)
  if (length(rownames(x)) > 0L) {
    row.names(table) <- make.unique(replace(rownames(x), is.na(rownames(x)), "NA"))
  }
  table
}

# `group` as 1 for its first level in use, and 2 for its second.
as_two_groups <- function(group, columns, pooled, call) {
  group <- factor(as_factor(group, "group", "each column of `x`", call))
  if (length(group) != columns) {
    stop_argument(
      call, "`group` has %s labels and `x` has %s columns. %s", format_count(length(group)),
      format_count(columns), "Give a label for each column, and pass t(x) if samples are rows."
    )
  }
  if (anyNA(group)) {
    stop_argument(
      call, "`group` is missing for %s. Drop such columns from `x` and `group`.",
      format_some(which(is.na(group)), "column")
    )
  }
  if (nlevels(group) != 2L) {
    stop_argument(
      call, "`group` must have two distinct labels, but has %s. Pass the columns of two groups.",
      format_count(nlevels(group))
    )
  }
  sizes <- tabulate(group)
  if (min(sizes) < 2L && !(pooled && columns > 2L)) {
    stop_argument(
      call, "`group` has only one column labelled \"%s\". %s", levels(group)[[which.min(sizes)]],
      "Welch's test needs two in each group, and `var.equal = TRUE` three in all."
    )
  }
  as.integer(group)
}

check_row_values <- function(x, count, settings) {
  faults <- count_missing(x, TRUE, settings)
  if (all(faults == 0L)) {
    return()
  }
  infinite <- which(faults > count_missing(x, FALSE, settings))
  if (length(infinite) > 0L) {
    stop_argument(
      settings$call, "`x` has an infinity in %s. Mend it, or drop its row.",
      format_columns(x, infinite)
    )
  }
  if (count > 0L) {
    stop_argument(
      settings$call, "`x` has a missing value in %s, which permutations do not allow. %s",
      format_columns(x, which(faults > 0L)), "Impute it, drop its row, or use `B = 0`."
    )
  }
}
