# The sweep of test-sweep-containers.R. It runs in a process of its own, since its packages change
# what base R does to a `dist`, and hide some of its functions.

container_packages <- c(
  "Matrix", "proxy", "DelayedArray", "bit64", "haven", "xts", "phyloseq", "bigmemory", "data.table"
)

# `wrap`, called once for each distinct value. Making a big.matrix takes a full garbage collection.
remembering <- function(wrap) {
  made <- list()
  function(x) {
    key <- paste(deparse(x), collapse = "")
    if (is.null(made[[key]])) made[[key]] <<- wrap(x)
    made[[key]]
  }
}

# By package, functions that put the values of a matrix, or of a vector, in one of its classes.
containers <- function() {
  by_column <- function(x, wrap) {
    if (is.matrix(x)) list2DF(lapply(as.data.frame(x), wrap)) else wrap(unname(x))
  }
  list(
    Matrix = function(x) Matrix::Matrix(x, sparse = TRUE),
    Matrix = function(x) Matrix::Matrix(x, sparse = FALSE),
    proxy = function(x) structure(x, class = "crossdist"),
    DelayedArray = function(x) DelayedArray::DelayedArray(as.matrix(x)) + 0,
    bit64 = function(x) structure(bit64::as.integer64(x), dim = dim(x), dimnames = dimnames(x)),
    bit64 = function(x) by_column(x, bit64::as.integer64),
    haven = function(x) by_column(x, function(v) haven::labelled_spss(v, na_values = -99)),
    xts = function(x) xts::xts(x, as.Date("2020-01-01") + seq_len(NROW(x))),
    phyloseq = function(x) phyloseq::otu_table(as.matrix(x), taxa_are_rows = FALSE),
    bigmemory = remembering(function(x) bigmemory::as.big.matrix(as.matrix(x))),
    data.table = function(x) data.table::as.data.table(x)
  )
}

# How the export's result differs when `arg` is in a container, or NULL if it does not.
container_difference <- function(name, arguments, arg, wrap, expected) {
  value <- arguments[[arg]]
  wrapped <- if (arg == "data") as.data.frame(wrap(as.matrix(value))) else wrap(value)
  actual <- try_export(name, replace(arguments, arg, list(wrapped)))
  said <- c(if (inherits(actual$value, "error")) conditionMessage(actual$value), actual$warnings)
  utils::head(c(said, difference(numbers_in(actual$value), expected, 1e-10)), 1)
}

# How gpuUniFrac() differs from phyloseq, on its objects either way round, and on one clade of a
# tree.
unifrac_differences <- function() {
  gut <- get(utils::data("esophagus", package = "phyloseq", envir = environment()))
  tree <- phyloseq::phy_tree(gut)
  clade <- phyloseq::t(phyloseq::otu_table(gut)[tree$tip.label[5:12], ] + 0:1)
  unlist(lapply(list(phyloseq::otu_table(gut), clade), function(table) {
    both <- phyloseq::phyloseq(table, tree)
    Map(c(FALSE, TRUE, TRUE), c(TRUE, TRUE, FALSE), f = function(weighted, normalized) {
      expected <- phyloseq::UniFrac(both, weighted, normalized)
      c(
        difference(gpuUniFrac(both, NULL, weighted, normalized), expected, 1e-14, "UniFrac"),
        difference(gpuUniFrac(table, tree, weighted, normalized), expected, 1e-14, "UniFrac")
      )
    })
  }))
}

# How gpuAdonis2() differs when its variables are in phyloseq's classes.
sample_data_differences <- function() {
  x <- matrix(1:40 %% 7, 10, dimnames = list(letters[1:10], LETTERS[1:4]))
  variables <- data.frame(group = gl(2, 5), row.names = rownames(x))
  both <- phyloseq::phyloseq(phyloseq::otu_table(x, FALSE), phyloseq::sample_data(variables))
  ratio <- function(data) gpuAdonis2(x ~ ., data, 0)$F
  unlist(lapply(list(both, phyloseq::sample_data(both)), function(data) {
    difference(ratio(data), ratio(variables), 0, "gpuAdonis2")
  }))
}

# Prints each difference, and then how many cases there were.
sweep_containers <- function(packages) {
  plain <- sapply(computing_functions(), simplify = FALSE, function(name) {
    arguments <- valid_arguments(name)
    list(arguments = arguments, numbers = numbers_in(try_export(name, arguments)$value))
  })
  for (package in sample(packages)) {
    suppressPackageStartupMessages(library(package, character.only = TRUE, warn.conflicts = FALSE))
  }
  wraps <- c(base = identity, containers()[names(containers()) %in% packages])
  count <- 0
  for (name in names(plain)) {
    arguments <- plain[[name]]$arguments
    is_data <- vapply(arguments, function(x) length(x) > 2 && !is.language(x), NA)
    for (arg in setdiff(names(which(is_data)), "tree")) {
      # A `dist` has no container, and of the others a model takes only data frames.
      usable <- switch(arg, distances = "base", data = c("base", "bit64", "haven"), names(wraps))
      for (i in which(names(wraps) %in% usable)) {
        found <- container_difference(name, arguments, arg, wraps[[i]], plain[[name]]$numbers)
        writeLines(sprintf("%s, `%s` from %s: %s", name, arg, names(wraps)[[i]], found))
        count <- count + 1
      }
    }
  }
  if ("phyloseq" %in% packages) {
    writeLines(as.character(c(unifrac_differences(), sample_data_differences())))
  }
  cat(count, "cases\n")
}
