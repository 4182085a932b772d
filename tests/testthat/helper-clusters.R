# Data and oracles for the tests of clusters and networks.

# Points about some centres, in no order.
blobs <- function(rows, columns, centres = 4, spread = 5) {
  normal_matrix(centres, columns)[sample(centres, rows, TRUE), , drop = FALSE] * spread +
    normal_matrix(rows, columns)
}

# Genes that follow a few factors, with either sign.
module_expression <- function(samples, genes, modules = 3) {
  signal <- normal_matrix(samples, modules)[, sample(modules, genes, TRUE)]
  signal * rep(stats::runif(genes, -1, 2), each = samples) + named_matrix(samples, genes)
}

# Calls `check(input, label)` with the points, and with their distances in each stored form.
for_each_source <- function(x, check) {
  check(x, "points")
  check(gpuDist(x), "a dist")
  if (requireNamespace("bigmemory", quietly = TRUE)) {
    check(gpuDist(x, file = local_result_file()), "a file")
  }
}

for_each_metric <- function(rows, check) {
  for (method in every_metric()) quietly(check(data_for(method, rows, 9), method))
}

# The biweight midcorrelation of two vectors, from its definition.
bicor_of_pair <- function(a, b, max_outliers = 1) {
  weigh <- function(x) {
    u <- (x - stats::median(x)) / (9 * stats::mad(x, constant = 1))
    if (!all(is.finite(u))) {
      return(x - mean(x))
    }
    ends <- stats::quantile(u, c(max_outliers, 1 - max_outliers), names = FALSE)
    u <- u / ifelse(u < 0, max(1, -2 * ends[[1]]), max(1, 2 * ends[[2]]))
    (x - stats::median(x)) * pmax(1 - u^2, 0)^2
  }
  both <- !is.na(a + b)
  if (length(unique(a[both])) < 2 || length(unique(b[both])) < 2) {
    return(NA_real_)
  }
  a <- weigh(a[both])
  b <- weigh(b[both])
  sum(a * b) / sqrt(sum(a^2) * sum(b^2))
}

bicor_of_columns <- function(x, y = x, max_outliers = 1) {
  apply(y, 2, function(b) apply(x, 2, bicor_of_pair, b, max_outliers))
}

# With 0 on the diagonal.
adjacency_of <- function(r, type, power) {
  a <- switch(type,
    unsigned = abs(r),
    signed = (1 + r) / 2,
    pmax(r, 0)
  )^power
  diag(a) <- 0
  unname(a)
}

overlap_of <- function(a, denominator = pmin) {
  k <- rowSums(abs(a))
  overlap <- abs(a %*% a + a) / (outer(k, k, denominator) + 1 - abs(a))
  diag(overlap) <- 1
  overlap
}
