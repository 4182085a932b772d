# A result on disk. docs/scaling.md describes its files.

# Returns the absolute path, which is the one that workers are given.
check_file <- function(file, overwrite, call) {
  if (!is_string(file) || !grepl("[^/\\]$", file)) {
    stop_argument(call, "`file` must be the path of one file, such as \"distances.bk\".")
  }
  require_package("bigmemory", "4.6.1", "file", call)
  file <- enc2native(path.expand(file))
  folder <- normalizePath(dirname(file), "/", mustWork = FALSE)
  if (!dir.exists(folder)) {
    stop_argument(call, "`file` is in \"%s\", which is not a folder. Create it first.", folder)
  }
  if (dir.exists(file) || folder == "/dev") {
    stop_argument(call, "`file`, \"%s\", is a folder or a device. Name a file.", file)
  }
  file <- file.path(folder, basename(file))
  if (!overwrite) refuse_to_overwrite(file, call)
  file
}

store_paths <- function(file, id = NULL) {
  suffixes <- c(
    descriptor = ".desc", record = ".gpustats", partial_record = ".partial.gpustats",
    partial = sprintf(".partial.%s", id)
  )
  lapply(suffixes, function(suffix) paste0(file, suffix))
}

refuse_to_overwrite <- function(file, call) {
  paths <- store_paths(file)
  ours <- file.exists(paths$record)
  # A descriptor that we wrote is of no use once its values have been deleted.
  in_the_way <- Filter(file.exists, c(file, if (!ours) paths$descriptor))
  if (length(in_the_way) > 0L) {
    opening <- sprintf("Open it with bigmemory::attach.big.matrix(%s).", deparse1(paths$descriptor))
    stop_argument(
      call, "\"%s\" exists. %sTo replace it pass `overwrite = TRUE`, or choose another `file`.",
      in_the_way[[1L]], if (ours) paste0(opening, " ") else ""
    )
  }
}

# Computes `task`, whose columns are whole, into `scale$file`. Returns list(matrix, warns).
store_parts <- function(task, dimnames, identity, scale, settings) {
  call <- settings$call
  if (task$rows == 0 || task$columns == 0) {
    stop_argument(call, "The result is empty, which a big.matrix cannot be. Leave out `file`.")
  }
  ledger <- open_store(task, identity, scale, settings)
  paths <- store_paths(scale$file, ledger$id)
  on.exit(if (nrow(ledger$done) == 0L) remove_files(paths[c("partial", "partial_record")]))
  ledger$save <- function(receipt) write_store_record(paths$partial_record, ledger, settings)
  ledger$keep <- function() "What was done is kept on disk."
  if (nrow(ledger$done) == 0L) {
    ledger$save()
    run_on_host(function(run) create_file_cpp(paths$partial, run), settings)
  }
  run_parts(c(task, path = paths$partial), ledger, scale$workers, settings)
  publish(task, dimnames, ledger, scale, settings)
  list(matrix = bigmemory::attach.big.matrix(paths$descriptor), warns = ledger$warns)
}

# The ledger of the unfinished result that this call resumes, or else of a new one.
open_store <- function(task, identity, scale, settings) {
  call <- settings$call
  earlier <- read_store_record(store_paths(scale$file)$partial_record, task$columns)
  partial <- store_paths(scale$file, earlier$id)$partial
  obstacle <- if (!is.null(earlier)) obstacle_to_resuming(earlier, identity, partial, task)
  if (!is.null(obstacle) && !scale$overwrite) {
    stop_argument(
      call, "`file`, \"%s\", has an unfinished result %s. %s", scale$file, obstacle,
      "To discard it pass `overwrite = TRUE`, or choose another `file`."
    )
  }
  stored <- sum(vapply(partial, stored_bytes_cpp, 0))
  if (is.null(obstacle) && isTRUE(file.exists(partial))) {
    done <- 8 * task$rows * count_columns(earlier$done)
    require_disk(task, max(stored, done), scale$file, call)
    return(list2env(earlier))
  }
  require_disk(task, stored, scale$file, call)
  remove_files(partial)
  # No other run has this name, so a worker that is still busy with one cannot spoil this one.
  id <- basename(tempfile(sprintf("%x", as.integer(now() %% 2^31))))
  list2env(list(id = id, identity = identity, done = no_spans, warns = FALSE))
}

# NULL if there is none, or if the values have been deleted and there is nothing to lose.
obstacle_to_resuming <- function(earlier, identity, partial, task) {
  if (!is.null(earlier$fault)) {
    return(earlier$fault)
  }
  if (!file.exists(partial)) {
    return(NULL)
  }
  differs <- names(identity)[identity != earlier$identity]
  if (length(differs) > 0L) {
    return(switch(differs[[1L]],
      Function = paste0("of ", earlier$identity[["Function"]], "()"),
      Data = "for other data",
      Arguments = paste("with other arguments:", earlier$identity[["Arguments"]])
    ))
  }
  if (is.null(earlier$done)) {
    return("whose record is damaged")
  }
  if (file.size(partial) < 8 * task$rows * max(earlier$done, 0)) "that has been cut short"
}

# `taken` bytes of the disk are the result's already, or are about to be freed.
require_disk <- function(task, taken, file, call) {
  bytes <- 8 * task$rows * task$columns
  available <- available_disk_cpp(dirname(file)) + taken
  if (bytes > available) {
    stop_disk(call, sprintf(
      "The result, %s x %s, would take %s, but \"%s\" has room for %s.", format_count(task$rows),
      format_count(task$columns), format_bytes(bytes), dirname(file), format_bytes(available)
    ))
  }
}

# In an order that a kill can end anywhere: the values get their name last, and in one step.
publish <- function(task, dimnames, ledger, scale, settings) {
  paths <- store_paths(scale$file, ledger$id)
  if (!scale$overwrite) refuse_to_overwrite(scale$file, settings$call)
  remove_files(scale$file)
  write_store_record(paths$record, ledger, settings)
  descriptor <- big_matrix_descriptor(scale$file, task$rows, task$columns, dimnames)
  replace_file(paths$descriptor, serialize(descriptor, NULL), settings)
  rename_file(paths$partial, scale$file, settings$call)
  remove_files(paths$partial_record)
}

# bigmemory makes a descriptor only along with a new file.
big_matrix_descriptor <- function(file, rows, columns, dimnames) {
  # It keeps the bytes of a name, and drops its encoding.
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
