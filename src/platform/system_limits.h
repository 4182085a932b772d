#pragma once

#include <string>

// The processors, memory and disk space that this process may use, which under Slurm or Docker are
// less than the machine has. `root` is a prefix for the paths /proc and /sys.

namespace gpustats {

// The number of processors in the affinity mask.
int allowed_processors();
// The tightest cgroup CPU quota, in processors; infinity if there is none.
double processor_quota(const std::string& root);
// Bytes that can still be filled without swapping or being killed; infinity if unknown.
double available_memory(const std::string& root);
// Bytes that this user can still write in a folder, quotas aside; infinity if unknown.
double available_disk(const std::string& folder);

}  // namespace gpustats
