test_each_device("gpuSolve() gives solve()'s inverse and solutions, with their names", {
  for (order in c(1, 2, 65, 150)) {
    x <- named_matrix(order, order) + diag(sqrt(order), order)
    y <- named_matrix(order, 3)
    expect_close(gpuSolve(x), solve(x), 1e-10)
    expect_close(gpuSolve(x, y), solve(x, y), 1e-10)
    expect_close(gpuSolve(x, y[, 1]), solve(x, y[, 1]), 1e-10)
    column <- unname(y[, 1, drop = FALSE])
    expect_close(gpuSolve(unname(x), column), solve(unname(x), column), 1e-10)
  }
  expect_close(gpuSolve(matrix(c(0L, 1L, 2L, 0L), 2), c(TRUE, FALSE)), c(0, 0.5))
})

test_each_device("gpuSolve() fits a tall matrix by least squares", {
  x <- named_matrix(90, 70)
  y <- named_matrix(90, 2)
  expect_close(gpuSolve(x, y), qr.solve(x, y))
  expect_close(gpuSolve(x, y[, 1]), qr.solve(x, y[, 1]))
  expect_close(gpuSolve(x), solve(crossprod(x), t(x)), 1e-10)
})

test_each_device("a singular matrix is an error where it is one in solve()", {
  hilbert <- function(order) 1 / (outer(1:order, 1:order, "+") - 1)
  expect_refused(gpuSolve(matrix(0, 3, 3)), "exactly singular")
  expect_refused(gpuSolve(matrix(c(1, 2, 2, 4), 2), 1:2), "exactly singular")
  for (y in list(NULL, 1:13)) {
    expect_refused(gpuSolve(hilbert(13), y), "computationally singular")
    expect_true(all(is.finite(gpuSolve(hilbert(13), y, tol = 0))))
  }
  # The condition number is estimated well enough to pass 0.9 of it and fail 3 times it.
  for (x in list(hilbert(9), normal_matrix(60, 60), diag(c(1, 1e-9, 1)))) {
    expect_length(gpuSolve(x, x[, 1], tol = 0.9 / norm(x) / norm(solve(x))), nrow(x))
    expect_refused(gpuSolve(x, x[, 1], tol = 3 * rcond(x)), "computationally singular")
  }
  expect_refused(gpuSolve(cbind(1, 1:5, 2:6), 1:5), "singular in column 3")
  expect_refused(gpuSolve(cbind(1, 1:5, 2:6)), "singular in column 3")
})

test_each_device("gpuSolve() names a faulty argument", {
  expect_refused(gpuSolve(matrix(1, 2, 3)), "`x` is 2 x 3")
  expect_refused(gpuSolve(diag(2), 1:3), "`y` .* must have a row for each row of `x`")
  expect_refused(gpuSolve(diag(2), c(1, NA)), "`y` has a missing")
  expect_refused(gpuSolve(diag(c(1, Inf))), "`x` has a missing or infinite value in column 2")
  expect_refused(gpuSolve(matrix(0, 0, 0)), "`x` is 0 x 0")
  expect_refused(gpuSolve(diag(2), tol = "a"), "`tol`")
})
