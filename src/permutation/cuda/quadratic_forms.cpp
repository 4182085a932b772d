#include <algorithm>

#include "distance/cuda/for_each_tile.h"
#include "permutation/cuda/partial_sums.h"
#include "permutation/cuda/permutation.h"
#include "runtime/cuda/blas.h"
#include "runtime/cuda/launch_queue.h"
#include "runtime/cuda/upload.h"

// Quadratic forms on the GPU. A block A of coefficients adds u'Av to a form, where u and v are the
// vector at the block's rows and at its columns. The u'A of many vectors are one call of cuBLAS.
namespace gpustats::cuda {
namespace {

// The size of one product: a block of up to `edge` rows and columns, and this many `vectors`.
struct FormStep {
  std::int64_t edge;
  std::int64_t vectors;

  // For the block, the u, and the u'A.
  [[nodiscard]] std::int64_t doubles() const { return edge * (edge + 2 * vectors); }
};

constexpr FormStep kMinFormStep{8, 8};
constexpr FormStep kMaxFormStep{2048, 8192};

// The largest step that fits in `bytes` and in the time of one launch.
FormStep choose_form_step(const QuadraticFormsJob& job, const DeviceContext& context,
                          std::int64_t bytes) {
  const double max_terms = context.instruction_rate(DType::float64) * kLaunchSeconds;
  const std::int64_t max_doubles = bytes / kBytes<double>;
  FormStep step{std::min(job.distances.points, kMaxFormStep.edge),
                std::min(job.forms.size, kMaxFormStep.vectors)};
  while (step.doubles() > kMinFormStep.doubles() &&
         (step.doubles() > max_doubles ||
          static_cast<double>(step.edge * step.edge * step.vectors) > max_terms)) {
    std::int64_t& larger = step.vectors > step.edge ? step.vectors : step.edge;
    larger = ceil_div(larger, 2);
  }
  return step;
}

// Adds tiles of distances to the forms, a FormStep at a time.
struct FormAccumulator {
  const QuadraticFormsJob& job;
  PermutedVectors vectors;  // in device memory
  FormStep step;
  double* scratch;
  const PartialSums& sums;
  const Blas& blas;
  LaunchQueue& queue;
  cudaStream_t stream;

  void operator()(const Tile& tile, const double* distances) const {
    const Chunks2d blocks(Chunks(tile.shape.rows, step.edge),
                          Chunks(tile.shape.columns, step.edge));
    const Chunks chunks(job.forms.size, step.vectors);
    for (std::int64_t block = 0; block < blocks.count(); ++block) {
      const Range rows = blocks.rows(block);
      const Range columns = blocks.columns(block);
      if (rows.end() <= tile.shape.top(columns.first)) continue;
      const std::int64_t size = rows.count * columns.count;
      for_each_index(
          ExpandCoefficients{job.coefficients, tile.shape, distances, rows, columns.first, scratch},
          size, stream);
      for (std::int64_t chunk = 0; chunk < chunks.count(); ++chunk) {
        const Range some = chunks.at(chunk);
        queue.submit(static_cast<double>(size * some.count), [&] {
          add_block({tile.first_row + rows.first, rows.count},
                    {tile.first_column + columns.first, columns.count}, some);
        });
      }
    }
  }

  // The coefficients of these points are at the start of `scratch`.
  void add_block(Range rows, Range columns, Range some) const {
    const auto matrix = [](const double* values, std::int64_t height, std::int64_t width) {
      return on_device(host_matrix(nullptr, height, width), values, DType::float64);
    };
    double* weights = scratch + step.edge * step.edge;
    double* products = weights + step.edge * step.vectors;
    for_each_index(GatherWeights{vectors, static_cast<std::uint32_t>(some.first),
                                 static_cast<std::uint32_t>(some.count), rows.first, weights},
                   some.count * rows.count, stream);
    blas.multiply(matrix(weights, some.count, rows.count),
                  matrix(scratch, rows.count, columns.count).transposed(), false, products);
    for_each_index(AddToForms{vectors, some, columns, products, sums.parts_of(0)},
                   some.count * kPartsPerForm, stream);
  }
};

}  // namespace

RunStats run(const QuadraticFormsJob& job, DeviceContext& context, Sink& /*sink*/,
             const CallContext& call) {
  const Blas& blas = context.library<Blas>();
  const PermutationsByPoint& rows = job.vectors.rows;
  const MatrixView basis =
      host_matrix(job.vectors.basis, rows.points, ceil_div(job.forms.size, rows.count));
  const std::int64_t held = rows.points * rows.count * kBytes<std::int32_t> +
                            basis.rows * basis.columns * kBytes<double> +
                            PartialSums::bytes(job.forms.size, kPartsPerForm);
  context.require_memory(held + kMinFormStep.doubles() * kBytes<double>, call.resources);
  // The other half of the memory is for the tiles of distances.
  const FormStep step =
      choose_form_step(job, context, (context.available_bytes(call.resources) - held) / 2);
  DeviceArena arena(context, call.resources);
  auto* device_rows = arena.allocate<std::int32_t>(rows.points * rows.count);
  auto* device_basis = arena.allocate<double>(basis.rows * basis.columns);
  const PartialSums sums(context, arena, job.forms.size, kPartsPerForm);

  TaskGroup tasks(call, static_cast<double>(job.distances.shape().size()) *
                            static_cast<double>(job.forms.size));
  Uploader uploader(context, tasks);
  uploader.copy_integers(rows.values, rows.points * rows.count, device_rows);
  uploader.copy(basis, device_basis);
  LaunchQueue queue(context.compute_stream(), tasks);
  const FormAccumulator add{job,   {device_basis, {device_rows, rows.points, rows.count}},
                            step,  arena.allocate<double>(step.doubles()),
                            sums,  blas,
                            queue, context.compute_stream()};
  // The progress is that of `queue`.
  RunStats stats = for_each_tile(job.distances, add, context, SubProgress(call, 0, 0).call());
  sums.download(job.forms);
  stats.upload += uploader.seconds();
  return stats;
}

}  // namespace gpustats::cuda
