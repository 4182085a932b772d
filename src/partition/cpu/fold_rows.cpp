#include <algorithm>
#include <cstring>

#include "distance/cpu/scan_rows.h"
#include "partition/job.h"

// Runs a FoldJob on the CPU, with neighbouring rows in the lanes of a SIMD vector.
namespace gpustats {
namespace {

using TwoRows = double __attribute__((vector_size(2 * sizeof(double))));

constexpr std::int32_t kOutputsPerCheckpoint = 32;

// results[i] = step(results[i], distances[i]), for each of `rows`.
template <class Step>
GPUSTATS_INLINE void step_rows(double* results, const double* distances, std::int64_t rows,
                               Step step) {
  std::int64_t i = 0;
  GPUSTATS_UNROLL
  for (; i + 2 <= rows; i += 2) {
    TwoRows so_far;
    TwoRows two;
    std::memcpy(&so_far, results + i, sizeof(so_far));
    std::memcpy(&two, distances + i, sizeof(two));
    so_far = step(so_far, two);
    std::memcpy(results + i, &so_far, sizeof(so_far));
  }
  if (i < rows) results[i] = step(results[i], distances[i]);
}

}  // namespace

template <class Fold>
RunStats run_on_cpu(const FoldJob<Fold>& job, Sink& /*sink*/, const CallContext& call) {
  const auto fold_block = [&](const SquareBlock& block, TaskGroup& tasks) {
    for (std::int32_t output = 0; output < job.fold.outputs(); ++output) {
      double* results = &job.results[output * job.distances.points + block.rows.first];
      if (block.columns.first == 0)
        std::fill_n(results, block.rows.count, job.fold.initial(output));
      job.fold.for_each_step(output, block.columns, [&](std::int64_t j, auto step) {
        step_rows(results, block.column(j), block.rows.count, step);
      });
      if ((output + 1) % kOutputsPerCheckpoint == 0) tasks.checkpoint();
    }
  };
  return cpu::scan_rows(job.distances, fold_block, call);
}

template RunStats run_on_cpu(const FoldJob<ClusterFold>&, Sink&, const CallContext&);
template RunStats run_on_cpu(const FoldJob<SwapFold>&, Sink&, const CallContext&);

}  // namespace gpustats
