# The record beside a result on disk, and small files that a kill cannot leave half written.

manifest_format <- "1"
identity_fields <- c("Function", "Data", "Arguments")

# No other run has this name for its values, so a worker that is still busy with one cannot spoil
# these: runs of one file take turns, and this is the microsecond at which one began.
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

# NULL if there is no record; list(fault); or list(id, identity, warns, done, checksums). `done` is
# NULL unless it fits a result of this many columns.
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
  # Version 0.1.0 wrote none.
  checksums <- unlist(strsplit(stats::na.omit(fields[["Checksums"]]), ", ", fixed = TRUE))
  list(
    id = fields[["Id"]], identity = fields[identity_fields], warns = fields[["Warns"]] == "TRUE",
    done = parse_ranges(fields[["Done"]], columns),
    checksums = stats::setNames(sub(".* ", "", checksums), sub(" .*", "", checksums))
  )
}
