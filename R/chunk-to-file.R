# Computes a result into a file, and resumes an unfinished one. docs/scaling.md describes the files.

# File systems allow names of 255 bytes, and the name of the partial file is 25 longer than `file`.
max_name_bytes <- 230L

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
  file <- file.path(folder, basename(file))
  name_bytes <- nchar(basename(file), "bytes")
  if (name_bytes > max_name_bytes) {
    stop_argument(
      call, "The name of `file` has %d bytes, and the limit is %d. Choose a shorter name.",
      name_bytes, max_name_bytes
    )
  }
  folders <- Filter(dir.exists, c(file, store_paths(file)))
  if (length(folders) > 0L || folder == "/dev") {
    culprit <- c(folders, file)[[1L]]
    stop_argument(call, "\"%s\" is a folder or a device. Choose another `file`.", culprit)
  }
  if (isTRUE(nzchar(Sys.readlink(file), keepNA = TRUE))) {
    stop_argument(call, "`file` is a link. Pass the path it leads to, \"%s\".", Sys.readlink(file))
  }
  if (!overwrite) refuse_to_overwrite(file, call)
  file
}

store_paths <- function(file) {
  suffixes <- c(
    descriptor = ".desc", manifest = ".gpustats",
    partial_manifest = ".partial.gpustats", lock = ".partial.lock",
    new_descriptor = ".partial.desc.next", new_manifest = ".partial.record.next",
    old_descriptor = ".partial.desc.old", old_values = ".gpustats.old"
  )
  lapply(suffixes, function(suffix) paste0(file, suffix))
}

partial_path <- function(file, id) {
  paste0(file, ".partial.", id)
}

# Every partial file of values for `file`, whether or not a manifest still names it.
list_partials <- function(file) {
  names <- list.files(dirname(file), all.files = TRUE)
  prefix <- partial_path(basename(file), "")
  ids <- sub(prefix, "", names[startsWith(names, prefix)], fixed = TRUE, useBytes = TRUE)
  vapply(ids[is_store_id(ids)], partial_path, "", file = file)
}

refuse_to_overwrite <- function(file, call) {
  paths <- store_paths(file)
  ours <- !is.null(read_manifest(paths$manifest, Inf)$id)
  # Our own descriptor and manifest may be overwritten once their values have been deleted.
  in_the_way <- Filter(file.exists, c(file, if (!ours) paths[c("descriptor", "manifest")]))
  if (length(in_the_way) == 0L) {
    return()
  }
  advice <- if (file.exists(paths$partial_manifest)) {
    "A call that was to replace it is unfinished. "
  } else if (ours) {
    sprintf("Open it with bigmemory::attach.big.matrix(%s). ", deparse1(paths$descriptor))
  }
  stop_argument(
    call, "\"%s\" exists. %sTo replace it pass `overwrite = TRUE`, or choose another `file`.",
    in_the_way[[1L]], paste0(advice, "")
  )
}

# Computes `task`, which must not be triangular, into `chunking$file`. Returns list(matrix, warns).
store_chunks <- function(task, dimnames, identity, chunking, settings) {
  call <- settings$call
  if (task$rows == 0 || task$columns == 0) {
    stop_argument(call, "The result is empty, which a big.matrix cannot be. Leave out `file`.")
  }
  paths <- store_paths(chunking$file)
  unlock <- lock_store(chunking$file, settings)
  on.exit(unlock())
  checkpoint <- open_store(task, identity, chunking, settings)
  task$path <- partial_path(chunking$file, checkpoint$id)
  on.exit(add = TRUE, after = FALSE, {
    if (nrow(checkpoint$done) == 0L) remove_files(c(task$path, paths$partial_manifest))
  })
  checkpoint$save <- function(chunk = NULL) {
    checkpoint$checksums <- c(checkpoint$checksums, chunk$checksums)
    write_manifest(chunking$file, checkpoint, settings)
  }
  checkpoint$keep <- function() "What was done is kept on disk."
  if (nrow(checkpoint$done) == 0L) {
    checkpoint$save()
    run_on_host(function(ctx) create_file_cpp(task$path, ctx), settings)
    copy_permissions(chunking$file, task$path, more = "600")
  }
  run_chunks(task, checkpoint, chunking$workers, settings)
  with_resume_hint(checkpoint, publish(task, dimnames, checkpoint, chunking, settings))
  list(matrix = bigmemory::attach.big.matrix(paths$descriptor), warns = checkpoint$warns)
}

# Locks `file` against other calls, and returns a function that unlocks it. The lock also ends with
# the process.
lock_store <- function(file, settings) {
  paths <- store_paths(file)
  lock <- run_on_host(function(ctx) lock_file_cpp(paths$lock, ctx), settings)
  if (is.null(lock)) {
    stop_argument(
      settings$call, "Another call is writing \"%s\". Let it end, or choose another `file`.", file
    )
  }
  function() {
    remove_files(paths[c("new_descriptor", "new_manifest", "old_descriptor")])
    unlock_file_cpp(lock)
    remove_files(paths$lock)
  }
}

# The checkpoint of the unfinished result that this call resumes, or else a new checkpoint.
open_store <- function(task, identity, chunking, settings) {
  call <- settings$call
  earlier <- read_manifest(store_paths(chunking$file)$partial_manifest, task$columns)
  partial <- partial_path(chunking$file, earlier$id)
  obstacle <- if (!is.null(earlier)) obstacle_to_resuming(earlier, identity, partial, task)
  if (!is.null(obstacle) && !chunking$overwrite) {
    stop_argument(
      call, "`file`, \"%s\", has an unfinished result %s. %s", chunking$file, obstacle,
      "To discard it pass `overwrite = TRUE`, or choose another `file`."
    )
  }
  if (is.null(obstacle) && length(earlier$done) > 0L && file.exists(partial)) {
    done <- 8 * task$rows * count_columns(earlier$done)
    require_disk(task, max(stored_bytes_cpp(partial), done), chunking$file, call)
    return(list2env(without_damaged_panels(earlier, partial, task, settings)))
  }
  abandoned <- list_partials(chunking$file)
  require_disk(task, sum(vapply(abandoned, stored_bytes_cpp, 0)), chunking$file, call)
  remove_files(abandoned)
  list2env(list(id = new_store_id(), identity = identity, done = no_ranges, warns = FALSE))
}

# `manifest`, with the panels that no longer match their checksums taken out of `done`.
without_damaged_panels <- function(manifest, partial, task, settings) {
  for (name in names(manifest$checksums)) {
    range <- parse_ranges(name, max(manifest$done, 0))
    if (length(range) != 2L) next
    values <- new_result(task$rows * count_columns(range), NULL, settings$call, "A panel")
    offset <- 8 * task$rows * range[[1L]]
    run_on_host(function(ctx) read_file_cpp(partial, offset, values, ctx), settings)
    if (fingerprint(values, length(values), settings) != manifest$checksums[[name]]) {
      left <- rbind(complement_ranges(manifest$done, task$columns), range)
      manifest$done <- complement_ranges(left, task$columns)
      manifest$checksums <- manifest$checksums[names(manifest$checksums) != name]
    }
  }
  manifest
}

# Why this call cannot resume the `earlier` manifest, as part of a sentence. NULL if it can, or if
# the values have been deleted and so there is nothing to lose.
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

# Checks the free disk space. `taken` bytes already belong to the result, or are about to be freed.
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
