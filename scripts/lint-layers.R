# Checks the #include lines of src/ against the rules in docs/dev/architecture.md.
#
#   Rscript scripts/lint-layers.R     from the top of the checkout

sources <- new.env()
sys.source("tools/detect/sources.R", sources)

# One row for each #include: the `file`, the `header`, and whether that is `ours`.
read_includes <- function(files) {
  do.call(rbind, lapply(files, function(file) {
    pattern <- "^\\s*#\\s*include\\s*[<\"]([^>\"]+).*"
    headers <- sub(pattern, "\\1", grep(pattern, readLines(file.path("src", file)), value = TRUE))
    data.frame(file = rep(file, length(headers)), header = headers, ours = headers %in% files)
  }))
}

# The entry points, at the top of src/, come after every folder.
layer_of <- function(files) {
  in_folder <- grepl("/", files, fixed = TRUE)
  ifelse(in_folder, match(sub("/.*", "", files), sources$layers), Inf)
}

# TRUE for each #include that is on a cycle, or on a path from one cycle to another. It removes
# those of a file that nothing includes, and those of a header that includes nothing, until no more
# can be removed.
is_on_cycle <- function(includes) {
  kept <- includes$ours
  repeat {
    inner <- kept & includes$file %in% includes$header[kept] &
      includes$header %in% includes$file[kept]
    if (identical(inner, kept)) {
      return(kept)
    }
    kept <- inner
  }
}

find_faults <- function(files) {
  includes <- read_includes(files)
  file <- includes$file
  header <- includes$header
  ours <- includes$ours
  is_cpu_file <- function(paths) grepl("/cpu/", paths, fixed = TRUE)
  of_nvidia <- grepl("^(cu(da|blas|solver|sparse|rand|fft|b/)|thrust/|cooperative_|mma)", header)
  of_r <- grepl("^(R[A-Za-z]*[.]h$|R_ext/|Rcpp/)", header)
  rules <- list(
    "which is in a later layer" = ours & layer_of(header) > layer_of(file),
    "which is part of an include cycle" = is_on_cycle(includes),
    "outside a cuda/ folder" = !ours & of_nvidia & !grepl("/cuda/", file, fixed = TRUE),
    "outside the CUDA library" = ours & sources$is_cuda_file(header) & !sources$is_cuda_file(file),
    "outside a cpu/ folder" = ours & is_cpu_file(header) & !is_cpu_file(file),
    "outside the entry points" = !ours & of_r & is.finite(layer_of(file)),
    "by a relative path" = !ours & (grepl("^[.]", header) | header %in% basename(files))
  )
  broken <- lapply(rules, which)
  at <- unlist(broken)
  c(
    sprintf("src/%s includes %s, %s.", file[at], header[at], rep(names(rules), lengths(broken))),
    sprintf("src/%s is in no layer of tools/detect/sources.R.", files[is.na(layer_of(files))])
  )
}

faults <- find_faults(sources$native_files("[.](h|cpp|cu)$"))
writeLines(faults)
quit(status = as.integer(length(faults) > 0L))
