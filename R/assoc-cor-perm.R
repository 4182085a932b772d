#' Permutation tests of correlations
#'
#' Tests each correlation between a column of `x` and one of `y` by permuting the rows of `y`, and
#' adjusts the p-values for the number of pairs.
#'
#' Permutation `b` gives `cor(x, y[sample.int(nrow(x)), ])`, from the `b`-th such call, so
#' [set.seed()] fixes the result. Each p-value is `(1 + count) / (1 + B)`. For `p.value`, the count
#' is of the permutations in which the pair's `abs(r)` reaches the observed one. For `p.adjusted`,
#' it is of those in which any pair's does. That is Westfall and Young's single-step maxT, which
#' controls the family-wise error rate. A permuted correlation reaches the observed one if it is
#' within a relative `1e-10` of it, or within rounding error, so ties count.
#'
#' Without `y`, a copy of `x` is permuted, and the diagonal is left out. Element `[i, j]` permutes
#' column `j`, and `[j, i]` permutes column `i`. So the two are separate estimates of one p-value,
#' and the maximum is over both.
#'
#' A constant column gives `NA`, with the warning of [cor()].
#'
#' Beside the result, the call holds a dense copy of the data, and 4 bytes for each row in each
#' permutation. No permuted correlation is kept.
#'
#' @param x,y Numeric matrices or data frames with a variable in each column, or vectors. They need
#'   three rows or more, and no missing or infinite values.
#' @param B The number of permutations, from 1 to `1e8`.
#' @param method `"pearson"` or `"spearman"`, or a prefix of one.
#' @inheritParams gpuRowTtest
#' @return A list. Its matrices have a row for each column of `x`, and without `y` their diagonals
#'   are `NA`.
#'   \item{coefficients}{The correlations, as from [gpuCor()].}
#'   \item{p.value, p.adjusted}{The two-sided permutation p-values.}
#'   \item{permutations}{`B`.}
#' @seealso [gpuCorPairs()] for the p-values of [cor.test()], also with missing values.
#' @examples
#' set.seed(1)
#' gpuCorPerm(mtcars[c("drat", "qsec")], mtcars[c("mpg", "wt", "carb")], B = 999)
#' @export
gpuCorPerm <- function(x, y = NULL, B = 1000L, method = "pearson", # nolint: object_name_linter.
                       device = getOption("gpustats.device", "auto"),
                       precision = getOption("gpustats.precision", "double")) {
  call <- sys.call()
  settings <- replace(resolve_settings(device, precision, call), "precision", "double")
  count <- check_whole_number(B, 1L, max_permutations, "`B`", call)
  method <- check_choice(method, c("pearson", "spearman"), "`method`", call)
  variables <- as_variables(x, y, call)
  rows <- nrow(variables$x)
  if (rows < 3L) {
    stop_argument(call, "A p-value needs 3 rows of `x`, but there are %d. Pass more.", rows)
  }
  require_finite(variables, "Impute it, or drop its row or its column.", settings)
  dim <- pair_attributes(variables)$dim
  swaps <- dim[[1L]] < min(dim[[2L]], min_unpermuted_columns)
  require_memory(
    prepared_bytes(variables, 1, settings) + prod(dim, if (swaps) 48 else 24) +
      permutation_bytes(rows, count),
    "The result, with `B` permutations and a working copy of the data,", call
  )
  if (swaps) {
    variables[c("x", "y")] <- variables[c("y", "x")]
  }
  orders <- sample_permutations(rows, count, swaps)
  result <- permute_correlations(variables, method, orders, settings)
  on.exit(result <- NULL)
  if (swaps) c(lapply(result[1:3], t), result[4L]) else result
}

# Permuting a column of `y` takes as long as multiplying it by tens of columns of `x`. So if `x` is
# narrower than both this and `y`, its rows are permuted instead, by the inverse permutations.
min_unpermuted_columns <- 400L

permute_correlations <- function(variables, method, orders, settings) {
  attributes <- pair_attributes(variables)
  size <- prod(attributes$dim)
  new_matrix <- function() new_result(size, attributes, settings$call)
  result <- list(
    coefficients = new_matrix(), p.value = new_matrix(), p.adjusted = new_matrix(),
    permutations = ncol(orders)
  )
  on.exit(result <- NULL)
  if (size > 0) {
    job <- list(variables = variables, method = method, max_missing = 0L)
    cost <- exceedance_cost(attributes$dim, nrow(orders), ncol(orders))
    run_stats <- run_job(function(ctx) cor_perm_cpp(result, job, orders, ctx), cost, settings)
    warn_of_no_deviation(run_stats$no_deviation, settings$call)
  }
  result
}
