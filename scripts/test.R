# Runs the test files that match the first argument, in the folders that the others name: by
# default, all those of the installed package and of configure.

args <- commandArgs(trailingOnly = TRUE)
filter <- c(args, ".")[[1L]]
folders <- if (length(args) > 1L) args[-1L] else c("tests/testthat", "tests/configure")

run <- function(folder) {
  if (!any(grepl(filter, gsub("^test-|[.]R$", "", list.files(folder, "^test-"))))) {
    return(NULL)
  }
  reporter <- testthat::ProgressReporter$new(show_praise = FALSE, update_interval = Inf)
  in_package <- folder == "tests/testthat"
  as.data.frame(testthat::test_dir(
    folder, filter, reporter,
    stop_on_failure = FALSE,
    package = if (in_package) "gpustats", load_package = if (in_package) "installed" else "none"
  ))
}

Sys.setenv(TESTTHAT_EDITION = "3")
tests <- do.call(rbind, lapply(folders, run))
failed <- tests$failed > 0L | tests$error | tests$warning > 0L
skipped <- tests$skipped & !failed
passed <- !failed & !skipped
cat(sprintf("%d passed, %d failed, %d skipped\n", sum(passed), sum(failed), sum(skipped)))
quit(status = as.integer(any(failed) || !any(passed)))
