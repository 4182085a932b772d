# The caller's side of the protocol with the workers, which are mirai daemons. R/workers-daemon.R
# has the other side.
#
# It never calls mirai::everywhere(). That blocks the profile for good, the user's own tasks too, if
# one of its tasks is cancelled or a daemon dies before taking it.

# Returns list(profile, wait, scratch, counts), or NULL for no workers.
check_workers <- function(workers, call) {
  if (is.null(workers)) {
    return(NULL)
  }
  if (!is_string(workers) || !nzchar(workers)) {
    stop_argument(call, paste(
      "`workers` must be the name of a mirai compute profile.",
      "After mirai::daemons(4), for example, pass `workers = \"default\"`."
    ))
  }
  if (is_forked()) {
    stop_argument(call, "`workers` can't be reached from a forked child. Call from the parent.")
  }
  require_package("mirai", "2.6.1", "workers", call)
  if (!mirai::daemons_set(workers)) {
    stop_argument(
      call, "`workers` names %1$s, which has no daemons. Start them with %2$s.", deparse1(workers),
      sprintf("mirai::daemons(n, .compute = %s)", deparse1(workers))
    )
  }
  counts <- mirai::info(workers)
  if (is.null(counts)) {
    stop_unresponsive(workers, call)
  }
  if (anyNA(counts)) {
    stop_argument(call, paste(
      "`workers` has no dispatcher, and so its tasks could not be cancelled.",
      "Start the daemons again with `dispatcher = TRUE`."
    ))
  }
  wait <- check_tolerance(getOption("gpustats.wait", 10), "The option `gpustats.wait`", call)
  list(profile = workers, wait = wait, scratch = scratch_option(call), counts = as.list(counts))
}

# The state of one call's workers. `folder` is the call's scratch folder, whose name also identifies
# the call. `on_wait()` is called now and then while waiting.
new_worker_pool <- function(workers, on_wait, settings) {
  folder <- tempfile("gpustats", workers$scratch)
  dir.create(folder, showWarnings = FALSE, mode = "0700")
  list2env(c(workers, list(
    folder = folder, on_wait = on_wait, settings = settings, sent = list(), registry = list(),
    losses = numeric(), stalled_replies = 0, unresponsive = 0, max_unresponsive = dispatcher_timeout
  )))
}

# The code that a daemon runs for each request. It uses only base R until it has checked the version
# of gpustats there. The reply has the `worker`'s name, and either why it is `incompatible` or what
# serve_request() returns.
daemon_code <- quote({
  worker <- paste0(Sys.info()[["nodename"]], ":", Sys.getpid())
  found <- tryCatch(unname(getNamespaceVersion("gpustats")), error = identity)
  c(list(worker = worker), if (identical(found, version)) {
    asNamespace("gpustats")$serve_request(c(request, worker = worker))
  } else if (is.character(found)) {
    list(incompatible = sprintf("has gpustats %s, and this session has %s", found, version))
  } else {
    list(incompatible = sprintf("can't load gpustats (%s)", conditionMessage(found)))
  })
})

# Sends a request for serve_request() to the next idle worker, and returns its mirai.
send_request <- function(pool, action, ...) {
  arguments <- list(
    version = unname(getNamespaceVersion("gpustats")),
    request = list(action = action, folder = pool$folder, ...)
  )
  unanswered <- pool$sent[is_unanswered(pool$sent)]
  # An interrupt between these two lines would leave a request that is never cancelled.
  suspendInterrupts({
    sent <- mirai::mirai(daemon_code, .args = arguments, .compute = pool$profile)
    pool$sent <- c(unanswered, list(sent))
  })
  sent
}

# Sends `count` copies of a request, one for each idle worker. mirai cannot address a worker, so
# each reply is delayed until all have been sent, which keeps a worker from taking two.
broadcast <- function(pool, count, action, ..., pause = 0.02) {
  lapply(seq_len(count), function(i) send_request(pool, action, ..., pause = pause + 0.002 * count))
}

is_unanswered <- function(sent) {
  vapply(sent, mirai::unresolved, NA)
}

# In seconds. A dispatcher that is passing on large messages may not answer for a while.
dispatcher_timeout <- 15

# The counts of mirai::info(), or the last ones if the dispatcher does not answer.
daemon_status <- function(pool) {
  started <- now()
  counts <- mirai::info(pool$profile)
  pool$unresponsive <- if (is.null(counts)) pool$unresponsive + now() - started else 0
  if (pool$unresponsive > pool$max_unresponsive) {
    stop_unresponsive(pool$profile, pool$settings$call)
  }
  if (!is.null(counts)) {
    pool$counts <- as.list(counts)
  }
  pool$counts
}

stop_unresponsive <- function(profile, call) {
  stop_worker(call, sprintf(
    "The dispatcher of the profile %s does not answer. Start its daemons again.", deparse1(profile)
  ))
}

# Waits until `ready()`. It is an error if no worker is connected for too long.
await <- function(pool, ready) {
  started <- last_connected <- polled <- now()
  while (!ready()) {
    Sys.sleep(min(max((now() - started) / 16, 0.001), 0.01))
    if (now() - polled < 0.1) next
    polled <- now()
    pool$on_wait()
    if (daemon_status(pool)$connections > 0L) last_connected <- now()
    if (now() - last_connected > max(pool$wait, 0.2) && !ready()) stop_no_workers(pool)
  }
}

stop_no_workers <- function(pool) {
  stop_worker(pool$settings$call, sprintf(
    "No worker of the profile %s %s. %s", deparse1(pool$profile),
    if (pool$counts$cumulative == 0L) "has connected" else "is left",
    "Start some, or raise the option `gpustats.wait` if they are on their way."
  ))
}

# The reply to a request; NULL if its worker died or was interrupted.
reply_to <- function(sent) {
  reply <- sent$data
  if (mirai::is_mirai_error(reply)) {
    return(list(failure = list(message = as.character(reply))))
  }
  if (!mirai::is_error_value(reply)) reply
}

stop_on_failure <- function(replies, pool) {
  for (reply in replies) {
    if (!is.null(reply$incompatible)) {
      stop_worker(pool$settings$call, sprintf(
        "Worker %s %s. Install this version there and restart it, or stop it.",
        reply$worker, reply$incompatible
      ))
    }
    if (!is.null(reply$failure)) {
      where <- if (is.null(reply$worker)) "a worker" else paste("worker", reply$worker)
      message <- sprintf("On %s: %s", where, reply$failure$message)
      stop_worker(pool$settings$call, message, reply$failure$kind)
    }
  }
}

max_retries <- 3L

# Counts a worker lost on the request `key`: the first column of a chunk, or -1 for the input. It is
# an error once that request has used up its retries.
count_worker_loss <- function(pool, key) {
  pool$losses <- c(pool$losses, key)
  if (sum(pool$losses == key) > max_retries) {
    stop_worker(pool$settings$call, sprintf(
      "%d workers have died or been interrupted on the same part. %s", max_retries + 1L,
      "They may lack memory: start fewer on each machine, or lower the option `gpustats.memory`."
    ))
  }
}

# Cancels the pending requests, and removes the scratch folder. If the input is `large`, asks the
# workers to release it; any that miss this do so at their next task.
close_pool <- function(pool, large) {
  on.exit(unlink(pool$folder, recursive = TRUE, expand = FALSE))
  if (pool$unresponsive > 0) {
    return()
  }
  stopping <- any(is_unanswered(pool$sent))
  cancel(pool$sent)
  if (large) {
    broadcast(pool, daemon_status(pool)$connections, "release", pause = if (stopping) 0.5 else 0.05)
  }
}

# Cancels the newest first, so that a queued request does not start on a worker just freed.
cancel <- function(sent) {
  for (one in rev(sent[is_unanswered(sent)])) mirai::stop_mirai(one)
}
