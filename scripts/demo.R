library(gpustats)

race <- function(title, m) {
  cat(sprintf("\n%s, %d x %d\n", title, nrow(m), ncol(m)))
  first <- system.time(distances <- gpuDist(m))[["elapsed"]]
  # system.time() ticks in milliseconds, so short calls are timed in a loop.
  calls <- if (length(distances) < 1e6) 100 else 1
  warm <- median(replicate(3, system.time(for (i in seq_len(calls)) gpuDist(m))[["elapsed"]])) / calls
  cat(sprintf("  gpuDist(m), first call  %9.4f s\n  gpuDist(m), warm        %9.4f s\n", first, warm))
  base <- system.time(expected <- dist(m))[["elapsed"]]
  cat(sprintf("  dist(m)                 %9.4f s, %.0f times as long\n", base, base / warm))
  same <- identical(as.vector(distances), as.vector(expected))
  cat("  identical values:", same, "\n")
  # Off x86-64, R itself may round the last bit another way.
  stopifnot(same || R.version$arch != "x86_64" && isTRUE(all.equal(c(distances), c(expected))))
  cat("  device:", if (gpuAvailable()) gpuDevices()$name[[getGpuId() + 1L]] else "CPU", "\n")
}

race("Random integers", matrix(sample(100, 1e6, replace = TRUE), nrow = 1000))

if (nzchar(Sys.getenv("GPUSTATS_ALL_RDS"))) {
  race("ALL gene expression", readRDS(Sys.getenv("GPUSTATS_ALL_RDS")))
} else if (nzchar(system.file(package = "ALL"))) {
  # In a process of its own, since Biobase would slow this one's garbage collections.
  file <- tempfile()
  save_genes <- "data(ALL, package = 'ALL'); saveRDS(Biobase::exprs(ALL), commandArgs(TRUE))"
  system2(file.path(R.home("bin"), "Rscript"), c("-e", shQuote(c(save_genes, file))))
  race("ALL gene expression", readRDS(file))
} else {
  cat("\nFor the gene-expression example, install Bioconductor's package ALL.\n")
}
