# The seconds of one run of `base()`, and the median of `ours()`. `part` takes from either's result
# the numbers that must agree.
time_beside_base <- function(ours, base, part) {
  actual <- part(ours())
  on_gpu <- median_seconds(list(gpustats = ours), rounds = 7)
  result <- NULL
  in_base <- seconds(function() result <<- base())
  stopifnot(max(abs(actual - part(result))) <= 1e-8 * max(abs(actual)))
  c(on_gpu, base = in_base)
}

# `timing` is code that calls time_beside_base().
against_base <- function(work, namesake, at_least, timing) {
  times <- in_new_process(timing)
  note(work, times)
  figure(work, paste("times", namesake), times[["base"]] / times[["gpustats"]], at_least)
}

bench_lm <- function() {
  against_base("linear model", "lm.fit", 15, quote({
    x <- workload("design")
    y <- c(x %*% stats::rnorm(ncol(x))) + stats::rnorm(nrow(x))
    time_beside_base(
      function() gpuLm.fit(x, y, device = "cuda"), function() stats::lm.fit(x, y), stats::coef
    )
  }))
}

bench_glm <- function() {
  against_base("logistic model", "glm.fit", 30, quote({
    x <- workload("design")
    y <- stats::rbinom(nrow(x), 1, stats::plogis(x %*% stats::rnorm(ncol(x), sd = 0.05)))
    time_beside_base(
      function() gpuGlm.fit(x, y, family = stats::binomial(), device = "cuda"),
      function() stats::glm.fit(x, y, family = stats::binomial()), stats::coef
    )
  }))
}

bench_solve <- function() {
  against_base("inverse", "solve", 10, quote({
    x <- workload("square")
    time_beside_base(function() gpuSolve(x, device = "cuda"), function() solve(x), diag)
  }))
}

bench_prcomp <- function() {
  against_base("principal components", "prcomp", 10, quote({
    x <- workload("samples")
    time_beside_base(
      function() gpuPrcomp(x, device = "cuda"), function() stats::prcomp(x),
      function(found) c(found$sdev, abs(found$x[, 1:3]))
    )
  }))
}

bench_cmdscale <- function() {
  against_base("classical scaling", "cmdscale", 20, quote({
    d <- gpuDist(workload("tall")[1:8000, ], "manhattan")
    time_beside_base(function() gpuCmdscale(d, device = "cuda"), function() stats::cmdscale(d), abs)
  }))
}

time_chains <- function(library) {
  x <- workload("square")
  held <- gpuMatrix(x, device = "cuda")
  measure("hold_factor", x, library = library)
  chains <- list(
    gpustats = function() {
      product <- held
      for (i in 1:10) product <- product %*% held
      product[1, 1]
    },
    cublas = function() measure("chain", 10L, library = library)
  )
  stopifnot(abs(chains$gpustats() / chains$cublas() - 1) <= 1e-9)
  median_seconds(chains, rounds = 11)
}

bench_chain <- function() {
  times <- in_new_process(call("time_chains", build_library("bench/chain.cu", "-lcublas")))
  note("ten chained products", times)
  ratio <- times[["gpustats"]] / times[["cublas"]]
  figure("ten chained products", "over bare cuBLAS", ratio, at_most = 1.1)
}
