library(gpustats)

# From the call's verbose report, since "auto" takes the CPU if the GPU fails.
device_used <- function(m) {
  old <- options(gpustats.verbose = TRUE)
  on.exit(options(old))
  report <- tryCatch(gpuDist(m), gpustats_message_verbose = conditionMessage)
  name <- if (grepl("ran on cuda", report)) gpuDevices()$name[[getGpuId() + 1L]] else "CPU"
  paste0(name, ", ", regmatches(report, regexpr("[0-9]+ threads?", report)))
}

race <- function(title, m) {
  cat(sprintf("\n%s, %d x %d\n", title, nrow(m), ncol(m)))
  first <- system.time(distances <- gpuDist(m))[["elapsed"]]
  # system.time() ticks in milliseconds, so short calls are timed in a loop.
  calls <- if (length(distances) < 1e6) 100 else 1
  loops <- replicate(3, system.time(for (i in seq_len(calls)) gpuDist(m))[["elapsed"]])
  warm <- median(loops) / calls
  cat(sprintf("  gpuDist(m), first call  %9.4f s\n", first))
  cat(sprintf("  gpuDist(m), warm        %9.4f s\n", warm))
  base <- system.time(expected <- dist(m))[["elapsed"]]
  cat(sprintf("  dist(m)                 %9.4f s, %.0f times as long\n", base, base / warm))
  same <- identical(as.vector(distances), as.vector(expected))
  cat("  identical values:", same, "\n")
  cat("  device:", device_used(m), "\n")
  # Some builds of R round the last bit another way.
  stopifnot(same || !gpustats:::dist_is_unfused() && isTRUE(all.equal(c(distances), c(expected))))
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
