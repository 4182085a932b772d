# Finds the CUDA toolkits on this machine. `configure` sources this file too, so it must not depend
# on any other.

# What the search depends on, as a list that tests can replace:
#   os, arch  "linux", "windows", "darwin", ...; "x86_64", "aarch64", ...
#   env       the environment variables, by name
#   root      a prefix for the absolute paths that are searched
#   r_prefix  the folder into which R was installed, which may be a conda environment
this_machine <- function() {
  list(
    os = tolower(Sys.info()[["sysname"]]),
    arch = R.version$arch,
    env = read_environment(),
    root = "",
    r_prefix = dirname(dirname(R.home()))
  )
}

# The environment variables, except those that are not valid text in this locale. One of those would
# make a plain Sys.getenv() fail.
read_environment <- function() {
  as_bytes <- function() {
    before <- Sys.getlocale("LC_CTYPE")
    on.exit(Sys.setlocale("LC_CTYPE", before))
    Sys.setlocale("LC_CTYPE", "C")
    Sys.getenv()
  }
  env <- unclass(if (.Platform$OS.type == "unix") as_bytes() else Sys.getenv())
  env[validEnc(env) & validEnc(names(env))]
}

# The non-empty environment variables whose whole names match, in the order of the `patterns`.
variables <- function(machine, patterns) {
  found <- lapply(paste0("^", patterns, "$"), function(pattern) {
    machine$env[grepl(pattern, names(machine$env), ignore.case = machine$os == "windows")]
  })
  values <- c(character(), unlist(found))
  values[nzchar(values)]
}

# Normalises paths to forward slashes and no ~. On Windows it also removes quotes, which cmd's `set`
# leaves in a value.
as_paths <- function(machine, text) {
  text[] <- if (machine$os == "windows") {
    chartr("\\", "/", gsub("\"", "", text, fixed = TRUE))
  } else {
    path.expand(text)
  }
  text
}

path_variables <- function(machine, patterns) {
  as_paths(machine, variables(machine, patterns))
}

# The folders that a variable such as PATH lists.
listed_folders <- function(machine, name = "PATH") {
  separator <- if (machine$os == "windows") ";" else ":"
  folders <- as.character(unlist(strsplit(variables(machine, name), separator, fixed = TRUE)))
  as_paths(machine, folders[nzchar(folders)])
}

program_file <- function(machine, name) {
  if (machine$os == "windows") paste0(name, ".exe") else name
}

existing <- function(paths) {
  paths[file.exists(paths)]
}

real_path <- function(paths) {
  normalizePath(paths, winslash = "/", mustWork = FALSE)
}

# Like a glob, but the `folders` are plain text, and `pattern` has a regular expression for each
# level below them. Within a folder, names that end in a higher version come first.
find_below <- function(folders, pattern) {
  for (level in strsplit(pattern, "/", fixed = TRUE)[[1L]]) {
    folders <- as.character(unlist(lapply(folders, function(folder) {
      whole <- paste0("^(", level, ")$")
      found <- list.files(folder, whole, all.files = TRUE, full.names = TRUE, no.. = TRUE)
      found[newest_first(found)]
    })))
  }
  folders
}

# The permutation that sorts `names` by the version at their end, highest first.
newest_first <- function(names) {
  versions <- sub("^.*?([0-9]+([.][0-9]+)*)?$", "\\1", basename(names), perl = TRUE)
  order(numeric_version(versions, strict = FALSE), decreasing = TRUE)
}

# Every nvcc under `home`, a folder that a user or an installer calls the home of a toolkit.
nvccs_in <- function(machine, home) {
  layouts <- c(
    "bin", # NVIDIA's, a distribution's, conda's
    "Library/bin", # conda's on Windows
    "cuda/[0-9.]+/bin", # a release of the HPC SDK
    "lib(64)?/python.*/(site|dist)-packages/nvidia/cu[0-9]+/bin", # pip's wheels
    "Lib/site-packages/nvidia/cu[0-9]+/bin" # and those on Windows
  )
  nvcc <- program_file(machine, "nvcc")
  folders <- c(unlist(lapply(layouts, find_below, folders = home)), home)
  paths <- c(file.path(folders, nvcc), if (basename(home) == nvcc) home)
  paths[utils::file_test("-f", paths)]
}

# nvccs_in() for each of the `homes`, keeping their names. A home with no nvcc gives the path where
# it should have been.
nvccs_named <- function(machine, homes) {
  found <- lapply(homes, function(home) {
    nvccs <- nvccs_in(machine, home)
    if (length(nvccs) > 0L) nvccs else file.path(home, "bin", program_file(machine, "nvcc"))
  })
  structure(as.character(unlist(found)), names = rep(names(homes), lengths(found)))
}

usual_homes <- function(machine) {
  on_path <- listed_folders(machine)
  # pip puts its wheels beside the Python that ran it.
  pythons <- existing(file.path(on_path, program_file(machine, "python")))
  pythons <- c(pythons, existing(file.path(on_path, program_file(machine, "python3"))))
  environments <- c(path_variables(machine, "VIRTUAL_ENV"), dirname(dirname(pythons)))
  installed <- if (machine$os == "windows") {
    programs <- path_variables(machine, c("ProgramW6432", "ProgramFiles"))
    c(find_below(programs, "NVIDIA GPU Computing Toolkit/CUDA/v[0-9.]+"), dirname(pythons))
  } else {
    below <- function(folder, pattern) find_below(paste0(machine$root, folder), pattern)
    c(
      below("/usr/local", "cuda"), below("/usr/local", "cuda-[0-9.]+"),
      below("/opt", "cuda"), below("/opt", "cuda-[0-9.]+"), paste0(machine$root, "/usr"),
      below("/opt", paste0("nvidia/hpc_sdk/Linux_", machine$arch, "/[0-9]+[.][0-9]+"))
    )
  }
  personal <- find_below(path_variables(machine, "HOME"), "[.]local")
  conda <- c(path_variables(machine, "CONDA_PREFIX"), machine$r_prefix)
  unique(c(conda, installed, environments, personal))
}

# The nvcc of every toolkit that may be here, best first, each named for where it was found.
find_nvccs <- function(machine) {
  from <- function(source, paths) structure(as.character(paths), names = rep(source, length(paths)))
  by_modules <- c("CUDA_ROOT", "EBROOTCUDA", "CUDATOOLKIT_HOME", "NVHPC_ROOT")
  named <- c("GPUSTATS_CUDA_HOME", "CUDA_HOME", "CUDA_PATH", by_modules)
  by_version <- path_variables(machine, "CUDA_PATH_V[0-9]+_[0-9]+")
  by_version <- by_version[newest_first(chartr("_", ".", as.character(names(by_version))))]
  nvccs <- c(
    nvccs_named(machine, path_variables(machine, named)),
    from("PATH", existing(file.path(listed_folders(machine), program_file(machine, "nvcc")))),
    nvccs_named(machine, by_version),
    from("usual place", unlist(lapply(usual_homes(machine), nvccs_in, machine = machine)))
  )
  nvccs[!duplicated(real_path(nvccs))]
}

# The folder in which WSL mounts the Windows driver. Empty on any other system.
wsl_driver_folder <- function(machine) {
  existing(paste0(machine$root, "/usr/lib/wsl/lib"))
}
