# Sends Ctrl-C to this process, and expects its effect.

interrupt <- quote({
  tools::pskill(Sys.getpid(), tools::SIGINT)
  Sys.sleep(2)
})

is_interrupted <- function(code) {
  identical(tryCatch(code, interrupt = function(signal) "^C"), "^C")
}

# On Windows any signal ends the process. R 4.5 keeps ignoring SIGINT if it was started with that
# ignored, as a script's background jobs are.
skip_without_ctrl_c <- function() {
  testthat::skip_on_os("windows")
  testthat::skip_if_not(is_interrupted(eval(interrupt)), "SIGINT is ignored: run in the foreground")
}

expect_interrupted <- function(code) {
  skip_without_ctrl_c()
  testthat::expect_true(is_interrupted(code))
}
