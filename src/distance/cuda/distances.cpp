#include "distance/cuda/distances.h"

#include <algorithm>
#include <vector>

#include "base/sparse.h"
#include "base/stopwatch.h"
#include "distance/cuda/kernels.h"
#include "distance/metrics.h"
#include "pairwise/cuda/pipeline.h"
#include "runtime/cuda/upload.h"

namespace gpustats::cuda {
namespace {

constexpr std::int64_t kSampledValues = 61;
// The maximum number of values that one task packs.
constexpr std::int64_t kMaxPackedValues = kMiB;
// The same for a sparse matrix, which is first expanded.
constexpr std::int64_t kMaxExpandedValues = 256 * kKiB;
// The elements of a float32 tile for each multiprocessor. The kernel's thread blocks are 128 x 128,
// and a multiprocessor needs several to stay busy.
constexpr std::int64_t kFloatElementsPerMultiprocessor = std::int64_t{12} * 128 * 128;
// The instructions for one packed word of a pair of rows, on a card without SIMD byte instructions.
constexpr double kWordCost = 8;

IntegerRange sample_integer_range(const PairwiseProblem& problem) {
  IntegerRange integers;
  integers.is_sample = true;
  for (std::int64_t i = 0; i < kSampledValues && integers.all_integers; ++i) {
    const MatrixView& x = i % 2 == 0 ? problem.left : problem.right;
    const std::int64_t row = i * 37 % kSampledValues * x.rows / kSampledValues;
    integers.add(value_at(x, row, i * x.columns / kSampledValues));
  }
  return integers;
}

// Finds a packing that every value fits, for when the one guessed from a sample has failed.
std::optional<IntegerPacking> find_packing(const PairwiseProblem& problem, IntegerSum sum_kind,
                                           TaskGroup& tasks) {
  if (sum_kind == IntegerSum::presences) return IntegerPacking{PackFormat::bits_with_missing};
  return choose_packing(sum_kind, integer_range(problem, tasks));
}

// The view of the packed form of `x`, at `memory` on the device.
MatrixView words_for(const MatrixView& x, const IntegerPacking& packing, const void* memory) {
  return {memory,
          x.rows,
          ceil_div(x.columns, packing.columns_per_word()),
          packing.byte_planes * x.rows,
          DType::int32,
          Order::by_column,
          MemorySpace::device};
}

std::int64_t bytes_of(const MatrixView& words) {
  return words.columns * words.stride * kBytes<std::uint32_t>;
}

// Packs the host matrix `from`, which is stored by column, into `to` on the device. It stops early
// if a value does not fit.
PackStats upload_packed(const DeviceContext& context, TaskGroup& tasks, const MatrixView& from,
                        const IntegerPacking& packing, const MatrixView& to) {
  const std::int64_t per_word = packing.columns_per_word();
  const std::int64_t size = to.rows * to.columns;
  const std::int64_t max_words = kStagingBytes / kBytes<std::uint32_t> / packing.byte_planes;
  const std::int64_t max_values = from.is_sparse() ? kMaxExpandedValues : kMaxPackedValues;
  const Chunks2d chunks(to.rows, to.columns,
                        std::clamp(ceil_div(size, tasks.size()), kMinChunkValues / per_word,
                                   std::min(max_words, max_values / per_word)),
                        max_words);
  const MatrixView lines{to.data,  to.rows, to.columns * packing.byte_planes, to.rows, to.dtype,
                         to.order, to.space};
  std::vector<PackStats> thread_stats(tasks.size());
  std::vector<std::vector<double>> expanded(tasks.size());
  const auto stage = [&](Range rows, Range words, void* buffer, std::int64_t stride, int thread) {
    const std::int64_t first = words.first * per_word;
    const Range columns{first, std::min(words.count * per_word, from.columns - first)};
    thread_stats[thread].add(pack_integers(as_dense(from.block(rows, columns), expanded[thread]),
                                           packing, static_cast<std::uint32_t*>(buffer), stride));
    return thread_stats[thread].fits ? std::optional(to.dtype) : std::nullopt;
  };
  Uploader(context, tasks)
      .transfer(lines, chunks, packing.byte_planes,
                context.is_small_transfer(size * packing.byte_planes * kBytes<std::uint32_t>),
                stage);
  PackStats all;
  for (const PackStats& one : thread_stats) all.add(one);
  return all;
}

void launch_on_packed(const DistanceJob& job, const IntegerOp& op, int byte_planes, Launch launch,
                      int multiprocessors) {
  if (op.sum_kind == IntegerSum::squared_diffs && op.format == PackFormat::bytes) {
    launch_squared_diffs(byte_planes, launch);
  } else {
    launch_integer_op(op, launch);
  }
  if (!launch.last) return;
  // Given no columns to add, the double-precision kernel only turns the partials into distances.
  launch.first = false;
  launch.left.columns = launch.right.columns = 0;
  launch.left.dtype = launch.right.dtype = DType::float64;
  launch_distances(job, launch, multiprocessors);
}

}  // namespace

DistanceKernel::DistanceKernel(DeviceContext& context, const DistanceJob& job,
                               const CallContext& call)
    : context_(context), job_(job), arena_(context, call.resources), problem_(job.problem) {
  IntegerSum sum_kind = IntegerSum::none;
  Metrics::with_kernel(job.metric, job.p, [&](auto metric) {
    const auto launch = [&job, multiprocessors = context.multiprocessors()](const Launch& part) {
      launch_distances(job, part, multiprocessors);
    };
    kernel_ = {launch, metric.kCost, (metric.kSums + 1) * kBytes<double>, kPairwiseBlockEdge};
    sum_kind = metric.kIntegerSum;
  });
  if (job.problem.left.space == MemorySpace::host && job.problem.right.space == MemorySpace::host) {
    // A sample usually gives the right packing, and the upload checks it on every value.
    const Stopwatch stopwatch;
    TaskGroup tasks(call);
    const auto guess = choose_packing(sum_kind, sample_integer_range(job.problem));
    if (try_packing(guess, sum_kind, tasks) == Attempt::wrong_packing) {
      try_packing(find_packing(job.problem, sum_kind, tasks), sum_kind, tasks);
    }
    stats_.upload = stopwatch.seconds();
  }
  if (problem_.arithmetic == DType::float32) {
    problem_.arithmetic = stored_for_distances(DType::float32);
    kernel_.partials_bytes /= 2;
    kernel_.max_elements =
        std::max(kMaxTileElements, context.multiprocessors() * kFloatElementsPerMultiprocessor);
  }
}

DistanceKernel::Attempt DistanceKernel::try_packing(const std::optional<IntegerPacking>& packing,
                                                    IntegerSum sum_kind, TaskGroup& tasks) {
  if (!packing) return Attempt::impossible;
  const PairwiseProblem& original = job_.problem;
  const bool shared = original.right.same_as(original.left);
  MatrixView left = words_for(original.left, *packing, nullptr);
  MatrixView right = words_for(original.right, *packing, nullptr);
  const std::int64_t line_bytes = std::max(left.stride, right.stride) * kBytes<std::uint32_t>;
  if (line_bytes > kMaxLineBytes) return Attempt::impossible;
  left.data = arena_.allocate_if_room(bytes_of(left) + (shared ? 0 : bytes_of(right)));
  if (left.data == nullptr) return Attempt::impossible;
  right.data = static_cast<const char*>(left.data) + (shared ? 0 : bytes_of(left));

  PackStats found = upload_packed(context_, tasks, original.left, *packing, left);
  if (!shared && found.fits)
    found.add(upload_packed(context_, tasks, original.right, *packing, right));
  if (!found.fits || !found.is_exact(sum_kind)) {
    arena_.clear();
    return found.fits ? Attempt::impossible : Attempt::wrong_packing;
  }

  problem_ = {left, right, original.layout, DType::int32};
  const IntegerOp op{sum_kind, packing->format, !found.has_missing && found.max_diff_sum < 0x1p32};
  kernel_.launch = [this, op, byte_planes = packing->byte_planes](const Launch& part) {
    launch_on_packed(job_, op, byte_planes, part, context_.multiprocessors());
  };
  kernel_.instructions_per_term = kWordCost * packing->byte_planes * packing->byte_planes;
  kernel_.max_inner_dim = kMaxLaunchWords;
  stats_.saw_non_finite = found.has_missing ? 1 : 0;
  stats_.path = ComputePath::integers;
  return Attempt::done;
}

RunStats run(const DistanceJob& job, DeviceContext& context, Sink& sink, const CallContext& call) {
  const DistanceKernel distances(context, job, call);
  return distances.with_setup(
      run_pipeline(context, distances.problem(), distances.kernel(), sink, call));
}

}  // namespace gpustats::cuda
