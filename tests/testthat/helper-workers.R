# Starts mirai daemons on this machine, and runs code on them.

workers_in <- function(report) {
  unique(sub(" on .*", "", grep(" on ", report, value = TRUE)))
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
