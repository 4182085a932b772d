# The package's classed errors, warnings and messages.

# `kind` gives the classes, most specific first, and ends with "argument", "memory" or "device".
stop_gpustats <- function(message, kind, call = NULL, ...) {
  class <- c(paste0("gpustats_error_", kind), "gpustats_error")
  stop(errorCondition(message, ..., class = class, call = call))
}

# Native code calls this to raise its errors. It has three more kinds: "library", "unsupported" and
# "disk".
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

# Evaluates `code`, and replaces any error that is not ours by calling `with(message)`. Running out
# of memory stays a memory error, since no argument is at fault.
replace_errors <- function(code, with) {
  withCallingHandlers(code, error = function(error) {
    stop_if_out_of_memory(error)
    if (!inherits(error, "gpustats_error")) with(conditionMessage(error))
  })
}

# Evaluates `code`, which runs R's own functions on the user's arguments, and turns their errors
# into `gpustats_error_argument`. It leaves an error alone while `is_ours()` is TRUE.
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
