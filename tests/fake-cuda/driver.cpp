// NVIDIA's driver, as far as telling of itself and of its GPUs.
//   FAKE_CUDA_VERSION  the newest CUDA that it runs, as 13000
//   FAKE_CUDA_GPUS     compute capabilities, as "61 86"
//   FAKE_CUDA_STATUS   what cuInit() returns
//   FAKE_CUDA_WATCHDOG, FAKE_CUDA_INTEGRATED  if set, each GPU has that attribute

#include <cstddef>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

#include "base/portability.h"
#include "one_process.h"
#include "settings.h"

namespace {

std::vector<int> capabilities() {
  if (setting("CUDA_VISIBLE_DEVICES", "all").empty()) return {};
  std::istringstream words(setting("FAKE_CUDA_GPUS", "86"));
  return {std::istream_iterator<int>(words), {}};
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
GPUSTATS_EXPORT int cuInit(unsigned /*flags*/) {
  abort_if_forked();
  return capabilities().empty() ? 100 : std::stoi(setting("FAKE_CUDA_STATUS", "0"));
}

GPUSTATS_EXPORT int cuDriverGetVersion(int* version) {
  *version = std::stoi(setting("FAKE_CUDA_VERSION", "99000"));
  return 0;
}

GPUSTATS_EXPORT int cuDeviceGetCount(int* count) {
  *count = static_cast<int>(capabilities().size());
  return 0;
}

GPUSTATS_EXPORT int cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return 0;
}

GPUSTATS_EXPORT int cuDeviceGetName(char* name, int length, int /*device*/) {
  name[std::string("Fake").copy(name, length - 1)] = '\0';
  return 0;
}

GPUSTATS_EXPORT int cuDeviceTotalMem_v2(std::size_t* bytes, int /*device*/) {
  *bytes = 8'000'000'000;
  return 0;
}

GPUSTATS_EXPORT int cuDeviceGetAttribute(int* value, int attribute, int device) {
  const int capability = capabilities().at(device);
  *value = 2;
  if (attribute == 17) *value = setting("FAKE_CUDA_WATCHDOG", "").empty() ? 0 : 1;
  if (attribute == 18) *value = setting("FAKE_CUDA_INTEGRATED", "").empty() ? 0 : 1;
  if (attribute == 75) *value = capability / 10;
  if (attribute == 76) *value = capability % 10;
  return 0;
}
// NOLINTEND(readability-identifier-naming)
