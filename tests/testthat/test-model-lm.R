# Past the rank, a QR's columns are made of rounding errors.
comparable <- function(fit) {
  if (!is.null(fit$qr)) {
    noise <- seq_len(ncol(fit$qr$qr)) > fit$qr$rank
    fit$qr$qr[, noise] <- fit$qr$qraux[noise] <- 0
  }
  if (is.object(fit)) class(fit) <- setdiff(class(fit), "gpuLm")
  fit
}

expect_like_lm <- function(call) {
  call <- substitute(call)
  expected <- eval(call, parent.frame())
  call[[1]] <- switch(deparse(call[[1]]),
    lm = quote(gpuLm),
    lsfit = quote(gpuLsfit),
    quote(gpuLm.fit)
  )
  actual <- eval(call, parent.frame())
  expect_close(comparable(actual), comparable(expected), 1e-9, deparse1(call))
}

test_each_device("gpuLm() gives lm()'s object", {
  cars <- transform(mtcars, cyl = factor(cyl), double = 2 * wt, none = rep(0:3, 8))
  expect_like_lm(lm(mpg ~ wt * cyl + hp, cars))
  expect_like_lm(
    lm(mpg ~ wt + double + hp, cars, weights = disp, offset = qsec, x = TRUE, y = TRUE)
  )
  expect_like_lm(lm(mpg ~ 0 + wt + double + cyl + offset(hp / 9), cars, weights = none))
  expect_like_lm(lm(cbind(mpg, qsec) ~ wt + double + cyl, cars, gear > 3))
  expect_like_lm(lm(cbind(mpg, qsec) ~ wt + double + hp + offset(am), cars, weights = none))
  expect_like_lm(
    lm(mpg ~ cyl, cars, contrasts = list(cyl = "contr.sum"), model = FALSE, qr = FALSE)
  )
  expect_like_lm(lm(Ozone ~ poly(Temp, 3) + Solar.R, airquality, na.action = na.exclude))
  expect_like_lm(lm(yield ~ block + N * P * K, npk))
  expect_like_lm(lm(mpg ~ 0, cars))
  expect_like_lm(lm(scale(mpg) ~ wt, cars))
  expect_like_lm(lm(scale(cbind(mpg, hp)) ~ wt, cars, weights = none))
  expect_like_lm(lm(data = cars))
  expect_like_lm(lm(mpg ~ wt, cars, weights = 0 * wt))
  expect_like_lm(lm(mpg ~ wt + I(wt + 1e-5 * hp), cars, tol = 1e-2))
  expect_like_lm(lm(Nile ~ time(Nile)))
  expect_like_lm(lm(mpg ~ wt, cars, method = "model.frame"))
  expect_s3_class(gpuLm(mpg ~ wt, cars), c("lm", "gpuLm"), exact = TRUE)
  expect_s3_class(gpuLm(cbind(mpg, hp) ~ wt, cars), c("mlm", "lm", "gpuLm"), exact = TRUE)
})

test_each_device("gpuLm() fits where it is told to, and finds its variables as lm() does", {
  withr::local_options(gpustats.device = "auto")
  within_function <- function(...) {
    response <- mtcars$mpg
    gpuLm(response ~ wt, ...)
  }
  withr::local_options(gpustats.verbose = TRUE)
  expect_message(fit <- within_function(mtcars, device = device), paste("ran on", device))
  expect_close(coef(fit), coef(lm(mpg ~ wt, mtcars)))
  expect_message(gpuLm("mpg ~ wt", mtcars, weights = hp, device = device), paste("ran on", device))
})

test_each_device("a gpuMatrix may be any of a model's data, and update() reads it anew", {
  fits <- function(held, linear, generalised) {
    x <- held(as.matrix(mtcars[c("wt", "hp")]))
    w <- held(as.matrix(mtcars$gear))
    y <- mtcars$carb
    both <- list(x = x, z = w)
    first <- linear(y ~ x, weights = w, offset = w, subset = w > 3)
    x <- 10 * x
    lapply(FUN = function(fit) unname(coef(fit)), list(
      first, update(first, . ~ .), linear(y ~ x + z, both), linear(y ~ both$x),
      generalised(y ~ x, poisson, mustart = w)
    ))
  }
  expect_close(fits(gpuMatrix, gpuLm, gpuGlm), fits(identity, lm, glm), 1e-9)
  expect_refused(gpuLm(mpg ~ gpuMatrix(wt), mtcars), "pass as.matrix")
})

test_that("gpuLm() evaluates its first argument once, needs one, and gives an lm to S4", {
  count <- 0
  fit <- gpuLm(mtcars[seq_len(20 + (count <- count + 1)), 1:3])
  expect_identical(c(count, nobs(fit)), c(1, 21))
  expect_true(extends(class(fit)[[1]], "lm"))
  expect_refused(gpuLm(), "valid model")
})

test_each_device("stats' methods agree with those of lm()", {
  formula <- Ozone ~ Wind + I(2 * Wind) + factor(Month)
  actual <- gpuLm(formula, airquality, weights = Day, na.action = na.exclude)
  expected <- lm(formula, airquality, weights = Day, na.action = na.exclude)
  methods <- list(
    summary, anova, confint, vcov, AIC, hatvalues, rstudent, cooks.distance, drop1,
    function(fit) suppressWarnings(predict(fit, airquality[1:9, ], interval = "confidence")),
    function(fit) anova(fit, update(fit, . ~ . + Temp))
  )
  for (method in methods) expect_close(method(actual), method(expected), 1e-9)
  expect_identical(update(actual, subset = Day > 3)$call[[1]], quote(gpuLm))
  withr::local_pdf(NULL)
  expect_silent(plot(actual))
})

test_each_device("gpuLm.fit() is lm.fit() and lm.wfit()", {
  x <- named_matrix(200, 70)
  y <- named_matrix(200, 3)
  w <- rpois(200, 2)
  expect_like_lm(lm.fit(x, y))
  expect_like_lm(lm.fit(unname(x), 1:200, offset = y[, 1]))
  expect_like_lm(lm.fit(x, y[, 1, drop = FALSE]))
  expect_like_lm(lm.wfit(x, y, w, y))
  expect_like_lm(lm.wfit(x, y[, 2], w + 1))
  expect_like_lm(lm.fit(x[, 0], y))
  expect_like_lm(lm.fit(0 * x[, 1:2], y))
  expect_close(gpuLm.fit(x[1:9, ], y[1:9, ])$coefficients, lm.fit(x[1:9, ], y[1:9, ])$coefficients)
})

test_each_device("collinear columns get NA exactly where lm() puts it", {
  for (case in 1:40) {
    x <- collinear_matrix(sample(c(4:12, 60), 1), sample(10, 1))
    y <- rnorm(nrow(x))
    sizes <- apply(abs(x), 2, max)
    expect_close(gpuLm.fit(x, y)$coefficients * sizes, lm.fit(x, y)$coefficients * sizes, 1e-8)
  }
  expect_refused(gpuLm(mpg ~ wt + I(2 * wt), mtcars, singular.ok = FALSE), "singular.*2 \\* wt")
})

test_each_device("NIST's certified values are met to within a digit of what lm() achieves", {
  powers <- outer(0:20, 0:5, "^")
  # Orthogonal to the powers, so that it leaves the coefficients as they are.
  noise <- replace(2048 * (-1)^(0:20), c(1, 21, 5, 17, 9, 13), rep(c(759, 2523, 1838), each = 2))
  expect_identical(c(noise %*% powers), numeric(6))
  wampler <- function(beta, size) list(powers, round(c(powers %*% beta), 5) + size * noise, beta)
  longley <- round(t(t(datasets::longley) * c(1, 1000, 10, 10, 1000, 1, 1000)), 1)
  problems <- list(
    Longley = list(cbind(1, longley[, -7]), longley[, 7], c(
      -3482258.63459582, 15.0618722713733, -0.0358191792925910, -2.02022980381683,
      -1.03322686717359, -0.0511041056535807, 1829.15146461355
    )),
    Wampler1 = wampler(rep(1, 6), 0), Wampler2 = wampler(10^-(0:5), 0),
    Wampler3 = wampler(rep(1, 6), 1), Wampler4 = wampler(rep(1, 6), 100),
    Wampler5 = wampler(rep(1, 6), 1e4)
  )
  for (name in names(problems)) {
    problem <- problems[[name]]
    digits <- function(fit) {
      -log10(max(abs(fit(problem[[1]], problem[[2]])$coefficients / problem[[3]] - 1), 1e-15))
    }
    expect_gte(digits(lm.fit), 5)
    expect_gte(digits(gpuLm.fit), digits(lm.fit) - 1, label = name)
  }
})

test_each_device("gpuLsfit() is lsfit(), but with NA for a collinear column", {
  x <- named_matrix(30, 3)
  y <- named_matrix(30, 2)
  w <- rpois(30, 2)
  expect_like_lm(lsfit(x, y[, 1]))
  expect_like_lm(lsfit(x[, 1], y, w))
  expect_like_lm(lsfit(unname(x), y[, 1], w + 1, FALSE, yname = "z"))
  y[3, 2] <- x[5, 1] <- w[9] <- NA
  expect_close(with_warnings(gpuLsfit(x, y, w)), with_warnings(lsfit(x, y, w)))
  expect_identical(
    capture.output(ls.print(gpuLsfit(stack.x, stack.loss))),
    capture.output(ls.print(lsfit(stack.x, stack.loss)))
  )
  twice <- cbind(stack.x[, 1], stack.x)
  expect_warning(fit <- gpuLsfit(twice, stack.loss), "collinear", class = "gpustats_warning")
  expect_close(unname(fit$coefficients), unname(coef(lm(stack.loss ~ twice))))
  expect_refused(gpuLsfit(diag(3), 1:3), "only 3 complete cases, but 4 variables")
  expect_refused(gpuLsfit(1:4, 1:4, yname = c("a", "b")), "`yname`")
})

test_each_device("gputools' results are met, and `useSingle` decides the precision", {
  old <- gputools_results()
  calls <- c("gpuSolve(sq)", "gpuLm.fit(cbind(1, x), y[, 1])", "coef(gpuLm(resp ~ c1 + c2, df))")
  for (call in calls) {
    values <- function(x) as.vector(if (is.list(x)) x$coefficients else x)
    actual <- eval(str2lang(call), old$inputs, environment())
    expect_close(values(actual), values(old$results[[call]]), 1e-4, call)
  }
  fit <- gpuLm(mpg ~ wt + hp, mtcars, useSingle = TRUE)
  expect_identical(fit$qr$tol, 1e-4)
  expect_close(coef(fit), coef(lm(mpg ~ wt + hp, mtcars)), 1e-5)
  withr::local_options(gpustats.precision = "single")
  expect_identical(gpuLm.fit(stack.x, stack.loss)$qr$tol, 1e-4)
  expect_identical(gpuLsfit(stack.x, stack.loss, useSingle = FALSE)$qr$tol, 1e-7)
})

test_each_device("bad input to a linear model is a classed error that names it", {
  x <- cbind(1, 1:4)
  expect_refused(gpuLm.fit(x, 1:3), "`y` .* 4 rows")
  expect_refused(gpuLm.fit(x, c(1, NA, 3, Inf)), "`y` has a missing or infinite value in rows 2, 4")
  expect_refused(gpuLm.fit(x / 0:3, 1:4), "`x` has a missing")
  expect_refused(gpuLm.fit(x, 1:4, w = c(1, 1, 1, -1)), "`w`")
  expect_refused(gpuLm.fit(x, 1:4, offset = 1:2), "`offset`")
  expect_refused(gpuLm.fit(x[0, ], numeric()), "no rows")
  expect_refused(gpuLm.fit(x), "`y` is missing")
  expect_refused(gpuLm.fit(x, NULL), "`y` is empty")
  expect_refused(gpuLm.fit(x, 1:4, useSingle = "yes"), "`useSingle`")
  error <- expect_refused(gpuLm(mpg ~ absent, mtcars), "absent")
  expect_identical(conditionCall(error), quote(gpuLm(formula = mpg ~ absent, data = mtcars)))
})

test_each_device("sandwich and broom take the fit for a plain linear model", {
  skip_if_not_installed("sandwich")
  skip_if_not_installed("broom")
  formula <- mpg ~ wt + hp + qsec + drat
  fit <- gpuLm(formula, mtcars)
  expected <- lm(formula, mtcars)
  clustered <- sandwich::vcovCL(fit, cluster = ~carb)
  expect_equal(clustered, sandwich::vcovCL(expected, cluster = ~carb))
  expect_equal(sqrt(clustered[[1]]), 8.796, tolerance = 1e-4)
  # broom warns of any model that has a second class.
  expect_equal(suppressWarnings(broom::tidy(fit)), broom::tidy(expected))
  expect_equal(suppressWarnings(broom::glance(fit)), broom::glance(expected))
})

test_each_device("a row of weight 0 may hold anything", {
  data <- data.frame(x = 1:6, y = c(2, 0, 5, 3, 0, 7))
  fit <- gpuLm(log(y) ~ x, data, weights = y)
  expect_equal(unname(coef(fit)), c(0.6905478, 0.2057941), tolerance = 1e-6)
  parts <- c("coefficients", "residuals", "fitted.values", "effects", "df.residual")
  formulas <- c(log(y) ~ x, x ~ log(y), x ~ y + offset(log(y)), cbind(log(y), x^2) ~ x)
  for (formula in formulas) {
    environment(formula) <- environment()
    actual <- gpuLm(formula, data, weights = y)
    expect_close(actual[parts], lm(formula, data, weights = y)[parts], info = format(formula))
  }
  w <- c(1, 0, 1, 1, 2, 1, 1)
  x <- cbind(1, c(1, Inf, 2, 3, 4, 5, 6))
  y <- c(0, NA, 1, 0, 1, 1, 0)
  expect_close(gpuLm.fit(x, y, w)[parts], lm.wfit(x, y, w)[parts])
  expect_close(
    with_warnings(gpuGlm.fit(x, y, w, family = binomial())$coefficients),
    with_warnings(glm.fit(x, y, w, family = binomial())$coefficients)
  )
})

test_each_device("a faulty value is named by its variable, and by its row in the user's data", {
  expect_refused(gpuLm(log(Ozone - 1) ~ Wind, airquality), "^`log.Ozone - 1.` has .* in row 21[.]")
  expect_refused(gpuGlm(Wind ~ log(Ozone - 1), data = airquality), "^`log.Ozone - 1.` .* row 21[.]")
  expect_refused(gpuPrcomp(~ Wind + log(Ozone - 1), airquality), "^`log.Ozone - 1.` .* row 21[.]")
  expect_refused(gpuLm(Wind ~ Ozone, airquality, offset = log(Ozone - 1)), "^`offset` .* row 21[.]")
  expect_refused(gpuLm(mpg ~ log(hp - 52), mtcars), "row Honda Civic")
  expect_refused(quietly(gpuLsfit(airquality$Wind, log(airquality$Ozone - 1))), "`y` .* row 21[.]")
  unused <- cbind(mtcars[1:3], z = Inf)
  expect_close(coef(gpuLm(mpg ~ . - z, unused)), coef(lm(mpg ~ . - z, unused)))
})

test_each_device("an offset with no columns is refused", {
  none <- matrix(0, 4, 0)
  expect_refused(gpuLm.fit(cbind(1, 1:4), c(2, 1, 4, 3), offset = none), "`offset` must have one")
  expect_refused(gpuGlm.fit(cbind(1, 1:4), c(2, 1, 4, 3), offset = none), "`offset` must be one")
})

test_that("the defaults that the usage names are exported", {
  expect_identical(gpustats::gpuLm.defaultTol(), 1e-7)
  expect_identical(gpustats::gpuGlm.defaultEps(TRUE), 1e-5)
  expect_identical(gpustats::gpuGlm.control(maxit = 50), glm.control(maxit = 50))
})

test_that("a fit keeps its data when a data.table is changed in place", {
  skip_if_not_installed("data.table")
  table <- data.table::as.data.table(cars)
  fit <- gpuLm(dist ~ speed, table)
  data.table::set(table, 1L, "speed", 99)
  expect_identical(fit$model$speed, cars$speed)
})
