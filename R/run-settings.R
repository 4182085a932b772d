# The settings of a call: device, precision, threads, memory budget and reporting.

max_threads <- 1024L

# The arguments and options that every computing function obeys, checked. The checks are repeated
# only if anything that they read has changed.
resolve_settings <- function(device, precision, call) {
  hold_reserve()
  c(cached_settings(device, precision, call)$checked, list(call = call))
}

# The `checked` settings, whether this process `is_forked`, and the `inputs` that they came from.
cached_settings <- function(device, precision, call) {
  inputs <- list(device, precision, settings_inputs_cpp(), the$process, the$processor_quota)
  if (!identical(inputs, the$settings$inputs)) {
    checked <- check_settings(device, precision, call)
    the$settings <- list(checked = checked, is_forked = is_forked(), inputs = inputs)
  }
  the$settings
}

check_settings <- function(device, precision, call) {
  list(
    device = check_choice(
      device, c("auto", "cpu", "cuda"), "`device` (or the option `gpustats.device`)", call
    ),
    precision = check_choice(
      precision, c("double", "single"), "`precision` (or the option `gpustats.precision`)", call
    ),
    threads = thread_count(call),
    memory = memory_budget(call),
    progress = flag_option("gpustats.progress", TRUE, call),
    verbose = flag_option("gpustats.verbose", FALSE, call)
  )
}

flag_option <- function(name, default, call) {
  check_flag(getOption(name, default), sprintf("The option `%s`", name), call)
}

thread_count <- function(call = NULL) {
  threads <- getOption("gpustats.threads")
  threads <- if (is.null(threads)) {
    min(allowed_processors_cpp(), ceiling(the$processor_quota))
  } else {
    check_whole_number(threads, 1L, max_threads, "The option `gpustats.threads`", call)
  }
  if (is_forked()) {
    return(1L)
  }
  limit <- Sys.getenv("_R_CHECK_LIMIT_CORES_")
  under_check <- nzchar(limit) && tolower(limit) != "false"
  as.integer(if (under_check) min(threads, 2L) else threads)
}

memory_budget <- function(call) {
  check_number(
    getOption("gpustats.memory", Inf), function(bytes) bytes > 0, "The option `gpustats.memory`",
    "a number of bytes, such as 2e9", call
  )
}

is_forked <- function() {
  !identical(Sys.getpid(), the$process)
}

# Whether parallel forked this process, for a child that loads the package only after the fork.
# parallel has no public function for this.
is_mcfork_child <- function() {
  if (!isNamespaceLoaded("parallel")) {
    return(FALSE)
  }
  is_child <- get0("isChild", asNamespace("parallel"), inherits = FALSE)
  !is.null(is_child) && is_child()
}
