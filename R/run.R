# "auto" takes the GPU from this many arithmetic instructions: a fifth of the classic benchmark,
# which is the Euclidean distances of a 1,000 x 1,000 matrix.
least_gpu_work <- 3e8

# Runs `native(run)` on the device that the settings and the `work` call for, and returns its
# account of the run. `run` is the settings, with `device` decided, and these:
#   gpu              the id of the GPU
#   instruction_set  which kernels the CPU uses
#   tick             a function, called now and then with the fraction done. Unless the settings
#                    have one, it shows a progress bar.
run_job <- function(native, work, settings) {
  if (settings$device == "cuda") {
    require_gpu(settings$call)
    return(run_on_gpu(native, settings))
  }
  if (settings$device == "auto" && work >= least_gpu_work) {
    outcome <- run_on_gpu_if_possible(native, settings)
    if (!is.null(outcome)) {
      return(outcome)
    }
  }
  run_on("cpu", native, settings)
}

# The settings of a step before or after the main one.
for_a_host_step <- function(settings) {
  replace(settings, c("device", "precision", "verbose"), list("cpu", "double", FALSE))
}

run_on_host <- function(native, settings) {
  run_on("cpu", native, for_a_host_step(settings))
}

# The memory that a job lacks may be that of gpuMatrix objects that R has yet to collect.
run_on_gpu <- function(native, settings) {
  if (gpu_usage_cpp()[["arrays"]] == 0) {
    return(run_on("cuda", native, settings))
  }
  tryCatch(run_on("cuda", native, settings), gpustats_error_memory = function(error) {
    if (collect_arrays()) run_on("cuda", native, settings) else stop(error)
  })
}

run_on_gpu_if_possible <- function(native, settings) {
  if (!gpuAvailable()) {
    return(say_cpu_once(gpu_problem()))
  }
  fall_back <- function(error) say_cpu_once(conditionMessage(error))
  tryCatch(
    run_on_gpu(native, settings),
    gpustats_error_device = fall_back, gpustats_error_memory = fall_back
  )
}

# `problem` is evaluated only if it is said.
say_cpu_once <- function(problem, worker = NULL) {
  if (!the$said_cpu) {
    the$said_cpu <- TRUE
    words <- c(
      sprintf("worker %s is", worker), "running on the CPU, not a GPU.", problem,
      "This is said once in a session."
    )
    inform(paste(words, collapse = " "), "gpustats_message_cpu", problem = problem)
  }
  NULL
}

run_on <- function(device, native, settings) {
  label <- if (device == "cuda") "Computing on the GPU" else "Computing on the CPU"
  progress <- new_progress(label, settings$progress)
  on.exit(progress$close())
  settings$device <- device
  if (is.null(settings$tick)) {
    settings$tick <- progress$tick
  }
  outcome <- native(c(settings, list(gpu = the$gpu, instruction_set = the$instruction_set)))
  if (settings$verbose) {
    inform(describe_run(outcome, settings, progress$elapsed()), "gpustats_message_verbose")
  }
  outcome
}

describe_run <- function(outcome, settings, elapsed) {
  on_gpu <- settings$device == "cuda"
  seconds <- c(outcome$seconds[if (on_gpu) TRUE else c("setup", "compute")], total = elapsed)
  settled <- sprintf(" The filter settled %s queries.", format_count(outcome$filtered))
  sprintf(
    "ran on %s, %s precision%s: %s.%s", describe_device(settings), outcome$precision,
    if (isTRUE(outcome$integers)) ", by integer arithmetic" else "",
    toString(sprintf("%s %.2f ms", names(seconds), 1000 * seconds)),
    if (outcome$filtered > 0L) settled else ""
  )
}

describe_device <- function(settings) {
  which <- if (settings$device == "cuda") paste("GPU", the$gpu) else the$instruction_set
  sprintf("%s (%s), %s", settings$device, which, format_threads(settings$threads))
}
