# Shares the columns of a task among workers. mirai decides who gets each offer. The worker does as
# much of it as it has time for, and the rest is offered again; so a faster worker does more.

run_on_workers <- function(task, ledger, accept, tally, workers, settings) {
  crew <- new_crew(workers, tally$show, settings)
  large <- max(utils::object.size(task), count_cells(task, c(0, task$columns))) > 1e6
  on.exit(dismiss(crew, large))
  crew$stowed <- stow(task, crew$folder, settings)
  while (count_columns(ledger$done) < task$columns) {
    await(crew, function() census(crew)$connections > 0L)
    if (length(crew$roster) == 0L) call_roll(crew)
    supply(crew, task)
    keep_busy(crew, task, ledger, accept, tally)
  }
}

# Any worker that misses this reports when it first gets an offer.
call_roll <- function(crew) {
  sent <- send_around(
    crew, census(crew)$connections, "enlist", stowed = crew$stowed, device = crew$settings$device
  )
  due <- now() + least_patience
  await(crew, function() sum(is_unanswered(sent)) <= if (now() > due) length(sent) - 1L else 0L)
  sent <- sent[!is_unanswered(sent)]
  note_replies(crew, lapply(sent, reply_to), rep(-1, length(sent)))
}

# A worker that has been stopped, or whose machine hangs, stays connected. So a part is overdue
# after this many seconds, or four times those that it was given, and an idle worker may then do it
# too.
least_patience <- 5

is_overdue <- function(flights) {
  vapply(flights, `[[`, 0, "due") < now()
}

# Until all is done, no worker is left, or one needs the input by message.
keep_busy <- function(crew, task, ledger, accept, tally) {
  flights <- offer(crew, task, ledger$done, list(), tally$part_seconds())
  while (count_columns(ledger$done) < task$columns && is_worth_waiting(crew, flights)) {
    sent <- lapply(flights, `[[`, "sent")
    await(crew, function() {
      !all(is_unanswered(sent)) || can_take_over(crew, task, ledger$done, flights) ||
        !is_worth_waiting(crew, flights)
    })
    back <- !is_unanswered(sent)
    replies <- lapply(sent[back], reply_to)
    firsts <- spans_of(flights[back])[, 1L]
    flights <- flights[!back]
    receipts <- Filter(function(reply) !is.null(reply$span), replies)
    # A worker gets its next part before we take in its last, unless something is amiss.
    if (length(receipts) == length(replies)) {
      done <- rbind(ledger$done, spans_of(receipts))
      flights <- offer(crew, task, done, flights, tally$part_seconds())
    }
    for (receipt in receipts) take_in(receipt, crew, ledger, accept)
    note_replies(crew, replies, firsts)
    flights <- offer(crew, task, ledger$done, flights, tally$part_seconds())
  }
}

# A worker that lacks the input gets it only between parts, which an overdue one must not put off.
is_worth_waiting <- function(crew, flights) {
  length(flights) > 0L && (all(has_input(crew$roster)) || !all(is_overdue(flights)))
}

can_take_over <- function(crew, task, done, flights) {
  any(is_overdue(flights)) && crew$counts$connections > length(flights) &&
    all(has_input(crew$roster)) && !is.null(next_span(task, done, flights, 1L, 1L))
}

# Of two workers that have done the same columns, the first counts.
take_in <- function(receipt, crew, ledger, accept) {
  if (!is.null(receipt$on_cpu)) say_cpu_once(receipt$on_cpu, receipt$worker)
  if (!is.null(receipt$gpu_failure) && !receipt$worker %in% crew$failed) {
    crew$failed <- c(crew$failed, receipt$worker)
    text <- sprintf("On worker %s: %s", receipt$worker, receipt$gpu_failure)
    warn(crew$settings$call, "%s", text, class = "gpustats_warning_device")
  }
  span <- receipt$span
  if (!any(ledger$done[, 1L] < span[[2L]] & span[[1L]] < ledger$done[, 2L])) {
    accept(unstow(receipt, crew$settings, last = TRUE))
  }
  crew$fruitless <- 0
}

spans_of <- function(parts) {
  do.call(rbind, c(list(no_spans), lapply(parts, `[[`, "span")))
}

# `subjects` are what each request was about, as note_loss() takes it.
note_replies <- function(crew, replies, subjects) {
  stop_on_failure(replies, crew)
  lost <- vapply(replies, is.null, NA)
  for (subject in unique(subjects[lost])) note_loss(crew, subject)
  enrol(crew, replies[!lost])
  crew$fruitless <- crew$fruitless + length(replies)
  if (crew$fruitless > 20 * (crew$counts$connections + 1) + length(replies)) {
    stop_worker(
      crew$settings$call,
      "The workers keep leaving before they finish a part. Start them with no `maxtasks`."
    )
  }
}

# Adds to the parts under way one for each idle worker. Each is list(span, sent, due).
offer <- function(crew, task, done, flights, seconds) {
  workers <- if (all(has_input(crew$roster))) census(crew)$connections else 0L
  settings <- crew$settings[c("precision", "memory")]
  settings$most_threads <- getOption("gpustats.threads")
  for (idle in rev(seq_len(max(workers - length(flights), 0L)))) {
    span <- next_span(task, done, flights, workers, idle)
    if (is.null(span)) break
    sent <- send(
      crew, "work", span = span, seconds = seconds, settings = settings,
      seats = list_seats(crew$roster), stowed = crew$stowed, device = crew$settings$device
    )
    due <- now() + max(least_patience, 4 * seconds)
    flights <- c(flights, list(list(span = span, sent = sent, due = due)))
  }
  flights
}

# Columns that nobody has, or else some of an overdue part.
next_span <- function(task, done, flights, workers, idle) {
  span <- next_offer(task, rbind(done, spans_of(flights)), workers, idle)
  if (!is.null(span)) {
    return(span)
  }
  next_offer(task, rbind(done, spans_of(flights[!is_overdue(flights)])), workers, idle)
}

# A worker's share of what is not `taken`, so that offers shrink and all end together. They shrink
# past a sixteenth of its share of the whole only so that every idle worker gets one.
next_offer <- function(task, taken, workers, idle) {
  open <- spans_outside(taken, task$columns)
  if (nrow(open) > 0L) {
    left <- count_cells(task, open)
    least <- min(count_cells(task, c(0, task$columns)) / workers / 16, left / idle)
    span <- open[1L, ]
    span[[1L]] + c(0, min(columns_for_cells(task, span, max(left / workers, least)), diff(span)))
  }
}
