# Tests the installed package and the checkout's configure. An argument picks files by pattern.

filter <- c(commandArgs(trailingOnly = TRUE), ".")[[1L]]
run <- function(folder, ...) {
  if (!any(grepl(filter, list.files(folder, "^test-")))) {
    return(NULL)
  }
  reporter <- testthat::ProgressReporter$new(show_praise = FALSE, update_interval = Inf)
  as.data.frame(testthat::test_dir(folder, filter, reporter, stop_on_failure = FALSE, ...))
}

Sys.setenv(TESTTHAT_EDITION = "3")
tests <- rbind(
  run("tests/testthat", package = "gpustats", load_package = "installed"),
  run("tests/configure")
)
failed <- tests$failed > 0L | tests$error | tests$warning > 0L
skipped <- tests$skipped & !failed
passed <- !failed & !skipped
cat(sprintf("%d passed, %d failed, %d skipped\n", sum(passed), sum(failed), sum(skipped)))
quit(status = as.integer(any(failed) || !any(passed)))
