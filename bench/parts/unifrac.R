# UniFrac on the samples of Gevers et al. (2014), against phyloseq.

# list(counts, tree, samples), from the file that GPUSTATS_CROHNS_RDS names.
crohns_data <- function() {
  loadNamespace("Matrix")
  file <- Sys.getenv("GPUSTATS_CROHNS_RDS")
  if (!nzchar(file)) stop("Set GPUSTATS_CROHNS_RDS, as bench/README.md describes.")
  readRDS(file)
}

unifrac_kinds <- list(
  unweighted = list(weighted = FALSE, normalized = TRUE),
  weighted = list(weighted = TRUE, normalized = FALSE),
  normalised = list(weighted = TRUE, normalized = TRUE)
)

# For each kind, phyloseq's distances among some samples, and its time scaled to all pairs. The time
# of a single pair is taken off first, since work on the tree does not grow with the pairs.
phyloseq_unifrac <- function(rows) {
  data <- crohns_data()
  of <- function(rows) {
    phyloseq::phyloseq(phyloseq::otu_table(as.matrix(data$counts[rows, ]), FALSE), data$tree)
  }
  two <- of(rows[1:2])
  some <- of(rows)
  lapply(unifrac_kinds, function(kind) {
    distances <- NULL
    run <- function(samples) function() distances <<- do.call(phyloseq::UniFrac, c(samples, kind))
    times <- median_seconds(list(run(two), run(some)), rounds = 3)
    scale <- choose(nrow(data$counts), 2) / length(distances)
    list(distances = c(distances), seconds = diff(times) * scale)
  })
}

bench_unifrac <- function() {
  data <- crohns_data()
  set.seed(1)
  rows <- sort(sample(nrow(data$counts), 100))
  # In a process of its own, since phyloseq would slow this one's garbage collections.
  has_peer <- nzchar(system.file(package = "phyloseq"))
  peers <- if (has_peer) in_new_process(bquote(phyloseq_unifrac(.(rows))))
  do.call(rbind, lapply(names(unifrac_kinds), function(name) {
    kind <- unifrac_kinds[[name]]
    ours <- function(device, threads = getOption("gpustats.threads")) {
      before <- options(gpustats.threads = threads)
      on.exit(options(before))
      gpuUniFrac(data$counts, data$tree, kind[["weighted"]], kind[["normalized"]], device)
    }
    if (has_peer) {
      found <- stats::as.dist(as.matrix(ours("auto"))[rows, rows])
      stopifnot(abs(c(found) - peers[[name]]$distances) <= 1e-13)
    }
    times <- c(
      gpu = if (gpuAvailable()) median_seconds(list(function() ours("cuda")), rounds = 7) else NA,
      median_seconds(list(cpu = function() ours("cpu"), one_thread = function() ours("cpu", 1)), 3),
      phyloseq = if (has_peer) peers[[name]]$seconds else NA
    )
    work <- paste("UniFrac,", name)
    note(work, times)
    speed_up <- times[["phyloseq"]] / times[["one_thread"]]
    rbind(
      figure(work, "seconds on the GPU", times[["gpu"]], at_most = 0.3),
      figure(work, "times phyloseq, on one thread", speed_up, at_least = 50)
    )
  }))
}
