# Co-expression networks, against WGCNA and PyTorch.

# 200 samples of genes that follow one of 20 factors, some strongly and many hardly.
simulated_expression <- function(genes) {
  set.seed(1)
  factors <- normal_matrix(200, 20)
  factors[, sample(20, genes, TRUE)] * rep(stats::rnorm(genes), each = 200) +
    stats::rnorm(200 * genes)
}

without_output <- function(code) gpustats:::without_output(code)

# The adjacencies of some genes with all, at the power 6 and with their signs.
adjacencies_of <- function(x, genes) {
  r <- stats::cor(x, x[, genes])
  replace(sign(r) * r^6, cbind(genes, seq_along(genes)), 0)
}

check_overlaps <- function(overlaps, x) {
  genes <- c(1, ncol(x))
  a <- adjacencies_of(x, genes)
  between <- a[[ncol(x), 1]]
  expected <- abs(sum(a[, 1] * a[, 2]) + between) / (min(colSums(abs(a))) + 1 - abs(between))
  stopifnot(abs(overlaps[cbind(genes, rev(genes))] - expected) <= 1e-12)
}

bench_wgcna <- function() {
  times <- in_new_process(quote({
    x <- simulated_expression(4000)
    race <- function(ours, name) {
      theirs <- time_once(function() without_output(getExportedValue("WGCNA", name)(x)), "WGCNA")
      check <- function(found) stopifnot(is.na(theirs$seconds) || all.equal(found, theirs$value))
      on <- function(device) without_output(ours(x, device = device))
      times <- seconds_on_devices(on, check)
      before <- options(gpustats.threads = 1)
      on.exit(options(before))
      c(times, median_seconds(list(one = function() on("cpu")), 3), WGCNA = theirs$seconds)
    }
    list(race(gpuPickSoftThreshold, "pickSoftThreshold"), race(gpuTom, "TOMsimilarityFromExpr"))
  }))
  note("soft threshold, 4,000", times[[1]])
  note("TOM, 4,000", times[[2]])
  on_one <- times[[1]][["WGCNA"]] / times[[1]][["one"]]
  rbind(
    figure("soft threshold, 4,000", "times WGCNA, on one thread", on_one, at_least = 10),
    speed_ups("TOM, 4,000", times[[2]], "WGCNA", c(cpu = 1))
  )
}

bench_networks <- function() {
  times <- in_new_process(quote({
    x <- simulated_expression(20000)
    many <- simulated_expression(40000)
    pick <- function(device = "cuda") without_output(gpuPickSoftThreshold(x, device = device))
    tree <- function() gpuTom(many, output = "tree", device = "cuda")
    stopifnot(all.equal(pick(), pick("cpu")), !is.unsorted(tree()$height))
    check_overlaps(gpuTom(x, device = "cuda"), x)
    c(
      median_seconds(list(threshold = pick), 5),
      median_seconds(list(TOM = function() gpuTom(x, device = "cuda")), 5),
      median_seconds(list(tree = tree), 3),
      PyTorch = pytorch_seconds("overlap", x)
    )
  }))
  note("networks", times)
  rbind(
    figure("soft threshold, 20,000", "s", times[["threshold"]], at_most = 0.3),
    figure("TOM, 20,000", "times PyTorch", times[["PyTorch"]] / times[["TOM"]], at_least = 4),
    figure("expression to tree, 40,000", "s", times[["tree"]], at_most = 4)
  )
}
