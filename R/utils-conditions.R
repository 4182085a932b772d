# `kind` is "argument", "memory" or "device", after any narrower ones.
stop_gpustats <- function(message, kind, call = NULL, ...) {
  class <- c(paste0("gpustats_error_", kind), "gpustats_error")
  stop(errorCondition(message, ..., class = class, call = call))
}

# Called by native code, whose kinds include "library", "unsupported" and "disk".
stop_native <- function(message, kind, call) {
  unsupported <- c("unsupported", "device")
  if (kind == "library") {
    stop_gpustats(paste(message, library_remedy()), unsupported, call, reason = message)
  }
  if (kind == "unsupported") {
    stop_gpustats(message, unsupported, call)
  }
  if (kind == "device") {
    note_gpu_failure()
  }
  if (kind == "disk") {
    stop_disk(call, message)
  }
  stop_gpustats(message, kind, call)
}

stop_disk <- function(call, problem,
                      remedy = "Make room, or choose a `file` in a folder that can be written.") {
  stop_gpustats(paste(problem, remedy), c("disk", "memory"), call)
}

# `kind` is that of the worker's own error, if it had one.
stop_worker <- function(call, message, kind = NULL) {
  stop_gpustats(message, c("worker", if (is.null(kind)) "device" else kind), call)
}

stop_argument <- function(call, format, ...) {
  stop_gpustats(sprintf(format, ...), "argument", call)
}

# The value of `code`. An error of R's own in it is replaced by that of `with(message)`, unless it
# says that memory has run out, which is not the fault of any argument.
replace_errors <- function(code, with) {
  withCallingHandlers(code, error = function(error) {
    stop_if_out_of_memory(error)
    if (!inherits(error, "gpustats_error")) with(conditionMessage(error))
  })
}

# The value of `code`, which runs R's own functions on the user's arguments. Their errors become
# ours, unless `is_ours()` says that our own code is running.
as_argument_errors <- function(code, call, is_ours = function() FALSE) {
  replace_errors(code, function(text) {
    remedy <- if (grepl("S4", text, fixed = TRUE)) {
      " For a gpuMatrix, pass as.matrix() of it. Any other S4 object must be converted too."
    }
    if (!is_ours()) stop_gpustats(paste0(text, remedy), "argument", call)
  })
}

warn <- function(call, format, ..., class = NULL) {
  class <- c(class, "gpustats_warning")
  warning(warningCondition(sprintf(format, ...), class = class, call = call))
}

inform <- function(text, class, ...) {
  condition <- simpleMessage(paste0("gpustats: ", text, "\n"))
  condition[...names()] <- list(...)
  class(condition) <- c(class, "gpustats_message", class(condition))
  message(condition)
}
