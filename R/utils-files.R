# File operations. A file is replaced atomically by stage_file() and then rename_file().

# Writes raw `contents` to `path` and flushes them, with the permissions of `target`, the file that
# they will replace.
stage_file <- function(path, contents, target, settings) {
  remove_files(path)
  run_on_host(settings = settings, function(ctx) {
    create_file_cpp(path, ctx)
    write_file_cpp(path, 0, contents, length(contents), FALSE, ctx)
    flush_file_cpp(path, ctx)
  })
  copy_permissions(target, path)
}

# If `from` exists, gives `to` its permissions, plus the bits of `more`.
copy_permissions <- function(from, to, more = "0") {
  if (file.exists(from)) Sys.chmod(to, file.mode(from) | more, use_umask = FALSE)
}

# file.rename() reports a failure by a warning, which has the system's reason.
rename_file <- function(from, to, call) {
  tryCatch(file.rename(from, to), warning = function(failure) {
    remedy <- "Close whatever has that file open, such as a big.matrix, or choose another `file`."
    stop_disk(call, paste0("R says: ", conditionMessage(failure), "."), remedy)
  })
}

remove_files <- function(paths) {
  unlink(unlist(paths), expand = FALSE)
}
