# The cost model by which "auto" picks a device. Its figures are rough ones, fitted to the timings
# of `bench/run.R auto` on an H100.

# Until the GPU has been started, which takes a few tenths of a second, only a job of this many
# instructions starts it: a fifth of the classic benchmark.
min_gpu_instructions <- 3e8

# Instructions on doubles that a thread does in a second.
thread_rates <- c(avx512 = 17e9, avx2 = 9e9, portable = 3e9)
# A thread finishes and stores a cell in this time, and takes a square of this edge at least.
element_seconds <- 1.5e-8
min_tile_edge <- 48

gpu_hertz <- 1.7e9
gpu_latency <- 1.5e-4
# Into or out of R's memory. It takes several threads to fill the link.
link_bytes_per_second <- 12e9
thread_bytes_per_second <- 4e9
# A multiprocessor takes no less time on fewer cells.
min_block_elements <- 1024

# What a job asks of either device.
#   cells, steps  it has so many independent values, each of so many instructions
#   dim           of the matrix of which they are cells
#   bytes         that cross the link
#   unit          "double", "single", or "integer" for any short cut, which counts on a GPU alone
#   blas          whether the GPU needs cuBLAS
#   cpu, gpu      seconds beyond all that
new_cost <- function(elements, per_element, dim, bytes, unit = "double", blas = FALSE,
                     cpu = 0, gpu = 0) {
  list(
    instructions = as.double(elements) * per_element, elements = elements,
    per_element = per_element, dim = dim, bytes = bytes, unit = unit, blas = blas, cpu = cpu, gpu = gpu
  )
}

# For a job whose size alone decides: Inf if its data are on the GPU. The CPU's factorisations are
# R's own, whose speed depends on its BLAS.
size_only_cost <- function(instructions) {
  list(instructions = instructions, blas = FALSE)
}

product_cost <- function(elements, inner_dim, dim, settings, uploaded = prod(inner_dim, sum(dim))) {
  new_cost(elements, inner_dim, dim, 8 * (prod(dim) + uploaded), settings$precision, blas = TRUE)
}

# What the model needs to know of a GPU in ask_driver()'s list.
card_rates <- function(gpu) {
  lanes <- if (gpu$capability %in% c(60L, 70L, 72L, 75L, 80L)) 64 else 128
  single <- gpu$multiprocessors * lanes * gpu_hertz
  list(
    multiprocessors = gpu$multiprocessors, integrated = gpu$integrated,
    rates = c(double = single * gpu$double_rate, single = single, integer = 2 * single)
  )
}

# Of the GPU in use, which must be open.
current_card <- function() {
  if (is.null(the$card)) {
    the$card <- card_rates(ask_driver_cpp()$gpus[[the$gpu + 1L]])
  }
  the$card
}

has_slow_doubles <- function(card) {
  card$rates[["double"]] < card$rates[["single"]] / 4
}

cpu_seconds <- function(cost, threads, instruction_set) {
  rate <- thread_rates[[instruction_set]] * if (cost$unit == "single") 2 else 1
  tile <- prod(pmin.int(8 * ceiling(cost$dim / 8), min_tile_edge))
  max(cost$elements / threads, tile) * (cost$per_element / rate + element_seconds) + cost$cpu
}

# Whether the CPU has such distances within about the GPU's latency: cpu_seconds() in instructions
# with AVX-512, where a cell costs about 250. The full model would show in so brief a job's time.
is_tiny_job <- function(pairs, per_element, threads) {
  max(pairs / threads, min(pairs, min_tile_edge^2)) * (per_element + 250) < 2e6
}

gpu_seconds <- function(cost, threads, card) {
  elements <- max(cost$elements, if (!cost$blas) card$multiprocessors * min_block_elements)
  link <- min(link_bytes_per_second, threads * thread_bytes_per_second)
  gpu_latency + elements * cost$per_element / card$rates[[cost$unit]] + cost$bytes / link + cost$gpu
}

is_faster_on_gpu <- function(cost, threads, card = current_card(),
                             instruction_set = the$instruction_set) {
  if (is.null(cost$elements)) {
    return(cost$instructions >= min_gpu_instructions)
  }
  on_cpu <- cpu_seconds(cost, threads, instruction_set)
  # The first test only saves a short job the time of the second.
  on_cpu > gpu_latency && on_cpu > gpu_seconds(cost, threads, card)
}

# Whether a sample is of whole numbers that are small enough for exact sums. Zeros say nothing, so
# sparse data get a larger one.
looks_whole <- function(x) {
  if (!is.double(x) || length(x) == 0L) {
    return(TRUE)
  }
  for (size in c(61L, 4001L)) {
    sample <- x[seq.int(1, length(x), length.out = size)]
    sample <- sample[!is.na(sample) & sample != 0]
    if (length(sample) >= 8L) break
  }
  all(sample == trunc(sample) & abs(sample) < 2^24)
}
