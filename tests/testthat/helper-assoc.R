# Shared by the tests of gpuRowTtest() and gpuCorPerm().

# The value of `code` under a fixed seed, and the generator's state afterwards.
under_seed <- function(code) withr::with_seed(7, list(code, get(".Random.seed", globalenv())))
