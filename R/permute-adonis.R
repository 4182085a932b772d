#' PERMANOVA: analysis of variance of dissimilarities
#'
#' A fast `vegan::adonis2()`, with the same table and, under one seed, the same p-values.
#'
#' From points, no matrix of distances is held in the memory of R or of the GPU. The exception is
#' `add`, whose constant is an eigenvalue of that matrix, and takes far longer than the test.
#'
#' Time grows with the square of the number of points, times the permutations, times the degrees of
#' freedom of the model.
#'
#' A model that leaves no residual has an infinite `F`. Near that, the last digits of `F` are
#' rounding error, here and in vegan. So are those after the eighth with `add = "cailliez"`, if the
#' dissimilarities were Euclidean already.
#'
#' @section Dissimilarities:
#' They may be a `"dist"` object, a symmetric matrix or data frame, or the `big.matrix` that
#' `gpuDist(file = )` gives. Any other matrix or data frame, dense or sparse, has a point (a sample)
#' in each row.
#'
#' For points, a method means what it means in `vegan::vegdist()`. It is one of `"bray"`,
#' `"jaccard"`, `"euclidean"`, `"manhattan"`, `"canberra"`, `"gower"`, `"hellinger"`,
#' `"mahalanobis"` and `"aitchison"`. So `"canberra"` is not that of [gpuDist()], and `"gower"`
#' takes no factors. Constant columns count in Gower's mean, as they do in vegan 2.6 but not in 2.7.
#' For another method, pass the distances themselves.
#'
#' Points are matched with their variables and groups by position. If both have the same labels in
#' different orders, there is a warning.
#'
#' @section Permutations:
#' They are drawn from R's generator exactly as vegan draws them, and leave it in the same state.
#' Statistics, the permuted ones too, are within 1e-10 of vegan's, relative to the largest.
#'
#' `strata` and designs need the package permute. Free permutations need no package. If there are
#' fewer permutations than were asked for, all are used. They take 8 bytes of memory for each point
#' in each.
#'
#' @param formula A formula with the dissimilarities or points on the left, and any terms that
#'   [lm()] takes on the right. The left side is not looked for in `data`.
#' @param data A data frame of the variables on the right, with a row for each point. Or a phyloseq
#'   object, or its `sample_data()`.
#' @param permutations The number of permutations, a design from `permute::how()`, or a matrix with
#'   a permutation in each row.
#' @param method For points, the dissimilarity.
#' @param sqrt.dist Whether to take the square roots of the dissimilarities first.
#' @param add `"lingoes"` (or `TRUE`) adds to the squared dissimilarities the least constant that
#'   makes them Euclidean. `"cailliez"` adds one to the dissimilarities themselves.
#' @param by `NULL` tests the whole model. `"terms"` tests each term after those before it,
#'   `"margin"` each after all others, and `"onedf"` each column of the design matrix in turn.
#'   The default is that of vegan 2.6-8 and later; in earlier versions it was `"terms"`.
#' @param parallel Not used. The option `gpustats.threads` sets the number of threads.
#' @param na.action What to do with points that have a missing variable: [na.fail()] refuses them,
#'   and [na.omit()] leaves them out.
#' @param strata `NULL`, or a group for each point. Points are then permuted only within groups.
#' @param ... For points, these arguments of `vegdist()`: `binary`, `pseudocount` for
#'   `"aitchison"`, and `na.rm` for `"bray"`, `"jaccard"` and `"gower"`.
#' @param precision `"single"` computes the dissimilarities of points in float arithmetic, within
#'   the bounds in [gpustats-metrics]. The test itself is always in double.
#' @inheritParams gpuDist
#' @return A table of class `"anova.cca"`, with the columns `Df`, `SumOfSqs`, `R2`, `F` and
#'   `Pr(>F)`. Its attribute `F.perm` has the permuted statistics, for `vegan::permustats()`.
#' @references Anderson (2001), Austral Ecology 26, 32-46. McArdle and Anderson (2001), Ecology 82,
#'   290-297.
#' @seealso [gpuBetadisper()], since groups that differ only in their spread can get a small p-value
#'   too.
#' @examples
#' set.seed(1)
#' gpuAdonis2(iris[1:4] ~ Species, iris, method = "euclidean")
#'
#' distances <- gpuDist(scale(mtcars[c("mpg", "hp", "qsec")]))
#' gpuAdonis2(distances ~ wt + factor(cyl), mtcars, by = "margin")
#' @export
gpuAdonis2 <- function(formula, data, permutations = 999, method = "bray", sqrt.dist = FALSE,
                       add = FALSE, by = NULL, parallel = getOption("mc.cores"),
                       na.action = stats::na.fail, strata = NULL, ...,
                       device = getOption("gpustats.device", "auto"),
                       precision = getOption("gpustats.precision", "double")) {
  call <- sys.call()
  settings <- resolve_settings(device, precision, call)
  roots <- check_flag(sqrt.dist, "`sqrt.dist`", call)
  add <- check_add(add, call)
  by <- if (is.null(by)) "model" else check_choice(by, c("terms", "margin", "onedf"), "`by`", call)
  # NULL would mean that points are refused, so it is made an invalid name instead.
  method <- if (is.null(method)) "" else method
  response <- formula_response(formula, parent.frame(), call)
  given <- as_dissimilarities(response$value, response$name, method, "method", settings, list(...))
  design <- adonis_design(formula, if (!missing(data)) data, na.action, given, call)
  strata <- kept_strata(strata, design$kept, given, call)
  tests <- adonis_tests(design, by, call)
  if (!is.null(add)) {
    given$data <- adjusted_dist(given, roots, add, settings)
    given[c("metric", "divisor")] <- list(NULL, 1)
    roots <- FALSE
  }
  drawn <- draw_permutations(permutations, length(design$kept), strata, call)
  squares <- sums_of_squares(given, roots, tests$basis, design$kept, drawn$orders, settings)
  heading <- c(
    paste0(
      "Permutation test for adonis under reduced model\n", test_headings[[by]],
      describe_design(drawn$control)
    ),
    deparse(match.call(), width.cutoff = 500L, nlines = 1L)
  )
  table <- adonis_table(squares, tests, length(design$kept))
  structure(table, heading = heading, Random.seed = drawn$seed, control = drawn$control)
}

test_headings <- c(
  model = "", terms = "Terms added sequentially (first to last)\n",
  margin = "Marginal effects of terms\n", onedf = "Sequential test for contrasts\n"
)

# list(value, name) of a formula's left side. Its variables are those of the formula's environment.
# As in vegan 2.7, the caller's own come first, unless it is a package's function such as lapply().
formula_response <- function(formula, caller, call) {
  if (missing(formula) || !inherits(formula, "formula") || length(formula) != 3L) {
    stop_argument(call, "`formula` must be a formula such as `distances ~ group`.")
  }
  code <- formula[[2L]]
  has <- function(scope, inherits) {
    vapply(all.vars(code), exists, NA, envir = scope, inherits = inherits)
  }
  scope <- environment(formula)
  is_callers <- any(has(caller, FALSE)) && !isNamespace(topenv(caller))
  if (is_callers || !is.environment(scope) || !all(has(scope, TRUE))) {
    scope <- caller
  }
  list(
    value = as_argument_errors(eval(code, scope), call),
    name = if (is.language(code)) deparse(code, nlines = 1L) else "formula"
  )
}

# `strata` may be given for all points, or for those that are `kept`.
kept_strata <- function(strata, kept, given, call) {
  if (length(kept) < given$size && length(strata) == given$size) {
    strata <- as_point_groups(strata, "strata", given, call, allow_na = TRUE)[kept]
  }
  as_strata(strata, replace(given, "size", length(kept)), call)
}

# Returns list(total, by_column), where the second has a row for each permutation and a column for
# each of `basis`. The points that are not `kept` get a weight of zero, and stay in their places.
sums_of_squares <- function(given, roots, basis, kept, orders, settings) {
  weights <- matrix(0, given$size, ncol(basis) + 1L)
  weights[kept, ] <- cbind(basis, 1)
  if (length(kept) < given$size) {
    moved <- kept[orders]
    orders <- matrix(seq_len(given$size), given$size, ncol(orders))
    orders[kept, ] <- moved
  }
  forms <- quadratic_forms(given, !roots, weights, orders, inverse = TRUE, settings)
  if (!all(is.finite(forms))) {
    stop_faulty_dissimilarities(given, settings$call, min_distance)
  }
  total <- forms[[1L, ncol(forms)]] / length(kept)
  if (total == 0) {
    stop_argument(settings$call, "All distances in `%s` are zero. Pass other points.", given$arg)
  }
  list(total = total, by_column = -forms[, -ncol(forms), drop = FALSE])
}

adonis_table <- function(squares, tests, size) {
  # The sign of rounding error would decide the test of a perfect fit.
  zap <- function(sums) replace(sums, abs(sums) < 8 * size * .Machine$double.eps * squares$total, 0)
  sum_over <- function(columns) base::rowSums(squares$by_column[, columns, drop = FALSE])
  residual <- zap(squares$total - sum_over(seq_len(tests$rank)))
  explained <- zap(matrix(vapply(tests$columns, sum_over, residual), length(residual)))
  df <- lengths(tests$columns, use.names = FALSE)
  residual_df <- size - tests$rank - 1
  ratios <- explained / rep(df, each = length(residual)) / (residual / residual_df)
  ratios[explained == 0] <- 0
  sums <- c(explained[1L, ], residual[[1L]], squares$total)
  table <- data.frame(
    Df = c(df, residual_df, size - 1), SumOfSqs = sums, R2 = sums / squares$total,
    "F" = c(ratios[1L, ], NA, NA),
    "Pr(>F)" = c(replace(apply(ratios, 2L, permutation_p_value), df == 0L, NA), NA, NA),
    row.names = make.unique(c(names(tests$columns), "Residual", "Total")), check.names = FALSE
  )
  class(table) <- c("anova.cca", "anova", class(table))
  structure(table, F.perm = ratios[-1L, , drop = FALSE])
}
