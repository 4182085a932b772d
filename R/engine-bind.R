# R reads this file before those of the two engines, which call its function.

# Makes a function(state) that returns an engine: the `operations`, which are code for functions,
# each with the state as its first argument. This runs as the package is built, so that making an
# engine only makes its closures. Each forces its arguments first, or their arrays would be freed
# with that operation's temporaries.
engine_maker <- function(operations) {
  bound <- lapply(operations, function(operation) {
    bquote(function(...) {
      list(...)
      .(operation)(state, ...)
    })
  })
  eval(bquote(function(state) list(..(bound), state = state), splice = TRUE), topenv())
}
