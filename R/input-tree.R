# Reads and checks a phylogenetic tree of ape's class "phylo", without ape.

# A rooted tree with branch lengths, as a list. The tips are its first nodes.
#   tips     their names
#   parents  each node's parent. The root is its own
#   lengths  the length of the branch above each node, and 0 for the root
#   depths   the number of branches between each node and the root
# `what` is the tree's name in messages.
as_rooted_tree <- function(tree, what, call) {
  if (!inherits(tree, "phylo") || !is.list(tree)) {
    stop_argument(
      call, "%s must be one tree of class \"phylo\", as from ape::read.tree(), but it is %s.",
      what, describe_kind(tree)
    )
  }
  refuse <- function(reason) {
    stop_argument(
      call, "%s is not a valid \"phylo\": %s. Read it again with ape::read.tree().", what, reason
    )
  }
  tree <- unclass(tree)
  tips <- tree[["tip.label"]]
  if (!is.atomic(tips) || length(tips) == 0L) {
    refuse("its `tip.label` is not a vector of names")
  }
  edges <- check_edges(tree[["edge"]], length(tips), refuse)
  parents <- replace(seq_len(nrow(edges) + 1L), edges[, 2L], edges[, 1L])
  depths <- node_depths(parents, refuse)
  lengths <- check_branch_lengths(tree[["edge.length"]], nrow(edges), what, refuse, call)
  # This is ape's rule: an unrooted tree is stored with three or more branches at its first node.
  if (sum(depths == 1L) > 2L && is.null(tree[["root.edge"]])) {
    stop_argument(call, paste(
      "%s is unrooted, and the distances depend on the root. Root it, as by",
      "ape::root(resolve.root = TRUE). If its basal node, which has %d children, is the root,",
      "set its `root.edge` to 0."
    ), what, sum(depths == 1L))
  }
  list(
    tips = as.character(tips), parents = parents, depths = depths,
    lengths = replace(double(length(parents)), edges[, 2L], lengths)
  )
}

# Returns an integer matrix of parents and children, in which all nodes but one are a child once.
check_edges <- function(edges, tips, refuse) {
  edges <- if (is.numeric(edges)) without_class(edges)
  if (!is.matrix(edges) || ncol(edges) != 2L || nrow(edges) == 0L) {
    refuse("its `edge` is not a numeric matrix of two columns")
  }
  nodes <- nrow(edges) + 1L
  if (!isTRUE(all(edges >= 1 & edges <= nodes & edges == trunc(edges)))) {
    refuse(sprintf("its `edge` does not number the nodes from 1 to %d", nodes))
  }
  storage.mode(edges) <- "integer"
  if (anyDuplicated(edges[, 2L]) > 0L || any(edges[, 1L] == edges[, 2L])) {
    refuse("a node has two parents, or is its own")
  }
  if (!identical(which(tabulate(edges[, 1L], nodes) == 0L), seq_len(tips))) {
    refuse("the nodes with no children are not those of its `tip.label`")
  }
  edges
}

# By pointer jumping: each round doubles the reach of `above`, so even a tree that is one long chain
# takes log2(nodes) rounds.
node_depths <- function(parents, refuse) {
  depths <- as.double(parents != seq_along(parents))
  above <- parents
  for (round in seq_len(ceiling(log2(length(parents))))) {
    depths <- depths + depths[above]
    above <- above[above]
  }
  if (any(depths[above] > 0)) {
    refuse("its branches form a cycle")
  }
  as.integer(depths)
}

# For each node, whether it is one of `nodes` or an ancestor of one. This too is pointer jumping.
with_ancestors <- function(nodes, parents) {
  marked <- replace(logical(length(parents)), nodes, TRUE)
  above <- parents
  for (round in seq_len(ceiling(log2(length(parents))))) {
    marked[above[marked]] <- TRUE
    above <- above[above]
  }
  marked
}

check_branch_lengths <- function(lengths, count, what, refuse, call) {
  if (is.null(lengths)) {
    stop_argument(call, paste(
      "%s has no branch lengths. Use a tree that has them, or to count branches,",
      "fill its `edge.length` with ones."
    ), what)
  }
  lengths <- as_doubles(lengths)
  if (length(lengths) != count) {
    refuse("its `edge.length` does not have a number for each row of `edge`")
  }
  invalid <- which(!is.finite(lengths) | lengths < 0)
  if (length(invalid) > 0L) {
    stop_argument(
      call, "%s has negative, missing or infinite branch lengths, in %s of its `edge.length`. %s",
      what, format_some(invalid, "element"), "Mend them, or set them to 0."
    )
  }
  # No sum over the branches of two samples exceeds twice the total.
  if (4 * sum(lengths) == Inf) {
    stop_argument(call, "%s has branch lengths whose sum overflows. Scale them down.", what)
  }
  lengths
}
