# Plots the result of gpuBenchmark().

# Colour-blind readers can tell these colours apart, and the symbols serve in greyscale.
series_colours <- c(base = "#555555", cpu = "#0072B2", gpu = "#D55E00")
series_symbols <- c(base = 1L, cpu = 17L, gpu = 16L)

#' @rdname gpuBenchmark
#' @export
plot.gpustats_benchmark <- function(x, ...) {
  if (!is_complete_benchmark(x)) {
    return(NextMethod())
  }
  workloads <- by_workload(x)
  old <- graphics::par(no.readonly = TRUE)
  on.exit(graphics::par(old))
  graphics::par(mfrow = c(1L, length(workloads)), las = 2L, mgp = c(3, 0.7, 0))
  graphics::par(mar = c(4.2, 0.5, 3.5, 0.5), oma = c(2, 4.5, 0, 0.5), cex = 0.8)
  seconds <- range(unlist(x[names(series_labels)]), na.rm = TRUE)
  for (i in seq_along(workloads)) {
    plot_workload(workloads[[i]], range(x$size), seconds, first = i == 1L)
  }
  shown <- names(series_labels)[colSums(!is.na(x[names(series_labels)])) > 0L]
  graphics::legend(
    graphics::grconvertX(0.5, "ndc"), graphics::grconvertY(0, "ndc"),
    paste(series_labels[shown], "  "),
    col = series_colours[shown], pch = series_symbols[shown], lwd = 2,
    xjust = 0.5, yjust = 0, horiz = TRUE, bty = "n", xpd = NA
  )
  invisible(x)
}

plot_workload <- function(rows, sizes, seconds, first) {
  graphics::plot.new()
  graphics::plot.window(sizes, seconds, log = "xy")
  from <- gpu_wins_from(rows)
  if (!is.na(from)) {
    edges <- 10^graphics::par("usr")
    graphics::rect(from, edges[[3L]], edges[[2L]], edges[[4L]], col = "#FBEBDD", border = NA)
  }
  decades <- 10^(floor(log10(seconds[[1L]])):ceiling(log10(seconds[[2L]])))
  graphics::abline(h = decades, col = "#DDDDDD")
  for (series in names(series_labels)) {
    graphics::lines(
      rows$size, rows[[series]],
      type = "o", lwd = 2, col = series_colours[[series]], pch = series_symbols[[series]]
    )
  }
  graphics::box()
  graphics::axis(1L, 2^(log2(sizes[[1L]]):log2(sizes[[2L]])))
  graphics::title(xlab = "n, for an n x n matrix")
  graphics::title(rows$workload[[1L]], line = 1.9)
  graphics::mtext(describe_win(rows, from), line = 0.4, las = 1L, cex = graphics::par("cex"))
  if (first) {
    graphics::axis(2L, decades, format_seconds(decades))
  }
}

describe_win <- function(rows, from) {
  if (all(is.na(rows$gpu))) {
    "GPU not timed"
  } else if (is.na(from)) {
    "GPU not yet ahead"
  } else {
    paste("GPU wins", format_win(from))
  }
}

format_seconds <- function(seconds) {
  short <- seconds < 1
  paste(format_figure(ifelse(short, 1000 * seconds, seconds)), ifelse(short, "ms", "s"))
}
