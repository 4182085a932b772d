# Base R does not let diag(), rowSums(), sweep() and some others have methods, so we export S4
# generics of them. As they are, those would change other code: they hide another package's function
# of the same name, and they strip the class from an error in an argument. So the search path gets
# adapted ones.
.onAttach <- function(libname, pkgname) {
  attached <- as.environment(paste0("package:", pkgname))
  for (name in intersect(ls(attached), ls(baseenv()))) {
    generic <- attached[[name]]
    if (!is(generic, "standardGeneric")) next
    masked <- masked_function(name, attached)
    # Generics that were made from base R's function share their methods.
    is_shared <- identical(masked, baseenv()[[name]]) || identical(attr(masked, "package"), "base")
    adapted <- if (is_shared) eager_generic(generic) else forwarder(name, generic, attached)
    attached[[name]] <- adapted
  }
}

masked_function <- function(name, attached) {
  get(name, parent.env(attached), mode = "function")
}

# The same generic, which evaluates its first two arguments before S4 dispatch can.
eager_generic <- function(generic) {
  forcing <- lapply(lapply(utils::head(generic@signature, 2L), as.name), function(arg) {
    bquote(if (!missing(.(arg))) .(arg))
  })
  body <- as.call(c(quote(`{`), forcing, body(generic)))
  generic@.Data <- as.function(c(formals(generic), body), environment(generic))
  generic
}

# It calls our generic for a gpuMatrix, and otherwise the function that it hides.
forwarder <- function(name, generic, attached) {
  list(name, generic, attached)
  function(...) {
    has_ours <- FALSE
    # An argument may be left empty, as in diag(, 3).
    for (dot in lapply(sprintf("..%d", seq_len(...length())), as.name)) {
      has_ours <- has_ours || !eval(call("missing", dot)) && is_gpu_matrix(eval(dot))
    }
    target <- if (has_ours) generic else masked_function(name, attached)
    # The target sees the caller's variables, as sweep() must, and its errors show its own name.
    scope <- list2env(stats::setNames(list(target), name), parent = parent.frame())
    as.function(c(formals(function(...) NULL), call(name, quote(...))), scope)(...)
  }
}
