# Stops unless some queries, the first and last among them, have the neighbours that order() gives.
check_neighbours <- function(nearest, x, method) {
  queries <- c(1, nrow(x), sample(nrow(x), 20))
  distances <- gpuCrossDist(x, x[queries, ], method, device = "cpu")
  for (i in seq_along(queries)) {
    expected <- setdiff(order(distances[, i]), queries[[i]])[seq_len(ncol(nearest$nn.index))]
    stopifnot(
      identical(nearest$nn.index[queries[[i]], ], expected),
      identical(nearest$nn.dist[queries[[i]], ], distances[expected, i])
    )
  }
}

time_neighbours <- function(x, method = "euclidean", rounds = 3, device = "cuda") {
  ours <- function() gpuKnn(x, 15, method = method, device = device)
  check_neighbours(ours(), x, method)
  median_seconds(list(ours), rounds)
}

bench_neighbours <- function() {
  times <- in_new_process(quote({
    x <- workload("neighbours")
    c(
      gpustats = time_neighbours(x, rounds = 9),
      correlation = time_neighbours(x, "correlation"),
      manhattan = time_neighbours(x, "manhattan"),
      # Every query overflows the prefilter.
      "ten distinct rows" = time_neighbours(x[rep_len(1:10, nrow(x)), ]),
      cpu = time_neighbours(x, rounds = 1, device = "cpu"),
      million = time_neighbours(workload("million"))
    )
  }))
  times[["pytorch"]] <- pytorch_seconds("neighbours", workload("neighbours"))
  note("neighbours", times)
  ratio <- times[["pytorch"]] / times[["gpustats"]]
  rbind(
    figure("neighbours of 100,000", "times PyTorch", ratio, at_least = 3),
    figure("neighbours of 1,000,000", "s", times[["million"]], at_most = 10)
  )
}
