# Schedules the columns of a task across workers. Each idle worker is sent a range, and mirai
# decides which gets which. It computes as much as fits in the chunk's time, and the rest is
# dispatched again, so a faster worker does more.

run_on_workers <- function(task, checkpoint, accept, progress, workers, settings) {
  pool <- new_worker_pool(workers, progress$show, settings)
  large <- max(utils::object.size(task), count_elements(task, c(0, task$columns))) > 1e6
  on.exit(close_pool(pool, large))
  pool$spilled <- spill(task, pool$folder, settings)
  while (count_columns(checkpoint$done) < task$columns) {
    await(pool, function() daemon_status(pool)$connections > 0L)
    if (length(pool$registry) == 0L) handshake_all(pool)
    send_input(pool, task)
    schedule_chunks(pool, task, checkpoint, accept, progress)
  }
}

# Registers the connected workers. One that misses this registers when it is first sent a chunk.
handshake_all <- function(pool) {
  sent <- broadcast(
    pool, daemon_status(pool)$connections, "handshake",
    spilled = pool$spilled, device = pool$settings$device
  )
  deadline <- now() + min_overdue_seconds
  await(pool, function() {
    sum(is_unanswered(sent)) <= if (now() > deadline) length(sent) - 1L else 0L
  })
  sent <- sent[!is_unanswered(sent)]
  process_replies(pool, lapply(sent, reply_to), rep(-1, length(sent)))
}

# A worker that has been suspended, or whose machine hangs, stays connected. So a chunk is overdue
# after this many seconds, or four times its target time if that is more, and may then be given to
# an idle worker too.
min_overdue_seconds <- 5

is_overdue <- function(pending) {
  vapply(pending, `[[`, 0, "deadline") < now()
}

# Dispatches and receives chunks until all is done, no worker is left, or one needs send_input().
schedule_chunks <- function(pool, task, checkpoint, accept, progress) {
  pending <- dispatch(pool, task, checkpoint$done, list(), progress$chunk_seconds())
  while (count_columns(checkpoint$done) < task$columns && is_worth_waiting(pool, pending)) {
    sent <- lapply(pending, `[[`, "sent")
    await(pool, function() {
      !all(is_unanswered(sent)) || can_reassign(pool, task, checkpoint$done, pending) ||
        !is_worth_waiting(pool, pending)
    })
    answered <- !is_unanswered(sent)
    replies <- lapply(sent[answered], reply_to)
    starts <- ranges_of(pending[answered])[, 1L]
    pending <- pending[!answered]
    chunks <- Filter(function(reply) !is.null(reply$range), replies)
    # If every reply is a chunk, the workers get their next ranges before the results are copied in.
    if (length(chunks) == length(replies)) {
      done <- rbind(checkpoint$done, ranges_of(chunks))
      pending <- dispatch(pool, task, done, pending, progress$chunk_seconds())
    }
    for (chunk in chunks) receive_chunk(chunk, pool, checkpoint, accept)
    process_replies(pool, replies, starts)
    pending <- dispatch(pool, task, checkpoint$done, pending, progress$chunk_seconds())
  }
}

# Whether to go on waiting for `pending` chunks. send_input() runs only between chunks, and overdue
# ones must not delay it.
is_worth_waiting <- function(pool, pending) {
  length(pending) > 0L && (all(has_input(pool$registry)) || !all(is_overdue(pending)))
}

can_reassign <- function(pool, task, done, pending) {
  any(is_overdue(pending)) && pool$counts$connections > length(pending) &&
    all(has_input(pool$registry)) && !is.null(next_range(task, done, pending, 1L, 1L))
}

# Passes on a chunk's messages and accepts it, unless another worker has done those columns first.
receive_chunk <- function(chunk, pool, checkpoint, accept) {
  if (!is.null(chunk$on_cpu)) inform_cpu_once(chunk$on_cpu, chunk$worker)
  if (!is.null(chunk$gpu_failure) && !chunk$worker %in% pool$failed) {
    pool$failed <- c(pool$failed, chunk$worker)
    text <- sprintf("On worker %s: %s", chunk$worker, chunk$gpu_failure)
    warn(pool$settings$call, "%s", text, class = "gpustats_warning_device")
  }
  range <- chunk$range
  if (!any(checkpoint$done[, 1L] < range[[2L]] & range[[1L]] < checkpoint$done[, 2L])) {
    accept(unspill(chunk, pool$settings, remove = TRUE))
  }
  pool$stalled_replies <- 0
}

ranges_of <- function(chunks) {
  do.call(rbind, c(list(no_ranges), lapply(chunks, `[[`, "range")))
}

# Handles the failures, lost workers and registrations among some replies, and stops if too many
# come with no progress. `request_keys` are as in count_worker_loss().
process_replies <- function(pool, replies, request_keys) {
  stop_on_failure(replies, pool)
  lost <- vapply(replies, is.null, NA)
  for (key in unique(request_keys[lost])) count_worker_loss(pool, key)
  register_workers(pool, replies[!lost])
  pool$stalled_replies <- pool$stalled_replies + length(replies)
  if (pool$stalled_replies > 20 * (pool$counts$connections + 1) + length(replies)) {
    stop_worker(
      pool$settings$call,
      "The workers keep leaving before they finish a part. Start them with no `maxtasks`."
    )
  }
}

# Sends a range to each idle worker, and returns `pending` with a list(range, sent, deadline) added
# for each.
dispatch <- function(pool, task, done, pending, seconds) {
  workers <- if (all(has_input(pool$registry))) daemon_status(pool)$connections else 0L
  settings <- pool$settings[c("precision", "memory")]
  settings$max_threads <- getOption("gpustats.threads")
  for (idle in rev(seq_len(max(workers - length(pending), 0L)))) {
    range <- next_range(task, done, pending, workers, idle)
    if (is.null(range)) break
    sent <- send_request(
      pool, "compute", range = range, seconds = seconds, settings = settings,
      assignments = list_assignments(pool$registry), spilled = pool$spilled,
      device = pool$settings$device
    )
    deadline <- now() + max(min_overdue_seconds, 4 * seconds)
    pending <- c(pending, list(list(range = range, sent = sent, deadline = deadline)))
  }
  pending
}

# The next columns to dispatch: unassigned ones, or else some of an overdue chunk. NULL if none.
next_range <- function(task, done, pending, workers, idle) {
  range <- next_free_range(task, rbind(done, ranges_of(pending)), workers, idle)
  if (!is.null(range)) {
    return(range)
  }
  next_free_range(task, rbind(done, ranges_of(pending[!is_overdue(pending)])), workers, idle)
}

# Guided self-scheduling: one worker's share of the elements that are not `taken`, so that ranges
# shrink and the workers finish together. A range is at least a sixteenth of a worker's share of the
# whole, unless that would leave an idle worker with none.
next_free_range <- function(task, taken, workers, idle) {
  open <- complement_ranges(taken, task$columns)
  if (nrow(open) > 0L) {
    left <- count_elements(task, open)
    min_share <- min(count_elements(task, c(0, task$columns)) / workers / 16, left / idle)
    range <- open[1L, ]
    width <- columns_for_elements(task, range, max(left / workers, min_share))
    range[[1L]] + c(0, min(width, diff(range)))
  }
}
