loader_sources <- c("core/shared_library_posix.cpp", "core/shared_library_windows.cpp")
# The parts of the core that the CUDA library needs a copy of.
cuda_core_sources <- c(
  "core/plan.cpp", "core/selection.cpp", "core/team.cpp", "core/thread_pool.cpp", loader_sources
)

# For whatever opens the driver. Under WSL, Windows' must win over a Linux one that R puts first.
loader_libraries <- function(machine) {
  if (machine$os == "linux") {
    c("-ldl", sprintf("-Wl,--disable-new-dtags,-rpath,%s", wsl_driver_folder(machine)))
  }
}

cuda_object <- function(stems, machine) {
  paste0(stems, if (machine$os == "windows") ".cuda.obj" else ".cuda.o")
}

shared_library <- function(stem, machine) {
  paste0(stem, if (machine$os == "windows") ".dll" else ".so")
}

# Flags that go after the user's own, where R's compiler takes them.
last_flags <- function(machine) {
  object <- tempfile(fileext = ".o")
  on.exit(unlink(object))
  wanted <- list(
    # Arithmetic stays in the order written, with no multiply fused into an add.
    "-fno-fast-math", "-ffp-contract=off",
    # See cpu/kernels.h.
    if (machine$os == "windows") c("-Wa,-muse-unaligned-vector-move", "-DGPUSTATS_UNALIGNED_MOVES")
  )
  unlist(Filter(function(flags) {
    args <- c("-Werror", flags, "-c", "tools/probes/empty.cpp", "-o", object)
    length(flags) > 0L && run_r_compiler(machine, args)$ok
  }, wanted))
}

in_src <- function(folders, pattern) {
  sub("^src/([.]/)?", "", list.files(file.path("src", folders), pattern, full.names = TRUE))
}

make_variable <- function(name, words) {
  paste(c(name, "=", words), collapse = " ")
}

# Rules are spelled out, since pattern rules are GNU make's alone.
compile_rules <- function(objects, sources, command) {
  sprintf("%1$s: %2$s $(HEADERS)\n\t%3$s -c %2$s -o %1$s", objects, sources, command)
}

# `cuda` is "none", "strict" or "optional".
makevars <- function(cuda, machine) {
  sources <- in_src(c(".", "core", "cpu"), "[.]cpp$")
  objects <- sub("[.]cpp$", ".o", sources)
  c(
    "# Written by configure.",
    "CXX_STD = CXX17",
    "PKG_CPPFLAGS = -I. -DRCPP_NO_MODULES -DRCPP_NO_RTTI -DRCPP_NO_SUGAR",
    "PKG_CXXFLAGS = $(CXX_VISIBILITY)",
    make_variable("PKG_LIBS", c("-pthread", loader_libraries(machine))),
    make_variable("LAST_FLAGS", last_flags(machine)),
    make_variable("HEADERS", in_src(c(".", "core", "cpu", "cuda"), "[.]h$")),
    make_variable("OBJECTS", objects),
    if (cuda == "none") "all: $(SHLIB)" else cuda_rules(cuda == "optional", machine),
    compile_rules(objects, sources, "$(CXX) $(ALL_CPPFLAGS) $(ALL_CXXFLAGS) $(LAST_FLAGS)")
  )
}

# The probe cannot foresee every failure. Where the CUDA library is `optional`, one leaves a CPU
# package, with the record that `configure` has written for that case.
cuda_rules <- function(optional, machine) {
  sources <- c(in_src("cuda", "[.](cu|cpp)$"), cuda_core_sources)
  objects <- cuda_object(sub("[.](cpp|cu)$", "", sources), machine)
  library <- shared_library("gpustats_cuda", machine)
  script <- paste0("sh ./", basename(script_file))
  give_up <- sprintf(
    " || { rm -f %s; cp %s ../%s; cat ../%3$s; }", library, basename(fallback_file), record_file
  )
  c(
    make_variable("CUDA_OBJECTS", objects),
    sprintf("all: %s $(SHLIB)", library),
    sprintf("%s: $(CUDA_OBJECTS)", library),
    paste0("\t", script, " link $(CUDA_OBJECTS) -o ", library, if (optional) give_up),
    compile_rules(objects, sources, paste0(if (optional) "-", script, " compile -I."))
  )
}
