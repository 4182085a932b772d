#pragma once

#include <string>
#include <vector>

#include "platform/shared_library.h"

// Loads cuBLAS and cuSOLVER. They take most of a second to load, so each is opened on first use
// instead of linked.

// A toolkit may have been installed without cuSOLVER, and still serves all but the factorisations.
#if __has_include(<cusolverDn.h>)
#define GPUSTATS_CUSOLVER
#endif

namespace gpustats::cuda {

SharedLibrary open_cublas();
// Throws if the CUDA library was built without cuSOLVER.
SharedLibrary open_cusolver();

// Opens cuBLAS and cuBLASLt, which every build needs, and returns the paths actually loaded.
std::vector<std::string> load_toolkit();

}  // namespace gpustats::cuda
