#' gpustats: base R's heavy statistics on an NVIDIA GPU
#'
#' Distances ([gpuDist()]), neighbours ([gpuKnn()]), clustering ([gpuHclust()], [gpuKmeans()]),
#' association ([gpuCor()], [gpuCorPairs()], [gpuMi()], [gpuGranger()]), many tests at once
#' ([gpuRowTtest()], [gpuCorPerm()], [gpuAssoc()]), products ([gpuMatMult()]),
#' factorisations ([gpuQr()], [gpuSolve()]), principal components ([gpuPca()], [gpuPrcomp()]) and
#' models ([gpuLm()], [gpuGlm()]) with base R's answers, on a GPU or on the CPU. [gpuAvailable()]
#' says which you have, and [gpuDoctor()] why. [gpuMatrix()] keeps a matrix on the GPU between
#' calls. [gpustats-scaling] is about results on disk, and jobs across several GPUs or machines.
#' For single cells, see [gpuRunPCA()] and [GpuSvdParam()]. For communities, see [gpuUniFrac()] and
#' [gpuAdonis2()]. For other clusters, see [gpuPam()], [gpuHdbscan()] and [gpuSilhouette()], and for
#' networks of genes [gpuTom()].
#'
#' @section Options:
#' \describe{
#'   \item{`gpustats.device`, `gpustats.precision`}{The defaults of `device` and `precision`.}
#'   \item{`gpustats.threads`}{Threads for the CPU backend, and for moving data to and from the
#'     GPU. The default is what the process may use, going by its CPU affinity and cgroup quota. A
#'     forked child always takes one, and `R CMD check` gets at most two.}
#'   \item{`gpustats.memory`}{The bytes of GPU memory that a call may use, beside CUDA's and
#'     cuBLAS's own; at least 1024. The default is all that is free. Larger jobs are cut to fit,
#'     except that hierarchical clustering needs all its distances, [gpuTom()] its network,
#'     silhouettes and PAM a sum for each point and cluster, the statistics that take pairs
#'     of columns one by one need room for about five of their rewritten columns, and
#'     factorisations and models need their whole matrix (see [gpuQr()]). A `gpuMatrix` counts only
#'     in the call that makes it. With `file` or `workers`, it also limits each part of the result.}
#'   \item{`gpustats.progress`}{Whether a call that takes over two seconds shows a progress bar.
#'     `TRUE` by default. cli's option `cli.progress_show_after` changes the delay.}
#'   \item{`gpustats.verbose`}{Whether every call says which device ran it and how long each stage
#'     took. `FALSE` by default.}
#' }
#'
#' @section Input:
#' Double, integer and logical matrices and vectors are read where they lie. So are the columns of
#' a data frame in [gpuDist()], [gpuCrossDist()] and the correlations. Data frames, tibbles,
#' data.tables, time series, tables, Matrix and DelayedArray classes, and a `big.matrix` are read as
#' by [as.matrix()], except as the next section says. 64-bit integers from bit64 are numbers, and
#' whatever [is.na()] calls missing is missing, such as the user-defined missing values of haven.
#'
#' Text, factors and complex numbers are errors, also as one column of a data frame: [dist()] would
#' turn such a column into `NA` and inflate every distance. The metric `"gower"` does take text and
#' factors. A container whose points could be either its samples or its features, such as a
#' SummarizedExperiment, is an error too, which says what to pass.
#' phyloseq's `otu_table` is read as it is stored, with a warning if its taxa are in rows. No
#' dimension may pass `.Machine$integer.max`.
#'
#' @section Sparse input:
#' A sparse matrix of the package Matrix is not made dense by [gpuDist()], [gpuCrossDist()],
#' [gpuKnn()], [gpuSnn()], [gpuDistClust()], [gpuKmeans()], [gpuCor()], [gpuCov()], [gpuCorPairs()],
#' [gpuPca()], [gpuSvds()], [gpuUniFrac()], [gpuAdonis2()] and its kin, [gpuSilhouette()],
#' [gpuPam()], [gpuDbscan()], [gpuHdbscan()], or the products; nor, unless it has missing values, by
#' [gpuPickSoftThreshold()] or [gpuTom()]. The result
#' is that of `as.matrix(x)`, and has the same class. A call may take one more copy of the sparse
#' matrix, and a class other than `dgCMatrix` or `dgRMatrix` is first converted. Mahalanobis
#' distances also need a few dense matrices of `ncol(x)` by `min(dim(x))`.
#'
#' Products, components and cosine neighbours skip the zeros, and so are faster too. If fewer than
#' one pair of points in 256 share a column, cosine neighbours are found on the CPU whatever the
#' `device`, since that is far faster.
#'
#' @section Errors:
#' Every error has the class `gpustats_error`, and one of `gpustats_error_argument`,
#' `gpustats_error_memory` and `gpustats_error_device`. A result too large for the memory that the
#' process may use is refused before any work is done. An error of a `file` or of `workers` also has
#' the class `gpustats_error_disk` or `gpustats_error_worker`, unless it lies in the arguments.
#'
#' With `device = "auto"`, the CPU takes over a job that the GPU cannot do. If the GPU is absent or
#' full, a message says so once. If it has failed, there is a warning of class
#' `gpustats_warning_device` every time.
#'
#' @section Parallel R:
#' CUDA does not work in a forked child, as under [parallel::mclapply()]. There `device = "auto"`
#' takes the CPU and `device = "cuda"` is an error. The workers of [parallel::makeCluster()] can
#' use the GPU.
#'
#' @useDynLib gpustats, .registration = TRUE
#' @importFrom Rcpp sourceCpp
#' @importFrom stats gaussian
"_PACKAGE"

# The package's state within a process.
the <- new.env(parent = emptyenv())

# No CUDA call is made here, so that loading cannot fail on one, and the process can still fork.
.onLoad <- function(libname, pkgname) {
  the$process <- if (is_mcfork_child()) NA_integer_ else Sys.getpid()
  the$processor_quota <- processor_quota_cpp()
  the$instruction_set <- instruction_sets_cpp()[[1L]]
  the$metrics <- metrics_cpp()
  the$cuda_library <- system.file(
    "libs", .Platform$r_arch, paste0("gpustats_cuda", .Platform$dynlib.ext),
    package = pkgname, lib.loc = libname
  )
  the$gpu <- 0L
  the$gpu_is_chosen <- FALSE
  the$gpu_is_open <- FALSE
  the$gpu_has_failed <- FALSE
  the$blas_is_open <- FALSE
  the$solver_is_open <- FALSE
  blas <- extSoftVersion()[["BLAS"]]
  the$blas_is_tuned <- grepl("openblas|mkl|blis|vecLib|flexiblas", blas, useBytes = TRUE)
  # Tests set this, to run the kernels of single precision even where doubles are faster.
  the$always_single <- FALSE
  the$said_cpu <- FALSE
  the$live_bytes <- 0
  the$collect_at_bytes <- 0
  the$arrays_made <- 0
  # The largest cross product that a truncated SVD forms. It takes 128 MiB. Tests lower it.
  the$max_gram_order <- 4096L
  # The size of the results that new_result() has allocated, and the next job has yet to write.
  the$untouched_bytes <- 0
  # Version 0.1.0 saved fits with "gpuLm" as their first class. This lets S4 code take those as
  # "lm".
  setOldClass(c("gpuLm", "lm"), where = asNamespace(pkgname))
  watch_for_bioconductor()
}

# Frees the native libraries' memory and threads, but leaves both loaded, which is safe. A gpuMatrix
# keeps its memory.
.onUnload <- function(libpath) {
  if (!is_forked()) {
    release_cpp()
  }
}
