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

# Code that ends each part after one step.
short_parts <- quote(local({
  state <- gpustats:::the
  state$hooked <- c(list(part_seconds = gpustats:::part_seconds), state$hooked)
  utils::assignInNamespace("part_seconds", c(least = 0, most = 0), "gpustats")
}))

# Leaves the result of `code` unfinished, by Ctrl-C in its third step.
break_off <- function(code) {
  stop_third <- hook("take_step", bquote(if (count == 3) .(interrupt)))
  expect_interrupted(with_hooks(c(short_parts, stop_third), code))
}

# The value of `code`, and the lines of its verbose message.
with_account <- function(code) {
  withr::local_options(gpustats.verbose = TRUE)
  said <- testthat::capture_messages(value <- code)
  list(value = value, account = strsplit(said[[length(said)]], "\n *")[[1]])
}
