# What a mirai daemon does for a caller. `the$site` has the task that it holds, if any, with the
# caller's scratch `folder`, whose name tells that call from others.

# `request` has an `action` with its own fields, the `folder`, and this `worker`'s name.
serve <- function(request) {
  act <- switch(request$action,
    enlist = enlist, take = take_task, stand_by = stand_by, work = work_for_caller, forget = forget
  )
  tryCatch(act(request), gpustats_error = function(error) {
    kind <- sub("gpustats_error_", "", grep("^gpustats_error_", class(error), value = TRUE))
    list(failure = list(message = conditionMessage(error), kind = kind))
  })
}

has_task <- function(request) {
  identical(the$site$folder, request$folder)
}

# Takes the task if its files are in sight, and reports what assign_seats() needs to know.
enlist <- function(request) {
  if (!has_task(request) && !is.null(request$stowed)) {
    forget(request)
    settings <- replace(resolve_settings("cpu", "double", NULL), "progress", FALSE)
    task <- tryCatch(fetch(request$stowed, settings), gpustats_error_disk = function(error) NULL)
    if (!is.null(task)) take_task(c(request, list(task = task)))
  }
  machine <- Sys.info()[["nodename"]]
  # Two cluster jobs on one machine have processors and GPUs of their own.
  status <- if (file.exists("/proc/self/status")) readLines("/proc/self/status")
  list(
    has_task = has_task(request),
    cpu_pool = paste(machine, grep("^Cpus_allowed:", status, value = TRUE)),
    gpu_pool = paste(machine, Sys.getenv("CUDA_VISIBLE_DEVICES")),
    gpu = if (the$gpu_is_chosen) the$gpu else NA_integer_,
    usable_gpus = if (request$device == "cpu" || the$gpu_is_chosen) integer() else usable_gpus()
  )
}

take_task <- function(request) {
  forget(request)
  path <- request$task$path
  if (!is.null(path) && !file.exists(path)) {
    stop_argument(
      NULL, "`file` is in \"%s\", which it can't see. Choose a folder that all workers share.",
      dirname(path)
    )
  }
  the$site <- open_site(request$task)
  the$site$folder <- request$folder
  NULL
}

# Until the caller cancels it.
stand_by <- function(request) {
  while (has_task(request)) Sys.sleep(0.05)
}

work_for_caller <- function(request) {
  seat <- request$seats[[request$worker]]
  if (is.null(seat) || !has_task(request)) {
    return(list(stranger = TRUE))
  }
  if (!is.na(seat$gpu)) {
    select_gpu(seat$gpu)
  }
  settings <- worker_settings(request$settings, seat$sharers)
  on_cpu <- NULL
  receipt <- withCallingHandlers(
    work_on(the$site, request$span, request$seconds, settings),
    gpustats_message_cpu = function(message) on_cpu <<- message$problem
  )
  receipt$device <- paste(request$worker, "on", receipt$device)
  receipt$on_cpu <- on_cpu
  stowed <- stow(receipt, request$folder, settings)
  if (is.null(stowed)) receipt else stowed
}

worker_settings <- function(asked, sharers) {
  settings <- resolve_settings(asked$device, asked$precision, NULL)
  settings$memory <- min(settings$memory, asked$memory)
  if (is.null(getOption("gpustats.threads"))) {
    settings$threads <- as.integer(min(max(settings$threads %/% sharers, 1L), asked$most_threads))
  }
  replace(settings, c("progress", "verbose"), FALSE)
}

# An idle daemon would not collect its garbage.
forget <- function(request) {
  if (!is.null(the$site)) {
    large <- the$site$task$work >= least_gpu_work || !is.null(the$site$buffer)
    close_site(the$site)
    the$site <- NULL
    if (large) gc()
  }
  NULL
}
