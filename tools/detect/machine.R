# All that configure learns of a machine comes through this list: that of this_machine(), and
#   run    function(command, args, timeout), giving list(ok, output)
#   r_cxx  R's C++17 compiler, as the words of a command
real_machine <- function() {
  c(this_machine(), list(run = run_command, r_cxx = r_compiler()))
}

run_command <- function(command, args = character(), timeout = 600) {
  log <- tempfile()
  on.exit(unlink(log))
  status <- suppressWarnings(if (.Platform$OS.type == "windows") {
    system2(command, shQuote(args), stdout = log, stderr = log, timeout = timeout)
  } else {
    # Given a timeout, system() rejects a command with bytes that are not text in this locale.
    Sys.setenv(GPUSTATS_COMMAND = paste(sh_words(c(command, args)), ">", sh_words(log), "2>&1"))
    system("eval \"exec $GPUSTATS_COMMAND\"", timeout = timeout)
  })
  output <- if (file.exists(log)) readLines(log, warn = FALSE) else character()
  if (l10n_info()[["UTF-8"]]) {
    # MSVC writes its messages in the console's code page.
    output <- iconv(output, "UTF-8", "UTF-8", sub = "?")
  }
  list(ok = status == 0L, output = output)
}

sh_words <- function(words) {
  paste(vapply(words, shQuote, "", type = "sh"), collapse = " ")
}

r_compiler <- function() {
  answer <- run_command(file.path(R.home("bin"), "R"), c("CMD", "config", "CXX17"))
  split_words(utils::tail(answer$output, 1L))
}

run_r_compiler <- function(machine, args) {
  machine$run(machine$r_cxx[[1L]], c(machine$r_cxx[-1L], args))
}

# Quotes may open in the middle of a word, as in -I"a b". A backslash is a letter like any other.
shell_word <- "([^[:space:]\"']|\"[^\"]*\"|'[^']*')+"

split_words <- function(text) {
  words <- as.character(unlist(regmatches(text, gregexpr(shell_word, text))))
  gsub("\"([^\"]*)\"|'([^']*)'", "\\1\\2", words)
}

# The pattern's group, from each line that matches.
matches <- function(lines, pattern) {
  sub(pattern, "\\1", grep(pattern, lines, value = TRUE))
}

# In binary mode, since on Windows too sh and make want bare line feeds.
write_file <- function(lines, path) {
  connection <- file(path, "wb")
  on.exit(close(connection))
  writeLines(lines, connection, useBytes = TRUE)
}
