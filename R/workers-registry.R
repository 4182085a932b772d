# `crew$roster` has each worker's report, by name, and the one last heard from at the end. This
# gives each its place on its machine, and the input if it could not read that.

# Takes in some replies, of which a newcomer's has its `report`.
enrol <- function(crew, replies) {
  for (reply in replies) {
    report <- reply$report
    known <- crew$roster[[reply$worker]]
    crew$roster[[reply$worker]] <- NULL
    if (!is.null(report)) {
      # mirai does not say who has left. Anyone who is struck off by mistake will report again.
      crew$roster <- utils::tail(crew$roster, max(census(crew)$connections - 1L, 0L))
      report$seat <- choose_seat(report, crew$roster)
    }
    crew$roster[[reply$worker]] <- if (is.null(report)) known else report
  }
}

# The least used of the GPUs that a worker may take, of which it has put its own first; or NA.
choose_seat <- function(report, roster) {
  neighbours <- Filter(function(other) other$gpu_pool == report$gpu_pool, roster)
  users <- tabulate(match(lapply(neighbours, `[[`, "seat"), report$gpus), length(report$gpus))
  c(report$gpus[which.min(users)], NA)[[1L]]
}

# For each worker that has the input: its `gpu`, and the number of `sharers` of its processors.
list_seats <- function(roster) {
  pools <- vapply(roster, `[[`, "", "cpu_pool")
  lapply(roster[has_input(roster)], function(report) {
    list(gpu = report$seat, sharers = sum(pools == report$cpu_pool))
  })
}

has_input <- function(roster) {
  vapply(roster, `[[`, NA, "has_task")
}

# Sends `task` in a message to each worker that lacks it: the others stand by, so that only such a
# one can take it. One at a time, since each message is a copy in memory. No part may be under way.
supply <- function(crew, task) {
  standing <- list()
  crew$most_silence <- most_silent_seconds + as.double(utils::object.size(task)) / 2e7
  for (turn in which(!has_input(crew$roster))) {
    present <- census(crew)$connections
    standing <- standing[is_unanswered(standing)]
    standing <- c(standing, send_around(crew, max(present - length(standing), 0L), "stand_by"))
    deadline <- now() + 2
    await(crew, function() !all(is_unanswered(standing)) || now() > deadline)
    if (all(is_unanswered(standing)) || !hand_task_over(crew, task, standing, present)) break
  }
  cancel(standing)
  # Those that still lack it have left, or will report again.
  crew$roster <- crew$roster[has_input(crew$roster)]
}

# Returns whether all `present` workers still are, and answer.
hand_task_over <- function(crew, task, standing, present) {
  sent <- send(crew, "take", task = task, device = crew$settings$device)
  due <- now() + crew$most_silence
  is_settled <- function() !mirai::unresolved(sent) || now() > due
  await(crew, function() is_settled() || census(crew)$connections < present)
  # The one that it was meant for may have died, and the message would then wait for ever.
  all_present <- census(crew)$connections >= present
  if (!all_present) cancel(standing)
  await(crew, is_settled)
  if (mirai::unresolved(sent)) {
    return(FALSE)
  }
  reply <- reply_to(sent)
  stop_on_failure(list(reply), crew)
  if (is.null(reply)) note_loss(crew, -1) else enrol(crew, list(reply))
  all_present
}
