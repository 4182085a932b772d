# Permutation tests on distances, against vegan and scikit-bio.

# list(x, env): simulated counts of 100 taxa in each sample, and variables of which `site` affects
# them. The terms of `six_degrees` have 6 degrees of freedom.
simulated_samples <- function(size) {
  set.seed(1)
  env <- data.frame(
    site = gl(4, 1, size), age = stats::rnorm(size), diet = factor(sample(3, size, TRUE)),
    sex = factor(sample(2, size, TRUE))
  )
  means <- exp(stats::rnorm(100) + outer(stats::rnorm(100), as.integer(env$site) / 200))
  list(x = t(matrix(stats::rpois(100 * size, 3 * means), 100)), env = env)
}

six_degrees <- function(test, response, env, permutations, ...) {
  test(response ~ site + age + diet, env, permutations, by = "terms", ...)
}

# The seconds of `test(fun, permutations, ...)` with our function on each device and 999
# permutations, and with vegan's scaled up from the difference between 2 and `few`. Stops unless
# `permuted(result)` is vegan's within 1e-10.
race_vegan <- function(test, ours, name, permuted, few = 6) {
  seeded <- function(fun, permutations, ...) {
    set.seed(1)
    test(fun, permutations, ...)
  }
  expected <- NULL
  vegan <- if (requireNamespace("vegan", quietly = TRUE)) {
    theirs <- getExportedValue("vegan", name)
    two <- seconds(function() seeded(theirs, 2))
    more <- seconds(function() expected <<- permuted(seeded(theirs, few)))
    two + (more - two) * 997 / (few - 2)
  }
  times <- vapply(c(gpu = "cuda", cpu = "cpu"), FUN.VALUE = 0, function(device) {
    if (!device %in% devices()) {
      return(NA_real_)
    }
    found <- permuted(seeded(ours, few, device = device))
    stopifnot(abs(found - expected) <= 1e-10 * max(abs(found)))
    median_seconds(list(function() seeded(ours, 999, device = device)), rounds = 3)
  })
  c(times, vegan = if (is.null(vegan)) NA else vegan)
}

vegan_figures <- function(work, times, on_gpu, on_cpu) {
  note(work, times)
  rbind(
    figure(work, "times vegan, on the GPU", times[["vegan"]] / times[["gpu"]], at_least = on_gpu),
    figure(work, "times vegan, on the CPU", times[["vegan"]] / times[["cpu"]], at_least = on_cpu)
  )
}

bench_permanova <- function() {
  times <- in_new_process(quote({
    data <- simulated_samples(5000)
    d <- gpuDist(data$x, "braycurtis")
    test <- function(fun, permutations, ...) six_degrees(fun, d, data$env, permutations, ...)
    race_vegan(test, gpuAdonis2, "adonis2", function(table) attr(table, "F.perm"))
  }))
  vegan_figures("PERMANOVA, 5,000", times, 2000, 1000)
}

bench_two_groups <- function() {
  times <- in_new_process(quote({
    data <- simulated_samples(5000)
    d <- gpuDist(data$x, "braycurtis")
    ours <- function() gpuAdonis2(d ~ sex, data$env, device = "cpu")
    file <- tempfile()
    writeBin(c(ours()$F[[1]], as.double(data$env$sex), d), file)
    c(
      median_seconds(list(cpu = ours), rounds = 5),
      "scikit-bio" = run_python(c("bench/scikit_bio.py", file, 5000))
    )
  }))
  note("PERMANOVA, two groups", times)
  ratio <- times[["scikit-bio"]] / times[["cpu"]]
  figure("PERMANOVA, two groups", "times scikit-bio, on the CPU", ratio, at_least = 1)
}

bench_large_permanova <- function() {
  times <- in_new_process(quote({
    data <- simulated_samples(25000)
    d <- gpuDist(data$x, "braycurtis")
    ours <- function() six_degrees(gpuAdonis2, d, data$env, 999, device = "cuda")
    ours()
    drawn <- function() permute::shuffleSet(25000, 999)
    median_seconds(list(gpu = ours, shuffleSet = drawn), rounds = 3)
  }))
  note("PERMANOVA, 25,000", times)
  from_points <- in_new_process(quote({
    data <- simulated_samples(1e5)
    six_degrees(gpuAdonis2, data$x[1:99, ], data$env[1:99, ], 9, device = "cuda")
    time <- seconds(function() six_degrees(gpuAdonis2, data$x, data$env, 999, device = "cuda"))
    c(seconds = time, bytes = status_bytes("VmHWM"))
  }))
  rbind(
    figure("PERMANOVA, 25,000", "over shuffleSet()", times[[1]] / times[[2]], at_most = 1.3),
    figure("PERMANOVA, 100,000 points", "s", from_points[["seconds"]], at_most = 20),
    figure("PERMANOVA, 100,000 points", "MB in all", from_points[["bytes"]] / 1e6, at_most = 2000)
  )
}

bench_mantel <- function() {
  times <- in_new_process(quote({
    data <- simulated_samples(5000)
    x <- gpuDist(data$x, "braycurtis")
    y <- gpuDist(data$env["age"])
    test <- function(fun, permutations, ...) fun(x, y, "pearson", permutations, ...)
    race_vegan(test, gpuMantel, "mantel", function(result) result$perm, few = 9)
  }))
  vegan_figures("Mantel, 5,000", times, 1000, 200)
}

bench_anosim <- function() {
  times <- in_new_process(quote({
    data <- simulated_samples(5000)
    d <- gpuDist(data$x, "braycurtis")
    test <- function(fun, permutations, ...) fun(d, data$env$site, permutations, ...)
    # The statistics are near zero, where their rounding errors are absolute.
    race_vegan(test, gpuAnosim, "anosim", function(result) 1 + result$perm, few = 21)
  }))
  vegan_figures("ANOSIM, 5,000", times, 1000, 200)
}

# The largest difference from vegan's statistics on real samples. It stops unless the p-values are
# the same.
bench_real_samples <- function() {
  errors <- in_new_process(quote({
    data <- crohns_data()
    d <- gpuUniFrac(data$counts, data$tree, weighted = TRUE)
    env <- data$samples
    compare <- function(ours, theirs, statistics, p_values) {
      results <- lapply(list(ours, theirs), function(fun) {
        set.seed(1)
        statistics(fun)
      })
      stopifnot(identical(results[[1]][[p_values]], results[[2]][[p_values]]))
      numbers <- lapply(results, function(x) c(x[["statistic"]], x[["perm"]], attr(x, "F.perm")))
      max(abs(numbers[[1]] - numbers[[2]])) / max(abs(numbers[[2]]))
    }
    table <- function(fun) {
      fun(d ~ diagnosis + age + sample_type, env, 49, by = "margin", na.action = stats::na.omit)
    }
    other <- gpuDist(data$counts, "braycurtis")
    c(
      adonis2 = compare(gpuAdonis2, vegan::adonis2, table, "Pr(>F)"),
      anosim = compare(gpuAnosim, vegan::anosim, function(fun) fun(d, env$diagnosis, 49), "signif"),
      mantel = compare(gpuMantel, vegan::mantel, function(fun) fun(d, other, "pe", 49), "signif")
    )
  }))
  works <- paste("real samples,", names(errors))
  do.call(rbind, Map(figure, works, "error", errors, at_most = 1e-10))
}
