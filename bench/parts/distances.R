# The instructions that a term takes at least, in the metrics that have a floor.
floor_instructions <- c(euclidean = 3, manhattan = 2, maximum = 2, binary = 0)

bench_classic <- function() {
  times <- in_new_process(quote({
    x <- workload("classic")
    stopifnot(identical(c(gpuDist(x, device = "cuda")), c(dist(x))))
    before <- gc.time()[[3L]]
    for (i in 1:1000) gpuDist(x)
    c(
      "of which R's collector" = (gc.time()[[3L]] - before) / 1000,
      median_seconds(list(gpustats = function() gpuDist(x)), rounds = 9, calls = 200),
      median_seconds(list(alone = function() gpuDist(x)), rounds = 15),
      median_seconds(list(dist = function() dist(x)), rounds = 3)
    )
  }))
  times[["pytorch"]] <- pytorch_seconds("euclidean", workload("classic"), calls = 200)
  note("classic", times)
  rbind(
    figure("classic", "times dist()", times[["dist"]] / times[["gpustats"]], at_least = 5000),
    figure("classic", "times PyTorch", times[["pytorch"]] / times[["gpustats"]], at_least = 4)
  )
}

# A call to time, whose answer has been checked.
checked_distances <- function(x, method, device = "cuda") {
  ours <- function() gpuDist(x, method, p = 3, device = device)
  check_distances(ours(), x, method)
  ours
}

# Each metric that has a floor; the same with NAs; and the two costly ones.
time_metrics <- function(name, library) {
  x <- workload(name)
  methods <- stats::setNames(nm = names(floor_instructions))
  actions <- c(
    lapply(methods, checked_distances, x = x),
    host = host_share(list(x), choose(nrow(x), 2), library),
    "NA" = lapply(methods, checked_distances, x = with_missing(x)),
    lapply(c(canberra = "canberra", minkowski = "minkowski"), checked_distances, x = x)
  )
  times <- median_seconds(actions, rounds = 7)
  stopifnot(identical(c(actions$euclidean()), c(gpuDist(x, device = "cpu"))))
  times
}

# R collects garbage before it grows its heap for a large result. Started with a heap that has
# room, it does not, and these times show what is left.
time_with_room <- function(name, library) {
  x <- workload(name)
  host <- host_share(list(x), choose(nrow(x), 2), library)
  median_seconds(list(euclidean = checked_distances(x, "euclidean"), host = host), rounds = 7)
}

distance_floor <- function(x, method, host) {
  pairs <- choose(nrow(x), 2)
  instructions <- pairs * ncol(x) * floor_instructions[[method]]
  max(host, device_floor(instructions, 8 * length(x), 8 * pairs))
}

bench_metrics <- function(name) {
  x <- workload(name)
  times <- in_new_process(call("time_metrics", name, floor_library()))
  roomy <- in_new_process(call("time_with_room", name, floor_library()), "--min-vsize=4G")
  pytorch <- pytorch_seconds("euclidean", x)
  note(name, c(times, roomy = roomy, pytorch = pytorch))
  row_for <- function(case) {
    work <- paste(name, case)
    if (case %in% names(floor_instructions)) {
      floor <- distance_floor(x, case, times[["host"]])
      figure(work, "over the floor", times[[case]] / floor, at_most = 1.2)
    } else {
      figure(work, "over euclidean", times[[case]] / times[["euclidean"]], at_most = 2)
    }
  }
  rbind(
    do.call(rbind, lapply(setdiff(names(times), "host"), row_for)),
    figure(name, "times PyTorch", pytorch / times[["euclidean"]], at_least = 4),
    figure(
      name, "over the floor, roomy heap",
      roomy[["euclidean"]] / distance_floor(x, "euclidean", roomy[["host"]])
    )
  )
}

bench_distances <- function() {
  do.call(rbind, lapply(c("wide", "tall", "genes"), bench_metrics))
}

time_shape <- function(name, library) {
  x <- workload(name)
  pairs <- choose(nrow(x), 2)
  median_seconds(rounds = 3, list(
    gpustats = checked_distances(x, "euclidean"), host = host_share(list(x), pairs, library),
    cpu = checked_distances(x, "euclidean", "cpu")
  ))
}

bench_shapes <- function() {
  do.call(rbind, lapply(c("skinny", "flat"), function(name) {
    times <- in_new_process(call("time_shape", name, floor_library()))
    note(name, times)
    over <- times[["gpustats"]] / distance_floor(workload(name), "euclidean", times[["host"]])
    faster <- times[["cpu"]] / times[["gpustats"]]
    # Either will do.
    rbind(
      figure(name, "over the floor", over, at_most = if (faster < 2 || over <= 2) 2 else NA),
      figure(name, "times the CPU backend", faster, at_least = if (over > 2) 2 else NA)
    )
  }))
}
