# What a mirai daemon does for a caller. `the$site` has the task that it holds, if any, with the
# caller's scratch `folder`, whose name tells that call from others.

# `request` has an `action` with its own fields, the `folder`, this `worker`'s name, and perhaps a
# `pause` before which the reply must not be sent.
serve <- function(request) {
  earliest <- now() + max(request$pause, 0)
  act <- switch(request$action,
    enlist = enlist, take = take_task, stand_by = stand_by, work = work_for_caller, forget = forget
  )
  reply <- tryCatch(act(request), gpustats_error = function(error) {
    kind <- sub("gpustats_error_", "", grep("^gpustats_error_", class(error), value = TRUE))
    list(failure = list(message = conditionMessage(error), kind = kind))
  })
  if (now() < earliest) Sys.sleep(max(earliest - now(), 0))
  reply
}

has_task <- function(request) {
  identical(the$site$folder, request$folder)
}

# Takes the task if its files are in sight.
enlist <- function(request) {
  if (!has_task(request) && !is.null(request$stowed)) {
    drop_site()
    settings <- replace(resolve_settings("cpu", "double", NULL), "progress", FALSE)
    task <- tryCatch(unstow(request$stowed, settings), gpustats_error_disk = function(error) NULL)
    if (!is.null(task)) {
      return(take_task(c(request, list(task = task))))
    }
  }
  introduce(request)
}

take_task <- function(request) {
  path <- request$task$path
  if (!is.null(path) && !file.exists(path)) {
    stop_argument(
      NULL, "`file` is in \"%s\", which it can't see. Choose a folder that all workers share.",
      dirname(path)
    )
  }
  drop_site()
  the$site <- open_site(request$task)
  the$site$folder <- request$folder
  introduce(request)
}

# Workers with the same pool share those processors or GPUs. Two jobs on a cluster's node do not.
introduce <- function(request) {
  machine <- Sys.info()[["nodename"]]
  status <- if (file.exists("/proc/self/status")) readLines("/proc/self/status")
  gpus <- if (the$gpu_is_chosen) the$gpu else if (request$device != "cpu") usable_gpus()
  list(report = list(
    has_task = has_task(request),
    cpu_pool = paste(machine, grep("^Cpus_allowed:", status, value = TRUE)),
    gpu_pool = paste(machine, Sys.getenv("CUDA_VISIBLE_DEVICES")),
    gpus = as.integer(gpus[order(gpus != the$gpu)])
  ))
}

# If it has the task, until the caller cancels this. A caller that has died does not.
stand_by <- function(request) {
  deadline <- now() + 3600
  while (has_task(request) && now() < deadline) Sys.sleep(0.05)
}

work_for_caller <- function(request) {
  seat <- request$seats[[request$worker]]
  if (is.null(seat) || !has_task(request)) {
    return(enlist(request))
  }
  if (!is.na(seat$gpu)) {
    select_gpu(seat$gpu)
  }
  settings <- worker_settings(request$device, request$settings, seat$sharers)
  on_cpu <- gpu_failure <- NULL
  receipt <- withCallingHandlers(
    work_on(the$site, request$span, request$seconds, settings),
    gpustats_message_cpu = function(message) on_cpu <<- message$problem,
    gpustats_warning_device = function(warning) gpu_failure <<- conditionMessage(warning)
  )
  receipt$device <- paste(request$worker, "on", receipt$device)
  receipt$on_cpu <- on_cpu
  receipt$gpu_failure <- gpu_failure
  stowed <- stow(receipt, request$folder, settings)
  if (is.null(stowed)) receipt else stowed
}

worker_settings <- function(device, asked, sharers) {
  settings <- resolve_settings(device, asked$precision, NULL)
  settings$memory <- min(settings$memory, asked$memory)
  if (is.null(getOption("gpustats.threads"))) {
    settings$threads <- as.integer(min(max(settings$threads %/% sharers, 1L), asked$most_threads))
  }
  replace(settings, c("progress", "verbose"), FALSE)
}

drop_site <- function() {
  if (!is.null(the$site)) close_site(the$site)
  the$site <- NULL
}

forget <- function(request) {
  if (has_task(request)) {
    drop_site()
    # An idle daemon would not collect its garbage.
    gc()
  }
  NULL
}
