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
