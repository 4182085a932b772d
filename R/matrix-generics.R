# Adapts the exported S4 generics when the package is attached.

# Base R's diag(), rowSums(), sweep() and some others are not generic, so the package exports S4
# generics for them. Attached as they are, those would affect other code: they mask another
# package's function of the same name, and S4 dispatch strips the class from an error in an
# argument. So this puts adapted versions on the search path.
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

# A copy of `generic` that evaluates its first two arguments before dispatch, so that an error in
# them keeps its class.
eager_generic <- function(generic) {
  forcing <- lapply(lapply(utils::head(generic@signature, 2L), as.name), function(arg) {
    bquote(if (!missing(.(arg))) .(arg))
  })
  body <- as.call(c(quote(`{`), forcing, body(generic)))
  generic@.Data <- as.function(c(formals(generic), body), environment(generic))
  generic
}

# A function that calls our generic if any argument is a gpuMatrix, and otherwise the function that
# it masks.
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
