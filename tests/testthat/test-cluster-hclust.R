linkages <- c(
  "ward.D", "ward.D2", "single", "complete", "average", "mcquitty", "median", "centroid"
)

expect_same_tree <- function(actual, expected, info = NULL) {
  actual$call <- expected$call <- NULL
  testthat::expect_true(identical(actual, expected), info = info)
}

expect_like_hclust <- function(distances, members = NULL, methods = linkages, info = NULL) {
  for (method in methods) {
    expected <- hclust(distances, method, members)
    expect_same_tree(gpuHclust(distances, method, members), expected, paste(method, info))
  }
}

dist_of <- function(values, size) {
  structure(values, Size = size, class = "dist")
}

test_each_device("real data give hclust()'s trees", {
  skip_if_r_fuses()
  for (x in list(iris[1:4], USArrests, airquality, letter_recognition()[1:1500, ])) {
    distances <- dist(x)
    for (method in linkages) {
      expected <- hclust(distances, method)
      expect_same_tree(gpuHclust(distances, method), expected, method)
      expect_same_tree(gpuDistClust(x, "euclidean", method), expected, method)
    }
  }
})

test_each_device("small inputs that are mostly ties give hclust()'s trees", {
  skip_if_r_fuses()
  for (round in 1:120) {
    size <- sample(2:40, 1)
    # Tenths tie only up to rounding once they have been averaged.
    values <- sample(sample(2:6, 1), choose(size, 2), replace = TRUE) * sample(c(1, 0.1, -0.3), 1)
    expect_like_hclust(dist_of(values, size), info = paste("round", round))
  }
})

test_each_device("a tie that arises while a row waits to be scanned falls as in hclust()", {
  # Point 1 is 5 from points 4, 5 and 6. As these join 7, 3 and 2, R comes to remember 3, not 2.
  distances <- matrix(9, 7, 7)
  distances[cbind(c(4:6, 5, 7, 6), c(1, 1, 1, 3, 4, 2))] <- c(5, 5, 5, 1:3)
  expect_like_hclust(as.dist(distances), methods = "single")
  # Point 1 loses 5, and R turns to 4. Then the union of 2 and 3 comes exactly as near.
  distances <- matrix(100, 6, 6)
  distances[cbind(c(2:6, 6, 3), c(1, 1, 1, 1, 1, 5, 2))] <- c(24, 24, 22, 20, 40, 4, 8)
  expect_like_hclust(as.dist(distances), methods = c("median", "centroid"))
})

test_each_device("grids, duplicates and hubs give hclust()'s trees, however the work is cut", {
  skip_if_r_fuses()
  inputs <- list(
    grid = dist(expand.grid(1:36, 1:33), "manhattan"),
    shuffled = dist(grid_matrix(1100, 5) / 10, "maximum"),
    duplicates = dist(normal_matrix(40, 3)[sample(40, 1100, replace = TRUE), ]),
    same = dist(numeric(300)),
    # Every row's nearest is the last, so that R scans them all at each merge.
    hubs = dist(diag(300) * (300:1)),
    wide = dist(normal_matrix(600, 200) * runif(600))
  )
  for (threads in c(1, 3)) {
    withr::local_options(gpustats.threads = threads)
    for (name in names(inputs)) expect_like_hclust(inputs[[name]], info = name)
  }
})

test_each_device("members are the starting sizes", {
  skip_if_r_fuses()
  x <- grid_matrix(200, 3)
  expect_like_hclust(dist(x), sample(9, 200, replace = TRUE))
  members <- table(sample(200, 5000, replace = TRUE)) / 3
  expected <- hclust(dist(x), "ward.D2", members)
  expect_same_tree(gpuDistClust(x, "euclidean", "ward.D2", members = members), expected)
})

test_each_device("distances may be integers, negative, or of any class with a Size", {
  skip_if_r_fuses()
  expect_like_hclust(dist_of(sample(-5:300, 190), 20))
  expect_like_hclust(unclass(dist(c(a = 1, b = 3))))
  skip_if_not_installed("cluster")
  expect_like_hclust(cluster::daisy(iris, "gower"))
})

test_each_device("the user's distances are left as they were", {
  distances <- dist(USArrests)
  gpuHclust(distances, "ward.D2")
  expect_identical(distances, dist(USArrests))
})

test_each_device("gpuDistClust() clusters what gpuDist() gives, in any metric and budget", {
  for (method in every_metric()) {
    x <- data_for(method, 170, 40)
    for (precision in c("double", "single")) {
      withr::local_options(gpustats.precision = precision)
      withr::local_options(gpustats.memory = sample(c(1.8e5, Inf), 1))
      expected <- gpuHclust(gpuDist(x, method, 3), "average")
      expect_same_tree(gpuDistClust(x, method, "average", 3), expected, method)
    }
  }
})

test_each_device("gputools' linkages are right", {
  line <- dist(c(0, 1, 3, 7, 15))
  expect_equal(gpuHclust(line, "ward")$height, c(1, 3, 7.5, 17.3))
  expect_equal(gpuHclust(line, "flexible")$height, c(1, 1.75, 2.8125, 4.859375))
  distances <- dist(normal_matrix(150, 4))
  expect_identical(gpuHclust(distances, "ward")[1:3], gpuHclust(distances, "ward.D")[1:3])
  expect_identical(gpuHclust(distances, "wpgma")[1:3], gpuHclust(distances, "mcquitty")[1:3])

  skip_if_not_installed("cluster")
  for (beta in c(0.5, 0, -0.25, -1)) {
    agnes <- list(
      flexible = cluster::agnes(distances, method = "flexible", par.method = (1 - beta) / 2),
      "flexible group" = cluster::agnes(distances, method = "gaverage", par.method = beta)
    )
    for (method in names(agnes)) {
      actual <- cophenetic(gpuHclust(distances, method, beta = beta))
      expect_lte(worst_error(c(actual), c(cophenetic(agnes[[method]]))), 1e-13)
    }
  }
})

test_each_device("calls written for gputools give what it gave", {
  gputools <- gputools_results()
  calls <- grep("^gpu(Hclust|DistClust)", names(gputools$results), value = TRUE)
  expect_length(calls, 9)
  for (call in calls) {
    actual <- eval(str2lang(call), gputools$inputs)
    expected <- gputools$results[[call]]
    fields <- c("merge", "order", "labels", "method", "dist.method")
    expect_identical(actual[fields], expected[fields], info = call)
    expect_equal(actual$height, c(expected$height), tolerance = 1e-4, info = call)
  }
})

test_each_device("R's tools take the trees", {
  skip_if_r_fuses()
  withr::local_pdf(NULL)
  tree <- gpuDistClust(USArrests, clustmethod = "average")
  expected <- hclust(dist(USArrests), "average")
  expect_no_error(plot(tree))
  expect_identical(cutree(tree, 2:5), cutree(expected, 2:5))
  expect_identical(as.dendrogram(tree), as.dendrogram(expected))
  expect_identical(tree$call, quote(gpuDistClust(points = USArrests, clustmethod = "average")))
  cars <- as.matrix(mtcars)
  expect_identical(heatmap(cars, distfun = gpuDist, hclustfun = gpuHclust), heatmap(cars))
})

test_each_device("more than 65,536 points are clustered", {
  skip_if(Sys.getenv("GPUSTATS_TEST_LARGE") != "true", "GPUSTATS_TEST_LARGE is not true")
  gc()
  skip_if(gpustats:::available_memory_cpp() < 19e9, "needs 19 GB of memory")
  # On a line, single linkage joins adjacent points, the nearest first. Only the last
  # points, whose offsets pass 2^31, are out of order: that keeps the rest quick on a CPU.
  x <- cumsum(as.double(c(1:62000, 62000 + sample(3600))))[c(1:62000, 62000 + sample(3600))]
  tree <- tryCatch(gpuDistClust(x, "manhattan", "single"), gpustats_error_memory = function(error) {
    skip(conditionMessage(error))
  })
  diffs <- diff(sort(x))
  expect_identical(tree$height, sort(diffs))
  expect_identical(sort(tree$order), seq_along(x))
  side <- x <= sort(x)[[which.max(diffs)]]
  expect_length(rle(side[tree$order])$lengths, 2)
})

test_each_device("a distance that is not finite is refused, by the names of its points", {
  for (bad in c(NA, NaN, Inf, -Inf)) {
    distances <- as.matrix(dist(1:300))
    distances[cbind(c(299, 270, 300), c(200, 200, 250))] <- bad
    expect_refused(gpuHclust(as.dist(distances)), "`distances`.*points 200 and 270 is NA")
  }
  expect_refused(gpuHclust(dist_of(c(1L, NA, 3L), 3)), "points 1 and 3")
  expect_refused(gpuDistClust(c(1, 2, NA)), "`points`.*points 1 and 3")
  expect_refused(gpuHclust(dist_of(c(1, 2, 1e200), 3), "ward.D2"), "once squared")
  expect_refused(gpuHclust(dist_of(c(1, 1e308, 1.5e308), 3), "average"), "overflow")
  expect_identical(gpuHclust(dist_of(c(1, 1e308, 1.5e308), 3))$height, c(1, 1.5e308))
})

test_each_device("distances that do not fit are refused at once, with the sizes", {
  expect_error(
    gpuDistClust(numeric(5e6)), "Clustering 5,?000,?000 points .* 100.* TB.*, but .*[0-9] [MG]B",
    class = "gpustats_error_memory"
  )
})

test_that("what does not fit on the GPU is clustered on the CPU, unless the GPU was demanded", {
  skip_without_gpu()
  withr::local_options(gpustats.memory = 1e6)
  local_state("said_cpu", FALSE)
  local_state("card", made_up_card(132, 1 / 2))
  withr::local_options(gpustats.threads = 1)
  x <- withr::with_seed(1, normal_matrix(1000, 300))
  expect_error(gpuDistClust(x, device = "cuda"), "only 1.0 MB", class = "gpustats_error_memory")
  expect_message(tree <- gpuDistClust(x), "on the CPU.*4.6 MB of GPU memory")
  expect_same_tree(tree, gpuDistClust(x, device = "cpu"))
})

test_that("linkages match by hclust()'s prefixes first", {
  named <- function(method) gpuHclust(dist(1:3), method)$method
  for (method in c("s", "a", "co", "ce", "mc", "me", "ward.D")) {
    expect_identical(named(method), hclust(dist(1:3), method)$method)
  }
  others <- c(ward = "ward", wp = "wpgma", flexible = "flexible", "flexible g" = "flexible group")
  expect_identical(vapply(names(others), named, ""), others)
  for (method in list("w", "c", "f", "", NA, NULL)) expect_refused(named(method), "`method`")
})

test_that("bad arguments are named", {
  three <- dist(1:3)
  expect_refused(gpuHclust(), "`distances`")
  expect_refused(gpuHclust(as.matrix(three)), "as.dist")
  expect_refused(gpuHclust(dist(1)), "`distances` must have at least two")
  expect_refused(gpuHclust(dist_of(1:2, 3)), "2 values, but its `Size` of 3 calls for 3")
  expect_refused(gpuHclust(dist_of(1:3, 2.5)), "`Size`")
  expect_warning(tree <- gpuHclust(dist_of(c(5, 1), 2)), class = "gpustats_warning")
  expect_identical(tree$height, 5)
  for (members in list(1:2, c(1, NA, 1), c(1, 0, 1), letters[1:3])) {
    expect_refused(gpuHclust(three, members = members), "`members`")
  }
  for (beta in list(1, -2, NA, "0", 1:2)) expect_refused(gpuHclust(three, beta = beta), "`beta`")
  expect_refused(gpuDistClust(), "`points` is missing")
  expect_refused(gpuDistClust(three), "gpuHclust")
  expect_refused(gpuDistClust(1), "`points` must have at least two")
  expect_refused(gpuDistClust(matrix(0, 3, 0)), "`points` has no columns")
  expect_refused(gpuDistClust(1:3, "none"), "`distmethod`")
  expect_refused(gpuDistClust(1:3, "e", "none"), "`clustmethod`")
})

test_each_device("points, a `dist` and a file give one tree, however they are cut into tiles", {
  x <- matrix(sample(0:40, 300 * 4, replace = TRUE), 300, dimnames = list(paste0("p", 1:300), NULL))
  distances <- dist(x, "manhattan")
  integers <- `storage.mode<-`(distances, "integer")
  stored <- gpuDist(x, "manhattan", file = local_result_file())
  fields <- c("merge", "height", "order", "labels")
  expected <- hclust(distances, "complete")[fields]
  # The least budget leaves the GPU a few columns for each tile.
  for (memory in c(Inf, 4.4e5)) {
    withr::local_options(gpustats.memory = memory)
    expect_identical(gpuDistClust(x, "manhattan")[fields], expected)
    for (source in list(distances, integers, stored)) {
      expect_identical(gpuHclust(source)[fields], expected)
    }
  }
})

test_each_device("a file of distances is read in strips, and a reader's error ends the call", {
  # More than 2^23 distances, which is the most that one strip holds.
  points <- cumsum(as.double(sample(4200)))
  ranges <- list()
  read <- function(from, to) {
    ranges[[length(ranges) + 1L]] <<- c(from, to)
    unlist(lapply((from + 1):to, function(column) points[-seq_len(column)] - points[[column]]))
  }
  cluster <- function(reader) {
    linkage <- gpustats:::check_linkage("single", 0, "", NULL)
    settings <- gpustats:::resolve_settings(device, "double", NULL)
    gpustats:::run_hclust(reader, NULL, linkage, rep(1, 4200), settings)
  }
  expect_error(cluster(function(from, to) stop("the disk is gone")), "the disk is gone")
  expect_identical(cluster(read)$height, sort(diff(points)))
  ends <- do.call(rbind, ranges)
  expect_gt(nrow(ends), 1L)
  expect_identical(c(ends[, 1L], 4199), c(0, ends[, 2L]))
})
