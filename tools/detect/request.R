# What the user has asked for, through variables and configure's arguments.
read_request <- function(args, machine) {
  mode <- c(variables(machine, "GPUSTATS_CUDA"), "auto")[[1L]]
  if (!mode %in% c("auto", "required", "off")) {
    refuse("GPUSTATS_CUDA is \"%s\". It must be auto, required or off.", mode)
  }
  given <- sub("^--with-cuda=", "", grep("^--with-cuda=.", args, value = TRUE))
  names(given) <- rep("--with-cuda", length(given))
  list(
    mode = mode,
    home = utils::head(c(rev(given), variables(machine, "GPUSTATS_CUDA_HOME")), 1L),
    capabilities = parse_capabilities(variables(machine, "GPUSTATS_CUDA_ARCHS")),
    host_cxx = unname(variables(machine, "GPUSTATS_HOST_CXX")),
    ignored = grep("^--with-cuda=.", args, value = TRUE, invert = TRUE)
  )
}

# "8.6", "86" and "sm_86" all mean 86, as they do throughout the detector.
parse_capabilities <- function(text) {
  words <- unlist(strsplit(text, "[,;[:space:]]+"))
  words <- words[nzchar(words)]
  if (!all(grepl("^(sm_|compute_)?[0-9]{1,2}[.]?[0-9]$", words))) {
    refuse("GPUSTATS_CUDA_ARCHS is \"%s\". It must list capabilities, as in \"8.6,9.0\".", text)
  }
  unique(as.integer(gsub("[^0-9]", "", words)))
}
