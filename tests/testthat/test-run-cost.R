server <- made_up_card(132, 1 / 2, 90L)
desktop <- made_up_card(28, 1 / 64)
laptop <- made_up_card(6, 1 / 32, 61L)

distance_cost <- function(x, method = "euclidean", precision = "double") {
  metric <- check_metric(method, 2, "method", NULL)
  metric_cost(metric, choose(nrow(x), 2), list(x), list(precision = precision, threads = 16))
}

takes_gpu <- function(cost, card, threads = 16) {
  is_faster_on_gpu(cost, threads, card, "avx512")
}

reals <- matrix(seq_len(1e6) / 7, 1000)

test_that("doubles go to a slow card only beside a CPU with few threads", {
  cost <- distance_cost(reals)
  expect_true(takes_gpu(cost, server))
  expect_false(takes_gpu(cost, desktop))
  expect_true(takes_gpu(cost, desktop, threads = 4))
  expect_false(takes_gpu(cost, laptop, threads = 4))
  expect_true(takes_gpu(cost, laptop, threads = 1))
  expect_true(is_faster_on_gpu(cost, 16, desktop, "portable"))
})

test_that("what needs no doubles goes to any card", {
  classic <- matrix(rep_len(1:99, 1e6), 1000)
  jobs <- list(
    distance_cost(classic), distance_cost(classic + 0, "manhattan"),
    distance_cost(reals, "binary"), distance_cost(reals, precision = "single")
  )
  for (cost in jobs) {
    for (card in list(server, desktop, laptop)) expect_true(takes_gpu(cost, card))
  }
  expect_false(takes_gpu(distance_cost(classic, "canberra"), laptop))
  expect_false(takes_gpu(distance_cost(classic * 1e7), laptop))
  expect_false(takes_gpu(distance_cost(reals * (seq_along(reals) %% 101 == 7)), laptop))
  expect_false(takes_gpu(distance_cost(reals, "spearman", "single"), laptop))
})

test_that("latency and the link keep some jobs on the CPU", {
  expect_false(takes_gpu(distance_cost(reals[1:10, 1:2]), server))
  expect_false(takes_gpu(distance_cost(reals[1:100, 1:10]), server))
  expect_true(takes_gpu(distance_cost(reals[1:400, ]), server))
  expect_true(takes_gpu(distance_cost(matrix(0.5, 50000, 2)), server))
  by_vector <- product_cost(1e4, 1e5, c(1e4, 1), list(precision = "double"))
  expect_false(takes_gpu(by_vector, server))
  expect_false(takes_gpu(hclust_cost(NULL, NULL, 200, NULL), server))
  expect_true(takes_gpu(hclust_cost(NULL, NULL, 3000, NULL), server))
})

test_that("a job that is too small to be priced would gain little on the GPU", {
  withr::local_seed(1)
  tiny <- replicate(300, {
    rows <- round(2^runif(1, 3, 10))
    per_element <- 3 * round(2^runif(1, 0, 11))
    threads <- 2^sample(0:4, 1)
    pairs <- choose(rows, 2)
    cost <- new_cost(pairs, per_element, c(rows, rows), 8 * (pairs + rows * per_element / 3))
    gain <- cpu_seconds(cost, threads, "avx512") / gpu_seconds(cost, threads, server)
    if (is_tiny_job(pairs, per_element, threads)) gain else NA
  })
  expect_gt(sum(!is.na(tiny)), 100)
  expect_lt(max(tiny, na.rm = TRUE), 1.3)
})

test_that("jobs of over 2^31 values are weighed without overflow", {
  product <- product_cost(16e8, 40000L, c(40000L, 40000L), list(precision = "double"))
  expect_identical(product$bytes, 3 * 8 * 16e8)
  variables <- list(x = matrix(0, 0, 50000), rows = seq_len(50000))
  expect_identical(per_pair_cost(variables, 3)$bytes, 1.5 * 8 * 25e8)
})

test_that("a small job takes only a GPU that has been started, and says nothing", {
  settings <- list(threads = 1)
  local_state("card", server)
  local_state("said_cpu", FALSE)
  local_state("blas_is_open", FALSE)
  cost <- distance_cost(reals[1:300, ])
  product <- product_cost(9e4, 1000, c(300, 300), list(precision = "double"))
  local_state("gpu_is_open", FALSE)
  expect_no_message(expect_false(prefers_gpu(cost, settings)))
  local_state("gpu_is_open", TRUE)
  expect_true(prefers_gpu(cost, settings))
  expect_false(prefers_gpu(product, settings))
  local_state("blas_is_open", TRUE)
  expect_true(prefers_gpu(product, settings))
})

test_that("a large job that a slow card would lose says so, and what may help", {
  skip_without_gpu()
  local_state("card", made_up_card(1, 1 / 6400))
  local_state("said_cpu", FALSE)
  expect_message(gpuDist(reals[1:500, ]), "slow in double.*single", class = "gpustats_message_cpu")
})

test_that("on a slow card, a gpuMatrix of whole numbers takes integer arithmetic too", {
  skip_without_gpu()
  x <- matrix(rep_len(1:7, 300), 30)
  held <- gpuMatrix(x, device = "cuda")
  withr::local_options(gpustats.verbose = TRUE, gpustats.device = "cuda")
  for (card in list(desktop, server)) {
    local_state("card", card)
    said <- capture_messages(distances <- gpuDist(held))
    expect_identical(any(grepl("by integer", said)), identical(card, desktop))
    expect_identical(c(distances), c(dist(x)))
  }
})

test_that("a factorisation goes by its kind, the card and R's BLAS", {
  local_state("blas_is_tuned", TRUE)
  square <- function(kind, order) factorisation_cost(kind, c(order, order), order^3)
  expect_false(takes_gpu(square("cholesky", 100), server))
  expect_true(takes_gpu(square("cholesky", 2000), server))
  expect_false(takes_gpu(square("cholesky", 8000), laptop))
  expect_true(takes_gpu(square("qr", 8000), laptop))
  local_state("blas_is_tuned", FALSE)
  expect_true(takes_gpu(square("cholesky", 8000), laptop))

  for (name in c("gpu_is_open", "blas_is_open", "solver_is_open")) local_state(name, TRUE)
  local_state("card", server)
  expect_true(prefers_gpu(square("qr", 500), list(threads = 16)))
  expect_false(prefers_gpu(square("eigen", 500), list(threads = 16)))
  local_state("solver_is_open", FALSE)
  expect_false(prefers_gpu(square("qr", 500), list(threads = 16)))
})

test_that("Kendall's tau of a few long columns stays on the CPU, unless that has one thread", {
  cost_of <- function(columns) {
    per_pair_cost(list(x = matrix(0, 0, columns), rows = seq_len(2e5)), 50, "integer")
  }
  expect_false(takes_gpu(cost_of(10), server))
  expect_false(takes_gpu(cost_of(30), server))
  expect_true(takes_gpu(cost_of(30), server, threads = 1))
  expect_true(takes_gpu(cost_of(200), server))
})

test_that("a card that is fast in double computes in double, whatever `precision` says", {
  skip_without_gpu()
  local_state("always_single", FALSE)
  withr::local_options(gpustats.verbose = TRUE, gpustats.device = "cuda")
  local_state("card", server)
  expect_message(gpuCrossprod(reals[1:9, 1:9], precision = "single"), "double precision")
  expect_identical(suppressMessages(gpuMatrix(1, precision = "single") + 1)@precision, "single")
  local_state("card", desktop)
  expect_message(gpuCrossprod(reals[1:9, 1:9], precision = "single"), "single precision")
})

test_that("the CPU computes in double the distances that single precision would compute twice", {
  local_state("always_single", FALSE)
  withr::local_options(gpustats.verbose = TRUE, gpustats.precision = "single")
  expect_message(gpuDist(sin(reals[1:300, ]), device = "cpu"), "single precision")
  expect_message(gpuDist(sin(reals[1:300, ]) + 1e6, device = "cpu"), "double precision")
})
