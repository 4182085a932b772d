# Test data.

normal_matrix <- function(rows, columns) {
  matrix(stats::rnorm(rows * columns), rows, columns)
}

# Replaces a random share of `x` with special values.
sprinkle <- function(x, share = 0.05, values = c(NA, NaN, Inf, -Inf, 0, 0)) {
  positions <- sample(length(x), ceiling(share * length(x)))
  x[positions] <- values[sample(length(values), length(positions), replace = TRUE)]
  x
}

as_float <- function(x) {
  x[] <- readBin(writeBin(c(x), raw(), size = 4), "double", length(x), size = 4)
  x
}

gene_expression <- function() {
  if (nzchar(Sys.getenv("GPUSTATS_ALL_RDS"))) {
    return(readRDS(Sys.getenv("GPUSTATS_ALL_RDS")))
  }
  testthat::skip_if_not_installed("ALL")
  Biobase::exprs(get(utils::data("ALL", package = "ALL", envir = environment())))
}

# Few distinct values, and so many tied distances and some duplicate rows.
grid_matrix <- function(rows, columns, levels = 4) {
  matrix(sample(levels, rows * columns, replace = TRUE), rows, columns)
}

# Data that a metric can take.
data_for <- function(method, rows, columns) {
  if (method == "haversine") {
    return(cbind(stats::runif(rows, -180, 180), stats::runif(rows, -90, 90)))
  }
  x <- matrix(stats::rexp(rows * columns) * (stats::runif(rows * columns) > 0.2), rows, columns)
  x[, 1] <- x[, 1] + 1
  if (method == "aitchison") x + 1 else x
}

letter_recognition <- function() {
  testthat::skip_if_not_installed("mlbench")
  as.matrix(get(utils::data("LetterRecognition", package = "mlbench", envir = environment()))[-1])
}

named_matrix <- function(rows, columns) {
  x <- normal_matrix(rows, columns)
  dimnames(x) <- list(sprintf("r%d", seq_len(rows)), sprintf("c%d", seq_len(columns)))
  x
}

# Some columns are zero, or copies or sums of earlier ones, and their scales differ.
collinear_matrix <- function(rows, columns) {
  x <- named_matrix(rows, columns)
  for (j in sort(sample(columns, sample(0:min(columns, 4), 1)))) {
    x[, j] <- x[, seq_len(j - 1), drop = FALSE] %*% stats::rbinom(j - 1, 1, 0.4)
  }
  x * rep(10^sample(-6:6, columns, replace = TRUE), each = rows)
}
