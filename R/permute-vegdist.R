# The methods of vegan::vegdist(), in terms of our metrics.

# Our metric for each method that we have. vegan's Canberra is a mean over the columns, not a sum.
vegdist_metrics <- c(
  manhattan = "manhattan", euclidean = "euclidean", canberra = "canberra", bray = "braycurtis",
  gower = "gower", jaccard = "jaccard", mahalanobis = "mahalanobis", hellinger = "hellinger",
  aitchison = "aitchison"
)
other_vegdist_methods <- c(
  "kulczynski", "morisita", "horn", "mountford", "raup", "binomial", "chao", "altGower", "cao",
  "clark", "chisq", "chord", "robust.aitchison"
)

check_vegdist_method <- function(method, arg, call) {
  if (identical(method, "euclidian")) method <- "euclidean"
  if (identical(method, "braycurtis")) method <- "bray"
  found <- if (is_string(method)) pmatch(method, c(other_vegdist_methods, names(vegdist_metrics)))
  if (isTRUE(found <= length(other_vegdist_methods))) {
    stop_argument(
      call, "gpustats does not compute `%s = \"%s\"`. Pass the result of vegan::vegdist() instead.",
      arg, other_vegdist_methods[[found]]
    )
  }
  check_choice(method, names(vegdist_metrics), sprintf("`%s`", arg), call)
}

# `passed` is the list of the further arguments of the user's call, for vegdist().
check_vegdist_options <- function(passed, method, call) {
  # vegan's versions differ in whether `binary` comes before a method's transformation, or after.
  known <- switch(method,
    aitchison = "pseudocount",
    mahalanobis = "na.rm",
    c("binary", "na.rm")
  )
  unknown <- setdiff(allNames(passed), known)
  if (length(unknown) > 0L) {
    stop_argument(
      call, "For \"%s\", gpustats takes only %s of vegdist()'s arguments. Remove %s.", method,
      toString(sprintf("`%s`", known)), format_some(sprintf("`%s`", unknown), "argument")
    )
  }
  options <- replace(list(binary = FALSE, na.rm = FALSE, pseudocount = 0), names(passed), passed)
  list(
    binary = check_flag(options$binary, "`binary`", call),
    na_rm = check_flag(options$na.rm, "`na.rm`", call),
    pseudocount = check_tolerance(options$pseudocount, "`pseudocount`", call)
  )
}

# as_dissimilarities() for points.
vegdist_points <- function(x, arg, method, options, settings) {
  call <- settings$call
  options <- check_vegdist_options(options, method, call)
  if (is.data.frame(x)) {
    x <- check_columns(x, arg, call, "If it holds categories, pass its gpuDist() by \"gower\".")
  }
  x <- as_points(x, arg, call, sparse = options$pseudocount == 0)
  require_columns(x, arg, call)
  warn_if_nearly_distances(x, arg, call)
  # The other metrics scale up a sum that lacks some columns, which vegdist() does not.
  if (anyNA(x) && !(options$na_rm && method %in% c("bray", "jaccard", "gower"))) {
    stop_argument(
      call, "`%s` has missing values. Fill them in, or pass vegan::vegdist(na.rm = TRUE) of it.",
      arg
    )
  }
  if (options$binary) x <- as_presences(x)
  if (options$pseudocount > 0) x <- x + options$pseudocount
  list(
    data = x, metric = check_metric(vegdist_metrics[[method]], 2, "", call),
    divisor = if (method == "canberra") ncol(x) else 1, size = nrow(x), labels = rownames(x),
    method = paste0(if (options$binary) "binary ", method)
  )
}

as_presences <- function(x) {
  if (is_sparse(x)) replace(x, "values", list(as.double(x$values > 0))) else x > 0
}

warn_if_nearly_distances <- function(x, arg, call) {
  if (is.matrix(x) && nrow(x) == ncol(x) && nrow(x) > 2L && isTRUE(all(base::diag(x) == 0))) {
    warn(call, paste(
      "`%s` is square with zeros on its diagonal, but it is not symmetric, so its rows are taken",
      "as points. If it holds distances, pass as.dist() of it."
    ), arg)
  }
}

# The packed distances of vegdist_points().
vegdist_values <- function(given, settings) {
  values <- distances_within(given$data, given$arg, given$metric, NULL, NULL, settings)
  # Canberra's means have been scaled up to sums, and that rounding would break the ties at 1.
  if (given$divisor == 1) values else signif(values / given$divisor, 15L)
}

# NULL, or the name of the constant that `add` asks for.
check_add <- function(add, call) {
  if (is.character(add)) {
    check_choice(add, c("lingoes", "cailliez"), "`add`", call)
  } else if (check_flag(add, "`add`", call)) {
    "lingoes"
  }
}

# A `dist` of finite values, with the least constant that makes it Euclidean added to its squares
# (Lingoes) or to itself (Cailliez).
make_euclidean <- function(distances, add, settings) {
  size <- attr(distances, "Size")
  settings$precision <- "double"
  constant <- run_algebra(list(distances), 4 * size^3, settings, function(engine) {
    square <- engine$unpack(distances)
    if (add == "cailliez") {
      return(additive_constant(engine, square, settings$call))
    }
    # This is twice Lingoes's constant, which is minus the least eigenvalue of the centred -d^2 / 2.
    engine$eigen(double_centre(engine, map_and_free(engine, square, "^", 2)), 0L)$values[[1L]]
  })
  if (add == "cailliez") distances + max(constant, 0) else sqrt(distances^2 + max(constant, 0))
}

# The dissimilarities as a `dist`, after vegan's `sqrt.dist` and `add`. They must be finite, unless
# `allow_na` is set and there is nothing to add.
adjusted_dist <- function(given, roots, add, settings, allow_na = FALSE) {
  given$data <- distances <- as_dist(given, settings)
  values <- without_class(distances)
  allow_na <- allow_na && is.null(add)
  ends <- suppressWarnings(c(min(values, na.rm = allow_na), max(values, na.rm = allow_na)))
  if (!isTRUE(ends[[1L]] >= min_distance && 4 * given$size * ends[[2L]]^2 < Inf)) {
    stop_faulty_dissimilarities(given, settings$call, min_distance, allow_na)
  }
  if (roots) {
    distances <- new_dist(sqrt(pmax(values, 0)), given$size)
  }
  if (is.null(add)) distances else make_euclidean(distances, add, settings)
}

# A distance may be this far below zero by rounding, as in FormCoefficients.
min_distance <- -1e-7
