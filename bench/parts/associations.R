# Stops unless the correlations among some columns, the first and last among them, are cor()'s.
check_correlations <- function(r, x, use, method, count) {
  columns <- c(1, ncol(x), sample(ncol(x), count - 2))
  expected <- stats::cor(x[, columns], NULL, use, method)
  errors <- abs(r[columns, columns] - expected)
  stopifnot(is.na(r[columns, columns]) == is.na(expected), errors[!is.na(errors)] <= 1e-12)
}

time_correlations <- function(library) {
  x <- workload("variables")
  incomplete <- with_missing(x)
  checked <- function(x, use, method, device = "cuda") {
    ours <- function() gpuCor(x, NULL, use, method, simplify = TRUE, device = device)
    check_correlations(ours(), x, use, method, 40)
    ours
  }
  c(
    median_seconds(rounds = 11, list(
      pearson = checked(x, "everything", "pearson"),
      host = host_share(list(x), ncol(x)^2, library),
      pairwise = checked(incomplete, "pairwise", "pearson"),
      spearman = checked(x, "everything", "spearman")
    )),
    median_seconds(rounds = 3, list(
      list = function() gpuCor(x, device = "cuda"),
      "pairwise spearman" = checked(incomplete, "pairwise", "spearman"),
      "90% NA" = checked(with_missing(x, 0.9), "pairwise", "pearson"),
      cpu = checked(x, "everything", "pearson", "cpu"),
      "cpu pairwise" = checked(incomplete, "pairwise", "pearson", "cpu")
    ))
  )
}

# The seconds that `peer` would take on all of `x`, from those that it takes on some columns.
seconds_by_slice <- function(peer, x, columns) {
  slice <- x[, seq_len(columns)]
  seconds(function() peer(slice)) * choose(ncol(x), 2) / choose(columns, 2)
}

bench_correlation <- function() {
  x <- workload("variables")
  timing <- call("time_correlations", floor_library())
  times <- c(
    in_new_process(timing),
    roomy = in_new_process(timing, "--min-vsize=8G")[1:4],
    pytorch = pytorch_seconds("correlation", x),
    "cor() by a slice" = seconds_by_slice(stats::cor, x, 1000)
  )
  device <- device_floor(choose(ncol(x), 2) * nrow(x), 8 * length(x), 8 * ncol(x)^2)
  note("correlation", c(times, device))
  over <- function(ours, other) times[[ours]] / times[[other]]
  over_floor <- function(ours, host) times[[ours]] / max(device, times[[host]])
  rbind(
    figure("Pearson", "times PyTorch", over("pytorch", "pearson"), at_least = 5),
    figure("Pearson", "over the floor", over_floor("pearson", "host"), at_most = 1.5),
    figure("Pearson", "over the floor, roomy heap", over_floor("roomy.pearson", "roomy.host")),
    figure("Pearson with 5% NA", "over Pearson", over("pairwise", "pearson"), at_most = 2),
    figure("Spearman", "over Pearson", over("spearman", "pearson"), at_most = 2)
  )
}

# The median seconds of `ours(device)` on the GPU, and of one run on the CPU. Both are checked.
time_on_both <- function(ours, check, rounds = 5) {
  check(ours("cuda"))
  on_gpu <- median_seconds(list(gpustats = function() ours("cuda")), rounds)
  result <- NULL
  on_cpu <- seconds(function() result <<- ours("cpu"))
  check(result)
  c(on_gpu, cpu = on_cpu)
}

bench_kendall <- function() {
  times <- in_new_process(quote({
    x <- workload("variables")[, 1:2000]
    peer <- requireNamespace("pcaPP", quietly = TRUE)
    c(
      time_on_both(
        function(device) gpuCor(x, method = "kendall", device = device),
        function(result) check_correlations(result$coefficients, x, "everything", "kendall", 10)
      ),
      "cor.fk by a slice" = if (peer) seconds_by_slice(pcaPP::cor.fk, x, 250) else NA
    )
  }))
  note("Kendall", times)
  ratio <- times[["cor.fk by a slice"]] / times[["gpustats"]]
  figure("Kendall", "times pcaPP::cor.fk", ratio, at_least = 100)
}

# Stops unless some columns, the first and last among them, have the partners that order() gives.
check_partners <- function(pairs, x) {
  columns <- c(1, ncol(x), sample(ncol(x), 3))
  r <- stats::cor(x, x[, columns], "pairwise")
  for (k in seq_along(columns)) {
    found <- pairs[pairs$i == columns[[k]], ]
    expected <- setdiff(order(-abs(r[, k])), columns[[k]])[1:10]
    stopifnot(identical(found$j, expected), abs(found$r - r[expected, k]) <= 1e-12)
  }
}

bench_strong_pairs <- function() {
  times <- in_new_process(quote({
    x <- workload("markers")
    incomplete <- with_missing(x[, 1:50000], 0.02)
    covariates <- normal_matrix(nrow(x), 10)
    pairs <- function(...) gpuCorPairs(..., device = "cuda")
    check_partners(pairs(x, top = 10), x)
    check_partners(pairs(incomplete, top = 10), incomplete)
    median_seconds(rounds = 3, list(
      top = function() pairs(x, top = 10),
      threshold = function() pairs(x, threshold = 0.18),
      "too many" = function() try(pairs(x, threshold = 0.01), silent = TRUE),
      scan = function() pairs(x[, 1:2000], x, top = 10, covariates = covariates),
      "scan with NA" = function() {
        pairs(x[, 1:2000], incomplete, top = 10, covariates = covariates)
      }
    ))
  }))
  note("strong pairs", times)
  figure("top 10 of 200,000 columns", "s", times[["top"]], at_most = 3)
}

bench_information <- function() {
  times <- in_new_process(quote({
    x <- workload("variables")[1:500, 1:5000]
    weights <- function(values) {
      z <- (values - min(values)) / diff(range(values)) * 8
      splines::splineDesign(c(0, 0, 0:8, 8, 8), z, 3)
    }
    entropy <- function(p) -sum(p[p > 0] * log2(p[p > 0]))
    joint <- crossprod(weights(x[, 2]), weights(x[, 5000])) / 500
    expected <- entropy(rowSums(joint)) + entropy(colSums(joint)) - entropy(joint)
    time_on_both(
      function(device) gpuMi(x, bins = 10, splineOrder = 3, device = device),
      function(result) stopifnot(abs(result[2, 5000] - expected) <= 1e-12)
    )
  }))
  note("mutual information", times)
  figure("mutual information", "s", times[["gpustats"]], at_most = 1)
}

bench_granger <- function() {
  times <- in_new_process(quote({
    x <- workload("variables")[1:500, 1:1000]
    effect <- stats::embed(x[, 2], 4)
    own <- stats::lm(effect[, 1] ~ effect[, -1])
    both <- stats::lm(effect[, 1] ~ effect[, -1] + stats::embed(x[, 1000], 4)[, -1])
    expected <- stats::anova(own, both)[2, "Pr(>F)"]
    time_on_both(
      function(device) gpuGranger(x, lag = 3, device = device),
      function(result) stopifnot(abs(result$pValues[1000, 2] / expected - 1) <= 1e-9)
    )
  }))
  note("Granger", times)
  figure("Granger", "s", times[["gpustats"]], at_most = 1)
}
