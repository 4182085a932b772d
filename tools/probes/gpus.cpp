// Asks the NVIDIA driver, with no toolkit, for "driver <CUDA major version>" and for each GPU's
// "gpu <compute capability>". Fails if there is no working driver.

#include <dlfcn.h>

#include <cstdio>

namespace {

constexpr int kCapabilityMajor = 75;
constexpr int kCapabilityMinor = 76;

template <class... Argument>
bool call(void* driver, const char* name, Argument... arguments) {
  auto* function = reinterpret_cast<int (*)(Argument...)>(dlsym(driver, name));
  return function != nullptr && function(arguments...) == 0;
}

}  // namespace

int main() {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  int version = 0;
  int count = 0;
  if (driver == nullptr || !call(driver, "cuInit", 0U) ||
      !call(driver, "cuDriverGetVersion", &version) || !call(driver, "cuDeviceGetCount", &count)) {
    return 1;
  }
  std::printf("driver %d\n", version / 1000);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    int device = 0;
    int major = 0;
    int minor = 0;
    if (call(driver, "cuDeviceGet", &device, ordinal) &&
        call(driver, "cuDeviceGetAttribute", &major, kCapabilityMajor, device) &&
        call(driver, "cuDeviceGetAttribute", &minor, kCapabilityMinor, device)) {
      std::printf("gpu %d\n", 10 * major + minor);
    }
  }
  return 0;
}
