#include "platform/system_limits.h"

#include <algorithm>
#include <fstream>
#include <limits>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#ifdef _WIN32
#include <windows.h>
#else
#include <sched.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>
#endif

namespace gpustats {
namespace {

constexpr double kUnlimited = std::numeric_limits<double>::infinity();

// The number in a cgroup file. Empty if the file does not exist, or says "max" or -1.
std::optional<double> read_amount(const std::string& path) {
  double amount = 0;
  if (std::ifstream(path) >> amount && amount >= 0) return amount;
  return std::nullopt;
}

// The number after `key` in a file of "key number" lines.
std::optional<double> read_field(const std::string& path, const std::string& key) {
  std::ifstream file(path);
  std::string word;
  double amount = 0;
  while (file >> word) {
    if (word == key && file >> amount) return amount;
  }
  return std::nullopt;
}

// The folders of the process's cgroup and of its ancestors, since a limit on any of them binds.
// Version 1 mounts each controller on a folder of its own; in version 2 `controller` is "".
std::vector<std::string> cgroup_folders(const std::string& root, const std::string& controller) {
  const std::string mount = root + "/sys/fs/cgroup/" + controller;
  std::vector<std::string> folders;
  std::ifstream file(root + "/proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(file, id, ':') && std::getline(file, controllers, ':') &&
         std::getline(file, path)) {
    if (("," + controllers + ",").find("," + controller + ",") == std::string::npos) continue;
    path += '/';
    for (auto end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
      folders.push_back(mount + path.substr(0, end + 1));
    }
  }
  return folders;
}

struct MemoryFiles {
  const char* controller;
  const char* limit;
  const char* usage;
  const char* stat_prefix;
};

// The bytes left under the tightest cgroup memory limit. A cgroup counts the page cache as used,
// but the system reclaims that before it kills a process, so it is added back.
double cgroup_headroom(const std::string& root, const MemoryFiles& files) {
  const std::string prefix = files.stat_prefix;
  double headroom = kUnlimited;
  for (const std::string& folder : cgroup_folders(root, files.controller)) {
    const std::optional<double> limit = read_amount(folder + files.limit);
    if (!limit) continue;
    const double cache = read_field(folder + "memory.stat", prefix + "active_file").value_or(0) +
                         read_field(folder + "memory.stat", prefix + "inactive_file").value_or(0);
    headroom = std::min(headroom, *limit - read_amount(folder + files.usage).value_or(0) + cache);
  }
  return std::max(headroom, 0.0);
}

double machine_headroom([[maybe_unused]] const std::string& root) {
#ifdef _WIN32
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof(status);
  return GlobalMemoryStatusEx(&status) ? static_cast<double>(status.ullAvailPhys) : kUnlimited;
#elif defined(__APPLE__)
  // macOS compresses memory on demand, so the free count says little.
  return static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
#else
  return 1024 * read_field(root + "/proc/meminfo", "MemAvailable:").value_or(kUnlimited);
#endif
}

// The bytes left under `ulimit -v` and `ulimit -d`.
double process_headroom([[maybe_unused]] const std::string& root) {
  double headroom = kUnlimited;
#ifdef __linux__
  for (const auto& [resource, key] : {std::pair{RLIMIT_AS, "VmSize:"}, {RLIMIT_DATA, "VmData:"}}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) continue;
    const double used = 1024 * read_field(root + "/proc/self/status", key).value_or(0);
    headroom = std::min(headroom, static_cast<double>(limit.rlim_cur) - used);
  }
#endif
  return std::max(headroom, 0.0);
}

}  // namespace

int allowed_processors() {
#ifdef __linux__
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof(mask), &mask) == 0) return CPU_COUNT(&mask);
#endif
  return std::max(static_cast<int>(std::thread::hardware_concurrency()), 1);
}

double processor_quota(const std::string& root) {
  double processors = kUnlimited;
  for (const std::string& folder : cgroup_folders(root, "")) {
    double quota = 0;
    double period = 0;
    if (std::ifstream(folder + "cpu.max") >> quota >> period) {
      processors = std::min(processors, quota / period);
    }
  }
  for (const std::string& folder : cgroup_folders(root, "cpu")) {
    const std::optional<double> quota = read_amount(folder + "cpu.cfs_quota_us");
    const std::optional<double> period = read_amount(folder + "cpu.cfs_period_us");
    if (quota && period) processors = std::min(processors, *quota / *period);
  }
  return processors;
}

double available_memory(const std::string& root) {
  return std::min({machine_headroom(root), process_headroom(root),
                   cgroup_headroom(root, {"", "memory.max", "memory.current", ""}),
                   cgroup_headroom(root, {"memory", "memory.limit_in_bytes",
                                          "memory.usage_in_bytes", "total_"})});
}

double available_disk(const std::string& folder) {
#ifdef _WIN32
  ULARGE_INTEGER bytes{};
  if (GetDiskFreeSpaceExA(folder.c_str(), &bytes, nullptr, nullptr) == 0) return kUnlimited;
  return static_cast<double>(bytes.QuadPart);
#else
  struct statvfs info {};
  // Some network and FUSE file systems report no size at all.
  if (statvfs(folder.c_str(), &info) != 0 || info.f_blocks == 0) return kUnlimited;
  return static_cast<double>(info.f_bavail) * static_cast<double>(info.f_frsize);
#endif
}

}  // namespace gpustats
