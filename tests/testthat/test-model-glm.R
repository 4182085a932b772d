expect_like_glm <- function(call, tolerance = 1e-8) {
  call <- substitute(call)
  caller <- parent.frame()
  run <- function(call) {
    fit <- with_warnings(eval(call, caller))
    fit$value$method <- NULL
    # Past the rank, a QR's columns are made of rounding errors.
    noise <- seq_along(fit$value$coefficients) > fit$value$rank
    if (any(noise)) {
      fit$value$qr$qr[, noise] <- fit$value$qr$qraux[noise] <- fit$value$R[, noise] <- 0
    }
    fit
  }
  expected <- run(call)
  call[[1]] <- if (identical(call[[1]], quote(glm))) quote(gpuGlm) else quote(gpuGlm.fit)
  expect_close(run(call), expected, tolerance, deparse1(call))
}

test_each_device("every family and link gives glm()'s object", {
  families <- list(
    gaussian(), gaussian("log"), Gamma(), Gamma("log"), inverse.gaussian("log"), poisson(),
    poisson("sqrt"), quasipoisson(), quasi("log", "mu^2"), quasi(power(1 / 3), "mu")
  )
  for (family in families) expect_like_glm(glm(breaks ~ wool * tension, family, warpbreaks))
  for (link in c("logit", "probit", "cloglog", "cauchit")) {
    expect_like_glm(glm(case ~ age + parity + spontaneous, binomial(link), infert))
  }
  expect_like_glm(glm(cbind(ncases, ncontrols) ~ agegp + alcgp, "quasibinomial", esoph))
})

test_each_device("responses, weights, offsets, starts and NAs are taken as glm() takes them", {
  cars <- transform(mtcars, double = 2 * wt, none = rep(0:3, 8))
  expect_like_glm(glm(cbind(ncases, ncontrols) ~ agegp + tobgp, binomial, esoph))
  expect_like_glm(glm(factor(am) ~ wt, binomial, cars, subset = cyl > 4, x = TRUE, y = FALSE))
  expect_like_glm(glm(am == 1 ~ hp, binomial, cars, weights = none))
  expect_like_glm(glm(carb ~ wt + double + hp + offset(log(gear)), poisson, cars, none))
  expect_like_glm(glm(carb ~ 0 + wt, poisson, cars, offset = log(gear), start = 0.1))
  expect_like_glm(glm(carb ~ wt, poisson, cars, etastart = log(carb), model = FALSE))
  expect_like_glm(glm(carb ~ wt, poisson, cars, mustart = carb + 1, epsilon = 1e-3))
  expect_like_glm(glm(Ozone ~ Wind, Gamma("log"), airquality, na.action = na.exclude))
  expect_like_glm(glm(carb ~ 0 + offset(log(gear)), poisson, cars))
  expect_like_glm(glm(carb ~ wt, poisson, cars, control = list(maxit = 2)))
  formula <- carb ~ wt
  by_method <- function(method) gpuGlm(formula, data = cars, method = method)
  expect_identical(by_method("model.frame"), model.frame(formula, cars))
  expect_identical(by_method("glm.fit")$qr, glm(carb ~ wt, data = cars)$qr)
})

test_each_device("gpuGlm.fit() is glm.fit(), and glm() takes it as a method", {
  x <- cbind(1, normal_matrix(400, 70))
  y <- rbinom(400, 1, plogis(x[, 2] - x[, 3]))
  expect_like_glm(glm.fit(x, y, family = binomial()))
  expect_like_glm(glm.fit(x[, 2:5], y, rep(2, 400), offset = x[, 9], intercept = FALSE))
  expect_close(gpuGlm.fit(x[1:4, 1:6], 1:4)$R, glm.fit(x[1:4, 1:6], 1:4)$R)
  expected <- coef(glm(am ~ wt, binomial, mtcars))
  expect_close(coef(glm(am ~ wt, binomial, mtcars, method = gpuGlm.fit)), expected)
  expect_close(coef(gpuGlm(am ~ wt, binomial, mtcars, useSingle = TRUE)), expected, 1e-4)
})

test_each_device("hard fits take glm()'s steps, and give its warnings and trace", {
  x <- 1:12
  y <- c(0, 0, 1, 0, 0, 1, 1, 0, 1, 1, 1, 1)
  expect_like_glm(glm(y ~ x, binomial("log"), start = c(-1, 0.01), maxit = 4), 1e-6)
  expect_like_glm(glm(y * x ~ x, poisson("identity"), start = c(1, 1), maxit = 3), 1e-6)
  expect_identical(
    with_warnings(gpuGlm(x > 6 ~ x, binomial))$warnings,
    with_warnings(glm(x > 6 ~ x, binomial))$warnings
  )
  traced <- function(fit) {
    capture.output(invisible(suppressWarnings(
      fit(y ~ x, binomial("log"), start = c(-1, 0.01), maxit = 3, trace = TRUE)
    )))
  }
  expect_identical(traced(gpuGlm), traced(glm))
  expect_refused(suppressWarnings(gpuGlm(y ~ x, binomial("log"))), "supply starting values")
  expect_refused(suppressWarnings(gpuGlm(y ~ x, binomial("log"), start = 1:2)), "valid starting")
})

test_each_device("stats' methods agree with those of glm()", {
  formula <- cbind(ncases, ncontrols) ~ unclass(agegp) + alcgp + offset(unclass(tobgp) / 9)
  actual <- gpuGlm(formula, binomial, esoph)
  expected <- glm(formula, binomial, esoph)
  methods <- list(
    summary, vcov, AIC, rstandard, cooks.distance, drop1, confint.default,
    function(fit) anova(fit, test = "Chisq"), function(fit) anova(fit, test = "Rao"),
    function(fit) predict(fit, esoph[1:9, ], "response", se.fit = TRUE),
    function(fit) coef(update(fit, . ~ . - alcgp)),
    function(fit) anova(unserialize(serialize(fit, NULL)))
  )
  if (getRversion() >= "4.4" || requireNamespace("MASS", quietly = TRUE)) {
    methods <- c(methods, function(fit) suppressMessages(confint(fit)))
  }
  for (method in methods) expect_close(method(actual), method(expected), 1e-8)
  withr::local_pdf(NULL)
  expect_silent(plot(actual))
})

test_that("the design goes to the GPU once, and nothing stays there", {
  skip_without_gpu()
  withr::local_seed(1)
  x <- normal_matrix(300, 20)
  sent <- new.env()
  sent$sizes <- numeric()
  note_size <- bquote(assign("sizes", c(.(sent)$sizes, length(x)), .(sent)))
  suppressMessages(trace("upload_cpp", note_size, print = FALSE, where = asNamespace("gpustats")))
  withr::defer(suppressMessages(untrace("upload_cpp", where = asNamespace("gpustats"))))
  before <- gpustats:::gpu_usage_cpp()[["arrays"]]
  fit <- gpuGlm.fit(x, rpois(300, 3), family = poisson(), device = "cuda")
  expect_gt(fit$iter, 3)
  expect_identical(sent$sizes[sent$sizes > 300], 6000)
  expect_lte(gpustats:::gpu_usage_cpp()[["arrays"]], before)
})

test_each_device("bad input to a generalised model is a classed error that names it", {
  x <- cbind(1, 1:4)
  expect_refused(gpuGlm.fit(x, 1:4, family = binomial()), "0 <= y <= 1")
  expect_refused(gpuGlm.fit(x, 1:4, family = "none"), "`family`")
  expect_refused(gpuGlm(am ~ wt, data = mtcars, maxit = Inf), "`maxit`")
  expect_refused(gpuGlm.fit(x, 1:4, control = list(trace = NA)), "`trace`")
  expect_close(
    gpuGlm.fit(x, 1:4, offset = 1, start = gpuMatrix(numeric(ncol(x))))$coefficients,
    glm.fit(x, 1:4, offset = 1)$coefficients
  )
  expect_refused(gpuGlm.fit(x, 1:3), "`y` .* 4 rows")
  expect_refused(gpuGlm.fit(x, factor(1:4)), "`y` must be one number")
  expect_refused(gpuGlm.fit(x), "`y` is missing")
  expect_refused(gpuGlm.fit(x, 1:4, weights = -(1:4)), "`weights`")
  expect_refused(gpuGlm.fit(x, 1:4, start = 1), "'start' should equal 2")
  expect_refused(gpuGlm.fit(x / 0:3, 1:4), "`x` has a missing")
  expect_refused(gpuGlm(mpg ~ wt, data = mtcars, maxit = 0), "iterations")
  expect_refused(gpuGlm(mpg ~ wt + I(-wt), data = mtcars, singular.ok = FALSE), "singular fit")
})

test_each_device("a large design that is read in place gives glm()'s and lm()'s fits", {
  frame <- data.frame(normal_matrix(1e4, 3), y = rbinom(1e4, 1, 0.4), count = 1:4)
  parts <- c("coefficients", "residuals", "model", "na.action", "assign", "xlevels")
  formulas <- c(y ~ X1 + X2 + X3, y ~ 0 + X2 + log(X1^2) + offset(X3), y ~ X1 + count, y ~ X1 * X2)
  for (data in list(frame, replace(frame, cbind(7, 1), NA))) {
    for (formula in formulas) {
      fit <- gpuGlm(formula, binomial, data)
      expect_equal(unclass(fit)[parts], unclass(glm(formula, binomial, data))[parts])
    }
    fit <- gpuLm(y ~ X1 + X3, data)
    expected <- lm(y ~ X1 + X3, data)
    expect_equal(unclass(fit)[c(parts, "qr")], unclass(expected)[c(parts, "qr")])
  }
  expect_identical(getOption("na.action"), "na.omit")
})
