# gpuSelfTest()'s cases for tests on distances. They are given their permutations, and so leave R's
# generator alone.

permutation_cases <- function() {
  case <- cases_of("permutation tests")
  list(
    case(
      quote(c(attr(gpuAdonis2(x ~ groups, NULL, orders, "euclidean"), "F.perm"))),
      quote(apply(orders, 1L, function(p) pooled_f(x[p, ], groups))), 1e-10
    ),
    case(
      quote(gpuAnosim(ties, groups, orders)$perm + 1),
      quote(apply(orders, 1L, function(p) rank_contrast(ties, groups[p])) + 1), 1e-10
    ),
    case(
      quote(gpuMantel(ties, ties, permutations = orders)$perm + 1),
      quote(apply(orders, 1L, function(p) stats::cor(round(stats::dist(x[p, ])), ties)) + 1), 1e-10
    ),
    case(
      quote(gpuBetadisper(stats::dist(x), groups, "centroid")$distances),
      quote(unname(sqrt(rowSums(stats::lm.fit(diag(3)[groups, ], x)$residuals^2)))), 1e-10
    )
  )
}

# The F ratio of the sums of squares of all columns together.
pooled_f <- function(x, groups) {
  total <- sum(scale(x, scale = FALSE)^2)
  within <- sum(stats::residuals(stats::lm(x ~ groups))^2)
  (total - within) / (nlevels(groups) - 1) / (within / (nrow(x) - nlevels(groups)))
}

# ANOSIM's statistic.
rank_contrast <- function(distances, groups) {
  ranks <- rank(distances)
  is_within <- c(stats::dist(as.integer(groups))) == 0
  (mean(ranks[!is_within]) - mean(ranks[is_within])) / (length(ranks) / 2)
}
