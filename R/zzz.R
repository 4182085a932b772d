# Wraps the body of each computing function in stop_if_out_of_memory(), since R may run out of
# memory at any line. This file is named so that R reads it last, when all are defined.
#
# A generic leaves the handler to its methods. The body is rewritten because a wrapper function
# would keep a reference to the result, which R would then copy when the user first modifies it.
local({
  package <- parent.env(environment())
  for (name in ls(package, pattern = "^[cg]pu[A-Z]")) {
    fun <- package[[name]]
    if ("precision" %in% names(formals(fun)) && !"UseMethod" %in% all.names(body(fun))) {
      body(fun) <- bquote(withCallingHandlers(.(body(fun)), error = stop_if_out_of_memory))
      package[[name]] <- fun
    }
  }
})
