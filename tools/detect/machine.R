# All that the detector learns of a machine comes through a list like this one.
#   os     "linux", "windows", "darwin", ...
#   env    the environment variables, by name
#   root   put before the absolute paths that are searched
#   run    function(command, args, timeout), giving list(ok, output)
#   r_cxx  R's C++17 compiler, as the words of a command
real_machine <- function() {
  list(
    os = tolower(Sys.info()[["sysname"]]),
    env = Sys.getenv(),
    root = "",
    run = run_command,
    r_cxx = r_compiler()
  )
}

run_command <- function(command, args = character(), timeout = 300) {
  log <- tempfile()
  on.exit(unlink(log))
  status <- suppressWarnings(
    system2(command, shQuote(args), stdout = log, stderr = log, timeout = timeout)
  )
  output <- if (file.exists(log)) readLines(log, warn = FALSE) else character()
  list(ok = status == 0L, output = output)
}

r_compiler <- function() {
  answer <- run_command(file.path(R.home("bin"), "R"), c("CMD", "config", "CXX17"))
  split_words(utils::tail(answer$output, 1L))
}

# As a shell would, minding quotes.
split_words <- function(text) {
  scan(text = text, what = "", quiet = TRUE)
}

# The values of those variables that are set and not empty.
variables <- function(machine, names) {
  values <- unclass(machine$env)[intersect(names, names(machine$env))]
  values[nzchar(values)]
}

# Every file on PATH whose name matches, in PATH's order.
on_path <- function(machine, pattern) {
  folders <- unlist(strsplit(variables(machine, "PATH"), .Platform$path.sep, fixed = TRUE))
  as.character(unlist(lapply(folders, list.files, pattern = pattern, full.names = TRUE)))
}

# Sorts paths by the version that ends their names, highest first.
newest_first <- function(paths) {
  versions <- numeric_version(sub("^.*-", "", basename(paths)), strict = FALSE)
  paths[order(versions, decreasing = TRUE)]
}

# Ends the search on one candidate, or all of it.
reject <- function(format, ...) {
  stop(errorCondition(sprintf(format, ...), class = "rejected"))
}

# Ends the install: the user has asked for something that cannot be done.
refuse <- function(format, ...) {
  stop(errorCondition(sprintf(format, ...), class = "refused"))
}

# The line of a failed command's output that most likely says why.
first_error <- function(output) {
  telling <- grep("error|fatal|cannot|not found", output, ignore.case = TRUE, useBytes = TRUE)
  line <- c(output[telling], rev(output), "no output")[[1L]]
  trimws(sub("^.*/([^/]+:[0-9]+:)", "\\1", line, useBytes = TRUE))
}
