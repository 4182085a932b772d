# A valid call of every export, for the tests that sweep them all. Arguments get their values by
# name, so a new function is covered as soon as it is exported.

exported_functions <- function() {
  names <- sort(grep("^[a-z]*[cgG]pu[A-Z]?", getNamespaceExports("gpustats"), value = TRUE))
  needs <- c(gpuSnn = "Matrix", gpuRunPCA = "SeuratObject", gpuFindNeighbors = "SeuratObject")
  setdiff(names, names(Filter(function(package) system.file(package = package) == "", needs)))
}

# The exports that compute on data, and so take a `precision`.
computing_functions <- function() {
  Filter(function(name) "precision" %in% argument_names(name), exported_functions())
}

argument_names <- function(name) {
  method <- get0(paste0(name, ".default"), asNamespace("gpustats"))
  fun <- if (is.null(method)) getExportedValue("gpustats", name) else method
  setdiff(names(formals(fun)), "...")
}

# The data are whole numbers, which every container can hold, in a positive definite matrix.
valid_arguments <- function(name, size = 12) {
  labels <- paste0("v", seq_len(size))
  x <- withr::with_seed(1, crossprod(matrix(sample(5, 2 * size^2, TRUE), ncol = size)))
  dimnames(x) <- list(labels, labels)
  by_name <- list(
    x = x, points = x, a = x, b = x, y = x[, size:1] %% 7, d = as.matrix(stats::dist(x)) %/% 1,
    distances = stats::dist(x), k = 3, centers = 3, lag = 1, top = 2, goodPairs = 9,
    coeffs = c(0.1, -0.5), formula = v1 ~ v2 + v3, data = as.data.frame(x), largest = 32,
    seconds = 1e-3, permutations = 19, group = rep_len(1:2, size), grouping = rep_len(1:3, size),
    datExpr = x
  )
  by_name[c("xdis", "ydis")] <- list(by_name$d, by_name$d %% 7)
  colnames(by_name$y) <- labels
  design <- list(x = x[, 2:4], y = x[, 1])
  special <- switch(name,
    gpuLm = ,
    gpuGlm = list(x = FALSE, y = TRUE),
    gpuLm.fit = ,
    gpuGlm.fit = ,
    gpuLsfit = design,
    gpuAdonis2 = list(formula = .data[-1] ~ v2 + v3),
    gpuAnosim = list(x = x[, -1]),
    gpuRowTtest = list(group = 1 + (seq_len(size) %% 3 == 0), B = 9),
    gpuCorPerm = list(B = 9),
    gpuSilhouette = list(x = by_name$grouping, dist = x[, -1]),
    gpuDbscan = list(eps = min(stats::dist(x)) * 1.5, minPts = 2),
    gpuHdbscan = list(minPts = 2),
    gpuUniFrac = list(tree = structure(class = "phylo", list(
      edge = cbind(size + 1, seq_len(size)), edge.length = seq_len(size), tip.label = labels,
      Nnode = 1, root.edge = 0
    )), weighted = TRUE),
    gpuRunPCA = list(
      object = SeuratObject::pbmc_small, npcs = 3, verbose = FALSE, reduction.name = "ours",
      reduction.key = "ours_"
    ),
    gpuFindNeighbors = list(object = SeuratObject::pbmc_small)
  )
  arguments <- by_name[intersect(argument_names(name), names(by_name))]
  replace(arguments, names(special), special)
}

# Calls an export silently, and returns list(value, warnings). The value may be an error.
try_export <- function(name, arguments) {
  # The arguments are passed as variables, since formula interfaces evaluate their calls again.
  symbols <- sapply(names(arguments), function(arg) as.name(paste0(".", arg)), simplify = FALSE)
  scope <- stats::setNames(arguments, paste0(".", names(arguments), recycle0 = TRUE))
  scope <- list2env(scope, parent = asNamespace("gpustats"))
  if (inherits(scope$.formula, "formula")) environment(scope$.formula) <- scope
  utils::capture.output(outcome <- suppressMessages(withr::with_seed(1, with_warnings(
    tryCatch(eval(as.call(c(as.name(name), symbols)), scope), error = identity)
  ))))
  outcome
}

# The numbers in a result, without its names, classes or calls.
numbers_in <- function(x) {
  if (is.list(x)) {
    return(unlist(lapply(unclass(x), numbers_in), use.names = FALSE))
  }
  if (inherits(x, "Seurat")) {
    return(numbers_in(list(lapply(x@reductions, SeuratObject::Embeddings), x@graphs)))
  }
  if (isS4(x)) x <- as.matrix(x)
  if (is.numeric(x) || is.logical(x)) as.double(x)
}
