top <- normalizePath("../..")
for (file in list.files(file.path(top, "tools/detect"), full.names = TRUE)) {
  source(file, local = TRUE)
}

cuda_13 <- list(version = "13.0", codes = c(75, 80, 86, 89, 90, 100, 110, 103, 120, 121))
cuda_12 <- list(version = "12.4", codes = c(50, 52, 60, 61, 70, 75, 80, 86, 89, 90))

# A made-up Linux machine. `toolkits` are named by folder, and `compilers` say whether nvcc takes
# each one in /usr/bin. With no `driver` there is no libcuda, and `smi` is nvidia-smi's output.
# In `env`, "<root>" stands for the top of its file system.
fake_machine <- function(toolkits = list(), gpus = integer(), driver = NA, env = character(),
                         compilers = c("g++" = TRUE), smi = NULL, frame = parent.frame()) {
  root <- normalizePath(withr::local_tempdir(.local_envir = frame))
  names(toolkits) <- sprintf("%s%s", root, names(toolkits))
  parts <- c("bin/nvcc", "lib64/libcublas.so", "lib64/stubs/libcublas.so")
  files <- c(outer(names(toolkits), parts, file.path), file.path(root, "usr/bin", names(compilers)))
  for (file in files) {
    dir.create(dirname(file), recursive = TRUE, showWarnings = FALSE)
    file.create(file)
  }
  run <- function(command, args = character(), timeout = NULL) {
    if (basename(command) == "nvcc") {
      fake_nvcc(dirname(dirname(command)), toolkits, args)
    } else if (startsWith(basename(command), "gpus")) {
      list(ok = !is.na(driver), output = c(paste("driver", driver), sprintf("gpu %d", gpus)))
    } else if (command == "nvidia-smi") {
      list(ok = !is.null(smi), output = smi)
    } else if (command == "sh" && "compile" %in% args) {
      line <- grep("^compile", readLines(args[[1]]), value = TRUE)
      compiler <- sub(".*'-ccbin' '([^']*)'.*", "\\1", line)
      list(ok = compilers[[basename(compiler)]], output = "/x/host_config.h:1: error: too new")
    } else {
      list(ok = TRUE, output = character())
    }
  }
  env <- c(gsub("<root>", root, env, fixed = TRUE), PATH = file.path(root, "usr/bin"))
  list(os = "linux", env = env, root = root, run = run, r_cxx = c("ccache", "g++", "-m64"))
}

fake_nvcc <- function(home, toolkits, args) {
  toolkit <- toolkits[[home]]
  list(ok = TRUE, output = switch(args[[1]],
    "--version" = sprintf("Cuda compilation tools, release %1$s, V%1$s.88", toolkit$version),
    "--list-gpu-code" = paste0("sm_", toolkit$codes),
    "--dryrun" = sprintf("#$ LIBRARIES=  \"-L%1$s/lib64/stubs\" \"-L%1$s/lib64\"", home)
  ))
}

# Runs configure in a folder of its own: list(status, said, record, makevars, script).
configure_on <- function(machine, args = character()) {
  withr::local_dir(withr::local_tempdir())
  file.copy(file.path(top, "src"), ".", recursive = TRUE)
  unlink(c("src/Makevars", "src/cuda-toolchain.sh"))
  errors <- testthat::capture_messages(
    summary <- utils::capture.output(status <- configure(args, machine))
  )
  read <- function(file, reader = readLines) if (file.exists(file)) reader(file)
  list(
    status = status, said = paste(c(summary, errors), collapse = "\n"),
    record = read("inst/build-record.dcf", function(file) as.list(read.dcf(file)[1, ])),
    makevars = read("src/Makevars"), script = paste(read("src/cuda-toolchain.sh"), collapse = "\n")
  )
}
