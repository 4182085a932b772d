#pragma once

#include <string>
#include <vector>

#include "platform/shared_library.h"

// The toolkit's own libraries. They take most of a second to load, so each is opened on first use
// instead of linked.

// A toolkit may have been installed without cuSOLVER, and still serves all but the factorisations.
#if __has_include(<cusolverDn.h>)
#define GPUSTATS_CUSOLVER
#endif

namespace gpustats::cuda {

SharedLibrary open_cublas();
// Throws if this library was built without it.
SharedLibrary open_cusolver();

// Opens those that every build needs, and returns the files that were really loaded.
std::vector<std::string> load_toolkit();

}  // namespace gpustats::cuda
