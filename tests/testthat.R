library(testthat)
library(gpustats)

test_check("gpustats")
