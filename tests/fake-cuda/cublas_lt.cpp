// The library that cuBLAS depends on.

#include "base/portability.h"

GPUSTATS_EXPORT int cublasLtCreate() { return 0; }  // NOLINT(readability-identifier-naming)
