# `kind` is "argument", "memory" or "device", after any narrower ones.
stop_gpustats <- function(message, kind, call = NULL, ...) {
  class <- c(paste0("gpustats_error_", kind), "gpustats_error")
  stop(errorCondition(message, ..., class = class, call = call))
}

# Called by native code, whose kinds include "library" and "disk".
stop_native <- function(message, kind, call) {
  if (kind == "library") {
    stop_gpustats(paste(message, library_remedy()), "device", call, reason = message)
  }
  if (kind == "disk") {
    stop_disk(call, message)
  }
  stop_gpustats(message, kind, call)
}

stop_disk <- function(call, problem) {
  remedy <- "Make room, or choose a `file` in a folder that can be written."
  stop_gpustats(paste(problem, remedy), c("disk", "memory"), call)
}

# `kind` is that of the worker's own error, if it had one.
stop_worker <- function(call, message, kind = NULL) {
  stop_gpustats(message, c("worker", if (is.null(kind)) "device" else kind), call)
}

stop_argument <- function(call, format, ...) {
  stop_gpustats(sprintf(format, ...), "argument", call)
}

warn <- function(call, format, ...) {
  warning(warningCondition(sprintf(format, ...), class = "gpustats_warning", call = call))
}

inform <- function(text, class, ...) {
  condition <- simpleMessage(paste0("gpustats: ", text, "\n"))
  condition[...names()] <- list(...)
  class(condition) <- c(class, "gpustats_message", class(condition))
  message(condition)
}

format_bytes <- function(bytes) {
  format(structure(bytes, class = "object_size"), units = "auto", standard = "SI")
}

format_count <- function(count) {
  format(count, big.mark = ",", scientific = FALSE, trim = TRUE)
}

format_shape <- function(x) {
  if (length(dim(x)) < 2L) {
    return(paste("a vector of length", format_count(length(x))))
  }
  paste(format_count(dim(x)), collapse = " x ")
}

format_threads <- function(count) {
  paste(count, ngettext(count, "thread", "threads"))
}

# Such as "rows 1, 2, 3, 4, 5 and 7 more".
format_some <- function(items, noun) {
  more <- if (length(items) > 5L) sprintf(" and %s more", format_count(length(items) - 5L))
  paste0(noun, if (length(items) != 1L) "s", " ", toString(utils::head(items, 5L)), more)
}

format_rows <- function(rows) {
  format_some(rows, "row")
}
