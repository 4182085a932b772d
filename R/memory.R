# Asking the system takes longer than a job whose result is smaller than this.
least_checked_bytes <- 16 * 2^20
# What a call needs beside its result.
working_bytes <- 64 * 2^20

# Linux grants an allocation that it cannot back, and kills the process that fills it.
require_memory <- function(bytes, what, call) {
  if (bytes < least_checked_bytes || bytes + working_bytes <= available_memory_cpp()) {
    return(invisible())
  }
  the$unfinished <- NULL
  gc()
  available <- max(available_memory_cpp() - working_bytes, 0)
  if (bytes > available) {
    reason <- sprintf("this process has only %s of memory left", format_bytes(available))
    stop_too_large(bytes, what, reason, call)
  }
}

stop_too_large <- function(bytes, what, reason, call) {
  message <- sprintf(
    "%s would take %s, but %s. Use a part of the data, or get more memory.",
    what, format_bytes(bytes), reason
  )
  stop_gpustats(message, "memory", call)
}

# A vector for native code to fill; until then its values are arbitrary. The caller clears its
# variable on exit, or R would count that reference and copy the result at its first edit.
new_result <- function(length, attributes, call, name = "The result", integer = FALSE) {
  delayedAssign("what", sprintf("%s, %s values,", name, format_count(length)))
  bytes <- length * if (integer) 4 else 8
  require_memory(bytes, what, call)
  withCallingHandlers(allocate_cpp(length, attributes, integer), error = function(error) {
    stop_too_large(bytes, what, paste0("R says: ", conditionMessage(error)), call)
  })
}

# Takes a result out of an environment, and so leaves no other reference to it.
hand_over <- function(holder, name) {
  on.exit(holder[[name]] <- NULL)
  holder[[name]]
}
