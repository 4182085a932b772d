# R reads this file last. Any line of a computing function may be the one at which R runs out of
# memory, so each gets a handler around its body. A generic leaves that to its methods. A wrapper
# function would keep a reference to the result, which R would then copy at its first edit.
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
