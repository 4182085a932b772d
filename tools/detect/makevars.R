# The parts of the core that the CUDA library needs a copy of.
cuda_core_sources <- paste0("core/", c("plan", "shared_library", "team", "thread_pool"), ".cpp")

# Those of the flags that R's compiler takes. They keep arithmetic in the order written, with no
# multiply fused into an add, whatever the user's own Makevars says.
exact_arithmetic_flags <- function(machine) {
  object <- tempfile(fileext = ".o")
  on.exit(unlink(object))
  accepted <- function(flag) {
    args <- c(machine$r_cxx[-1L], "-Werror", flag, "-c", "tools/probes/empty.cpp", "-o", object)
    machine$run(machine$r_cxx[[1L]], args)$ok
  }
  Filter(accepted, c("-fno-fast-math", "-ffp-contract=off"))
}

# Rules are spelled out, since pattern rules are GNU make's alone.
makevars <- function(exact_flags, with_cuda, machine) {
  in_src <- function(folders, pattern) {
    found <- list.files(file.path("src", folders), pattern, full.names = TRUE)
    sub("^src/([.]/)?", "", found)
  }
  object_of <- function(sources, suffix = ".o") sub("[.](cpp|cu)$", suffix, sources)
  rules <- function(objects, sources, command) {
    sprintf("%1$s: %2$s $(HEADERS)\n\t%3$s -c %2$s -o %1$s", objects, sources, command)
  }
  assign <- function(name, words) paste(c(name, "=", words), collapse = " ")

  sources <- in_src(c(".", "core", "cpu"), "[.]cpp$")
  cuda_sources <- c(in_src("cuda", "[.](cu|cpp)$"), cuda_core_sources)
  cuda_objects <- object_of(cuda_sources, ".cuda.o")
  c(
    "# Written by configure.",
    "CXX_STD = CXX17",
    "PKG_CPPFLAGS = -I. -DRCPP_NO_MODULES -DRCPP_NO_RTTI -DRCPP_NO_SUGAR",
    "PKG_CXXFLAGS = $(CXX_VISIBILITY)",
    assign("PKG_LIBS", c("-pthread", if (machine$os == "linux") "-ldl")),
    assign("EXACT_FLAGS", exact_flags),
    assign("HEADERS", in_src(c(".", "core", "cpu", "cuda"), "[.]h$")),
    assign("OBJECTS", object_of(sources)),
    if (with_cuda) {
      c(
        assign("CUDA_OBJECTS", cuda_objects),
        "all: gpustats_cuda.so $(SHLIB)",
        "gpustats_cuda.so: $(CUDA_OBJECTS)",
        "\tsh cuda-toolchain.sh link $(CUDA_OBJECTS) -o gpustats_cuda.so",
        rules(cuda_objects, cuda_sources, "sh cuda-toolchain.sh compile -I. $(GPUSTATS_NVCC_FLAGS)")
      )
    } else {
      "all: $(SHLIB)"
    },
    rules(object_of(sources), sources, "$(CXX) $(ALL_CPPFLAGS) $(ALL_CXXFLAGS) $(EXACT_FLAGS)")
  )
}
