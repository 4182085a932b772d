test_each_device("any formula, by any kind of test, gives vegan's table and permuted statistics", {
  skip_if_not_installed("vegan")
  data <- community()
  d <- vegan::vegdist(data$x)
  env <- transform(data$env, twice = 2 * depth, nested = interaction(group, soil))
  env$unused <- factor(env$group, c("z", levels(env$group)))
  formulas <- c(
    d ~ group, d ~ depth, d ~ depth + group + soil, d ~ group * soil + depth, d ~ group / depth,
    d ~ poly(depth, 2) + ordered(group), d ~ unused + I(depth > 0)
  )
  for (formula in formulas) {
    for (by in list(NULL, "terms", "margin", "onedf")) expect_like_adonis2(formula, env, by = by)
  }
  for (by in list(NULL, "terms", "onedf")) {
    expect_like_adonis2(d ~ depth + twice + group + nested + soil, env, by = by)
  }
  expect_like_adonis2(d ~ ., data$env, by = "terms")
  expect_like_adonis2(d ~ 0 + group, env)
  expect_like_adonis2(d ~ group:soil + soil, env, by = "onedf")
  expect_close(gpuAdonis2(d ~ env$group)$F, gpuAdonis2(d ~ group, env)$F)
})

test_each_device("a term that adds nothing has no test, and a large mean costs no digits", {
  data <- community()
  d <- dist(data$x)
  env <- transform(data$env, twice = 2 * depth, whole = round(64 * depth))
  aliased <- seeded(gpuAdonis2, d ~ depth + twice + group, env, by = "margin")$value
  plain <- seeded(gpuAdonis2, d ~ depth + group, env, by = "margin")$value
  expect_identical(aliased$Df, c(0, 0, 2, 26, 29))
  expect_identical(aliased[["Pr(>F)"]], c(NA, NA, plain[["Pr(>F)"]][-1]))
  expect_close(aliased$F[[3]], plain$F[[2]])
  expect_close(gpuAdonis2(d ~ I(whole + 1e9), env, 0)$F, gpuAdonis2(d ~ whole, env, 0)$F)
  nothing <- gpuAdonis2(d ~ 1, permutations = 9, by = "terms")
  expect_close(nothing$SumOfSqs, c(0, 1, 1) * sum(d^2) / 30)
  expect_identical(nothing[["Pr(>F)"]], rep(NA_real_, 3))
})

test_each_device("a perfect fit has an infinite F, which only other perfect fits reach", {
  group <- gl(2, 3)
  for (i in 1:10) {
    x <- matrix(runif(6), 2)[group, ]
    table <- suppressMessages(gpuAdonis2(x ~ group))
    expect_identical(c(table$F[[1]], table[["Pr(>F)"]][[1]]), c(Inf, 0.1))
  }
})

test_that("the left side is the formula's own, unless the user's calling function has one", {
  group <- gl(2, 5)
  total <- function(table) table["Total", "SumOfSqs"]
  # lapply() has a variable of this name.
  X <- dist(1:10) # nolint: object_name_linter.
  formula <- X ~ group
  expect_equal(total(lapply(list(formula), gpuAdonis2)[[1]]), 82.5)
  with_own <- function(formula, X) gpuAdonis2(formula) # nolint: object_name_linter.
  environment(with_own) <- globalenv()
  expect_equal(total(with_own(formula, 2 * X)), 330)
})

test_each_device("Euclidean distances of one variable give the analysis of variance", {
  env <- community(200)$env
  y <- cbind(env$depth + rnorm(200))
  table <- gpuAdonis2(y ~ group * depth, env, 0, "euclidean", by = "terms")
  expected <- anova(lm(y ~ group * depth, env))
  expect_close(table$SumOfSqs[1:4], expected[["Sum Sq"]])
  expect_close(table$F[1:3], expected[["F value"]][1:3])
})

test_each_device("strata, designs and matrices of permutations are vegan's", {
  skip_if_not_installed("vegan")
  data <- community()
  d <- vegan::vegdist(data$x)
  block <- data$env$block
  expect_like_adonis2(d ~ group + depth, data$env, by = "terms", strata = block)
  expect_like_adonis2(d ~ group, data$env, 0)
  within <- permute::Within
  designs <- list(
    permute::how(nperm = 49), permute::how(nperm = 49, blocks = block),
    permute::how(within("series", mirror = TRUE)),
    permute::how(within("grid", nrow = 5, ncol = 6, mirror = TRUE)),
    permute::how(within("series", constant = TRUE), permute::Plots(block, type = "free")),
    permute::shuffleSet(30, 19), t(replicate(19, sample(30) + 0))
  )
  for (design in designs) expect_like_adonis2(d ~ group + depth, data$env, design, "margin")
  expect_like_adonis2(d ~ group, data$env, designs[[1]], strata = block)
})

test_each_device("the orders of few points are enumerated as permute enumerates them", {
  skip_if_not_installed("vegan")
  for (case in list(c(4, 99), c(5, 119), c(5, 50), c(8, 99))) {
    data <- community(case[[1]])
    d <- vegan::vegdist(data$x)
    expect_like_adonis2(d ~ soil, data$env, case[[2]], info = toString(case))
  }
})

test_each_device("sqrt.dist, add and na.action are vegan's", {
  skip_if_not_installed("vegan")
  data <- community()
  x <- data$x
  for (add in list(FALSE, TRUE, "cailliez")) {
    # The roots are Euclidean, and Cailliez's constant is then rounding error of about 1e-8.
    for (roots in c(FALSE, if (add != "cailliez") TRUE)) {
      expect_like_adonis2(
        x ~ group + depth, data$env,
        by = "terms", method = "canberra", sqrt.dist = roots, add = add, info = paste(add, roots)
      )
    }
  }
  env <- data$env
  env$depth[c(1, 7)] <- NA
  env$group[30] <- NA
  expect_like_adonis2(x ~ group + depth, env, by = "margin", method = "gower", na.action = na.omit)
  expect_like_adonis2(x ~ depth, env, na.action = na.exclude, strata = env$block[-c(1, 7)])
  with_strata <- function(strata) {
    seeded(gpuAdonis2, x ~ depth, env, 99, na.action = "na.omit", strata = strata)$value
  }
  expect_close(with_strata(env$block), with_strata(env$block[-c(1, 7)]), 0)
  expect_refused(gpuAdonis2(x ~ group + depth, env), "`depth` in rows s1, s7, s30.*na.omit")
})

test_each_device("a method means what it means in vegdist(), for dense and sparse points", {
  skip_if_not_installed("vegan")
  skip_if_not_installed("Matrix")
  data <- community()
  # The last column has no zero.
  x <- cbind(data$x, 3 + 1:30 %% 2)
  sparse <- Matrix::Matrix(x, sparse = TRUE)
  for (method in c("bray", "jaccard", "euclidean", "manhattan", "canberra", "gower", "he", "mah")) {
    expect_like_adonis2(x ~ group, data$env, 9, method = method, info = method)
    expect_like_adonis2(sparse ~ group, data$env, 9, method = method, reference = x ~ group)
  }
  expect_like_adonis2(x ~ group, data$env, 9, binary = TRUE)
  expect_like_adonis2(
    sparse ~ group, data$env, 9,
    method = "jaccard", binary = TRUE, reference = x ~ group
  )
  expect_like_adonis2(
    sparse ~ group, data$env, 9,
    method = "aitchison", pseudocount = 1, reference = x ~ group
  )
  x[2, 3] <- NA
  for (method in c("bray", "gower")) {
    expect_like_adonis2(x ~ group, data$env, 9, method = method, na.rm = TRUE)
  }
  expect_refused(gpuAdonis2(x ~ group, data$env), "`x` has missing values")
  expect_refused(gpuAdonis2(x ~ group, data$env, method = "horn"), "horn.*vegdist")
  expect_refused(gpuAdonis2(x ~ group, data$env, upper = TRUE), "Remove argument `upper`")
})

test_each_device("every form of the distances gives one answer, in any configuration", {
  skip_if_not_installed("bigmemory")
  data <- community(401, 6)
  d <- dist(data$x, "manhattan")
  orders <- t(replicate(19, sample(401)))
  gram <- -as.matrix(d)^2 / 2
  gram <- scale(t(scale(gram, scale = FALSE)), scale = FALSE)
  hat <- tcrossprod(qr.Q(qr(model.matrix(~ group + depth, data$env))))
  explained <- apply(orders, 1, function(p) sum(hat * gram[p, p]))
  expected <- cbind(explained / 3 / ((sum(diag(gram)) - explained) / 397))
  permuted <- function(x) {
    attr(gpuAdonis2(x ~ group + depth, data$env, orders, "manhattan"), "F.perm")
  }
  whole <- d
  storage.mode(whole) <- "integer"
  forms <- list(
    whole, as.matrix(d), as.data.frame(as.matrix(d)), stored_distances(data$x, "manhattan"),
    gpuMatrix(data$x)
  )
  for (form in forms) expect_close(permuted(form), expected, 1e-10, class(form)[[1]])
  for_each_configuration(device, function(label) {
    expect_close(permuted(d), expected, 1e-10, label)
    expect_close(permuted(data$x), expected, 1e-10, label)
  })
  expect_identical(permuted(d), permuted(d))
})

test_each_device("vegan's methods take the table", {
  skip_if_not_installed("vegan")
  data <- community()
  d <- vegan::vegdist(data$x)
  shown <- function(fun) {
    table <- seeded(function() fun(d ~ group + depth, data$env, by = "terms"))$value
    capture.output(table, summary(vegan::permustats(table)))
  }
  expect_identical(shown(gpuAdonis2), shown(vegan::adonis2))
})

test_each_device("faults in the distances, the model and the permutations are named", {
  data <- community()
  env <- transform(data$env, one = factor("a", c("a", "b")), id = letters[1:30 %% 26 + 1])
  d <- dist(data$x)
  expect_refused(gpuAdonis2(d ~ group, env[-1, ]), "`d` has 30 points, but `data` has 29")
  expect_refused(gpuAdonis2(d ~ group + one, env), "`one` has only one level")
  expect_refused(gpuAdonis2(d ~ factor(1:30), env), "no residual degrees of freedom")
  expect_refused(gpuAdonis2(d ~ I(depth / 0), env), "infinite")
  expect_refused(gpuAdonis2(~group, env), "`formula` must be")
  expect_refused(gpuAdonis2(0 * d ~ group, env), "All distances in `0 [*] d` are zero")
  for (value in c(NA, Inf, -1)) {
    faulty <- replace(d, 31, value)
    for (add in c(FALSE, TRUE)) {
      expect_refused(gpuAdonis2(faulty ~ group, env, add = add), "points 2 and 4 is NA, infinite")
    }
  }
  empty <- data$x * (1:30 > 2)
  expect_refused(quietly(gpuAdonis2(empty ~ group, env)), "`empty` are NA, as between two empty")
  expect_refused(gpuAdonis2(d ~ group, env, strata = 1:29), "`strata` has 29")
  expect_refused(gpuAdonis2(d ~ group, env, strata = c(NA, 1:29)), "`strata` is missing for point")
  expect_refused(gpuAdonis2(d ~ group, env, rbind(1:30, c(2, 2:30))), "once. Mend row 2")
  expect_refused(gpuAdonis2(d ~ group, env, rbind(1:29, 1:29)), "permutation of the 30 points")
  expect_error(
    gpuAdonis2(cbind(1:1e5) ~ gl(2, 5e4), permutations = 1e8), "100,000,000 permutations",
    class = "gpustats_error_memory"
  )
  expect_refused(gpuAdonis2(d ~ group, env, stata = env$block), "no use for the argument `stata`")
  expect_refused(gpuAdonis2(d ~ group, env, strata = "block"), "not its name")
  expect_refused(gpuAdonis2(d ~ group + (1 | block), env), "`strata`")
  expect_refused(gpuAdonis2(env ~ group, env, method = "gower"), "gpuDist")
  expect_refused(gpuAdonis2(data$x ~ group, env, method = "mah", binary = TRUE), "`binary`")
  expect_warning(gpuAdonis2(replace(as.matrix(d), 2, 9) ~ group, env, 9), "not symmetric")
  expect_warning(gpuAdonis2(d ~ group, env[30:1, ], 9), "same labels in different orders")
})
