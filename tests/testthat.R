library(testthat)
library(gpustats)

test_check("gpustats", filter = Sys.getenv("GPUSTATS_TEST_FILTER", "."))
