time_product <- function(n, library) {
  a <- normal_matrix(n, n)
  b <- t(a)
  actions <- list(
    gpustats = function() gpuMatMult(a, b, device = "cuda"),
    host = host_share(list(a, b), n^2, library),
    single = function() gpuMatMult(a, b, device = "cuda", precision = "single")
  )
  for (action in actions) action()
  c(median_seconds(actions, rounds = 9), cuBLAS = kernel_seconds(actions$gpustats))
}

bench_products <- function() {
  do.call(rbind, lapply(c(4096, 8192), function(n) {
    set.seed(1)
    a <- normal_matrix(n, n)
    b <- normal_matrix(n, n)
    check_product(gpuMatMult(a, b, device = "cuda"), a, b)
    times <- c(
      in_new_process(call("time_product", n, floor_library())),
      device_floor(0, 16 * n^2, 8 * n^2)["link"],
      median_seconds(list(R = function() a %*% b), rounds = 1),
      pytorch = pytorch_seconds("product", a)
    )
    work <- paste("product", n)
    note(work, times)
    ours <- times[["gpustats"]]
    floor <- max(times[c("host", "link", "cuBLAS")])
    rbind(
      figure(work, "times PyTorch", times[["pytorch"]] / ours, at_least = 3),
      figure(work, "times %*%", times[["R"]] / ours, at_least = 5),
      figure(work, "over the floor", ours / floor, at_most = if (n == 8192) 1.3 else NA)
    )
  }))
}
