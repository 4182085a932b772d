// The ScoreKernels, compiled for AVX-512.
#include "knn/cpu/scores.h"
#include "pairwise/cpu/isa.h"

#ifdef GPUSTATS_X86_KERNELS
GPUSTATS_BEGIN_AVX512
#include "knn/cpu/score_kernels.h"

namespace gpustats::cpu {
const ScoreKernels kScoreKernelsAvx512 = ScoreKernelsWith<Avx512>::kKernels;
}
GPUSTATS_END_TARGET
#endif
