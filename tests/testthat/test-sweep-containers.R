installed <- function(packages) Filter(function(p) system.file(package = p) != "", packages)

# The lines that `code` prints in a new process that has the package, these helpers and the device.
with_helpers <- function(device, code) {
  helpers <- sprintf("helper-%s.R", c("compare", "exports", "containers"))
  helpers <- normalizePath(testthat::test_path(helpers))
  in_new_process(bquote({
    library(gpustats)
    options(gpustats.device = .(device))
    set.seed(1)
    for (helper in .(helpers)) source(helper)
    .(code)
  }))
}

test_each_device("every export gives the plain matrix's answer for other packages' containers", {
  packages <- installed(container_packages)
  skip_if(length(packages) == 0)
  said <- with_helpers(device, bquote(sweep_containers(.(packages))))
  expect_identical(said[-length(said)], character())
  expect_gt(as.integer(sub(" cases", "", said[[length(said)]])), 30 * length(packages))
})

# These checks come before a device is chosen.
test_that("a container that could be read either way round is named, with the remedy", {
  skip_if(length(installed(c("phyloseq", "SummarizedExperiment", "SeuratObject"))) < 3)
  said <- with_helpers("cpu", quote({
    x <- matrix(1:12 + 0, 4, dimnames = list(letters[1:4], LETTERS[1:3]))
    taxa <- phyloseq::otu_table(x, taxa_are_rows = TRUE)
    read <- with_warnings(gpuDist(taxa))
    writeLines(paste(identical(c(read$value), c(dist(x))), read$warnings))
    held <- suppressWarnings(list(
      phyloseq::phyloseq(taxa, phyloseq::sample_data(data.frame(t(x)))),
      SummarizedExperiment::SummarizedExperiment(list(x)), SeuratObject::CreateSeuratObject(x)
    ))
    for (one in held) writeLines(tryCatch(gpuCor(one), gpustats_error_argument = conditionMessage))
  }))
  patterns <- c("^TRUE .*taxa in rows.*t[(]points[)]", "otu_table", "assay[(]", "Embeddings[(]")
  expect_length(said, 4)
  for (i in 1:4) expect_match(said[[i]], patterns[[i]])
})

test_each_device("a class whose dim() or length() disagrees with its storage is refused", {
  registerS3method("dim", "gpustats_test_dim", function(x) c(2L, 2L))
  registerS3method("length", "gpustats_test_length", function(x) 1000L)
  odd <- list(
    structure(diag(99), class = "gpustats_test_dim"), structure(1:4, class = "gpustats_test_length")
  )
  for (x in odd) {
    for (analyse in c(gpuDist, gpuCor, gpuCrossprod, gpuQr, gpuMatrix)) {
      expect_refused(analyse(x), "differs from what it stores")
    }
  }
})

test_each_device("what is.na() calls missing is missing", {
  skip_if_not_installed("haven")
  x <- haven::labelled_spss(c(1, 2, 3, 4, 99), na_values = 99)
  y <- c(2, 1, 4, 5, 1)
  expect_equal(gpuCor(x, y, "complete", simplify = TRUE), 0.8485281, tolerance = 1e-7)
  in_frame <- gpuCor(data.frame(x, y), use = "complete", simplify = TRUE)
  expect_equal(in_frame[[2]], 0.8485281, tolerance = 1e-7)
  expect_identical(c(gpuDist(x)), c(dist(c(1:4, NA))))
  expect_refused(gpuLm.fit(cbind(1, y), x), "`y` has a missing .* row 5")
})

test_each_device("64-bit integers are numbers in a formula too", {
  skip_if_not_installed("bit64")
  x <- bit64::as.integer64(c(2, 3, 6, 6))
  data <- data.frame(u = x, y = bit64::as.integer64(c(3, 5, 5, 6)))
  fits <- list(
    gpuLm(y ~ u, data), gpuLm(y ~ x, data), gpuLm(data$y ~ data$u), gpuGlm(y ~ u, data = data),
    gpuLm(y ~ I(u * 0.5 * 2), data, weights = x / x), gpuLm(terms(y ~ u), data)
  )
  for (fit in fits) expect_equal(unname(coef(fit)), c(8 / 3, 25 / 51))
  plain <- data.frame(u = c(2, 3, 6, 6), y = c(3, 5, 5, 6))
  for (formula in c(y ~ u, y ~ ., y ~ poly(u, 2), log(y) ~ I(u * 0.5))) {
    expected <- predict(lm(formula, plain), plain)
    expect_equal(predict(gpuLm(formula, data), data), expected)
    expect_equal(predict(gpuGlm(formula, data = data), data), expected)
  }
  # As labels they stay as they are, since doubles would not tell these apart.
  data$id <- bit64::as.integer64("9007199254740992") + c(0L, 1L, 0L, 1L)
  by_id <- expect_no_warning(gpuLm(y ~ factor(id), data))
  expect_equal(unname(predict(by_id, data)), c(4, 5.5, 4, 5.5))
  expect_identical(nobs(expect_no_warning(gpuLm(y ~ u, data, subset = id != id[[1]]))), 2L)
  expect_equal(gpuPrcomp(~x)$sdev, sd(c(2, 3, 6, 6)))
  expect_refused(gpuLm(mpg ~ bit64::as.integer64(hp), mtcars), "64-bit integers")
})

test_each_device("series of different times are refused, and times label the points", {
  skip_if_not_installed("xts")
  values <- normal_matrix(30, 2)
  day <- as.Date("2024-01-01")
  second <- as.POSIXct("2024-01-01", "UTC")
  for (series in c(xts::xts, zoo::zoo)) {
    for (start in list(day, second)) {
      at <- function(column, shift) series(values[, column], start + shift + 1:30)
      expect_refused(gpuGranger(at(1, 0), at(2, 1), lag = 1), "different times")
      expect_identical(gpuGranger(at(1, 0), at(2, 0), 1), gpuGranger(values[, 1], values[, 2], 1))
    }
  }
  x <- xts::xts(values, day + 1:30)
  expect_warning(gpuGranger(x, ts(values), lag = 1), "paired by position")
  expect_no_warning(gpuGranger(x, zoo::as.zoo(x), lag = 1))
  expect_refused(gpuGranger(x, zoo::zoo(values, day + 2:31), lag = 1), "different times")
  for (x in list(x, zoo::zoo(1:3, 4:6))) {
    expect_identical(without_call(gpuDist(x, "maximum")), without_call(dist(x, "maximum")))
  }
})

test_each_device("a result on disk serves as distances, and as points", {
  x <- named_matrix(40, 3)
  stored <- gpuDist(x, file = local_result_file())
  parts <- c("merge", "height", "order", "labels")
  expect_identical(gpuHclust(stored, "average")[parts], gpuHclust(gpuDist(x), "average")[parts])
  expect_close(abs(gpuCmdscale(stored)), abs(gpuCmdscale(gpuDist(x))))
  expect_identical(gpuKnn(stored, 2), gpuKnn(whole(stored), 2))
  expect_refused(gpuHclust(gpuCor(x, file = local_result_file())), "zeros on its diagonal")
  expect_refused(gpuHclust(gpuCrossDist(x, x[1:5, ], file = local_result_file())), "symmetric")
  expect_refused(gpuDist(unserialize(serialize(stored, NULL))), "attach.big.matrix")
})

test_that("messages name the true cause", {
  expect_refused(gpuDistClust(diag(3), "average"), "is a linkage. Pass `clustmethod = .average")
  times <- data.frame(a = 1:2, b = as.difftime(1:2, units = "days"))
  said <- conditionMessage(expect_refused(gpuDist(times), "difftime.*as.numeric"))
  expect_false(grepl("commas", said))
})
