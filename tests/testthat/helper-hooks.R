# Fault injection: runs a test's code at the start of one of the package's functions.

# Returns code that patches the package's function `name` to run `code` first. That sees the
# function's `arguments`, and the `count` of calls so far. `undo_hooks` removes the patches.
hook <- function(name, code) {
  bquote(local({
    original <- get(.(name), asNamespace("gpustats"))
    count <- 0
    hooked <- function(...) {
      arguments <- list(...)
      count <<- count + 1
      .(code)
      original(...)
    }
    state <- gpustats:::the
    state$hooked <- c(stats::setNames(list(original), .(name)), state$hooked)
    utils::assignInNamespace(.(name), hooked, "gpustats")
  }))
}

undo_hooks <- quote(local({
  state <- gpustats:::the
  Map(utils::assignInNamespace, names(state$hooked), state$hooked, "gpustats")
  state$hooked <- NULL
}))

with_hooks <- function(hooks, code) {
  on.exit(eval(undo_hooks))
  for (one in hooks) eval(one, parent.frame())
  code
}

# Windows has no SIGKILL, but there any signal kills.
kill_signal <- if (.Platform$OS.type == "windows") tools::SIGTERM else tools::SIGKILL
die <- bquote(tools::pskill(Sys.getpid(), .(kill_signal)))
