# The caller's side of its talk with mirai's daemons. R/workers-daemon.R has the other side.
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
    stop_silent(workers, call)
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

# The workers of one call. `folder` is its own scratch folder, whose name also names the call.
# `waiting()` is called now and then during a wait.
new_crew <- function(workers, waiting, settings) {
  folder <- tempfile("gpustats", workers$scratch)
  dir.create(folder, showWarnings = FALSE, mode = "0700")
  list2env(c(workers, list(
    folder = folder, waiting = waiting, settings = settings, sent = list(), roster = list(),
    losses = numeric(), fruitless = 0, silence = 0, most_silence = most_silent_seconds
  )))
}

# A daemon may have no gpustats or another, so this uses only base R until it knows. The reply has
# the `worker`'s name, and either why it is `unfit` or what serve() returns.
daemon_code <- quote({
  worker <- paste0(Sys.info()[["nodename"]], ":", Sys.getpid())
  found <- tryCatch(unname(getNamespaceVersion("gpustats")), error = identity)
  c(list(worker = worker), if (identical(found, version)) {
    asNamespace("gpustats")$serve(c(request, worker = worker))
  } else if (is.character(found)) {
    list(unfit = sprintf("has gpustats %s, and this session has %s", found, version))
  } else {
    list(unfit = sprintf("can't load gpustats (%s)", conditionMessage(found)))
  })
})

# Sends a request for serve() to the next idle worker.
send <- function(crew, action, ...) {
  arguments <- list(
    version = unname(getNamespaceVersion("gpustats")),
    request = list(action = action, folder = crew$folder, ...)
  )
  unanswered <- crew$sent[is_unanswered(crew$sent)]
  # Ctrl-C must not come between sending it and noting it.
  suspendInterrupts({
    sent <- mirai::mirai(daemon_code, .args = arguments, .compute = crew$profile)
    crew$sent <- c(unanswered, list(sent))
  })
  sent
}

# mirai cannot address a worker. But of several requests that each take longer than it takes to send
# them all, every idle worker gets one.
send_around <- function(crew, count, action, ..., pause = 0.02) {
  lapply(seq_len(count), function(i) send(crew, action, ..., pause = pause + 0.002 * count))
}

is_unanswered <- function(sent) {
  vapply(sent, mirai::unresolved, NA)
}

# A dispatcher that is passing on large messages may not answer for a while.
most_silent_seconds <- 15

# What mirai::info() says, or last said.
census <- function(crew) {
  asked <- now()
  counts <- mirai::info(crew$profile)
  crew$silence <- if (is.null(counts)) crew$silence + now() - asked else 0
  if (crew$silence > crew$most_silence) {
    stop_silent(crew$profile, crew$settings$call)
  }
  if (!is.null(counts)) {
    crew$counts <- as.list(counts)
  }
  crew$counts
}

stop_silent <- function(profile, call) {
  stop_worker(call, sprintf(
    "The dispatcher of the profile %s does not answer. Start its daemons again.", deparse1(profile)
  ))
}

# Waits until `ready()`. It is an error if no worker is connected for too long.
await <- function(crew, ready) {
  started <- attended <- polled <- now()
  while (!ready()) {
    Sys.sleep(min(max((now() - started) / 16, 0.001), 0.01))
    if (now() - polled < 0.1) next
    polled <- now()
    crew$waiting()
    if (census(crew)$connections > 0L) attended <- now()
    if (now() - attended > max(crew$wait, 0.2) && !ready()) stop_deserted(crew)
  }
}

stop_deserted <- function(crew) {
  stop_worker(crew$settings$call, sprintf(
    "No worker of the profile %s %s. %s", deparse1(crew$profile),
    if (crew$counts$cumulative == 0L) "has connected" else "is left",
    "Start some, or raise the option `gpustats.wait` if they are on their way."
  ))
}

# The answer to a request; NULL if its worker died or was interrupted.
reply_to <- function(sent) {
  reply <- sent$data
  if (mirai::is_mirai_error(reply)) {
    return(list(failure = list(message = as.character(reply))))
  }
  if (!mirai::is_error_value(reply)) reply
}

stop_on_failure <- function(replies, crew) {
  for (reply in replies) {
    if (!is.null(reply$unfit)) {
      stop_worker(crew$settings$call, sprintf(
        "Worker %s %s. Install this version there and restart it, or stop it.",
        reply$worker, reply$unfit
      ))
    }
    if (!is.null(reply$failure)) {
      where <- if (is.null(reply$worker)) "a worker" else paste("worker", reply$worker)
      message <- sprintf("On %s: %s", where, reply$failure$message)
      stop_worker(crew$settings$call, message, reply$failure$kind)
    }
  }
}

most_retries <- 3L

# Notes that a worker was lost on `what`: the first column of a part, or -1 for the input.
note_loss <- function(crew, what) {
  crew$losses <- c(crew$losses, what)
  if (sum(crew$losses == what) > most_retries) {
    stop_worker(crew$settings$call, sprintf(
      "%d workers have died or been interrupted on the same part. %s", most_retries + 1L,
      "They may lack memory: start fewer on each machine, or lower the option `gpustats.memory`."
    ))
  }
}

# Cancels what is under way. An input that is `large` is dropped by the workers that come free soon,
# and by any others at their next task.
dismiss <- function(crew, large) {
  on.exit(unlink(crew$folder, recursive = TRUE, expand = FALSE))
  if (crew$silence > 0) {
    return()
  }
  stopping <- any(is_unanswered(crew$sent))
  cancel(crew$sent)
  if (large) {
    send_around(crew, census(crew)$connections, "forget", pause = if (stopping) 0.5 else 0.05)
  }
}

# The last first, so that none takes the place of one that has just been stopped.
cancel <- function(sent) {
  for (one in rev(sent[is_unanswered(sent)])) mirai::stop_mirai(one)
}
