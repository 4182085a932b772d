array_bytes_held <- function() gpustats:::gpu_usage_cpp()[["arrays"]]

test_each_device("saveRDS() keeps the values, in a form that needs no GPU", {
  x <- scale(sprinkle(named_matrix(20, 4), 0.1, NA))
  file <- withr::local_tempfile()
  saveRDS(list(gpuMatrix(x) + 0, gpuMatrix(x) > 0), file)
  read <- readRDS(file)
  expect_identical(lapply(read, as.matrix), list(x, x > 0))
  expect_false(is_resident(read[[1]]))
  expect_identical(as.matrix(read[[2]] + read[[2]]), (x > 0) + (x > 0))
  expect_identical(is_resident(gpuMatrix(read[[1]])), device == "cuda")
  output <- in_new_process(shell = "export CUDA_VISIBLE_DEVICES=", bquote({
    cat(sum(readRDS(.(file))[[2]], na.rm = TRUE))
  }))
  expect_identical(output[[length(output)]], format(sum(x > 0, na.rm = TRUE)))
})

test_that("a matrix that an earlier version saved still opens", {
  x <- matrix(c(1.5, NA, -3, 4), 2, dimnames = list(c("a", "b"), NULL))
  stored <- readRDS(test_path("gpu-matrix.rds"))
  expect_identical(lapply(stored, as.matrix), list(x, x > 0))
  expect_identical(colSums(stored[[1]] * stored[[2]]), colSums(x * (x > 0)))
})

test_each_device("a worker gets its values, and sends them back", {
  skip_on_os("windows")
  withr::local_envvar(R_LIBS = paste(.libPaths(), collapse = ":"), R_TESTS = "")
  cluster <- parallel::makeCluster(1)
  withr::defer(parallel::stopCluster(cluster))
  x <- named_matrix(9, 9)
  square <- function(held) gpustats::gpuMatrix(held) %*% held
  environment(square) <- globalenv()
  expect_close(as.matrix(parallel::clusterCall(cluster, square, gpuMatrix(x))[[1]]), x %*% x)
})

test_each_device("in a forked child, one that is on the GPU gives a clear error", {
  output <- in_new_process(bquote({
    library(gpustats)
    held <- gpuMatrix(diag(3), device = .(device))
    garbage <- held + 1
    uses <- alist(
      held %*% held, sum(held), as.matrix(held), held[1, ], gpuDist(held), gpuQr(held),
      gpuMatrix(held), serialize(held, NULL)
    )
    in_child <- function(use) {
      rm(garbage, envir = globalenv())
      gc()
      said <- tryCatch(!is.null(eval(use)), gpustats_error_device = conditionMessage)
      if (isTRUE(said)) "works" else if (grepl("forked child.*as.matrix", said)) "refused"
    }
    answers <- parallel::mclapply(uses, in_child, mc.cores = 2, mc.preschedule = FALSE)
    cat(unique(vapply(answers, toString, "")), sum(held + garbage))
  }))
  expect_identical(output, paste(if (device == "cuda") "refused" else "works", 15))
})

test_each_device("it outlasts unloading the package and its library", {
  output <- in_new_process(bquote({
    held <- gpustats::gpuMatrix(diag(3), device = .(device))
    garbage <- held + 1
    path <- system.file(package = "gpustats")
    unloadNamespace("gpustats")
    library.dynam.unload("gpustats", path)
    rm(garbage)
    invisible(gc())
    library(gpustats)
    copy <- unserialize(serialize(held, NULL))
    cat(sum(held %*% held + copy), gpustats:::is_resident(held))
    rm(held)
    invisible(gc())
    invisible(gc())
    cat("", gpustats:::gpu_usage_cpp()[["arrays"]])
  }))
  expect_identical(output, paste(6, device == "cuda", 0))
})

test_that("temporaries of ten times the GPU's memory need no gc()", {
  skip_without_gpu()
  withr::local_options(gpustats.device = "cuda")
  total <- gpustats:::gpu_usage_cpp()[["total"]]
  edge <- floor(sqrt(total / 8 / 50))
  ones <- gpuMatrix(rep(1, edge))
  x <- tcrossprod(ones)
  most <- 0
  for (i in 1:255) {
    x <- x + 2 - 1
    most <- max(most, array_bytes_held())
  }
  expect_identical(range(x), c(256, 256))
  expect_lte(most, total)
  rm(x)
  gc()
  expect_lt(array_bytes_held(), 8 * edge^2)
})

test_that("garbage makes way for any job, and living matrices that fill the GPU are an error", {
  skip_without_gpu()
  withr::local_options(gpustats.device = "cuda")
  ones <- gpuMatrix(rep(1, floor(sqrt(gpustats:::gpu_usage_cpp()[["total"]] / 8 / 7))))
  living <- list()
  expect_error(
    for (i in 1:8) living[[i]] <- tcrossprod(ones),
    "remove gpuMatrix objects",
    class = "gpustats_error_memory"
  )
  expect_identical(max(living[[1]][1:2, 1:2]), 1)
  # They have survived a full collection, so only another frees them.
  rm(living)
  expect_identical(tcrossprod(ones)[1, 1], 1)
  gc()
})

test_that("`device = \"cpu\"` keeps a matrix and its operators off the GPU", {
  skip_without_gpu()
  withr::local_options(gpustats.device = "cuda")
  held <- gpuMatrix(diag(3), device = "cpu")
  expect_false(is_resident(solve(held %*% held + 1)))
  expect_true(is_resident(held %*% gpuMatrix(diag(3))))
  withr::local_options(gpustats.device = "cpu")
  expect_true(is_resident(gpuMatrix(diag(3), device = "cuda") + 1))
})

test_that("distances and factorisations read it where it lies, whatever its size", {
  skip_without_gpu()
  withr::local_seed(1)
  x <- normal_matrix(150, 9)
  held <- gpuMatrix(x)
  withr::local_options(gpustats.verbose = TRUE)
  devices <- function(code) sub(".*ran on (cuda|cpu).*", "\\1", capture_messages(code))
  expect_identical(devices(distances <- gpuDist(held)), "cuda")
  expect_identical(c(distances), c(dist(x)))
  expect_identical(devices(gpuDistClust(held)), "cuda")
  expect_identical(devices(gpuSvd(held)), "cuda")
  # This one starts from a copy on the host.
  expect_identical(devices(gpuDist(held, "binary")), c("cuda", "cpu"))
})
