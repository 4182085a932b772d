# Which native files go into which library, by their paths. The Makefiles under tests/, the linters
# and the sanitizers ask through tools/sources.R. Paths are relative to src.

# The folders of src, lowest first. A file may include only from its own and from earlier ones.
layers <- c(
  "base", "platform", "runtime", "matrix", "pairwise", "distance", "knn", "hclust", "kmeans",
  "partition", "density", "association", "network", "linalg", "svd", "permutation", "cuda_entry"
)

loader_sources <- c("platform/shared_library_posix.cpp", "platform/shared_library_windows.cpp")
# They include <windows.h>, whose macros must reach no other file.
system_sources <- c(loader_sources, "platform/system_limits.cpp")
# The files outside cuda/ folders of which the CUDA library needs its own copy.
shared_sources <- c(
  loader_sources, "runtime/task_group.cpp", "runtime/thread_pool.cpp", "runtime/tile_plan.cpp",
  "matrix/compress.cpp", "matrix/integer_range.cpp", "knn/frame.cpp", "knn/top_k.cpp"
)

native_files <- function(pattern) {
  sort(list.files("src", pattern, recursive = TRUE), method = "radix")
}

is_cuda_file <- function(files) {
  grepl("(^cuda_entry|/cuda)/", files)
}

package_sources <- function() {
  files <- native_files("[.]cpp$")
  files[!is_cuda_file(files)]
}

cuda_library_sources <- function() {
  files <- native_files("[.](cpp|cu)$")
  c(files[is_cuda_file(files)], shared_sources)
}

# Writes the header by which each library knows that the other has the same jobs and ABI.
write_build_id <- function(folder = "src") {
  headers <- file.path("src", setdiff(native_files("[.]h$"), "build_id.h"))
  sums <- tempfile()
  on.exit(unlink(sums))
  writeBin(charToRaw(paste(tools::md5sum(headers), collapse = "")), sums)
  writeLines(
    c("#pragma once", sprintf("constexpr unsigned kBuildId = 0x%.8s;", tools::md5sum(sums))),
    file.path(folder, "build_id.h")
  )
}

# The unit in which each file is compiled: its name, or "" for a file that is compiled alone. Most
# of a small file's time goes on the standard headers, so grouping halves the time of a build.
unit_of <- function(files) {
  alone <- c(
    "^RcppExports", "[.]cu$",
    # Each is for one instruction set.
    "_(avx2|avx512|portable)[.]cpp$",
    # Their loops over values need inlining, which g++ gives up in a large unit.
    "/(upload|download|integer_packing)[.]cpp$"
  )
  units <- rep("host", length(files))
  units[grepl("/cpu/", files)] <- "cpu"
  units[is_cuda_file(files)] <- "cuda"
  units[!grepl("/", files)] <- "r"
  replace(units, grepl(paste(alone, collapse = "|"), files) | files %in% system_sources, "")
}

# The files of each compiler run, by the stem of its object.
compile_units <- function(files) {
  units <- unit_of(files)
  stems <- ifelse(nzchar(units), paste0(units, "_all"), sub("[.](cpp|cu)$", "", files))
  split(files, factor(stems, unique(stems[order(!nzchar(units))])))
}
