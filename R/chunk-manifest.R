# The manifest: a DCF file beside a result on disk, with the identity of the call, the columns that
# are finished and their checksums. Its fields are a stored format.

manifest_format <- "1"
identity_fields <- c("Function", "Data", "Arguments")

# The id in the name of a partial file: the time in microseconds. It is unique, since a lock lets
# only one call write a `file` at a time. So a worker that is still busy with an abandoned call
# cannot write into the values of a later one.
new_store_id <- function() {
  sprintf("%016.0f", floor(1e6 * as.double(Sys.time())))
}

is_store_id <- function(text) {
  grepl("^[0-9a-f]{16,}$", text, useBytes = TRUE)
}

format_manifest <- function(checkpoint) {
  fields <- c(
    Format = manifest_format, checkpoint$identity, Id = checkpoint$id, Warns = checkpoint$warns,
    Done = format_ranges(checkpoint$done),
    Checksums = toString(paste(names(checkpoint$checksums), checkpoint$checksums))
  )
  charToRaw(paste0(names(fields), ": ", fields, "\n", collapse = ""))
}

write_manifest <- function(file, checkpoint, settings) {
  paths <- store_paths(file)
  stage_file(paths$new_manifest, format_manifest(checkpoint), paths$partial_manifest, settings)
  rename_file(paths$new_manifest, paths$partial_manifest, settings$call)
}

# NULL if there is no manifest; list(fault) if it cannot be used; otherwise list(id, identity,
# warns, done, checksums). `done` is NULL unless it is valid for a result of this many columns.
read_manifest <- function(path, columns) {
  if (!file.exists(path)) {
    return(NULL)
  }
  wanted <- c("Format", identity_fields, "Id", "Warns", "Done", "Checksums")
  unreadable <- function(condition) stats::setNames(rep(NA_character_, length(wanted)), wanted)
  fields <- tryCatch(read.dcf(path, wanted)[1L, ], error = unreadable, warning = unreadable)
  if (isTRUE(fields[["Format"]] != manifest_format)) {
    return(list(fault = "in the format of a later gpustats, which can resume it"))
  }
  if (anyNA(fields[wanted != "Checksums"]) || !is_store_id(fields[["Id"]])) {
    return(list(fault = "whose record is damaged"))
  }
  # Version 0.1.0 wrote no checksums.
  checksums <- unlist(strsplit(stats::na.omit(fields[["Checksums"]]), ", ", fixed = TRUE))
  list(
    id = fields[["Id"]], identity = fields[identity_fields], warns = fields[["Warns"]] == "TRUE",
    done = parse_ranges(fields[["Done"]], columns),
    checksums = stats::setNames(sub(".* ", "", checksums), sub(" .*", "", checksums))
  )
}
