# Passes large vectors between the caller and its workers through files. mirai moves about 250 MB a
# second, even within a machine, so where both ends can see a folder the message holds only a path.

# Shorter vectors stay in the message.
min_spill_length <- 4096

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

# Writes each long vector in the nested list `x` to a file in `folder`, and returns `x` with a
# reference in its place. Of a vector's attributes, only `dim` is kept. NULL if the folder is
# unreachable or full.
spill <- function(x, folder, settings) {
  paths <- character()
  put <- function(values) {
    if (length(values) < min_spill_length || is.character(values)) {
      return(values)
    }
    path <- tempfile(tmpdir = folder)
    paths <<- c(paths, path)
    integer <- !is.double(values)
    run_on_host(settings = settings, function(ctx) {
      create_file_cpp(path, ctx)
      write_file_cpp(path, 0, values, length(values) * if (integer) 4 else 8, FALSE, ctx)
    })
    ref <- list(length = length(values), dim = dim(values), integer = integer)
    structure(path, spill_ref = ref, class = "gpustats_spill_ref")
  }
  tryCatch(rapply(x, put, how = "replace"), gpustats_error_disk = function(error) {
    remove_files(paths)
    NULL
  })
}

# The inverse of spill(). With `remove`, the files are deleted once read.
unspill <- function(x, settings, remove = FALSE) {
  rapply(x, classes = "gpustats_spill_ref", how = "replace", function(path) {
    ref <- attr(path, "spill_ref")
    values <- new_result(ref$length, ref["dim"], settings$call, "A copy", ref$integer)
    run_on_host(function(ctx) read_file_cpp(path, 0, values, ctx), settings)
    if (remove) remove_files(path)
    values
  })
}
