# Moves a finished result on disk to its final name.

# Renames the partial files into place. Wherever a kill stops this, `file` exists only if it is
# complete, and the descriptor opens either the old result or the new one.
publish <- function(task, dimnames, checkpoint, chunking, settings) {
  paths <- store_paths(chunking$file)
  call <- settings$call
  descriptor <- big_matrix_descriptor(chunking$file, task$rows, task$columns, dimnames)
  stage_file(paths$new_manifest, format_manifest(checkpoint), paths$manifest, settings)
  stage_file(paths$new_descriptor, serialize(descriptor, NULL), paths$descriptor, settings)
  if (!chunking$overwrite) refuse_to_overwrite(chunking$file, call)
  replaces <- file.exists(chunking$file)
  if (replaces) replace_values(task$path, chunking$file, settings)
  rename_file(paths$new_manifest, paths$manifest, call)
  rename_file(paths$new_descriptor, paths$descriptor, call)
  if (!replaces) rename_file(task$path, chunking$file, call)
  remove_files(paths[c("old_values", "partial_manifest")])
}

# Replaces the values of an existing result. They and their descriptor cannot be replaced in one
# atomic step, so the old descriptor is first pointed at a hard link to the old values. Without hard
# links it is moved aside, so that it never opens the new values.
replace_values <- function(partial, file, settings) {
  paths <- store_paths(file)
  call <- settings$call
  install <- function(descriptor) {
    stage_file(paths$old_descriptor, serialize(descriptor, NULL), paths$descriptor, settings)
    rename_file(paths$old_descriptor, paths$descriptor, call)
  }
  old <- suppressWarnings(tryCatch(readRDS(paths$descriptor), error = function(error) NULL))
  opens <- if (inherits(old, "big.matrix.descriptor")) old@description$filename
  undo <- function() NULL
  if (identical(opens, basename(file)) && relink(file, paths$old_values)) {
    diverted <- old
    diverted@description$filename <- basename(paths$old_values)
    install(diverted)
    undo <- function() {
      install(old)
      remove_files(paths$old_values)
    }
  } else if (file.exists(paths$descriptor) && !identical(opens, basename(paths$old_values))) {
    rename_file(paths$descriptor, paths$old_descriptor, call)
    undo <- function() rename_file(paths$old_descriptor, paths$descriptor, call)
  }
  copy_permissions(file, partial)
  withCallingHandlers(rename_file(partial, file, call), error = function(error) undo())
}

# Makes `link` a hard link to `file`, and returns whether that worked.
relink <- function(file, link) {
  remove_files(link)
  suppressWarnings(file.link(file, link))
}

# Builds the descriptor by hand, because bigmemory makes one only when it creates the file.
big_matrix_descriptor <- function(file, rows, columns, dimnames) {
  # bigmemory keeps the bytes of a name, and drops its encoding.
  names <- lapply(list(dimnames[[1L]], dimnames[[2L]]), function(x) {
    if (!is.null(x)) ifelse(Encoding(x) == "latin1", enc2native(x), x)
  })
  class <- methods::getClass("big.matrix.descriptor", where = asNamespace("bigmemory"))
  methods::new(class, description = list(
    sharedType = "FileBacked", filename = basename(file), dirname = paste0(dirname(file), "/"),
    totalRows = rows, totalCols = columns, rowOffset = c(0, rows), colOffset = c(0, columns),
    nrow = rows, ncol = columns, rowNames = names[[1L]], colNames = names[[2L]],
    type = "double", separated = FALSE
  ))
}
