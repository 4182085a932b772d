# Sparse test data, and comparisons with the dense matrix's results.

# Positive values in about this share of the cells, with names, an empty row and an empty column.
thin_matrix <- function(rows, columns, share = 0.1) {
  x <- abs(named_matrix(rows, columns)) * (stats::runif(rows * columns) < share)
  x[min(3, rows), ] <- x[, min(2, columns)] <- 0
  x
}

as_csc <- function(x) {
  testthat::skip_if_not_installed("Matrix")
  loadNamespace("Matrix")
  methods::as(methods::as(methods::as(x, "CsparseMatrix"), "generalMatrix"), "dMatrix")
}

as_csr <- function(x) methods::as(as_csc(x), "RsparseMatrix")

# A call's value without its call, or its error's message, and its warnings.
observed <- function(code) {
  outcome <- with_warnings(tryCatch(code, gpustats_error = conditionMessage))
  if (is.list(outcome$value)) outcome$value$call <- NULL else attr(outcome$value, "call") <- NULL
  outcome
}

# Expects `analyse()` to give for `x` in each sparse form what it gives for `x` itself.
expect_like_dense <- function(analyse, x, tolerance = 0, info = NULL, forms = c(as_csc, as_csr)) {
  expected <- observed(analyse(x))
  for (form in forms) {
    actual <- observed(analyse(form(x)))
    if (tolerance == 0) {
      testthat::expect(identical(actual, expected), paste("not identical:", info))
    } else {
      expect_close(actual, expected, tolerance, info)
    }
  }
}

# Signs as gpuSvds() documents them.
with_fixed_signs <- function(x, by = x) {
  largest <- by[cbind(max.col(t(abs(by)), "first"), seq_len(ncol(by)))]
  x * rep(sign(largest), each = nrow(x))
}

# Checks a result of gpuSvds() against svd() of the standardised matrix `z`, as its help page says.
expect_like_svd <- function(found, z, info = NULL) {
  k <- length(found$d)
  exact <- svd(z, k, k)
  d <- exact$d[seq_len(k)]
  at_most <- function(error, bound, what) {
    testthat::expect_lte(max(0, error), bound, label = paste(what, info))
  }
  at_most(abs(found$d - d) / pmax(1e-9 * d, 1e-14 * d[[1]], 1e-320), 1, "values")
  at_most(abs(c(crossprod(found$u), crossprod(found$v)) - c(diag(k))), 1e-8, "orthogonality")
  at_most(abs(z %*% found$v - found$u * rep(found$d, each = nrow(z))), 1e-9 * d[[1]], "residuals")
  gaps <- -diff(c(Inf, exact$d, -Inf))
  apart <- pmin(gaps[seq_len(k)], gaps[seq_len(k) + 1]) > 1e-3 * d & d > 1e-8 * d[[1]]
  at_most(abs(found$v - with_fixed_signs(exact$v))[, apart], 1e-6, "right vectors")
  at_most(abs(found$u - with_fixed_signs(exact$u, exact$v))[, apart], 1e-6, "left vectors")
}

# Calls `check(label)` with the cross product allowed, and with Lanczos on the matrix itself.
for_each_route <- function(check) {
  for (order in c(4096L, 0L)) {
    local_state("max_gram_order", order)
    check(if (order > 0) "by the cross product" else "by Lanczos")
  }
}

# Runs `code` in a new process that has the package, these helpers and the device, and expects all
# its expectations to hold. The `packages` that it uses change R too much to be loaded here.
expect_in_new_process <- function(device, packages, code) {
  absent <- Filter(function(package) system.file(package = package) == "", packages)
  if (length(absent) > 0 && Sys.getenv("GPUSTATS_TEST_PLUGINS") == "required") {
    stop("GPUSTATS_TEST_PLUGINS=required, but these are absent: ", toString(absent))
  }
  testthat::skip_if(length(absent) > 0, paste("not installed:", toString(absent)))
  helpers <- normalizePath(
    testthat::test_path(sprintf("helper-%s.R", c("compare", "data", "sparse")))
  )
  said <- in_new_process(bquote({
    library(testthat)
    library(gpustats)
    options(gpustats.device = .(device), warn = 1)
    Sys.setenv(TESTTHAT_EDITION = 3)
    set.seed(1)
    for (helper in .(helpers)) source(helper)
    .(substitute(code))
    writeLines("all held")
  }))
  testthat::expect(identical(said[length(said)], "all held"), paste(said, collapse = "\n"))
}
