# Every export under "auto", beside the function that it replaces.

# The sizes of the input. Work that grows with the square of the rows or the columns gets its own.
namesake_shapes <- list(
  linear = list(
    tiny = c(12, 4), small = c(100, 10), square = c(500, 500), tall = c(5e5, 4), flat = c(4, 2e5)
  ),
  columns = list(tiny = c(12, 4), small = c(100, 10), square = c(500, 500), tall = c(5e5, 4)),
  model = list(tiny = c(20, 2), small = c(100, 10), square = c(1000, 300), tall = c(5e5, 4)),
  rows = list(
    tiny = c(12, 4), small = c(100, 10), square = c(400, 400), tall = c(2000, 2), flat = c(12, 1e5)
  ),
  square = list(tiny = c(4, 4), small = c(30, 30), square = c(600, 600)),
  vector = list(tiny = c(12, 1), small = c(1000, 1), tall = c(5e6, 1))
)

# What the cases may use beside the matrix `x`. Each is made only if it is used.
namesake_inputs <- alist(
  y = x + stats::rnorm(length(x)), v = stats::rnorm(ncol(x)), response = stats::rnorm(nrow(x)),
  x1 = c(x), y1 = c(y), xt = t(x), d = stats::dist(x), e = stats::dist(y),
  groups = rep_len(1:3, nrow(x)), positive = crossprod(x) + diag(ncol(x)),
  frame = data.frame(x, response, success = response > 0), success = as.double(response > 0),
  design = data.frame(groups = factor(groups)), radius = stats::quantile(d, 0.01, names = FALSE),
  held = gpuMatrix(x)
)

namesake_cases <- function() {
  case <- function(shapes, ours, theirs) {
    list(shapes = shapes, ours = substitute(ours), theirs = substitute(theirs))
  }
  # nolint start: object_usage_linter. The variables are those of namesake_inputs.
  list(
    case("rows", gpuDist(x), stats::dist(x)),
    case("rows", gpuDist(x, "manhattan"), stats::dist(x, "manhattan")),
    case("rows", gpuCrossDist(x, y), proxy::dist(x, y)),
    case("rows", gpuHclust(d), stats::hclust(d)),
    case("rows", gpuDistClust(x), stats::hclust(stats::dist(x))),
    case("rows", gpuKnn(x, 5), FNN::get.knn(x, 5)),
    case("rows", gpuCmdscale(d), stats::cmdscale(d)),
    case("rows", gpuSilhouette(groups, d), cluster::silhouette(groups, d)),
    case("rows", gpuPam(x, 3), cluster::pam(x, 3)),
    case("rows", gpuDbscan(x, radius), dbscan::dbscan(x, radius)),
    case("rows", gpuHdbscan(x, 5), dbscan::hdbscan(x, 5)),
    case("rows", gpuTcrossprod(x), tcrossprod(x)),
    case(
      "rows", gpuAdonis2(d ~ groups, design, permutations = 19),
      vegan::adonis2(d ~ groups, design, permutations = 19)
    ),
    case("rows", gpuAnosim(d, groups, 19), vegan::anosim(d, groups, 19)),
    case("rows", gpuMantel(d, e, permutations = 19), vegan::mantel(d, e, permutations = 19)),
    case("rows", gpuBetadisper(d, groups), vegan::betadisper(d, groups)),
    case("linear", gpuMatMult(x, v), x %*% v),
    case("linear", gpuCrossprod(x, response), crossprod(x, response)),
    case("linear", held * 2 + 1, x * 2 + 1),
    case("linear", held %*% v, x %*% v),
    case("linear", sum(held), sum(x)),
    case("linear", colSums(held), base::colSums(x)),
    case("linear", gpuKmeans(x, x[1:3, ], 10), stats::kmeans(x, x[1:3, ], 10, algorithm = "Lloyd")),
    case("linear", gpuQr(x), qr(x)),
    case("linear", gpuSvd(x), svd(x)),
    case("linear", gpuPrcomp(x), stats::prcomp(x)),
    case("linear", gpuPca(x, 2), irlba::prcomp_irlba(x, 2)),
    case("linear", gpuSvds(x, 2), RSpectra::svds(x, 2)),
    case("columns", gpuCrossprod(x), crossprod(x)),
    case("columns", gpuCor(x, simplify = TRUE), stats::cor(x)),
    case("columns", gpuCov(x), stats::cov(x)),
    case(
      "columns", gpuCor(x, method = "spearman", simplify = TRUE), stats::cor(x, method = "spearman")
    ),
    case("vector", gpuCor(x1, y1, simplify = TRUE), stats::cor(x1, y1)),
    case("vector", gpuCrossprod(x1, y1), crossprod(x1, y1)),
    case("square", gpuMatMult(x, y), x %*% y),
    case("square", gpuSolve(positive), solve(positive)),
    case("square", gpuChol(positive), chol(positive)),
    case("square", gpuEigen(positive), eigen(positive)),
    case("model", gpuLm.fit(x, response), stats::lm.fit(x, response)),
    case("model", gpuLsfit(x, response), stats::lsfit(x, response)),
    case("model", gpuLm(response ~ . - success, frame), stats::lm(response ~ . - success, frame)),
    case(
      "model", gpuGlm.fit(x, success, family = stats::binomial()),
      stats::glm.fit(x, success, family = stats::binomial())
    ),
    case(
      "model", gpuGlm(success ~ . - response, stats::binomial, frame),
      stats::glm(success ~ . - response, stats::binomial, frame)
    )
  )
  # nolint end
}

# The least seconds of a call, and the MB that R's heap gains in the first. The two take turns. A
# short call is timed in a loop, and one that takes over half a second only once.
race_namesake <- function(case, shape) {
  set.seed(1)
  data <- new.env()
  data$x <- matrix(stats::rnorm(prod(shape)), shape[[1L]])
  for (name in names(namesake_inputs)) {
    eval(call("delayedAssign", name, namesake_inputs[[name]]), data)
  }
  actions <- lapply(case[c("ours", "theirs")], function(code) as.function(list(code), data))
  mget(intersect(names(namesake_inputs), all.vars(case$ours)), data)
  loop <- function(action, calls) {
    gc(full = FALSE)
    start <- Sys.time()
    for (i in seq_len(calls)) action()
    as.double(Sys.time() - start, units = "secs") / calls
  }
  first <- vapply(actions, FUN.VALUE = c(0, 0), function(action) {
    before <- gc(reset = TRUE, full = prod(shape) > 1000)["Vcells", "used"]
    c(loop(action, 1L), 8e-6 * (gc(full = FALSE)["Vcells", "max used"] - before))
  })
  times <- first[1L, ]
  for (round in 1:4) {
    for (i in which(times < 0.5 | round == 1L & times < 2)) {
      times[[i]] <- min(times[[i]], loop(actions[[i]], ceiling(0.005 / max(times[[i]], 2e-5))))
    }
  }
  c(times, mb = first[2L, ])
}

# `pattern` picks cases by our call.
race_namesakes <- function(pattern = "") {
  rows <- list()
  for (case in namesake_cases()) {
    call <- paste(deparse(case$ours, 500L), collapse = "")
    package <- if ("::" %in% all.names(case$theirs)) all.names(case$theirs)[[2L]] else "base"
    if (!grepl(pattern, call) || !requireNamespace(package, quietly = TRUE)) next
    shapes <- namesake_shapes[[case$shapes]]
    for (shape in names(shapes)) {
      found <- suppressMessages(suppressWarnings(race_namesake(case, shapes[[shape]])))
      rows[[length(rows) + 1L]] <- data.frame(call = substr(call, 1L, 36L), shape, t(found))
    }
  }
  do.call(rbind, rows)
}

# Prints the calls that miss the target, or that add more to R's heap than their namesakes.
bench_namesakes <- function(threads) {
  variables <- if (threads == 1L) c(OPENBLAS_NUM_THREADS = "1", CUDA_VISIBLE_DEVICES = "")
  found <- withr::with_envvar(as.list(variables), in_new_process(bquote({
    options(gpustats.threads = .(threads))
    race_namesakes(Sys.getenv("GPUSTATS_BENCH_CALLS"))
  })))
  is_slow <- found$ours > 1.1 * found$theirs + 50e-6
  found[c("ours", "theirs")] <- 1000 * found[c("ours", "theirs")]
  cat("Milliseconds, and MB of R's heap:\n")
  print(found[is_slow | found$mb.ours > 1.1 * found$mb.theirs + 2, ], digits = 3, row.names = FALSE)
  work <- sprintf("%d calls beside their namesakes, on %d threads", nrow(found), threads)
  figure(work, "slower than 1.1x plus 50 microseconds", sum(is_slow), at_most = 0)
}
