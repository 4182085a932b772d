# The text of src/Makevars. sources.R says which files are compiled, and in what units.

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
    # See platform/instruction_set.h.
    if (machine$os == "windows") c("-Wa,-muse-unaligned-vector-move", "-DGPUSTATS_UNALIGNED_MOVES")
  )
  unlist(Filter(function(flags) {
    args <- c("-Werror", flags, "-c", "tools/probes/empty.cpp", "-o", object)
    length(flags) > 0L && run_r_compiler(machine, args)$ok
  }, wanted))
}

make_variable <- function(name, words) {
  paste(c(name, "=", words), collapse = " ")
}

# Rules are spelled out, since pattern rules are GNU make's alone.
compile_rules <- function(objects, units, command) {
  include_all <- paste0("\t", r"(for file in %s; do echo "#include \"$$file\""; done > %s)")
  unlist(Map(objects, names(units), units, f = function(object, stem, sources) {
    listed <- paste(sources, collapse = " ")
    source <- if (length(sources) == 1L) sources else paste0(stem, ".cc")
    c(
      sprintf("%s: %s $(HEADERS)", object, listed),
      if (length(sources) > 1L) sprintf(include_all, listed, source),
      sprintf("\t%s -c %s -o %s", command, source, object)
    )
  }), use.names = FALSE)
}

# R builds on one core unless the user says otherwise, and CRAN allows two. GNU make heeds this
# setting from 4.3.
builds_on_two_cores <- function(machine) {
  chosen <- variables(machine, c("MAKE", "MAKEFLAGS"))
  machine$os == "linux" && !any(grepl("(^|\\s)(-j|--jobs)", chosen))
}

# `cuda` is "none", "strict" or "optional".
makevars <- function(cuda, machine) {
  units <- compile_units(package_sources())
  objects <- paste0(names(units), ".o")
  c(
    "# Written by configure.",
    "CXX_STD = CXX17",
    if (builds_on_two_cores(machine)) "MAKEFLAGS = -j2",
    "PKG_CPPFLAGS = -I. -DRCPP_NO_MODULES -DRCPP_NO_RTTI -DRCPP_NO_SUGAR",
    "PKG_CXXFLAGS = $(CXX_VISIBILITY)",
    make_variable("PKG_LIBS", c("-pthread", loader_libraries(machine))),
    make_variable("LAST_FLAGS", last_flags(machine)),
    make_variable("HEADERS", native_files("[.]h$")),
    make_variable("OBJECTS", objects),
    if (cuda == "none") "all: $(SHLIB)" else cuda_rules(cuda == "optional", machine),
    compile_rules(objects, units, "$(CXX) $(ALL_CPPFLAGS) $(ALL_CXXFLAGS) $(LAST_FLAGS)")
  )
}

# The probe cannot foresee every failure. Where the CUDA library is `optional`, one leaves a CPU
# package, with the record that `configure` has written for that case.
cuda_rules <- function(optional, machine) {
  units <- compile_units(cuda_library_sources())
  objects <- cuda_object(names(units), machine)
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
    compile_rules(objects, units, paste0(if (optional) "-", script, " compile -I."))
  )
}
