#include "runtime/cuda/libraries.h"

#include <cublas_v2.h>

#include "base/error.h"

#ifdef GPUSTATS_CUSOLVER
#include <cusolverDn.h>
#endif

namespace gpustats::cuda {
namespace {

// The version comes from the headers, since it does not always follow the toolkit's.
SharedLibrary open_versioned(const std::string& name, int version) {
#ifdef _WIN32
  return SharedLibrary(name + "64_" + std::to_string(version) + ".dll");
#else
  return SharedLibrary("lib" + name + ".so." + std::to_string(version));
#endif
}

SharedLibrary open_cublas_lt() { return open_versioned("cublasLt", CUBLAS_VER_MAJOR); }

}  // namespace

// cuBLAS would find cuBLASLt through LD_LIBRARY_PATH, where R puts the system's libraries first.
// Opened from here, it comes from our rpath, and so from the same toolkit.
SharedLibrary open_cublas() {
  open_cublas_lt();
  return open_versioned("cublas", CUBLAS_VER_MAJOR);
}

#ifdef GPUSTATS_CUSOLVER
// cuSOLVER's dependencies are opened first, for the same reason as cuBLASLt. They differ between
// versions, so a failure is ignored here: if cuSOLVER does need the library, its own error names
// it.
SharedLibrary open_cusolver() {
  constexpr int kCusparseMajor = 12;  // in CUDA 12 and 13
  open_cublas();
  try {
    open_versioned("nvJitLink", CUBLAS_VER_MAJOR);
    open_versioned("cusparse", kCusparseMajor);
  } catch (const Error&) {
  }
  return open_versioned("cusolver", CUSOLVER_VER_MAJOR);
}
#else
SharedLibrary open_cusolver() {
  throw Error(Failure::unsupported,
              "Factorisations and models need cuSOLVER, which the toolkit that built gpustats "
              "lacked. Add cuSOLVER and its headers to that toolkit, and reinstall gpustats.");
}
#endif

std::vector<std::string> load_toolkit() {
  return {open_cublas().file_of("cublasCreate_v2"), open_cublas_lt().file_of("cublasLtCreate")};
}

}  // namespace gpustats::cuda
