# Helpers for the tests of results on disk and of chunked jobs.

skip_without <- function(package, version = NULL) {
  if (Sys.getenv("GPUSTATS_TEST_SCALE") != "required") {
    testthat::skip_if_not_installed(package, version)
  }
}

# A path in an empty folder that lasts as long as the calling test.
local_result_file <- function(name = "result.bk", frame = parent.frame()) {
  skip_without("bigmemory")
  file.path(withr::local_tempdir(.local_envir = frame), name)
}

files_beside <- function(file) {
  sub("partial[.][0-9a-f]+$", "partial.ID", list.files(dirname(file)))
}

whole <- function(big) big[, , drop = FALSE]

# Code that ends each chunk after one panel.
short_chunks <- quote(local({
  state <- gpustats:::the
  state$hooked <- c(list(chunk_seconds = gpustats:::chunk_seconds), state$hooked)
  utils::assignInNamespace("chunk_seconds", c(min = 0, max = 0), "gpustats")
}))

# Leaves the result of `code` unfinished, by Ctrl-C in its third panel.
leave_unfinished <- function(code) {
  stop_third <- hook("compute_panel", bquote(if (count == 3) .(interrupt)))
  expect_interrupted(with_hooks(c(short_chunks, stop_third), code))
}

# The value of `code`, and the lines of its verbose message.
with_report <- function(code) {
  withr::local_options(gpustats.verbose = TRUE)
  said <- testthat::capture_messages(value <- code)
  list(value = value, report = strsplit(said[[length(said)]], "\n *")[[1]])
}
