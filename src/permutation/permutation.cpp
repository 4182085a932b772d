#include "permutation/permutation.h"

#include <algorithm>
#include <vector>

#include "distance/distance.h"
#include "runtime/task_group.h"

namespace gpustats {
namespace {

// Each batch takes a pass over the distances, so batches are large.
constexpr std::int64_t kMaxBatchBytes = 256 * kMiB;

// The batches of permutations, each of which has `sums` results. A result takes `parts` doubles on
// the GPU, and two on each thread of the CPU.
Chunks permutation_batches(const Device& device, const Permutations& all, std::int64_t sums,
                           std::int64_t parts, const Resources& resources) {
  const bool on_gpu = device.cuda() != nullptr;
  const std::int64_t doubles = sums * (on_gpu ? parts : std::int64_t{2} * resources.threads);
  const std::int64_t each = all.size * kBytes<std::int32_t> + doubles * kBytes<double>;
  const std::int64_t bytes =
      on_gpu ? std::min(kMaxBatchBytes, resources.device_bytes / 4) : kMaxBatchBytes;
  const std::int64_t batches = ceil_div(all.count, std::max<std::int64_t>(bytes / each, 1));
  return {all.count, ceil_div(all.count, batches)};
}

// Writes the permutations, or their inverses, to `storage` by point.
PermutationsByPoint store_by_point(const Permutations& from, bool inverse,
                                   std::vector<std::int32_t>& storage, const CallContext& call) {
  constexpr std::int64_t kPerCacheLine = 16;
  storage.assign(from.size * from.count, 0);
  const Chunks chunks(from.count, kPerCacheLine);
  TaskGroup tasks(call);
  tasks.run(chunks.count(), [&](std::int64_t chunk, int /*thread*/) {
    const Range own = chunks.at(chunk);
    for (std::int64_t i = 0; i < from.size; ++i) {
      for (std::int64_t b = own.first; b < own.end(); ++b) {
        const std::int64_t image = std::int64_t{from.at(b)[i]} - 1;
        storage[(inverse ? image : i) * from.count + b] =
            static_cast<std::int32_t>(inverse ? i : image);
      }
    }
  });
  return {storage.data(), from.size, from.count};
}

}  // namespace

RunStats compute_quadratic_forms(const Device& device, QuadraticForms problem,
                                 OutputView<double> forms, const CallContext& call) {
  const Permutations& all = problem.permutations;
  const std::int64_t permuted_columns = problem.basis.columns - 1;
  const Chunks batches =
      permutation_batches(device, all, permuted_columns, kPartsPerForm, call.resources);
  return run_with_source(problem.distances, call, [&] {
    RunStats stats;
    std::vector<std::int32_t> storage;
    for (std::int64_t i = 0; i < batches.count(); ++i) {
      const Range batch = batches.at(i);
      SubProgress progress(call, batch, all.count);
      const PermutedVectors vectors{
          static_cast<const double*>(problem.basis.data),
          store_by_point(all.some(batch), problem.inverse, storage, progress.call())};
      const std::int64_t last = permuted_columns * batch.count;
      std::vector<double> found(last + 1);
      const QuadraticFormsJob job{
          problem.distances, problem.coefficients, vectors, {found.data(), last + 1}};
      stats.add(device.run(job, progress.call()));
      for (std::int64_t k = 0; k <= permuted_columns; ++k) {
        for (std::int64_t b = 0; b < batch.count; ++b) {
          forms[k * all.count + batch.first + b] = found[std::min(k * batch.count + b, last)];
        }
      }
    }
    return stats;
  });
}

RunStats compute_permuted_products(const Device& device, const CentredDistances& x,
                                   const CentredDistances& y, const Permutations& permutations,
                                   OutputView<double> sums, const CallContext& call) {
  const Chunks batches =
      permutation_batches(device, permutations, 1, kPartsPerProduct, call.resources);
  RunStats stats;
  std::vector<std::int32_t> storage;
  for (std::int64_t i = 0; i < batches.count(); ++i) {
    const Range batch = batches.at(i);
    SubProgress progress(call, batch, permutations.count);
    const Permutations some = permutations.some(batch);
    const PermutationsByPoint inverses = store_by_point(some, true, storage, progress.call());
    const PermutedProductsJob job{x, y, some, inverses, {&sums[batch.first], batch.count}};
    stats.add(device.run(job, progress.call()));
  }
  return stats;
}

}  // namespace gpustats
