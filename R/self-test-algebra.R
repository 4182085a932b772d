# gpuSelfTest()'s cases for factorisations, models and gpuMatrix.

# Each case compares a part of a result that has no arbitrary sign, and no value near zero.
algebra_cases <- function() {
  case <- cases_of("factorisations")
  like_base <- function(ours, base, code, tolerance = 1e-10) {
    calling <- function(name) do.call(substitute, list(code, list(fun = str2lang(name))))
    case(calling(ours), calling(base), tolerance)
  }
  list(
    like_base("gpuQr", "qr", quote(fun(x)$qraux)),
    like_base("gpuQr", "qr", quote(fun(x[, c(1:5, 2, 6)])[c("rank", "pivot")]), 0),
    like_base("gpuSolve", "solve", quote(diag(fun(crossprod(x))))),
    like_base("gpuSolve", "qr.solve", quote(fun(x, x %*% 1:70))),
    like_base("gpuChol", "chol", quote(diag(fun(crossprod(x))))),
    like_base("gpuEigen", "eigen", quote(abs(fun(crossprod(x))$vectors[, 1L]))),
    like_base("gpuSvd", "svd", quote(abs(fun(x)$u[, 1L]))),
    like_base("gpuPrcomp", "stats::prcomp", quote(fun(x, scale. = TRUE)$sdev)),
    like_base("gpuCmdscale", "stats::cmdscale", quote(colSums(fun(ties, 5)^2))),
    case(quote(gpuSvd(x, precision = "single")$d), quote(svd(x)$d), 1e-3)
  )
}

model_cases <- function() {
  case <- cases_of("models")
  like_base <- function(base, ours) {
    in_base <- ours
    in_base[[1L]] <- call("::", quote(stats), as.name(base))
    case(call("$", ours, "coefficients"), call("$", in_base, "coefficients"), 1e-9)
  }
  list(
    like_base("lm", quote(gpuLm(x %*% 1:70 ~ 0 + x[, c(1:9, 1)], weights = counts[, 1L]))),
    like_base("lm.fit", quote(gpuLm.fit(x, x %*% 1:70))),
    like_base("lsfit", quote(gpuLsfit(x[, 1:9], x %*% 1:70))),
    like_base("glm", quote(gpuGlm(counts[, 1L] ~ x[, 1L], stats::poisson))),
    like_base("glm.fit", quote(gpuGlm.fit(x[, 1:2], counts[, 1L], family = stats::poisson())))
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
