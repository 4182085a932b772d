#include "platform/nvidia_driver.h"

#include <cstddef>

#include "base/error.h"
#include "platform/shared_library.h"

namespace gpustats {
namespace {

#ifdef _WIN32
constexpr const char* kDriverName = "nvcuda.dll";
#else
constexpr const char* kDriverName = "libcuda.so.1";
#endif

// Constants from cuda.h, whose values never change.
constexpr int kSymbolNotFound = 500;
enum Attribute : int {
  kMultiprocessors = 16,
  kKernelTimeout = 17,
  kIntegrated = 18,
  kCapabilityMajor = 75,
  kCapabilityMinor = 76,
  kSingleToDoubleRatio = 87,
};

// Calls a function of the driver API by name, and returns its CUresult.
template <class... Argument>
int call(const SharedLibrary& library, const char* name, Argument... arguments) {
  try {
    return library.function<int(Argument...)>(name)(arguments...);
  } catch (const Error&) {
    return kSymbolNotFound;
  }
}

// A property that the driver does not report stays zero.
Gpu describe_gpu(const SharedLibrary& library, int device) {
  const auto attribute = [&](Attribute name) {
    int value = 0;
    call(library, "cuDeviceGetAttribute", &value, static_cast<int>(name), device);
    return value;
  };
  char name[256] = {};
  call(library, "cuDeviceGetName", &name[0], static_cast<int>(sizeof(name)) - 1, device);
  std::size_t bytes = 0;
  call(library, "cuDeviceTotalMem_v2", &bytes, device);
  return {name,
          static_cast<std::int64_t>(bytes),
          10 * attribute(kCapabilityMajor) + attribute(kCapabilityMinor),
          attribute(kMultiprocessors),
          attribute(kSingleToDoubleRatio),
          attribute(kKernelTimeout) == 1,
          attribute(kIntegrated) == 1};
}

}  // namespace

NvidiaDriver ask_nvidia_driver() {
  const SharedLibrary library(kDriverName);
  NvidiaDriver driver{library.file_of("cuInit"), call(library, "cuInit", 0U), 0, {}};
  // cuDriverGetVersion() answers even where cuInit() has found no GPU.
  call(library, "cuDriverGetVersion", &driver.cuda_version);
  int count = 0;
  if (driver.status == 0) driver.status = call(library, "cuDeviceGetCount", &count);
  for (int ordinal = 0; ordinal < count && driver.status == 0; ++ordinal) {
    int device = 0;
    driver.status = call(library, "cuDeviceGet", &device, ordinal);
    if (driver.status == 0) driver.gpus.push_back(describe_gpu(library, device));
  }
  return driver;
}

}  // namespace gpustats
