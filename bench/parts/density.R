# DBSCAN and HDBSCAN, against the dbscan package.

# dbscan() makes one search for each point. So its time is scaled from the searches of 1,000 points,
# less the time of building the k-d tree. They also check which of these points are noise.
bench_dbscan <- function() {
  times <- in_new_process(quote({
    x <- simulated_blobs(2e5, 30)$x
    some <- x[1:1000, ]
    eps <- stats::quantile(gpuKnn(x, 201, some)$nn.dist[, -1], 0.1, names = FALSE)
    search <- function(query) function() dbscan::frNN(x, eps, query, sort = FALSE)$id
    one <- time_once(search(some[1, , drop = FALSE]), "dbscan")
    many <- time_once(search(some), "dbscan")
    check <- function(fit) {
      labels <- fit$cluster[1:1000]
      stopifnot(labels[lengths(many$value) >= 10] > 0, labels[lengths(many$value) == 1] == 0)
    }
    c(
      seconds_on_devices(function(device) gpuDbscan(x, eps, 10, device = device), check),
      dbscan = one$seconds + (many$seconds - one$seconds) * 200, within = mean(lengths(many$value))
    )
  }))
  work <- "DBSCAN, 200,000 x 30"
  note(work, times[1:3])
  rbind(
    speed_ups(work, times, "dbscan", c(gpu = 100, cpu = 1)),
    figure(work, "points in a radius", times[["within"]])
  )
}

bench_hdbscan <- function() {
  times <- in_new_process(quote({
    x <- simulated_blobs(20000, 10)$x
    theirs <- time_once(function() dbscan::hdbscan(x, 10), "dbscan")
    check <- function(fit) stopifnot(fit$hc$height == theirs$value$hc$height)
    ours <- function(device) gpuHdbscan(x, 10, device = device)
    c(seconds_on_devices(ours, check), dbscan = theirs$seconds)
  }))
  note("HDBSCAN, 20,000 x 10", times)
  speed_ups("HDBSCAN, 20,000 x 10", times, "dbscan", c(gpu = 100, cpu = 1))
}

bench_large_hdbscan <- function() {
  found <- in_new_process(quote({
    data <- simulated_blobs(1e6, 10)
    # With so many points the centres overlap, and several share a cluster. None may be divided.
    check <- function(fit) {
      is_clustered <- fit$cluster > 0
      counts <- table(fit$cluster[is_clustered], data$centre[is_clustered])
      core <- sort(sqrt(colSums((t(data$x) - data$x[1, ])^2)))[[10]]
      stopifnot(
        all.equal(fit$coredist[[1]], core), nrow(counts) >= 2,
        apply(counts, 2, max) >= 0.99 * colSums(counts)
      )
    }
    time_large(function(x, rows) gpuHdbscan(x, 10, device = "cuda"), data$x, check)
  }))
  work <- "HDBSCAN, 1,000,000 x 10"
  rbind(
    figure(work, "s", found[["seconds"]], at_most = 30),
    figure(work, "MB beyond the input", found[["bytes"]] / 1e6)
  )
}
