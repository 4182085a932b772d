# Prints a hash of each result of the self-test's cases and of kernel-cases.R, on each device, at
# two memory budgets and two thread counts. Two builds that print the same give the same bits.
#
#   Rscript scripts/hash-results.R >hashes.txt     from the top of the checkout

library(gpustats)
options(gpustats.progress = FALSE)

# An error counts as a result, so that a call must fail in both builds or in neither.
print_hash <- function(label, code, settings) {
  old <- options(settings)
  on.exit(options(old))
  set.seed(1)
  result <- tryCatch(suppressWarnings(code), error = conditionMessage)
  file <- tempfile()
  saveRDS(result, file, compress = FALSE, version = 2L)
  cat(tools::md5sum(file), class(result)[[1L]], unlist(settings), label, "\n")
  unlink(file)
}

hash_all <- function(device, budget, threads) {
  settings <- list(gpustats.device = device, gpustats.memory = budget, gpustats.threads = threads)
  for (case in gpustats:::self_test_cases()) {
    own <- utils::modifyList(settings, case$options)
    print_hash(deparse1(case$ours), eval(case$ours, case$data), own)
  }
  cases <- new.env()
  cases$check <- function(compute, ..., memory = Inf) {
    settings$gpustats.memory <- min(memory, budget)
    for (precision in c("double", "single")) {
      print_hash(
        paste(precision, deparse1(sys.call())),
        compute(..., device = device, precision = precision), settings
      )
    }
  }
  sys.source("scripts/kernel-cases.R", cases)
}

for (device in c("cpu", if (gpuAvailable()) "cuda")) {
  for (budget in c(Inf, 2e7)) {
    for (threads in c(1L, 3L)) hash_all(device, budget, threads)
  }
}
