# phyloseq takes seconds to load, so sweep_containers() makes the comparison with it.

new_phylo <- function(edge, lengths, tips, ...) {
  fields <- list(edge = edge, edge.length = lengths, tip.label = tips, ...)
  structure(c(fields, Nnode = nrow(edge) + 1L - length(tips)), class = "phylo")
}

# Joins a random number of `children` at a time. The root has two, and is numbered as ape does.
random_tree <- function(tips, children = 2) {
  open <- seq_len(tips)
  edge <- NULL
  while (length(open) > 1) {
    count <- if (length(open) == 2) 2 else min(length(open) - 1, sample(rep(children, 2), 1))
    joined <- sample(open, count)
    edge <- rbind(edge, cbind(max(open) + 1L, joined, deparse.level = 0))
    open <- c(setdiff(open, joined), max(open) + 1L)
  }
  edge[edge > tips] <- max(edge) + as.integer(tips) + 1L - edge[edge > tips]
  new_phylo(edge[rev(seq_len(nrow(edge))), ], rexp(nrow(edge)), paste0("t", sample(tips)))
}

random_counts <- function(samples, tree) {
  x <- matrix(rpois(samples * length(tree$tip.label), 0.4), samples)
  dimnames(x) <- list(paste0("s", seq_len(samples)), sample(tree$tip.label))
  x[, 1] <- x[, 1] + 1L
  x
}

kinds <- list(unweighted = c(FALSE, TRUE), weighted = c(TRUE, FALSE), normalised = c(TRUE, TRUE))

unifrac <- function(x, tree, kind, ...) {
  gpuUniFrac(x, tree, kinds[[kind]][[1]], kinds[[kind]][[2]], ...)
}

# The definitions, a pair at a time. The normalised distance divides by the tips' mean depths.
by_definition <- function(x, tree, kind) {
  tips_below <- function(node) {
    children <- tree$edge[tree$edge[, 1] == node, 2]
    if (length(children) == 0) tree$tip.label[[node]] else unlist(lapply(children, tips_below))
  }
  is_below <- sapply(tree$edge[, 2], function(node) colnames(x) %in% tips_below(node))
  lengths <- tree$edge.length
  shares <- x / rowSums(x)
  on_branches <- shares %*% is_below
  apply(utils::combn(nrow(x), 2), 2, function(pair) {
    a <- on_branches[pair[[1]], ]
    b <- on_branches[pair[[2]], ]
    switch(kind,
      unweighted = sum(lengths[xor(a > 0, b > 0)]) / sum(lengths[a + b > 0]),
      weighted = sum(lengths * abs(a - b)),
      normalised = sum(lengths * abs(a - b)) / sum(shares[pair, ] %*% is_below %*% lengths)
    )
  })
}

# ((a:1,b:2):1,c:3);
small_tree <- new_phylo(rbind(4:5, c(5, 1), c(5, 2), 4:3), c(1, 1, 2, 3), c("a", "b", "c"))
small_counts <- rbind(c(a = 9, b = 1, c = 0), c(0, 5, 5), c(0, 0, 7))

test_each_device("UniFrac follows its definitions, with any number of children and zero lengths", {
  for (children in list(2, 1:6)) {
    tree <- random_tree(150, children)
    tree$edge.length <- sprinkle(tree$edge.length, 0.1, 0)
    x <- random_counts(14, tree)
    for (kind in names(kinds)) {
      expected <- by_definition(x, tree, kind)
      expect_lte(worst_error(c(unifrac(x, tree, kind)), expected), 1e-14, label = kind)
      expect_lte(worst_error(c(unifrac(x, tree, kind, precision = "single")), expected), 4e-5)
    }
  }
  expect_equal(c(gpuUniFrac(small_counts, small_tree)), c(4 / 7, 1, 1 / 2))
  expect_equal(c(gpuUniFrac(small_counts, small_tree, FALSE, FALSE)), c(4 / 7, 1, 1 / 2))
  flat <- replace(small_tree, "edge.length", list(double(4)))
  expect_identical(c(unifrac(small_counts, flat, "weighted")), c(0, 0, 0))
  expect_identical(c(gpuUniFrac(small_counts, flat)), rep(NA_real_, 3))
})

test_each_device("UniFrac does not depend on the container, the configuration or the file", {
  tree <- random_tree(200, 2:3)
  x <- random_counts(70, tree)
  x[5, ] <- 0L
  for (kind in names(kinds)) {
    values <- function(x, ...) c(quietly(unifrac(x, tree, kind, ...)))
    expected <- values(x, device = "cpu")
    for_each_configuration(device, function(label) {
      expect_identical(values(x), expected, info = paste(kind, label))
    })
    expect_identical(values(as.data.frame(x)[200:1]), expected)
    expect_identical(values(x[1:2, ] / 8), expected[[1]])
    expect_like_dense(function(x) unifrac(x, tree, kind), x)
  }
  stored <- quietly(gpuUniFrac(x, tree, TRUE, file = local_result_file()))
  expect_identical(whole(stored), as.matrix(quietly(gpuUniFrac(x, tree, TRUE))))
})

test_each_device("an empty sample has no shares, and differs on every branch of another", {
  x <- rbind(0, small_counts[3, ], 0, small_counts[3, ])
  expect_warning(found <- gpuUniFrac(x, small_tree), "In samples 1, 3 of `x`, all counts are zero")
  expect_identical(c(found), c(1, NA, 1, 1, 0, 1))
  for (kind in c("weighted", "normalised")) {
    expect_warning(found <- unifrac(x, small_tree, kind), "are NA", class = "gpustats_warning")
    expect_identical(c(found), c(NA, NA, NA, NA, 0, NA))
  }
  for (rows in 0:1) expect_length(gpuUniFrac(head(small_counts, rows), small_tree), 0)
})

test_each_device("the root is the last common ancestor of the columns, however deep the tree", {
  expect_equal(c(gpuUniFrac(cbind(a = 1:0, b = 1), small_tree)), 1 / 3)
  expect_equal(c(gpuUniFrac(cbind(a = 1:0, b = 1, c = 0), small_tree)), 1 / 4)
  expect_identical(c(gpuUniFrac(cbind(a = 1:2), small_tree, TRUE, FALSE)), 0)
  tips <- 20000
  inner <- tips + seq_len(tips - 1)
  edge <- cbind(c(inner, inner), c(seq_len(tips - 1), inner[-1], tips))
  ladder <- new_phylo(edge, rep(1, nrow(edge)), as.character(seq_len(tips)))
  x <- cbind("1" = 1:0, "20000" = 0:1)
  expect_identical(c(unifrac(x, ladder, "weighted")), tips)
})

test_that("counts and names that UniFrac cannot use are named", {
  refused <- function(x, pattern, tree = small_tree) expect_refused(gpuUniFrac(x, tree), pattern)
  for (value in c(-1, NA, Inf)) refused(replace(small_counts, 2, value), "`x`.*drop sample 2[.]")
  refused(small_counts * 1.9e307, "finite sum")
  refused(unname(small_counts), "no named columns")
  refused(t(small_counts), "pass t[(]x[)]")
  refused(cbind(small_counts, d = 0, e = 1), "not tips of the tree: the names \"d\", \"e\"")
  refused(small_counts[, c(1, 2, 1)], "taxa of `x` share the name \"a\"")
  twins <- replace(small_tree, "tip.label", list(c("a", "b", "b")))
  refused(small_counts[, 1:2], "tips of the tree share the name \"b\"", twins)
  refused(small_counts, "`tree` is missing", NULL)
  refused(dist(small_counts), "holds distances")
})

test_that("a tree that is unrooted, has no usable lengths or is malformed is refused", {
  refused <- function(pattern, ...) {
    expect_refused(gpuUniFrac(small_counts, utils::modifyList(small_tree, list(...))), pattern)
  }
  refused("`tree` is unrooted.*root.edge", edge = cbind(4, 1:3), edge.length = 1:3)
  star <- new_phylo(cbind(4, 1:3), 1:3, c("a", "b", "c"), root.edge = 9)
  expect_equal(c(gpuUniFrac(small_counts, star)), c(4 / 6, 1, 2 / 5))
  refused("no branch lengths", edge.length = NULL)
  for (value in c(-1, NA, Inf)) refused("element 2 of", edge.length = c(1, value, 1, 1))
  refused("overflows", edge.length = rep(1e308, 4))
  refused("a number for each row", edge.length = 1:3)
  refused("two columns", edge = 1:8)
  refused("`tip.label`", tip.label = NULL)
  refused("no children", tip.label = letters[1:4])
  for (node in c(0, 6, NA, 1.5)) refused("from 1 to 5", edge = replace(small_tree$edge, 1, node))
  refused("two parents", edge = replace(small_tree$edge, 8, 1))
  for (ring in list(cbind(5:6, 6:5), cbind(5:7, c(6, 7, 5)))) {
    refused("cycle", edge = rbind(cbind(c(4, 4, 5), 1:3), ring))
  }
  expect_refused(gpuUniFrac(small_counts, unclass(small_tree)), "`tree` must be one tree")

  withr::local_seed(1)
  outcomes <- replicate(100, {
    edge <- replace(small_tree$edge, sample(8, 2), sample(5, 2, replace = TRUE))
    tree <- replace(small_tree, "edge", list(edge))
    tryCatch(class(gpuUniFrac(small_counts, tree)), gpustats_error_argument = function(e) "refused")
  })
  expect_setequal(outcomes, c("dist", "refused"))
})
