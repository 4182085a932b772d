// A CUDA library from another version of gpustats, which itself imports a DLL of the toolkit.

#include "base/portability.h"

extern "C" int cublasLtCreate();  // NOLINT(readability-identifier-naming)

GPUSTATS_EXPORT const void* gpustats_cuda_table(int /*version*/) {
  cublasLtCreate();
  return nullptr;
}
