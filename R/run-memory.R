# Checks host memory, and allocates results.

# Smaller allocations are not checked, since asking the system would take longer than the job.
min_checked_bytes <- 16 * 2^20
# The memory that a call needs beside its result.
working_bytes <- 64 * 2^20

# An error unless the process can have this many more bytes. Linux overcommits: it grants an
# allocation that it cannot back, and kills the process that fills it.
require_memory <- function(bytes, what, call) {
  if (bytes < min_checked_bytes || bytes + working_bytes <= available_memory_cpp()) {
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

# R's out-of-memory errors have no class, so they are recognised by these messages, as translated.
out_of_memory_formats <- c(
  "cannot allocate vector of size %0.1f Gb", "cannot allocate memory block of size %0.f Tb",
  "vector memory exhausted (limit reached?)", "cons memory exhausted (limit reached?)",
  "vector memory limit of %0.1f %s reached, see mem.maxVSize()",
  "memory exhausted (limit reached?)", "could not allocate memory", "std::bad_alloc"
)

# A calling handler runs before the failed call's objects are freed, and if they are many and small,
# they leave no room to make an error. So each call holds this much for the handler to release.
hold_reserve <- function() {
  if (is.null(the$reserve)) the$reserve <- raw(2^20)
}

# A calling handler that turns R's out-of-memory errors into `gpustats_error_memory`.
stop_if_out_of_memory <- function(error) {
  the$reserve <- NULL
  if (inherits(error, "gpustats_error")) {
    return()
  }
  pieces <- strsplit(gettext(out_of_memory_formats, domain = "R"), "%[0-9.$]*[fs]")
  phrases <- vapply(pieces, function(one) one[[which.max(nchar(one))]], "")
  said <- conditionMessage(error)
  if (any(vapply(phrases, grepl, NA, said, fixed = TRUE, useBytes = TRUE))) {
    message <- "There is not enough memory (%s). Use a part of the data, or get more memory."
    stop_gpustats(sprintf(message, said), "memory")
  }
}

# Allocates an uninitialised vector for native code to fill. The caller must clear its variable on
# exit, or R would count that reference and copy the result when the user first modifies it.
new_result <- function(length, attributes, call, name = "The result", integer = FALSE) {
  bytes <- length * if (integer) 4 else 8
  # Should a small one fail, the handler of R/zzz.R gives the error its class.
  if (bytes < 2^16) {
    return(allocate_cpp(length, attributes, integer))
  }
  delayedAssign("what", sprintf("%s, %s values,", name, format_count(length)))
  require_memory(bytes, what, call)
  the$untouched_bytes <- the$untouched_bytes + bytes
  withCallingHandlers(allocate_cpp(length, attributes, integer), error = function(error) {
    stop_too_large(bytes, what, paste0("R says: ", conditionMessage(error)), call)
  })
}

# Returns a result from an environment and clears it there, so that no other reference is left.
take_result <- function(holder, name) {
  on.exit(holder[[name]] <- NULL)
  holder[[name]]
}
