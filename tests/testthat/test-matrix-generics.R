# Loading and attaching the package must change nothing for other code.

test_that("other packages' classes keep their methods, in either order of attaching", {
  skip_if(system.file(package = "DelayedArray") == "")
  for (order in list(c("DelayedArray", "gpustats"), c("gpustats", "DelayedArray"))) {
    said <- in_new_process(bquote({
      for (name in .(order)) suppressMessages(library(name, character.only = TRUE))
      x <- diag(4) + 1:4
      calls <- alist(
        sweep(m, 2, 1:4), rowSums(m), colSums(m), rowMeans(m), colMeans(m), crossprod(m), drop(m)
      )
      is_right <- function(call, m) {
        all.equal(c(as.matrix(eval(call))), c(eval(call, list(m = x), baseenv())))
      }
      held <- c(list(DelayedArray(x)), if (.(order[[2]]) == "gpustats") list(gpuMatrix(x)))
      cat(unique(unlist(lapply(c(list(Matrix(x)), held), function(m) lapply(calls, is_right, m)))))
    }))
    expect_identical(said, "TRUE", info = order[[1]])
  }
})

test_that("Matrix keeps its methods, also when it was loaded first", {
  skip_if_not_installed("Matrix")
  said <- in_new_process(quote({
    library(Matrix)
    m <- Matrix(c(2, 1, 1, 3), 2)
    generics <- c("norm", "diag", "drop", "solve", "rowSums", "colMeans", "crossprod", "tcrossprod")
    answers <- function() lapply(generics, function(name) get(name)(m))
    before <- answers()
    library(gpustats)
    cat(identical(answers(), before), norm(gpuMatrix(as.matrix(m))), norm(as.matrix(m)))
  }))
  expect_identical(said, "TRUE 4 4")
})

test_that("base R's functions behave as before, and errors in their arguments keep their class", {
  said <- in_new_process(quote({
    library(gpustats)
    caught <- function(f) tryCatch(f(gpuSolve(matrix(0, 2, 2))), gpustats_error = function(e) TRUE)
    cat(vapply(c(diag, drop, rowSums, colMeans, sweep, solve, norm, crossprod), caught, NA), "")
    local_function <- function() {
      twice <- function(a, b) 2 * a
      sweep(diag(2), 1, 0:1, "twice")
    }
    setClass("own", representation(a = "numeric"))
    suppressMessages(setMethod("diag", "own", function(x, nrow, ncol, names) "own"))
    cat(
      identical(diag(, 2), base::diag(2)), identical(local_function(), 2 * base::diag(2)),
      diag(new("own")) == "own", all(sweep(MARGIN = 1, STATS = 1:2, x = gpuMatrix(1:2)) == 0)
    )
  }))
  expect_identical(said, paste(rep(TRUE, 12), collapse = " "))
})

test_that("a call leaves the thresholds of malloc as they were", {
  skip_if_not(file.exists("/proc/self/status"))
  resident_after <- function(first) {
    as.double(in_new_process(bquote({
      library(gpustats)
      invisible(.(first))
      vectors <- lapply(1:15, function(i) double(2.5e6) + i)
      kept <- double(1e5)
      rm(vectors)
      invisible(gc())
      cat(gsub("[^0-9]", "", grep("^VmRSS", readLines("/proc/self/status"), value = TRUE)))
    })))
  }
  expect_lt(resident_after(quote(gpuDist(1:3, device = "cpu"))), resident_after(NULL) + 5e4)
})
