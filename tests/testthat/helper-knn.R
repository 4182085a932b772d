# What order() makes of a matrix of distances, with a column for each query.
nearest_in <- function(distances, k, skip_self = FALSE) {
  index <- vapply(seq_len(ncol(distances)), function(query) {
    ranked <- order(distances[, query])
    (if (skip_self) ranked[ranked != query] else ranked)[seq_len(k)]
  }, integer(k))
  index <- matrix(index, ncol = k, byrow = TRUE)
  list(nn.index = index, nn.dist = array(distances[cbind(c(index), c(row(index)))], dim(index)))
}

expect_exact <- function(x, k, query = NULL, method = "euclidean", info = NULL) {
  distances <- quietly(gpuCrossDist(x, if (is.null(query)) x else query, method, 3))
  expected <- nearest_in(distances, k, is.null(query))
  actual <- quietly(gpuKnn(x, k, query, method, 3))
  testthat::expect_true(identical(actual, expected), info = paste(method, "k =", k, info))
}

# The GPU's prefilter takes jobs from 1,024 references and 128 queries.
many_rows <- 1300
