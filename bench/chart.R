# Draws the README's chart from the README's table of times, so that the two agree.
#
#   Rscript bench/chart.R     from the top of the checkout

read_times <- function(file) {
  lines <- readLines(file)
  lines <- lines[seq(grep("^[|] Work [|]", lines), length(lines))]
  table <- lines[seq_len(match("", lines) - 1L)][-2L]
  cells <- do.call(rbind, lapply(strsplit(table, "|", fixed = TRUE), function(x) trimws(x[-1L])))
  times <- cells[-1L, -1L]
  times[!grepl("^[0-9.]+ s", times)] <- NA
  matrix(
    as.double(sub(" s.*", "", times)), nrow(times),
    dimnames = list(cells[-1L, 1L], cells[1L, -1L])
  )
}

draw_times <- function(times) {
  colours <- c("#0072B2", "#D55E00", "#777777")
  marks <- c(19, 15, 17)
  rows <- rev(seq_len(nrow(times)))
  decades <- 10^(-3:2)
  par(mai = c(0.9, max(strwidth(rownames(times), "inches")) + 0.3, 0.6, 0.4), las = 1)
  plot.new()
  plot.window(range(times, decades, na.rm = TRUE), range(rows) + c(-0.3, 0.3), log = "x")
  abline(v = decades, col = "grey90")
  segments(times[, 1L], rows, apply(times, 1L, max, na.rm = TRUE), rows, col = "grey70")
  matpoints(times, rows, pch = marks, col = colours, cex = 1.4)
  axis(1, decades, c("1 ms", "10 ms", "0.1 s", "1 s", "10 s", "100 s"))
  axis(2, rows, rownames(times), tick = FALSE)
  title(xlab = "Time of a warm call, on a log scale")
  legend(
    "bottom", paste(colnames(times), " "),
    pch = marks, col = colours, pt.cex = 1.4, horiz = TRUE, bty = "n", inset = 1, xpd = TRUE
  )
}

times <- read_times("README.md")
png("man/figures/speed.png", width = 10, height = 5, units = "in", res = 130)
draw_times(times[!is.na(times[, "Base R"]) | !is.na(times[, "PyTorch"]), ])
invisible(dev.off())
