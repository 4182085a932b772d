# PyTorch's median seconds for an operation of pytorch.py, or NA where it cannot run.
pytorch_seconds <- function(operation, x, calls = 1L) {
  file <- tempfile()
  on.exit(unlink(file))
  writeBin(as.double(t(x)), file)
  args <- c("bench/pytorch.py", operation, file, nrow(x), calls)
  answer <- suppressWarnings(system2("python3", shQuote(args), stdout = TRUE))
  if (is.null(attr(answer, "status"))) as.double(answer) else NA_real_
}
