# `crew$roster` has each worker's report, by name, and the one last heard from at the end. This
# gives each its place on its machine, and the input if it could not read that.

# Takes in some replies, of which a newcomer's has its `report`.
register_workers <- function(pool, replies) {
  for (reply in replies) {
    info <- reply$info
    known <- pool$registry[[reply$worker]]
    pool$registry[[reply$worker]] <- NULL
    if (!is.null(info)) {
      # mirai does not say who has left. Anyone who is struck off by mistake will report again.
      pool$registry <- utils::tail(pool$registry, max(daemon_status(pool)$connections - 1L, 0L))
      info$gpu_slot <- choose_gpu_slot(info, pool$registry)
    }
    pool$registry[[reply$worker]] <- if (is.null(info)) known else info
  }
}

# The least used of the GPUs that a worker may take, of which it has put its own first; or NA.
choose_gpu_slot <- function(info, registry) {
  peers <- Filter(function(other) other$gpu_group == info$gpu_group, registry)
  users <- tabulate(match(lapply(peers, `[[`, "gpu_slot"), info$gpus), length(info$gpus))
  c(info$gpus[which.min(users)], NA)[[1L]]
}

# For each worker that has the input: its `gpu`, and the number of `sharers` of its processors.
list_assignments <- function(registry) {
  cpu_groups <- vapply(registry, `[[`, "", "cpu_group")
  lapply(registry[has_input(registry)], function(info) {
    list(gpu = info$gpu_slot, n_sharing = sum(cpu_groups == info$cpu_group))
  })
}

has_input <- function(registry) {
  vapply(registry, `[[`, NA, "has_task")
}

# Sends `task` in a message to each worker that lacks it: the others stand by, so that only such a
# one can take it. One at a time, since each message is a copy in memory. No part may be under way.
send_input <- function(pool, task) {
  parked <- list()
  pool$max_unresponsive <- dispatcher_timeout + as.double(utils::object.size(task)) / 2e7
  for (turn in which(!has_input(pool$registry))) {
    present <- daemon_status(pool)$connections
    parked <- parked[is_unanswered(parked)]
    parked <- c(parked, broadcast(pool, max(present - length(parked), 0L), "park"))
    deadline <- now() + 2
    await(pool, function() !all(is_unanswered(parked)) || now() > deadline)
    if (all(is_unanswered(parked)) || !send_task(pool, task, parked, present)) break
  }
  cancel(parked)
  # Those that still lack it have left, or will report again.
  pool$registry <- pool$registry[has_input(pool$registry)]
}

# Returns whether all `present` workers still are, and answer.
send_task <- function(pool, task, parked, present) {
  sent <- send_request(pool, "load", task = task, device = pool$settings$device)
  deadline <- now() + pool$max_unresponsive
  is_settled <- function() !mirai::unresolved(sent) || now() > deadline
  await(pool, function() is_settled() || daemon_status(pool)$connections < present)
  # The one that it was meant for may have died, and the message would then wait for ever.
  all_present <- daemon_status(pool)$connections >= present
  if (!all_present) cancel(parked)
  await(pool, is_settled)
  if (mirai::unresolved(sent)) {
    return(FALSE)
  }
  reply <- reply_to(sent)
  stop_on_failure(list(reply), pool)
  if (is.null(reply)) count_worker_loss(pool, -1) else register_workers(pool, list(reply))
  all_present
}
