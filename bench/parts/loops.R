# Calls in which R's side or the form of the input takes the time.

power_steps <- function(a, v) {
  for (step in 1:1000) {
    v <- a %*% v
    v <- v / sqrt(sum(v^2))
  }
  as.matrix(v)
}

power_matrix <- function() {
  set.seed(1)
  crossprod(normal_matrix(2000, 2000))
}

bench_power_steps <- function() {
  times <- in_new_process(quote({
    a <- power_matrix()
    v <- matrix(1, 2000)
    held <- lapply(list(a, v), gpuMatrix, device = "cuda")
    ours <- function() power_steps(held[[1L]], held[[2L]])
    base <- time_once(function() power_steps(a, v))
    stopifnot(max(abs(ours() - base$value)) < 1e-10)
    c(median_seconds(list(gpustats = ours), rounds = 5), base = base$seconds)
  }))
  times[["pytorch"]] <- pytorch_seconds("power", power_matrix())
  note("1,000 power steps", times)
  figure("1,000 power steps", "over PyTorch", times[["gpustats"]] / times[["pytorch"]], at_most = 3)
}

bench_frame <- function() {
  times <- in_new_process(quote({
    x <- workload("wide")
    frame <- as.data.frame(x)
    stopifnot(identical(c(gpuDist(frame)), c(gpuDist(x))))
    median_seconds(list(frame = function() gpuDist(frame), matrix = function() gpuDist(x)), 9)
  }))
  note("wide", times)
  figure("wide as a data frame", "over the matrix", times[[1L]] / times[[2L]], at_most = 1.2)
}

logistic_frame <- function() {
  set.seed(1)
  x <- normal_matrix(1e6, 70)
  data.frame(y = stats::rbinom(1e6, 1L, stats::plogis(c(x %*% stats::rnorm(70, sd = 0.1)))), x)
}

bench_glm_formula <- function() {
  against_base("logistic model by formula", "glm", 10, quote({
    frame <- logistic_frame()
    time_beside_base(
      function() gpuGlm(y ~ ., stats::binomial, frame, device = "cuda"),
      function() stats::glm(y ~ ., stats::binomial, frame), stats::coef
    )
  }))
}

# The time in single precision over that in double, for each family that has the choice.
time_precisions <- function(device) {
  set.seed(1)
  rows <- if (device == "cuda") 4000 else 1500
  x <- normal_matrix(rows, rows / 2)
  shifted <- x + 1e6
  tall <- normal_matrix(25 * rows, 20)
  square <- x[seq_len(ncol(x)), ]
  calls <- alist(
    gpuDist(x), gpuDist(shifted), gpuDist(x, "manhattan"), gpuDist(x[, 1:2]), gpuDist(x[1:100, ]),
    gpuKnn(x, 5, method = "manhattan"), gpuKmeans(tall, tall[1:50, ], 5), gpuTcrossprod(x),
    gpuMatMult(x, x[1, ]), gpuCrossprod(tall), gpuCor(x, simplify = TRUE), gpuCorPairs(x, top = 3),
    gpuSolve(square), gpuLm.fit(tall, tall[, 1L] + 1), gpuPca(x, 5), gpuTom(x)
  )
  ratios <- vapply(calls, FUN.VALUE = 0, function(call) {
    actions <- lapply(c("single", "double"), function(precision) {
      call[c("device", "precision")] <- list(device, precision)
      function() suppressWarnings(eval(call))
    })
    for (action in actions) action()
    times <- apply(replicate(3L, vapply(actions, seconds, 0)), 1L, min)
    times[[1L]] / times[[2L]]
  })
  stats::setNames(ratios, vapply(calls, deparse1, ""))
}

# Equal work differs by up to a tenth between runs.
bench_single <- function() {
  do.call(rbind, lapply(devices(), function(device) {
    ratios <- in_new_process(call("time_precisions", device))
    cat(device, ": ", toString(sprintf("%s %.2f", names(ratios), ratios)), "\n", sep = "")
    figure(paste("single precision on", device), "worst, over double", max(ratios), at_most = 1.1)
  }))
}
