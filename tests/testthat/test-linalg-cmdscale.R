test_each_device("gpuCmdscale() gives cmdscale()'s result, up to sign", {
  expect_like_cmdscale <- function(...) {
    expected <- with_warnings(cmdscale(...))
    actual <- with_warnings(gpuCmdscale(...))
    if (is.list(expected$value)) {
      actual$value$points <- signed_like(actual$value$points, expected$value$points)
    } else {
      actual$value <- signed_like(actual$value, expected$value)
    }
    expect_close(actual, expected, 1e-9)
  }
  expect_like_cmdscale(eurodist)
  expect_like_cmdscale(UScitiesD, 3, eig = TRUE, x.ret = TRUE)
  expect_like_cmdscale(as.matrix(eurodist), 1, x.ret = TRUE)
  expect_like_cmdscale(eurodist, add = TRUE, x.ret = TRUE)
  expect_like_cmdscale(as.matrix(eurodist), add = TRUE, list. = FALSE)
  expect_like_cmdscale(dist(normal_matrix(130, 6), "manhattan"), 5, list. = TRUE)
  expect_like_cmdscale(dist(c(0, 3)), 1)
  expect_like_cmdscale(as.matrix(eurodist) + diag(900, 21), add = TRUE)
  expect_like_cmdscale(eurodist, eig = TRUE, x.ret = TRUE, list. = FALSE)
  expect_warning(points <- gpuCmdscale(eurodist, 18), "of the first 18", class = "gpustats_warning")
  expect_lt(ncol(points), 18)

  expect_refused(gpuCmdscale(eurodist, 21), "`k`")
  expect_refused(gpuCmdscale(dist(c(1, NA, 3))), "`d` has missing")
  expect_refused(gpuCmdscale(USArrests), "square")
  expect_refused(gpuCmdscale(structure(1:2, Size = 9L, class = "dist")), "`Size`")
  expect_refused(gpuCmdscale(), "`d` is missing")
})

test_each_device("with many points only the k algebraically largest eigenvalues are found", {
  local_state("max_gram_order", 0L)
  angles <- 2 * pi * (1:300) / 300
  x <- normal_matrix(300, 8)
  # Not Euclidean, with negative values that outweigh the later positive ones; tiny; and repeated.
  cases <- list(dist(x, "manhattan")^2, dist(x) * 1e-120, dist(cbind(cos(angles), sin(angles))))
  lopsided <- as.matrix(dist(x)) * stats::runif(300^2, 1, 1.1)
  for (d in c(cases[1:2], list(lopsided))) {
    k <- if (d[[1]] > 1) 12 else 3
    expect_close(gpuCmdscale(d, k), with_fixed_signs(cmdscale(d, k)), 1e-10)
  }
  expect_close(c(dist(gpuCmdscale(cases[[3]]))), c(cases[[3]]))
  expect_close(gpuCmdscale(cases[[1]], eig = TRUE)$eig, cmdscale(cases[[1]], eig = TRUE)$eig)
  expect_warning(gpuCmdscale(dist(double(300))), "only 0 of the first 2")
})
