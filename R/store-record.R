# The record beside a result on disk, and small files that a kill cannot leave half written.

store_format <- "1"
identity_fields <- c("Function", "Data", "Arguments")

write_store_record <- function(path, ledger, settings) {
  fields <- c(
    Format = store_format, ledger$identity, Id = ledger$id, Warns = ledger$warns,
    Done = format_spans(ledger$done)
  )
  replace_file(path, charToRaw(paste0(names(fields), ": ", fields, "\n", collapse = "")), settings)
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
  if (anyNA(fields) || !grepl("^[0-9a-f]+$", fields[["Id"]], useBytes = TRUE)) {
    return(list(fault = "whose record is damaged"))
  }
  list(
    id = fields[["Id"]], identity = fields[identity_fields], warns = fields[["Warns"]] == "TRUE",
    done = parse_spans(fields[["Done"]], columns)
  )
}

replace_file <- function(path, bytes, settings) {
  fresh <- sprintf("%s.%d.new", path, Sys.getpid())
  on.exit(remove_files(fresh))
  run_on_host(settings = settings, function(run) {
    create_file_cpp(fresh, run)
    write_file_cpp(fresh, 0, bytes, length(bytes), FALSE, run)
    flush_file_cpp(fresh, run)
  })
  rename_file(fresh, path, settings$call)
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
