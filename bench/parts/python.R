# PyTorch's median seconds for an operation of pytorch.py, or NA where it cannot run.
pytorch_seconds <- function(operation, x, calls = 1L) {
  python_on_rows("pytorch.py", operation, x, calls)
}

peer_neighbour_seconds <- function(library, x) {
  python_on_rows("cpu_neighbours.py", library, x)
}

python_on_rows <- function(script, operation, x, ...) {
  file <- tempfile()
  on.exit(unlink(file))
  writeBin(as.double(t(x)), file)
  run_python(c(file.path("bench", script), operation, file, nrow(x), ...))
}

# The same for any script, on a dgCMatrix. The file holds its dimensions and its slots p, i and x.
python_seconds <- function(script, operation, x) {
  file <- tempfile()
  connection <- file(file, "wb")
  on.exit(unlink(file))
  for (slot in list(x@Dim, x@p, x@i, x@x)) writeBin(slot, connection)
  close(connection)
  run_python(c(file.path("bench", script), operation, file))
}

run_python <- function(args) {
  answer <- suppressWarnings(system2("python3", shQuote(c("-B", args)), stdout = TRUE))
  if (is.null(attr(answer, "status"))) as.double(answer) else NA_real_
}
