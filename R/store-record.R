# The record beside a result on disk, and small files that a kill cannot leave half written.

store_format <- "1"
identity_fields <- c("Function", "Data", "Arguments")

# No other run has this name for its values, so a worker that is still busy with one cannot spoil
# these. It leaves R's random numbers alone.
new_store_id <- function() {
  basename(tempfile(sprintf("%016.0f", 1e6 * now())))
}

is_store_id <- function(text) {
  grepl("^[0-9a-f]{16,}$", text, useBytes = TRUE)
}

format_store_record <- function(ledger) {
  fields <- c(
    Format = store_format, ledger$identity, Id = ledger$id, Warns = ledger$warns,
    Done = format_spans(ledger$done)
  )
  charToRaw(paste0(names(fields), ": ", fields, "\n", collapse = ""))
}

write_store_record <- function(path, ledger, settings) {
  replace_files(path, list(format_store_record(ledger)), settings)
}

# NULL if there is no record; list(fault); or list(id, identity, warns, done). `done` is NULL unless
# it fits a result of this many columns.
read_store_record <- function(path, columns) {
  if (!file.exists(path)) {
    return(NULL)
  }
  wanted <- c("Format", identity_fields, "Id", "Warns", "Done")
  unreadable <- function(condition) stats::setNames(rep(NA_character_, length(wanted)), wanted)
  fields <- tryCatch(read.dcf(path, wanted)[1L, ], error = unreadable, warning = unreadable)
  if (isTRUE(fields[["Format"]] != store_format)) {
    return(list(fault = "in the format of a later gpustats, which can resume it"))
  }
  if (anyNA(fields) || !is_store_id(fields[["Id"]])) {
    return(list(fault = "whose record is damaged"))
  }
  list(
    id = fields[["Id"]], identity = fields[identity_fields], warns = fields[["Warns"]] == "TRUE",
    done = parse_spans(fields[["Done"]], columns)
  )
}

# `contents` is a list of raw vectors. `first()` is called when they are all safely on the disk.
replace_files <- function(paths, contents, settings, first = function() NULL) {
  fresh <- sprintf("%s.%d.new", paths, Sys.getpid())
  on.exit(remove_files(fresh))
  for (i in seq_along(paths)) {
    run_on_host(settings = settings, function(run) {
      create_file_cpp(fresh[[i]], run)
      write_file_cpp(fresh[[i]], 0, contents[[i]], length(contents[[i]]), FALSE, run)
      flush_file_cpp(fresh[[i]], run)
    })
  }
  first()
  for (i in seq_along(paths)) rename_file(fresh[[i]], paths[[i]], settings$call)
}

# R warns of a failure, with the system's reason.
rename_file <- function(from, to, call) {
  tryCatch(file.rename(from, to), warning = function(failure) {
    stop_disk(call, paste0("R says: ", conditionMessage(failure), "."))
  })
}

remove_files <- function(paths) {
  unlink(unlist(paths), expand = FALSE)
}
