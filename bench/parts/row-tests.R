# Stops unless `p` holds the p-values of `statistic(an order of the observations)` under seed 1.
check_permuted <- function(p, statistic, size) {
  least <- abs(statistic(seq_len(size))) * (1 - 1e-10)
  set.seed(1)
  reached <- replicate(999, abs(statistic(sample.int(size))) >= least)
  stopifnot(c(p) == (1 + rowSums(matrix(reached, ncol = 999))) / 1000)
}

time_row_ttest <- function(first_size) {
  x <- normal_matrix(50000, 100)
  group <- seq_len(100) > first_size
  rows <- c(1, 50000, sample(50000, 3))
  welch <- function(order) {
    apply(x[rows, ], 1, function(row) stats::t.test(row ~ group[order])$statistic)
  }
  ours <- function(device) {
    set.seed(1)
    gpuRowTtest(x, group, B = 999, device = device)
  }
  time_on_both(ours, function(result) check_permuted(result$p.perm[rows], welch, 100), rounds = 11)
}

bench_row_ttest <- function() {
  times <- in_new_process(quote(c(equal = time_row_ttest(50), unequal = time_row_ttest(40))))
  note("row t tests", times)
  rbind(
    figure("row t tests, equal groups", "s", times[["equal.gpustats"]], at_most = 0.1),
    figure("row t tests, unequal groups", "s", times[["unequal.gpustats"]], at_most = 0.1)
  )
}

bench_cor_perm <- function() {
  times <- in_new_process(quote({
    x <- normal_matrix(50, 3000)
    i <- c(1, 1500, 2999)
    j <- c(2, 777, 3000)
    pearson <- function(order) stats::cor(x[, i], x[order, j])
    ours <- function(device) {
      set.seed(1)
      gpuCorPerm(x, B = 999, device = device)
    }
    c(
      time_on_both(ours, function(result) check_permuted(result$p.value[i, j], pearson, 50)),
      "cor() by one permutation" = 999 * seconds(function() stats::cor(x, x[50:1, ]))
    )
  }))
  note("permuted correlations", times)
  figure("permuted correlations", "s", times[["gpustats"]], at_most = 0.5)
}

bench_scan <- function() {
  times <- in_new_process(quote({
    x <- workload("markers")
    y <- normal_matrix(nrow(x), 2000)
    covariates <- normal_matrix(nrow(x), 10)
    ours <- function() gpuAssoc(x, y, covariates, top = 10, device = "cuda")
    best <- ours()[1, ]
    fit <- stats::coef(summary(stats::lm(y[, best$j] ~ x[, best$i] + covariates)))
    stopifnot(abs(unlist(best[c("beta", "t", "p.value")]) / fit[2, -2] - 1) <= 1e-9)
    median_seconds(rounds = 3, list(
      gpuAssoc = ours,
      gpuCorPairs = function() gpuCorPairs(y, x, NULL, 10, covariates, device = "cuda")
    ))
  }))
  note("regression scan", times)
  figure("regression scan", "over gpuCorPairs", times[["gpuAssoc"]] / times[["gpuCorPairs"]])
}
