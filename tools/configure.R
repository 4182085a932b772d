# Run by configure and configure.win, from the top of the package. Decides what to build, writes
# the build files and inst/build-record.dcf, and prints a summary.

for (file in list.files("tools/detect", full.names = TRUE)) {
  source(file)
}

quit(status = configure(commandArgs(trailingOnly = TRUE), real_machine()))
