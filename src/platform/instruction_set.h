#pragma once

#include <string>
#include <vector>

// MinGW misaligns the stack slots of wide vectors (GCC bug 54412). They are safe only where
// `configure` has had the assembler turn every aligned move into an unaligned one.
#if defined(__x86_64__) && (!defined(_WIN32) || defined(GPUSTATS_UNALIGNED_MOVES))
#define GPUSTATS_X86_KERNELS
#endif

// The SIMD instruction sets for which the CPU kernels are compiled.
namespace gpustats {

enum class InstructionSet { portable, avx2, avx512 };

// The names of the instruction sets that this processor runs, the fastest first.
std::vector<std::string> instruction_sets();

// Throws unless the name is among instruction_sets().
InstructionSet instruction_set_named(const std::string& name);

}  // namespace gpustats
