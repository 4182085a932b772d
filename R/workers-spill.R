# Large vectors between the caller and its workers. mirai moves about 250 MB a second, even within a
# machine, so where both ends can see a folder, the message has only a path in it.

# Shorter vectors stay in the message.
least_stowed_length <- 4096

scratch_option <- function(call) {
  folder <- getOption("gpustats.scratch")
  if (is.null(folder)) {
    return(tempdir(check = TRUE))
  }
  if (!is_string(folder) || !dir.exists(folder)) {
    stop_argument(call, "The option `gpustats.scratch` must be the path of a folder that exists.")
  }
  enc2native(normalizePath(folder, "/"))
}

# A list with each long vector in it, however deep, replaced by a ticket for a file in `folder`. Of
# its attributes, only the dimensions are kept. NULL if the folder is out of reach or full.
stow <- function(x, folder, settings) {
  paths <- character()
  put <- function(values) {
    if (length(values) < least_stowed_length || is.character(values)) {
      return(values)
    }
    path <- tempfile(tmpdir = folder)
    paths <<- c(paths, path)
    integer <- !is.double(values)
    run_on_host(settings = settings, function(run) {
      create_file_cpp(path, run)
      write_file_cpp(path, 0, values, length(values) * if (integer) 4 else 8, FALSE, run)
    })
    ticket <- list(length = length(values), dim = dim(values), integer = integer)
    structure(path, ticket = ticket, class = "gpustats_ticket")
  }
  tryCatch(rapply(x, put, how = "replace"), gpustats_error_disk = function(error) {
    remove_files(paths)
    NULL
  })
}

# With `last`, nobody else needs the files.
unstow <- function(x, settings, last = FALSE) {
  rapply(x, classes = "gpustats_ticket", how = "replace", function(path) {
    ticket <- attr(path, "ticket")
    values <- new_result(ticket$length, ticket["dim"], settings$call, "A copy", ticket$integer)
    run_on_host(function(run) read_file_cpp(path, 0, values, run), settings)
    if (last) remove_files(path)
    values
  })
}
