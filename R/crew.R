# The caller's side of its talk with mirai's daemons. R/worker.R has the other side.

# Returns list(profile, wait, scratch), or NULL for no workers.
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
  require_package("mirai", "2.5.3", "workers", call)
  if (!mirai::daemons_set(workers)) {
    stop_argument(
      call, "`workers` names %1$s, which has no daemons. Start them with %2$s.", deparse1(workers),
      sprintf("mirai::daemons(n, .compute = %s)", deparse1(workers))
    )
  }
  if (anyNA(mirai::info(workers))) {
    stop_argument(call, paste(
      "`workers` has no dispatcher, and so its tasks could not be cancelled.",
      "Start the daemons again with `dispatcher = TRUE`."
    ))
  }
  wait <- check_tolerance(getOption("gpustats.wait", 10), "The option `gpustats.wait`", call)
  list(profile = workers, wait = wait, scratch = scratch_option(call))
}

# The workers of one call. `folder` is its own scratch folder, whose name also names the call.
# `waiting()` is called now and then during a wait.
new_crew <- function(workers, waiting, settings) {
  folder <- tempfile("gpustats", workers$scratch)
  dir.create(folder, showWarnings = FALSE, mode = "0700")
  list2env(c(workers, list(folder = folder, waiting = waiting, settings = settings, sent = list())))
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

# Sends a request for serve() to the next idle worker, or to `everyone`. Returns a list of mirai.
send <- function(crew, action, ..., everyone = FALSE) {
  arguments <- list(
    version = unname(getNamespaceVersion("gpustats")),
    request = list(action = action, folder = crew$folder, ...)
  )
  sent <- if (everyone) {
    unclass(mirai::everywhere(daemon_code, .args = arguments, .compute = crew$profile))
  } else {
    list(mirai::mirai(daemon_code, .args = arguments, .compute = crew$profile))
  }
  crew$sent <- c(crew$sent[is_unanswered(crew$sent)], sent)
  sent
}

is_unanswered <- function(sent) {
  vapply(sent, mirai::unresolved, NA)
}

# What mirai::info() says. A dispatcher that does not answer has no workers.
census <- function(crew) {
  counts <- mirai::info(crew$profile)
  as.list(if (is.null(counts)) c(connections = 0, cumulative = 0, executing = 0) else counts)
}

# Waits until `ready()`. That is an error when no worker has been at work for `patience` seconds.
await <- function(crew, ready, patience = crew$wait) {
  started <- busy <- polled <- now()
  while (!ready()) {
    Sys.sleep(min(max((now() - started) / 16, 0.001), 0.01))
    if (now() - polled < 0.1) next
    polled <- now()
    crew$waiting()
    if (census(crew)$executing > 0L) busy <- now()
    if (now() - busy > max(patience, 1) && !ready()) stop_deserted(crew)
  }
}

stop_deserted <- function(crew) {
  stop_worker(crew$settings$call, sprintf(
    "No worker of the profile %s %s. %s", deparse1(crew$profile),
    if (census(crew)$cumulative == 0L) "has connected" else "is left",
    "Start some, or raise the option `gpustats.wait` if they are on their way."
  ))
}

# The answer to a request; NULL if its worker died or was interrupted.
reply_to <- function(sent, crew) {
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

# The replies of the workers that lived to give one.
collect <- function(crew, sent, patience = crew$wait) {
  await(crew, function() !any(is_unanswered(sent)), patience)
  replies <- Filter(Negate(is.null), lapply(sent, reply_to, crew))
  stop_on_failure(replies, crew)
  replies
}

# Cancels what is under way, and has the workers drop the input. Workers that are slow to come free
# keep it until their next task: a request to all would hold up the user's own.
dismiss <- function(crew) {
  on.exit(unlink(crew$folder, recursive = TRUE, expand = FALSE))
  cancel(crew$sent)
  soon <- function(ready) {
    deadline <- now() + 1
    while (!ready() && now() < deadline) Sys.sleep(0.002)
    ready()
  }
  if (census(crew)$connections > 0L && soon(function() census(crew)$executing == 0L)) {
    sent <- send(crew, "forget", everyone = TRUE)
    soon(function() !any(is_unanswered(sent)) || census(crew)$executing == sum(is_unanswered(sent)))
  }
}

# The last first, so that none takes the place of one that has just been stopped.
cancel <- function(sent) {
  for (one in rev(sent[is_unanswered(sent)])) mirai::stop_mirai(one)
}
