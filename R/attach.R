# Base R does not let diag(), rowSums(), sweep() and some others have methods, so we export S4 generics
# of them. On the search path those would hide the functions of the same name in other packages, and
# would strip the class from any error in their arguments. There each gets a plain function instead.
.onAttach <- function(libname, pkgname) {
  attached <- as.environment(paste0("package:", pkgname))
  for (name in intersect(ls(attached), ls(baseenv()))) {
    if (is(attached[[name]], "standardGeneric")) {
      attached[[name]] <- forwarder(name, attached[[name]], attached)
    }
  }
}

# It calls what `name` would be if we were not attached, or our generic in place of base R's.
forwarder <- function(name, generic, attached) {
  list(name, generic, attached)
  function(...) {
    has_ours <- FALSE
    # This evaluates every argument that is not left empty, before S4 can.
    for (dot in lapply(sprintf("..%d", seq_len(...length())), as.name)) {
      has_ours <- !eval(call("missing", dot)) && is_gpu_matrix(eval(dot)) || has_ours
    }
    hidden <- get0(name, parent.env(attached), mode = "function", ifnotfound = generic)
    target <- if (has_ours || identical(hidden, baseenv()[[name]])) generic else hidden
    # The target sees the caller's variables, as sweep() must, and its errors show its own name.
    scope <- list2env(stats::setNames(list(target), name), parent = parent.frame())
    as.function(c(alist(... = ), call(name, quote(...))), scope)(...)
  }
}
