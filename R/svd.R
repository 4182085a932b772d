#' Truncated singular value decomposition
#'
#' The `k` largest singular values of a matrix and their vectors, as `RSpectra::svds()` and irlba
#' give them, but to the accuracy of [svd()].
#'
#' The matrix is centred and scaled implicitly: no dense copy of it is made in R's memory, and a
#' sparse one stays sparse. A `DelayedMatrix` is read a block at a time, so an HDF5 file may be
#' larger than the memory.
#'
#' @section Accuracy:
#' Values are within a relative 1e-9 of those of [svd()], or within 1e-14 times the largest if that
#' is more. Vectors are within 1e-6 where a value differs from its neighbours by a thousandth. This
#' holds for repeated values, and for a mean that dwarfs the spread. Past the rank of the matrix,
#' the values are zero up to rounding, and the vectors are orthonormal but arbitrary.
#'
#' In each vector of the variables, the element of largest size is positive. If several are within a
#' millionth of that, the first is. No random numbers are drawn, so a seed has no effect.
#'
#' @section Time and memory:
#' If the shorter side of the matrix is at most 4,096, its cross product can be formed, which reads
#' the data four or five times in all. Otherwise block Lanczos iteration reads them about a hundred
#' times, which is slow for a file that does not fit in a third of the GPU's memory.
#'
#' A sparse matrix must fit in the GPU's memory, twice over if its shorter side is above 4,096;
#' under `"auto"` the CPU takes one that does not. On the CPU it takes one copy of its values. A
#' dense matrix is cut into blocks as the memory requires, and a [gpuMatrix()] takes two copies on
#' the GPU.
#'
#' @param x A numeric matrix, data frame, sparse matrix of the package Matrix, `DelayedMatrix` or
#'   [gpuMatrix()], with no missing or infinite values.
#' @param k The number of singular values.
#' @param nu,nv The number of left and of right vectors, from 0 to `k`.
#' @param center,scale Whether to centre the columns, and to scale them; or a value for each. They
#'   mean what they do in [scale()], so `scale = TRUE` divides by the standard deviation. (RSpectra
#'   divides by the norm, which is `sqrt(nrow(x) - 1)` times that.)
#' @param precision Has no effect. The work is always done in double.
#' @inheritParams gpuDist
#' @return A list of `d`, the values, and the matrices `u` and `v`, which are `NULL` if no vectors
#'   are asked for.
#' @seealso [gpuPca()], and [GpuSvdParam()] for Bioconductor.
#' @examples
#' found <- gpuSvds(volcano, 3)
#' all.equal(found$d, svd(volcano)$d[1:3])
#' image(found$u %*% (found$d * t(found$v)))
#' @export
gpuSvds <- function(x, k, nu = k, nv = k, center = FALSE, scale = FALSE,
                    device = getOption("gpustats.device", "auto"),
                    precision = getOption("gpustats.precision", "double")) {
  call <- sys.call()
  settings <- resolve_settings(device, precision, call)
  input <- as_svd_input(x, FALSE, "x", call)
  if (missing(k)) {
    stop_argument(call, "`k` is missing. Pass the number of singular values.")
  }
  k <- check_whole_number(k, 1L, min(input$dim), "`k`", call)
  nu <- check_whole_number(nu, 0L, k, "`nu`", call)
  nv <- check_whole_number(nv, 0L, k, "`nv`", call)
  center <- check_center_scale(center, input$dim[[2L]], "`center`", call)
  scale <- check_center_scale(scale, input$dim[[2L]], "`scale`", call)
  wanted <- list(u = nu > 0L, v = nv > 0L, weighted = FALSE)
  found <- truncated_svd(input, k, center, scale, Inf, wanted, settings)
  # As in svd(), the vectors have no names. They are removed last, so that messages can use them.
  list(d = found$d, u = unname(first_columns(found$u, nu)), v = unname(first_columns(found$v, nv)))
}

first_columns <- function(x, count) {
  if (is.null(x) || ncol(x) == count) x else x[, seq_len(count), drop = FALSE]
}

#' The first principal components of a large or sparse matrix
#'
#' The first `n` components that [prcomp()] gives, without computing the others. It stands in for
#' `irlba::prcomp_irlba()`. [summary()], [predict()], [biplot()] and [screeplot()] work on the
#' result.
#'
#' The matrix is centred, scaled and clipped implicitly: no dense copy of it is made in R's memory,
#' and a sparse one stays sparse. A `DelayedMatrix` is read a block at a time, so an HDF5 file may
#' be larger than the memory.
#'
#' @inheritSection gpuSvds Accuracy
#' @inheritSection gpuSvds Time and memory
#' @param x A numeric matrix, data frame, sparse matrix of the package Matrix, `DelayedMatrix` or
#'   [gpuMatrix()], with an observation in each row, and no missing or infinite values.
#' @param n The number of components.
#' @param center,scale. Whether to centre the variables, and to scale them; or a value for each. See
#'   [scale()].
#' @param clip Centred and scaled values above this are lowered to it, as Seurat's `ScaleData()`
#'   does at 10. They are not centred again.
#' @param transposed Whether `x`, or `newdata`, has its observations in columns, as a matrix of
#'   genes by cells does. It is not copied.
#' @param object A result of `gpuPca()`.
#' @param newdata Observations of the same variables, of any class that `x` can have.
#' @param ... Not used.
#' @inheritParams gpuSvds
#' @return An object of class `"prcomp"`. It also has `clip`, and `totalvar`, the variance of all
#'   the components together, of which `summary()` gives each one's share.
#' @seealso [gpuPrcomp()] for every component, and [gpuRunPCA()] for Seurat.
#' @examples
#' components <- gpuPca(USArrests, 2, scale. = TRUE)
#' summary(components)
#' biplot(components)
#' predict(components, USArrests[1:3, ])
#' @export
gpuPca <- function(x, n = min(50, dim(x) - 1), center = TRUE,
                   scale. = FALSE, clip = Inf, transposed = FALSE, # nolint: object_name_linter.
                   device = getOption("gpustats.device", "auto"),
                   precision = getOption("gpustats.precision", "double")) {
  call <- sys.call()
  settings <- resolve_settings(device, precision, call)
  input <- as_svd_input(x, check_flag(transposed, "`transposed`", call), "x", call)
  if (missing(n)) {
    n <- max(min(50L, input$dim - 1L), 1L)
  }
  n <- check_whole_number(n, 1L, min(input$dim), "`n`", call)
  center <- check_center_scale(center, input$dim[[2L]], "`center`", call)
  scale <- check_center_scale(scale., input$dim[[2L]], "`scale.`", call)
  clip <- check_number(clip, function(x) x > 0, "`clip`", "a number above 0, or Inf", call)
  wanted <- list(u = TRUE, v = TRUE, weighted = TRUE, labels = sprintf("PC%d", seq_len(n)))
  found <- truncated_svd(input, n, center, scale, clip, wanted, settings)
  freedom <- max(input$dim[[1L]] - 1, 1)
  structure(class = c("gpuPca", "prcomp"), list(
    sdev = found$d / sqrt(freedom), rotation = found$v, center = found$center, scale = found$scale,
    x = found$u, totalvar = sum(found$squares) / freedom, clip = clip
  ))
}

#' @rdname gpuPca
#' @export
summary.gpuPca <- function(object, ...) {
  shares <- object$sdev^2 / object$totalvar
  object$importance <- rbind(
    "Standard deviation" = object$sdev, "Proportion of Variance" = round(shares, 5L),
    "Cumulative Proportion" = round(cumsum(shares), 5L)
  )
  colnames(object$importance) <- colnames(object$rotation)
  class(object) <- "summary.prcomp"
  object
}

#' @rdname gpuPca
#' @export
predict.gpuPca <- function(object, newdata, transposed = FALSE, ...) {
  if (missing(newdata)) {
    return(object$x)
  }
  call <- sys.call()
  settings <- resolve_settings(getOption("gpustats.device", "auto"), "double", call)
  transposed <- check_flag(transposed, "`transposed`", call)
  input <- as_svd_input(
    select_variables(newdata, object, transposed, call), transposed, "newdata", call
  )
  if (input$dim[[2L]] != nrow(object$rotation)) {
    stop_argument(
      call, "`newdata` has %d variables, and the components have %d. Pass the same ones.",
      input$dim[[2L]], nrow(object$rotation)
    )
  }
  # The operator is then Z itself, whatever its shape.
  input$is_tall <- TRUE
  run_on_input(input, ncol(object$rotation), settings, function(engine, input) {
    plan <- plan_standardisation(engine, input, object$center, object$scale, object$clip)
    scores <- new_operator(engine, input, plan$rule, TRUE)$times(object$rotation / plan$unit)
    take_matrix(engine, scores, list(input$names[[1L]], colnames(object$rotation)))
  })
}

# As in predict.prcomp(), variables that have names are matched by them.
select_variables <- function(newdata, object, transposed, call) {
  wanted <- rownames(object$rotation)
  given <- if (has_two_dims(newdata)) dimnames(newdata)[[2L - transposed]]
  if (is.null(wanted) || is.null(given) || identical(wanted, given)) {
    return(newdata)
  }
  absent <- setdiff(wanted, given)
  if (length(absent) > 0L) {
    stop_argument(
      call, "`newdata` lacks %s. Pass them all.", format_some(sQuote(absent), "variable")
    )
  }
  if (transposed) newdata[wanted, , drop = FALSE] else newdata[, wanted, drop = FALSE]
}
