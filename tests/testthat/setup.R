# On a slow machine a bar would come among the messages that tests compare.
withr::local_options(cli.progress_show_after = 1e6, .local_envir = testthat::teardown_env())
