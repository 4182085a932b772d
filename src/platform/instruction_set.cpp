#include "platform/instruction_set.h"

#include <algorithm>

#include "base/error.h"

namespace gpustats {

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
#ifdef GPUSTATS_X86_KERNELS
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq")) {
    names.emplace_back("avx512");
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) names.emplace_back("avx2");
#endif
  names.emplace_back("portable");
  return names;
}

InstructionSet instruction_set_named(const std::string& name) {
  const std::vector<std::string> names = instruction_sets();
  if (std::find(names.begin(), names.end(), name) == names.end()) {
    throw Error(Failure::argument, "This processor does not run " + name + ".");
  }
  if (name == "avx512") return InstructionSet::avx512;
  return name == "avx2" ? InstructionSet::avx2 : InstructionSet::portable;
}

}  // namespace gpustats
