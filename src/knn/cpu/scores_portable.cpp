// The ScoreKernels for any processor, and the choice among the instruction sets.
#include "knn/cpu/score_kernels.h"
#include "pairwise/cpu/isa.h"

namespace gpustats::cpu {

const ScoreKernels kScoreKernelsPortable = ScoreKernelsWith<Portable>::kKernels;

const ScoreKernels& score_kernels([[maybe_unused]] InstructionSet instruction_set) {
#ifdef GPUSTATS_X86_KERNELS
  if (instruction_set == InstructionSet::avx512) return kScoreKernelsAvx512;
  if (instruction_set == InstructionSet::avx2) return kScoreKernelsAvx2;
#endif
  return kScoreKernelsPortable;
}

}  // namespace gpustats::cpu
