# On a slow machine a bar would come among the messages that tests compare.
withr::local_options(cli.progress_show_after = 1e6, .local_envir = testthat::teardown_env())

# A GPU that is fast in double would otherwise run no kernel of single precision.
local_state("always_single", TRUE, testthat::teardown_env())
