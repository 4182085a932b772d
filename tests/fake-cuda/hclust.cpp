#include <cmath>

#include "hclust/cpu/agglomerate.h"
#include "hclust/cuda/kernels.h"
#include "no_progress.h"
#include "runtime/memory_sink.h"
#include "runtime/task_group.h"

// The clustering kernels, through the CPU's code. That makes all the merges at once, and each
// launch then reports a few of them, so that the host's loop takes many launches.
namespace gpustats::cuda {
namespace {

constexpr int kMergesPerLaunch = 50;

}  // namespace

void launch_preprocess(const HclustState& state, cudaStream_t /*stream*/) {
  MemorySink merges(reinterpret_cast<double*>(state.merges), (state.points - 1) * kValuesIn<Merge>);
  NoProgress none;
  cpu::agglomerate(state.linkage, state.points, state.distances, state.sizes, merges,
                   {{0, 0, 1}, none});
  state.scratch->progress = {0, 0};
}

void launch_merges(const HclustState& state, int /*blocks*/, std::int64_t /*cycles*/,
                   cudaStream_t /*stream*/) {
  MergeProgress& progress = state.scratch->progress;
  for (int i = 0; i < kMergesPerLaunch && progress.ended == 0; ++i) {
    const bool finite = std::isfinite(state.merges[progress.merge_count++].height);
    progress.ended = progress.merge_count == state.points - 1 || !finite ? 1 : 0;
  }
}

}  // namespace gpustats::cuda
