# Data for the tests on distances, and their comparison with vegan.

# list(x, env): counts of species at some sites, and variables of which `group` affects them.
community <- function(sites = 30, species = 15) {
  labels <- paste0("s", seq_len(sites))
  env <- data.frame(
    group = factor(sample(rep_len(c("a", "b", "c"), sites))), depth = stats::rnorm(sites),
    soil = sample(rep_len(c("clay", "sand"), sites)), block = gl(3, 1, sites), row.names = labels
  )
  means <- exp(stats::rnorm(species) + outer(stats::rnorm(species), as.integer(env$group) / 8))
  x <- t(matrix(stats::rpois(sites * species, 2 * means), species, dimnames = list(NULL, labels)))
  list(x = x, env = env)
}

# list(value, seed): what `fun(...)` gives from one seed, and the generator's state after it.
seeded <- function(fun, ...) {
  withr::local_options(warnPartialMatchDollar = FALSE) # vegan relies on partial matching.
  withr::with_seed(7, list(
    value = suppressMessages(fun(...)), seed = get(".Random.seed", globalenv())
  ))
}

# A design without what depends on how it was called, and without its list of all permutations.
plain_design <- function(control) {
  unclass(control)[setdiff(names(control), c("call", "all.perms"))]
}

# For anosim and mantel objects. P-values must be identical.
expect_like_vegan <- function(ours, theirs, ..., info = NULL) {
  list(...) # Arguments that draw random numbers do so first.
  results <- lapply(list(ours, theirs), function(fun) {
    result <- seeded(fun, ...)
    result$value["perm"] <- list(unname(result$value$perm)) # vegan's anosim() names each "TRUE".
    result$value$control <- plain_design(result$value$control)
    result
  })
  testthat::expect_identical(results[[1]]$value$signif, results[[2]]$value$signif, info = info)
  expect_close(results[[1]], results[[2]], 1e-10, info)
}

expect_like_adonis2 <- function(formula, data, permutations = 99, by = NULL, ..., info = NULL,
                                reference = formula) {
  run <- function(fun, formula) {
    # vegan 2.7 looks for the left side in the frame that calls it.
    analyse <- function(.fun, .formula, .data, ...) .fun(.formula, .data, ...)
    environment(analyse) <- environment(formula)
    result <- seeded(analyse, fun, formula, data, permutations, by = by, ...)
    attr(result$value, "heading") <- attr(result$value, "heading")[[1]]
    attr(result$value, "control") <- plain_design(attr(result$value, "control"))
    result$value <- structure(result$value, F.perm = unname(attr(result$value, "F.perm")))
    result
  }
  ours <- run(gpuAdonis2, formula)
  theirs <- run(vegan::adonis2, reference)
  info <- paste(deparse(formula), by, info)
  testthat::expect_identical(ours$value[["Pr(>F)"]], theirs$value[["Pr(>F)"]], info = info)
  expect_close(ours, theirs, 1e-10, info)
}

# The square matrix of distances in a file.
stored_distances <- function(x, method, frame = parent.frame()) {
  gpuDist(x, method, file = file.path(withr::local_tempdir(.local_envir = frame), "d"))
}
