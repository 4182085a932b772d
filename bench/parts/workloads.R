normal_matrix <- function(rows, columns) {
  matrix(stats::rnorm(rows * columns), rows, columns)
}

with_missing <- function(x, share = 0.05) {
  replace(x, sample(length(x), share * length(x)), NA)
}

workload <- function(name) {
  set.seed(1)
  switch(name,
    classic = matrix(sample(100, 1e6, replace = TRUE), nrow = 1000),
    wide = normal_matrix(10000, 1000),
    tall = normal_matrix(20000, 100),
    skinny = normal_matrix(50000, 2),
    flat = normal_matrix(100, 1e6),
    genotypes = matrix(stats::rbinom(2e8, 2L, 0.3), 20000),
    neighbours = normal_matrix(1e5, 128),
    embeddings = normal_matrix(1e5, 768),
    million = normal_matrix(1e6, 50),
    variables = normal_matrix(1000, 10000),
    markers = normal_matrix(500, 2e5),
    design = cbind(1, normal_matrix(2e5, 500)),
    square = normal_matrix(8192, 8192) / sqrt(8192),
    samples = normal_matrix(20000, 2000),
    genes = gene_expression()
  )
}

# From Bioconductor's ALL, or from a copy of its matrix that GPUSTATS_ALL_RDS names.
gene_expression <- function() {
  file <- Sys.getenv("GPUSTATS_ALL_RDS")
  if (!nzchar(file)) {
    # In a process of its own, since Biobase would slow this one's garbage collections.
    file <- tempfile()
    in_new_process(bquote(saveRDS(Biobase::exprs(get(data("ALL", package = "ALL"))), .(file))))
  }
  readRDS(file)
}

# The value of `code` in a new R process that has gpustats and this folder's functions. Compiling
# those would load R's compiler, and slow every garbage collection.
in_new_process <- function(code, r_options = character()) {
  script <- tempfile()
  answer <- tempfile()
  writeLines(deparse(bquote({
    library(gpustats)
    options(gpustats.progress = FALSE)
    for (file in list.files("bench/parts", full.names = TRUE)) source(file)
    saveRDS(.(code), .(answer))
  })), script)
  rscript <- file.path(R.home("bin"), "Rscript")
  stopifnot(system2(rscript, c(r_options, shQuote(script)), env = "R_ENABLE_JIT=0") == 0L)
  readRDS(answer)
}

# Stops unless the distances among some rows, the first and last among them, are dist()'s.
check_distances <- function(distances, x, method) {
  n <- as.double(nrow(x))
  rows <- sort(unique(c(1, n, sample(n, min(n, 400, sqrt(4e7 / ncol(x)))))))
  pairs <- utils::combn(rows, 2L)
  offsets <- (pairs[1L, ] - 1) * n - pairs[1L, ] * (pairs[1L, ] - 1) / 2 + pairs[2L, ] - pairs[1L, ]
  expected <- c(stats::dist(x[rows, ], method, p = 3))
  tolerance <- if (method == "minkowski") 1e-14 else 0
  stopifnot(abs(distances[offsets] - expected) <= tolerance * expected)
}

check_product <- function(product, a, b) {
  rows <- c(1, nrow(a), sample(nrow(a), 30))
  bound <- ncol(a) * 2^-52 * (abs(a[rows, ]) %*% abs(b))
  stopifnot(abs(product[rows, ] - a[rows, ] %*% b) <= bound)
}
