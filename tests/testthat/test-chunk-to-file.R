withr::local_options(warnPartialMatchDollar = TRUE)
points <- withr::with_seed(1, normal_matrix(90, 7))
rownames(points) <- paste0("p", 1:90)
square <- function(x, ...) as.matrix(gpuDist(x, ...))
# Panels of ten columns.
withr::local_options(gpustats.memory = 8 * 90 * 10)

test_each_device("distances on disk are those in memory, in every metric", {
  file <- local_result_file()
  withr::local_options(gpustats.memory = 8 * 90 * 35)
  for (method in every_metric()) {
    x <- sprinkle(data_for(method, 90, 7), values = NA)
    stored <- quietly(gpuDist(x, method, 3, file = file, overwrite = TRUE))
    expect_identical(whole(stored), unname(quietly(square(x, method, 3))), info = method)
  }
  y <- grid_matrix(200, 7)
  stored <- gpuCrossDist(points, y, "manhattan", file = file, overwrite = TRUE)
  expect_identical(whole(stored), gpuCrossDist(points, y, "manhattan"))
})

test_each_device("correlations on disk follow cor(), warnings included", {
  file <- local_result_file()
  withr::local_options(gpustats.memory = 8 * 70 * 30)
  x <- sprinkle(grid_matrix(12, 70), 0.01, NA)
  x[, 50] <- 1
  colnames(x) <- paste0("v", 1:70)
  cases <- expand.grid(
    method = c("pearson", "spearman", "kendall"), use = c("everything", "complete", "pairwise"),
    alone = c(TRUE, FALSE), stringsAsFactors = FALSE
  )
  for (case in split(cases, seq_len(nrow(cases)))) {
    y <- if (!case$alone) x[12:1, 70:6]
    expected <- with_warnings(cor(x, y, case$use, case$method))
    unlink(file)
    stored <- with_warnings(whole(gpuCor(x, y, case$use, case$method, file = file)))
    expect_close(stored, expected, 1e-12, toString(case))
  }
})

test_each_device("odd shapes, a gpuMatrix and single precision go to disk as to memory", {
  stored <- function(f, ...) whole(f(..., file = local_result_file()))
  expect_identical(stored(gpuDist, 5), matrix(0))
  expect_identical(stored(gpuDist, matrix(0, 2, 0)), matrix(c(0, NA, NA, 0), 2))
  expect_identical(stored(gpuCor, 1:3, 3:1), matrix(-1))
  expect_identical(stored(gpuCor, matrix(1:2, 1)), matrix(NA_real_, 2, 2))
  resident <- withr::with_options(list(gpustats.memory = NULL), gpuMatrix(points))
  expect_identical(stored(gpuDist, resident), square(points))
  # One value that a float cannot hold puts every panel in double.
  y <- replace(points, 90, 1e100)
  expect_identical(stored(gpuCrossDist, points, y, precision = "single"), gpuCrossDist(points, y))
  expect_warning(stored(gpuDist, replace(points, 1, Inf), "binary"), "non-finite values as NA")
  expect_refused(stored(gpuDist, points[0, ]), "empty")
})

test_that("the result is a big.matrix with names, which opens again wherever it is moved", {
  file <- local_result_file("a b's \"{c}\" * %s.bk")
  labels <- c("a\"b", "c\nd", "", if (l10n_info()[["UTF-8"]]) c("\u00e9\u6f22", "\u00e9"))
  x <- matrix(seq_along(labels), dimnames = list(labels, NULL))
  rownames(x)[nrow(x)] <- iconv(labels[[nrow(x)]], "UTF-8", "latin1")
  withr::with_dir(dirname(file), stored <- gpuDist(x, file = basename(file)))
  expect_true(bigmemory::is.filebacked(stored))
  expect_identical(dimnames(stored), list(labels, labels))
  expect_setequal(files_beside(file), paste0(basename(file), c("", ".desc", ".gpustats")))

  moved <- local_result_file(basename(file))
  file.rename(paste0(file, c("", ".desc")), paste0(moved, c("", ".desc")))
  expect_identical(whole(bigmemory::attach.big.matrix(paste0(moved, ".desc"))), as.matrix(dist(x)))
})

test_that("what is at `file` is replaced only when asked, and only by a whole result", {
  file <- local_result_file()
  for (theirs in paste0(file, c("", ".desc", ".gpustats"))) {
    writeLines("mine", theirs)
    expect_refused(gpuDist(points, file = file), "exists.*`overwrite = TRUE`")
    expect_identical(readLines(theirs), "mine")
    unlink(theirs)
  }
  gpuDist(points, file = file)
  expect_refused(gpuDist(points, file = file), "attach.big.matrix.*`overwrite = TRUE`")
  expect_refused(gpuDist(points, "none", file = file, overwrite = TRUE), "`method`")
  leave_unfinished(gpuDist(points, "maximum", file = file, overwrite = TRUE))
  expect_refused(gpuDist(points, "maximum", file = file), "replace it is unfinished")
  full <- hook("create_file_cpp", quote(if (grepl("[.]desc[.]", arguments[[1]])) {
    gpustats:::stop_disk(NULL, "Full.")
  }))
  expect_error(
    with_hooks(c(full), gpuDist(points, "maximum", file = file, overwrite = TRUE)), "Full.*kept"
  )
  expect_identical(whole(bigmemory::attach.big.matrix(paste0(file, ".desc"))), square(points))

  replaced <- with_report(gpuDist(points, "maximum", file = file, overwrite = TRUE))
  expect_match(replaced$report, "An earlier call: 100.0%", all = FALSE)
  expect_identical(whole(replaced$value), square(points, "maximum"))
  unlink(file)
  expect_identical(whole(gpuDist(points, file = file)), square(points))
})

test_that("a file that appears during the job is left alone", {
  file <- local_result_file()
  appear <- hook("compute_panel", bquote(writeLines("mine", .(file))))
  expect_refused(with_hooks(c(appear), gpuDist(points, file = file)), "exists")
  expect_identical(readLines(file), "mine")
})

test_that("a second call for a file is refused while the first is running", {
  file <- local_result_file()
  second <- hook("compute_panel", bquote(if (count == 1) {
    expect_refused(gpuDist(1:3, file = .(file), overwrite = TRUE), "Another call is writing")
  }))
  expect_identical(whole(with_hooks(c(second), gpuDist(points, file = file))), square(points))
})

test_that("a bad `file` is refused, and a failure before any chunk leaves nothing", {
  file <- local_result_file()
  for (bad in list(1, NA_character_, "", c("a", "b"), paste0(file, "/"))) {
    expect_refused(gpuDist(points, file = bad), "`file` must be the path of one file")
  }
  expect_refused(gpuDist(points, file = file.path(file, "a")), "not a folder. Create")
  expect_refused(gpuDist(points, file = dirname(file), overwrite = TRUE), "is a folder")
  link <- local_result_file()
  if (file.symlink(file, link)) expect_refused(gpuDist(points, file = link), "is a link")
  expect_refused(gpuCor(points, file = file, overwrite = "yes"), "`overwrite`")
  expect_error(
    gpuDist(numeric(2e7), file = file), "x 20,000,000, would take 3.2 PB, but .* has room",
    class = "gpustats_error_disk"
  )
  fail <- hook("compute_panel", quote(stop("no")))
  expect_error(with_hooks(c(fail), gpuDist(points, file = file)), "no")
  expect_length(files_beside(file), 0)
})

test_each_device("after Ctrl-C there is no result, and the same call does only the rest", {
  file <- local_result_file()
  x <- grid_matrix(12, 90)
  x[, 1] <- 1
  withr::local_options(gpustats.memory = 8 * 90 * 20)
  leave_unfinished(gpuCor(x[, -1], x, file = file))
  expect_setequal(files_beside(file), paste0("result.bk.partial.", c("ID", "gpustats")))
  # Only the first panel has the constant column.
  again <- with_warnings(with_report(gpuCor(x[, -1], x + 0, file = file, device = "cpu")))
  expect_match(again$value$report, "An earlier call: 44.4%", all = FALSE)
  expect_identical(again$warnings, "the standard deviation is zero")
  expect_close(whole(again$value$value), suppressWarnings(cor(x[, -1], x)), 1e-12)
  expect_setequal(files_beside(file), paste0("result.bk", c("", ".desc", ".gpustats")))
})

test_that("other data or arguments do not resume it, and leave it as it was", {
  file <- local_result_file()
  x <- replace(points, 1, NA)
  leave_unfinished(gpuDist(x, "minkowski", 3, file = file))
  before <- tools::md5sum(list.files(dirname(file), full.names = TRUE))
  others <- list(
    replace(x, 630, x[[630]] * (1 + 2^-52)), x[c(2, 1, 3:90), ], replace(x, 1, NaN), x[-1, ],
    matrix(x, 45)
  )
  for (other in others) expect_refused(gpuDist(other, "minkowski", 3, file = file), "other data")
  expect_refused(gpuDist(x, "minkowski", 3.5, file = file), "other arguments: .*p = 3,")
  expect_refused(gpuDist(x, "minkowski", 3, precision = "single", file = file), "other arguments")
  expect_refused(gpuCrossDist(x, x, "minkowski", 3, file = file), "of gpuDist[(][)]")
  expect_identical(tools::md5sum(list.files(dirname(file), full.names = TRUE)), before)

  expect_identical(whole(gpuDist(points, file = file, overwrite = TRUE)), square(points))
  expect_length(files_beside(file), 3)
})

test_that("an unfinished result that is damaged, or of a later format, is refused", {
  file <- local_result_file()
  leave_unfinished(gpuDist(points, file = file))
  manifest <- paste0(file, ".partial.gpustats")
  lines <- readLines(manifest)
  refused_with <- function(changed, pattern) {
    writeLines(changed, manifest)
    expect_refused(gpuDist(points, file = file), pattern)
  }
  refused_with(sub("Format: 1", "Format: 2", lines), "a later gpustats")
  for (done in c("1-91", "0-5", "11-20, 1-5", "1-20, 15-30", "1-", "all")) {
    refused_with(sub("Done: .*", paste("Done:", done), lines), "damaged")
  }
  for (changed in list(character(), "junk", lines[-2], sub("Id: ", "Id: ../", lines))) {
    refused_with(changed, "damaged")
  }
  values <- setdiff(list.files(dirname(file), full.names = TRUE), manifest)
  writeBin(1, values)
  refused_with(lines, "cut short")
  unlink(values)
  expect_identical(whole(gpuDist(points, "maximum", file = file)), square(points, "maximum"))

  writeBin(1, values)
  writeLines("junk", manifest)
  gpuDist(points, file = file, overwrite = TRUE)
  expect_setequal(files_beside(file), paste0("result.bk", c("", ".desc", ".gpustats")))
})

test_that("results stored in format 1 open, and resume", {
  folder <- dirname(local_result_file())
  file.copy(list.files(test_path("format-1"), full.names = TRUE), folder)
  x <- replace(as.matrix(USArrests[1:6, ]), 2, NA)
  expected <- as.matrix(dist(x, "manhattan"))
  opened <- bigmemory::attach.big.matrix(file.path(folder, "whole.bk.desc"))
  expect_identical(whole(opened), expected)
  resumed <- with_report(gpuDist(x, "manhattan", file = file.path(folder, "broken.bk")))
  expect_match(resumed$report, "An earlier call: 66.7%", all = FALSE)
  expect_identical(whole(resumed$value), expected)
})

test_that("after kill -9 the same call resumes, in another process", {
  file <- local_result_file()
  saveRDS(points, paste0(file, ".rds"))
  # Its third panel is written, but not yet recorded.
  suppressWarnings(in_new_process(bquote({
    options(gpustats.memory = 8 * 90 * 10)
    .(short_chunks)
    .(hook("write_manifest", bquote(if (count == 4) .(die))))
    gpustats::gpuDist(readRDS(.(paste0(file, ".rds"))), file = .(file))
  })))
  expect_false(any(file.exists(paste0(file, c("", ".desc")))))
  resumed <- with_report(gpuDist(points, file = file))
  expect_match(resumed$report, "An earlier call: 22.2%", all = FALSE)
  expect_identical(whole(resumed$value), square(points))
})

test_that("a stop at any step of finishing leaves a result that the same call completes", {
  for (rename in 1:3) {
    file <- local_result_file()
    # One rename for the first manifest, and one for that of the only chunk.
    stop_there <- hook("rename_file", bquote(if (count == 2 + .(rename)) stop("killed")))
    expect_error(with_hooks(c(stop_there), gpuDist(1:3, file = file)), "killed")
    expect_false(file.exists(file))
    resumed <- with_report(gpuDist(1:3, file = file))
    expect_match(resumed$report, "An earlier call: 100.0%", all = FALSE)
    expect_identical(whole(resumed$value), unname(square(1:3)))
  }
})

# Code that stores 720 kB of distances, and prints what came of it.
try_to_store <- function(file) {
  bquote(writeLines(tryCatch(
    paste(all(gpustats::gpuDist(1:300, file = .(file))[, ] == as.matrix(dist(1:300)))),
    gpustats_error_disk = conditionMessage
  )))
}

test_that("a disk that fills is an error, and the same call resumes once there is room", {
  file <- local_result_file()
  mount <- paste("mount -t tmpfs -o size=1m none", shQuote(dirname(file)))
  in_own_mounts <- paste("unshare -Urm sh -c", shQuote(paste(mount, "&& exec \"$@\"")), "sh")
  status <- suppressWarnings(system(paste(in_own_mounts, "true"), ignore.stderr = TRUE))
  skip_if(status != 0, "no way to mount a small disk")
  ballast <- file.path(dirname(file), "ballast")
  said <- in_new_process(through = in_own_mounts, bquote({
    options(gpustats.memory = 8 * 300 * 30)
    .(short_chunks)
    .(hook("compute_panel", bquote(if (count == 3) writeBin(raw(6e5), .(ballast)))))
    .(try_to_store(file))
    print(file.exists(.(file)))
    .(try_to_store(file))
    unlink(.(ballast))
    options(gpustats.verbose = TRUE)
    .(try_to_store(file))
  }))
  expect_match(said[[1]], "No space left on device. Make room.*kept on disk. Repeat the call")
  expect_identical(said[[2]], "[1] FALSE")
  expect_match(said[[3]], "would take 720 kB, but .* has room for")
  expect_match(said, "An earlier call: 60.0%", all = FALSE)
  expect_identical(said[[length(said)]], "TRUE")
})

test_that("a limit on the size of files is an error, and not the end of R", {
  said <- in_new_process(try_to_store(local_result_file()), "ulimit -f 500")
  expect_match(said, "File too large")
})

# Replaces a result whose rows are named "old", after these hooks, with one named "new".
replace_old_result <- function(file, ...) {
  gpuDist(c(old1 = 0, old2 = 1, old3 = 5), file = file, overwrite = TRUE)
  with_hooks(c(...), gpuDist(c(new1 = 0, new2 = 7), file = file, overwrite = TRUE))
}

which_result <- function(file) {
  opened <- whole(bigmemory::attach.big.matrix(paste0(file, ".desc")))
  if (identical(opened, square(c(new1 = 0, new2 = 7)))) {
    return("new")
  }
  if (identical(opened, square(c(old1 = 0, old2 = 1, old3 = 5)))) "old" else "neither"
}

test_that("a kill at any step of overwriting leaves the old result or the new, and no stray file", {
  skip_on_os("windows")
  file <- local_result_file()
  left <- character()
  for (step in c("rename_file", "remove_files")) {
    for (call in seq_len(20)) {
      gpuDist(c(old1 = 0, old2 = 1, old3 = 5), file = file, overwrite = TRUE)
      expect_setequal(files_beside(file), paste0("result.bk", c("", ".desc", ".gpustats")))
      child <- parallel::mcparallel(with_hooks(
        c(hook(step, bquote(if (count == .(call)) .(die)))),
        nrow(gpuDist(c(new1 = 0, new2 = 7), file = file, overwrite = TRUE))
      ))
      survived <- !is.null(suppressWarnings(parallel::mccollect(child))[[1]])
      expect_true(file.exists(file))
      left <- c(left, which_result(file))
      if (survived) break
    }
  }
  expect_setequal(left, c("old", "new"))
})

test_that("a result that cannot be replaced stays whole, with or without hard links", {
  held <- hook("rename_file", quote(if (basename(arguments[[2]]) == "result.bk") {
    gpustats:::stop_disk(NULL, "In use.")
  }))
  no_links <- hook("relink", quote(return(FALSE)))
  for (links in list(NULL, no_links)) {
    file <- local_result_file()
    expect_error(replace_old_result(file, held, links), "In use", class = "gpustats_error_disk")
    expect_identical(which_result(file), "old")
    expect_false(any(grepl("old", files_beside(file))))
    replace_old_result(file, links)
    expect_identical(which_result(file), "new")
  }
})

test_that("overwriting keeps the permissions of the files", {
  skip_on_os("windows")
  file <- local_result_file()
  gpuDist(1:3, file = file)
  paths <- paste0(file, c("", ".desc", ".gpustats"))
  Sys.chmod(paths, "600")
  leave_unfinished(gpuDist(points, file = file, overwrite = TRUE))
  expect_identical(format(file.mode(Sys.glob(paste0(file, ".partial.[0-9]*")))), "600")
  gpuDist(points, file = file, overwrite = TRUE)
  expect_identical(format(file.mode(paths)), rep("600", 3))
})

test_each_device("a panel that has been damaged on disk is found, and done again", {
  file <- local_result_file()
  withr::local_options(gpustats.memory = 8 * 90 * 30)
  leave_unfinished(gpuDist(points, file = file))
  values <- file(Sys.glob(paste0(file, ".partial.[0-9]*")), "r+b")
  writeBin(raw(16384), values)
  close(values)
  resumed <- with_report(gpuDist(points, file = file))
  expect_match(resumed$report, "An earlier call: 33.3%", all = FALSE)
  expect_identical(whole(resumed$value), square(points))
})

test_that("a long name works, and one that is too long is refused as such", {
  skip_on_os("windows")
  file <- local_result_file(strrep("a", 230))
  replace_old_result(file)
  expect_identical(which_result(file), "new")
  expect_refused(gpuDist(1:3, file = paste0(file, "a")), "231 bytes, and the limit is 230")
})
