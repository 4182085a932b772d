# gpuSelfTest()'s cases for factorisations, models and gpuMatrix. Each takes a part of a result that
# has no arbitrary sign, and no value near zero.
algebra_cases <- function() {
  case <- cases_of("factorisations")
  like_base <- function(ours, base, code, tolerance = 1e-10) {
    code <- substitute(code)
    calling <- function(name) do.call(substitute, list(code, list(fun = str2lang(name))))
    case(calling(ours), calling(base), tolerance)
  }
  list(
    like_base("gpuQr", "qr", fun(x)$qraux),
    like_base("gpuQr", "qr", fun(x[, c(1:5, 2, 6)])[c("rank", "pivot")], 0),
    like_base("gpuSolve", "solve", diag(fun(crossprod(x)))),
    like_base("gpuSolve", "qr.solve", fun(x, x %*% 1:70)),
    like_base("gpuChol", "chol", diag(fun(crossprod(x)))),
    like_base("gpuEigen", "eigen", abs(fun(crossprod(x))$vectors[, 1L])),
    like_base("gpuSvd", "svd", abs(fun(x)$u[, 1L])),
    like_base("gpuPrcomp", "stats::prcomp", fun(x, scale. = TRUE)$sdev),
    like_base("gpuCmdscale", "stats::cmdscale", colSums(fun(ties, 5)^2)),
    case(quote(gpuSvd(x, precision = "single")$d), quote(svd(x)$d), 1e-3)
  )
}

model_cases <- function() {
  case <- cases_of("models")
  like_base <- function(ours, base, ...) {
    arguments <- as.list(substitute(list(...)))[-1L]
    coefficients <- function(name) call("$", as.call(c(str2lang(name), arguments)), "coefficients")
    case(coefficients(ours), coefficients(base), 1e-9)
  }
  list(
    like_base("gpuLm", "stats::lm", x %*% 1:70 ~ 0 + x[, c(1:9, 1)], weights = counts[, 1L]),
    like_base("gpuLm.fit", "stats::lm.fit", x, x %*% 1:70),
    like_base("gpuLsfit", "stats::lsfit", x[, 1:9], x %*% 1:70),
    like_base("gpuGlm", "stats::glm", counts[, 1L] ~ x[, 1L], stats::poisson),
    like_base("gpuGlm.fit", "stats::glm.fit", x[, 1:2], counts[, 1L], family = stats::poisson())
  )
}

resident_cases <- function() {
  case <- cases_of("gpuMatrix")
  list(
    case(quote(as.matrix(sqrt(gpuMatrix(gaps)) / 3 - 1:150)), quote(sqrt(gaps) / 3 - 1:150), 0),
    case(quote(colSums(t(gpuMatrix(x) %*% y)[-1L, ])), quote(colSums(t(x %*% y)[-1L, ])), 1e-13),
    case(quote(range(exp(gpuMatrix(x)))), quote(range(exp(x))), 1e-15)
  )
}
