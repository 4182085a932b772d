# Shares the columns of a task among workers. mirai decides who gets each offer. The worker does as
# much of it as it has time for, and the rest is offered again; so a faster worker does more.

most_retries <- 3L
# Rounds of briefing after which no part came back, as when each newcomer dies of the input.
most_fruitless_rounds <- 10L

run_on_workers <- function(task, ledger, accept, tally, workers, settings) {
  crew <- new_crew(workers, tally$show, settings)
  on.exit(dismiss(crew))
  crew$losses <- numeric()
  stowed <- stow(task, crew$folder, settings)
  fruitless <- 0L
  while (count_columns(ledger$done) < task$columns) {
    if (fruitless == most_fruitless_rounds) {
      stop_worker(settings$call, paste(
        "The workers keep leaving before they finish a part.",
        "Check that they have the memory for the input, and no `maxtasks`."
      ))
    }
    before <- ledger$done
    brief(crew, task, stowed)
    keep_busy(crew, task, ledger, accept, tally)
    fruitless <- if (identical(ledger$done, before)) fruitless + 1L else 0L
  }
}

# Until all is done, no worker is left, or a newcomer has to be briefed.
keep_busy <- function(crew, task, ledger, accept, tally) {
  flights <- offer(crew, task, ledger$done, list(), tally$part_seconds())
  while (length(flights) > 0L) {
    sent <- lapply(flights, `[[`, "sent")
    await(crew, function() !all(is_unanswered(sent)))
    back <- !is_unanswered(sent)
    replies <- lapply(sent[back], reply_to, crew)
    lost <- flights[back][vapply(replies, is.null, NA)]
    receipts <- Filter(function(reply) !is.null(reply$span), replies)
    flights <- flights[!back]
    # A worker gets its next part before we take in its last, unless something is amiss.
    if (length(receipts) == sum(back)) {
      done <- rbind(ledger$done, spans_of(receipts))
      flights <- offer(crew, task, done, flights, tally$part_seconds())
    }
    for (receipt in receipts) {
      if (!is.null(receipt$on_cpu)) say_cpu_once(receipt$on_cpu, receipt$worker)
      accept(fetch(receipt, crew$settings, last = TRUE))
    }
    if (length(receipts) < sum(back)) {
      note_setbacks(crew, replies, lost)
      flights <- offer(crew, task, ledger$done, flights, tally$part_seconds())
    }
  }
}

spans_of <- function(parts) {
  do.call(rbind, c(list(no_spans), lapply(parts, `[[`, "span")))
}

note_setbacks <- function(crew, replies, lost) {
  # The briefing will tell what is wrong with a stranger, once the others have finished their parts.
  strangers <- vapply(replies, function(reply) !is.null(c(reply$unfit, reply$stranger)), NA)
  if (any(strangers)) {
    crew$briefed <- -1
  }
  stop_on_failure(replies[!strangers], crew)
  for (first in spans_of(lost)[, 1L]) {
    crew$losses <- c(crew$losses, first)
    if (sum(crew$losses == first) > most_retries) {
      stop_worker(crew$settings$call, sprintf(
        "%d workers have died or been interrupted on the same part. %s", most_retries + 1L,
        "They may lack memory: start fewer on each machine, or lower the option `gpustats.memory`."
      ))
    }
  }
}

# Adds to the parts under way one for each idle worker. Each is list(span, sent).
offer <- function(crew, task, done, flights, seconds) {
  counts <- census(crew)
  if (counts$cumulative != crew$briefed) {
    return(flights)
  }
  settings <- crew$settings[c("device", "precision", "memory")]
  settings$most_threads <- getOption("gpustats.threads")
  for (idle in rev(seq_len(max(counts$connections - length(flights), 0L)))) {
    span <- next_offer(task, rbind(done, spans_of(flights)), counts$connections, idle)
    if (is.null(span)) break
    sent <- send(
      crew, "work", span = span, seconds = seconds, settings = settings, seats = crew$seats
    )
    flights <- c(flights, list(list(span = span, sent = sent[[1L]])))
  }
  flights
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
