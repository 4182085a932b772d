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

# Code that has the package's function `name` run `code` first, with its arguments in `arguments`
# and the number of the call in `count`. `undo_hooks` ends that.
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

# Code that ends each part after one step.
short_parts <- quote(local({
  state <- gpustats:::the
  state$hooked <- c(list(part_seconds = gpustats:::part_seconds), state$hooked)
  utils::assignInNamespace("part_seconds", c(least = 0, most = 0), "gpustats")
}))

with_hooks <- function(hooks, code) {
  on.exit(eval(undo_hooks))
  for (one in hooks) eval(one, parent.frame())
  code
}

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

workers_in <- function(account) {
  unique(sub(" on .*", "", grep(" on ", account, value = TRUE)))
}

# Starts daemons that dial in over TCP on the loopback interface, and returns their profile.
local_workers <- function(count, frame = parent.frame()) {
  skip_without("mirai", "2.6.1")
  profile <- basename(tempfile("test"))
  mirai::daemons(url = "tcp://127.0.0.1:0", .compute = profile)
  withr::defer(mirai::daemons(0, .compute = profile), frame)
  add_workers(profile, count)
  profile
}

add_workers <- function(profile, count, libraries = .libPaths()) {
  withr::local_envvar(R_LIBS = paste(libraries, collapse = .Platform$path.sep), R_TESTS = "")
  wanted <- mirai::info(profile)[["cumulative"]] + count
  mirai::launch_local(count, .compute = profile)
  wait_for(mirai::info(profile)[["cumulative"]] >= wanted)
}

wait_for <- function(condition) {
  deadline <- Sys.time() + 60
  while (!eval.parent(substitute(condition))) {
    stopifnot(Sys.time() < deadline)
    Sys.sleep(0.01)
  }
}

# The value of `code` on each worker.
on_workers <- function(profile, code) {
  mirai::collect_mirai(mirai::everywhere(code, .compute = profile), ".stop")
}

hook_workers <- function(profile, name, code, frame = parent.frame()) {
  on_workers(profile, hook(name, code))
  any_left <- function() mirai::info(profile)[["connections"]] > 0
  withr::defer(if (any_left()) on_workers(profile, undo_hooks), frame)
}

# Windows has no SIGKILL, but there any signal kills.
kill_signal <- if (.Platform$OS.type == "windows") tools::SIGTERM else tools::SIGKILL
die <- bquote(tools::pskill(Sys.getpid(), .(kill_signal)))
