# The progress bar.

now <- function() {
  unclass(Sys.time())
}

# The clock and progress bar of one run. cli is loaded only when the bar is due, since loading it
# takes longer than most jobs.
new_progress <- function(label, enabled) {
  started <- steady_seconds_cpp()
  bar <- NULL
  done <- 0
  elapsed <- function() steady_seconds_cpp() - started

  # `earlier` is the fraction that was done before this run.
  tick <- function(fraction, earlier = 0) {
    if (!enabled || elapsed() < getOption("cli.progress_show_after", 2)) {
      return()
    }
    # Passes before and after the main one report 0, which must not move the bar back.
    done <<- max(done, fraction)
    first <- is.null(bar)
    if (first) {
      bar <<- cli::cli_progress_bar(
        label,
        format = "{cli::pb_name}{cli::pb_bar} {cli::pb_percent} {cli::pb_status}",
        total = 1000, current = FALSE, auto_terminate = FALSE, .auto_close = FALSE
      )
    }
    seconds <- elapsed() * (1 - done) / (done - earlier)
    left <- if (done > earlier) sprintf("| %.0f s left", seconds) else ""
    cli::cli_progress_update(set = floor(1000 * done), status = left, id = bar, force = first)
  }

  close <- function() {
    if (!is.null(bar)) {
      cli::cli_progress_done(bar)
    }
  }

  list(tick = tick, close = close, elapsed = elapsed)
}
