#include "pairwise/cpu/product.h"

#include "pairwise/job.h"

namespace gpustats {

bool cpu::product_tile(const PairwiseProblem& problem, const TileWork& work) {
#ifdef GPUSTATS_X86_KERNELS
  if (work.instruction_set == InstructionSet::avx512) return kProductTileAvx512(problem, work);
  if (work.instruction_set == InstructionSet::avx2) return kProductTileAvx2(problem, work);
#endif
  return kProductTilePortable(problem, work);
}

RunStats run_on_cpu(const ProductJob& job, Sink& sink, const CallContext& call) {
  return cpu::run_tiles(
      job.problem, cpu::kTileLoopEdges, sink, call,
      [&](const cpu::TileWork& work) { return cpu::product_tile(job.problem, work); });
}

}  // namespace gpustats
