# Gets the task to every connected worker that lacks it, and gives each its place on its machine.

# `stowed` is what stow() has made of `task`. No part may be under way.
brief <- function(crew, task, stowed) {
  await(crew, function() census(crew)$connections > 0L)
  crew$briefed <- census(crew)$cumulative
  device <- crew$settings$device
  roll <- collect(crew, send(crew, "enlist", stowed = stowed, device = device, everyone = TRUE))
  for (report in roll) {
    if (!report$has_task) send_whole_task(crew, task)
  }
  crew$seats <- assign_seats(roll)
}

# mirai cannot address a worker. So those that have the task stand by, and it goes to one that does
# not. One at a time, since a message to all would be held in memory once for each.
send_whole_task <- function(crew, task) {
  present <- census(crew)$connections
  if (present == 0L) {
    return()
  }
  standing <- send(crew, "stand_by", everyone = TRUE)
  await(crew, function() !all(is_unanswered(standing)) || census(crew)$executing >= present)
  sent <- send(crew, "take", task = task)
  # The dispatcher answers nothing while it takes in a large message.
  patience <- crew$wait + as.double(utils::object.size(task)) / 2e7
  await(crew, function() !is_unanswered(sent) || census(crew)$connections < present, patience)
  cancel(standing)
  collect(crew, sent, patience)
  await(crew, function() census(crew)$executing < present)
}

# For each worker by name: its `gpu` or NA, and the number of `sharers` of its processors. One that
# has no GPU yet takes the least used of those that it can see.
assign_seats <- function(roll) {
  field <- function(name, type) vapply(roll, `[[`, type, name)
  gpu <- field("gpu", 0L)
  gpu_pools <- field("gpu_pool", "")
  for (i in which(is.na(gpu))) {
    usable <- roll[[i]]$usable_gpus
    users <- tabulate(match(gpu[gpu_pools == gpu_pools[[i]]], usable), length(usable))
    gpu[[i]] <- c(usable[which.min(users)], NA)[[1L]]
  }
  cpu_pools <- field("cpu_pool", "")
  seat <- function(gpu, pool) list(gpu = gpu, sharers = sum(cpu_pools == pool))
  stats::setNames(Map(seat, gpu, cpu_pools), field("worker", ""))
}
