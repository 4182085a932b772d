# The identity of a call, which decides whether it may resume an unfinished result. It is stored in
# the manifest, so its text must not change between versions.

# The function, the data and the arguments that determine a result, as named text. `sets` is a list
# of matrices.
identify_call <- function(name, sets, arguments, settings) {
  data <- vapply(sets, function(x) {
    sprintf("%d x %d %s", nrow(x), ncol(x), fingerprint(x, length(x), settings))
  }, "")
  arguments <- c(arguments, precision = settings$precision)
  texts <- vapply(arguments, function(x) if (is.double(x)) sprintf("%.17g", x) else paste(x), "")
  c(Function = name, Data = toString(data), Arguments = toString(paste(names(texts), "=", texts)))
}

# A non-cryptographic hash of the first `count` values, in hexadecimal.
fingerprint <- function(x, count, settings) {
  quarters <- run_on_host(function(ctx) fingerprint_cpp(x, count, ctx), settings)
  paste(sprintf("%04x", quarters), collapse = "")
}
