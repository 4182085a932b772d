// The ScoreKernels, compiled for AVX2.
#include "knn/cpu/scores.h"
#include "pairwise/cpu/isa.h"

#ifdef GPUSTATS_X86_KERNELS
GPUSTATS_BEGIN_AVX2
#include "knn/cpu/score_kernels.h"

namespace gpustats::cpu {
const ScoreKernels kScoreKernelsAvx2 = ScoreKernelsWith<Avx2>::kKernels;
}
GPUSTATS_END_TARGET
#endif
