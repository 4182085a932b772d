# The rows of a checklist.

# `status` is "ok", "note" or "failed". Only a failure has a remedy.
finding <- function(check, status, text, remedy = NA_character_) {
  if (length(text) > 0L) data.frame(check = check, status = status, finding = text, remedy = remedy)
}

failed <- function(check, text, remedy) {
  finding(check, "failed", text, remedy)
}

# Our errors end with their remedy.
failed_with <- function(check, message) {
  sentences <- "^(.*[.]) (.*)$"
  part <- function(which) sub(sentences, which, message, useBytes = TRUE)
  failed(check, part("\\1"), part("\\2"))
}

as_sentences <- function(findings) {
  paste0(findings$finding, ifelse(is.na(findings$remedy), "", paste0(" ", findings$remedy)))
}

print_checklist <- function(findings) {
  marks <- c(
    ok = cli::col_green(cli::symbol$tick), note = cli::col_cyan(cli::symbol$info),
    failed = cli::col_red(cli::symbol$cross)
  )
  writeLines(paste(marks[findings$status], format(findings$check), as_sentences(findings)))
}
