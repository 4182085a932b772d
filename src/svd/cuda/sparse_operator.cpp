#include "svd/cuda/sparse_operator.h"

#include <algorithm>

#include "base/stopwatch.h"
#include "matrix/compress.h"
#include "matrix/cuda/upload_sparse.h"
#include "runtime/cuda/blas.h"
#include "runtime/cuda/copies.h"
#include "runtime/cuda/device_arena.h"
#include "runtime/cuda/launch_queue.h"
#include "svd/cuda/kernels.h"

namespace gpustats::cuda {
namespace {

// Multiplies by the entries alone, up to a warp's width of the factor's columns at a time. cuSPARSE
// is not used: it would be one more library to load, and its sums are not always repeatable.
void multiply_entries(const SparseOperatorJob& job, DeviceContext& context,
                      const CallContext& call) {
  constexpr std::int64_t kMaxLanes = 32;
  const SparseMatrix& matrix = job.matrix;
  const std::int64_t width = std::min(job.factor.columns, kMaxLanes);
  const std::int64_t segments = ceil_div(job.entries, SumPieces::kSegment);
  const std::int64_t size = width * (1 + job.factor.rows + matrix.lines + segments);
  DeviceArena arena(context, call.resources);
  auto* weights = arena.allocate_or_throw<double>(size);
  double* by_row = weights + width;
  double* pieces = by_row + width * job.factor.rows;

  cudaStream_t stream = context.compute_stream();
  TaskGroup tasks(call);
  LaunchQueue queue(stream, tasks);
  const MatrixView v = Array{const_cast<double*>(job.v), job.factor.rows, 1}.view();
  const Chunks panels(job.factor.columns, width);
  const Chunks launches(segments, 4 * kMiB / kMaxLanes);
  for (std::int64_t panel = 0; panel < panels.count(); ++panel) {
    const MatrixView factor = job.factor.view().some_columns(panels.at(panel));
    const auto lanes = static_cast<std::int32_t>(factor.columns);
    context.library<Blas>().multiply(factor.transposed(), v.transposed(), false, weights);
    launch_transpose(factor, by_row, stream);
    for (std::int64_t i = 0; i < launches.count(); ++i) {
      queue.submit(0, [&] {
        for_each_index(SumPieces{matrix, by_row, pieces, job.entries, launches.at(i).first, lanes},
                       launches.at(i).count * lanes, stream);
      });
    }
    double* result = job.result.values + panels.at(panel).first * matrix.lines;
    for_each_index(AddPieces{matrix, pieces, job.u, weights, result, lanes},
                   std::int64_t{matrix.lines} * lanes, stream);
  }
  check(cudaStreamSynchronize(stream), "compute on the GPU");
}

// Cuts A along its longer side into panels, expands each, and has cuBLAS add its product.
void multiply_panels(const SparseOperatorJob& job, DeviceContext& context,
                     const CallContext& call) {
  constexpr std::int64_t kMaxPanelValues = 64 * kMiB;
  const MatrixView a = sparse_view(job.matrix, MemorySpace::device);
  const bool is_crossproduct = job.factor.size() == 0;
  const bool cuts_rows = is_crossproduct || a.rows >= a.columns;
  const std::int64_t side = cuts_rows ? a.columns : a.rows;
  context.require_memory(side * kBytes<double>, call.resources);
  const double launch_values = context.instruction_rate(DType::float64) * kLaunchSeconds /
                               static_cast<double>(job.result.columns);
  const std::int64_t max_values =
      std::min({kMaxPanelValues, context.available_bytes(call.resources) / 2 / kBytes<double>,
                static_cast<std::int64_t>(launch_values)});
  // cuBLAS is fastest where the lines of a panel are aligned.
  const std::int64_t length = max_values / side;
  const Chunks panels(cuts_rows ? a.rows : a.columns,
                      length < 64 ? std::max<std::int64_t>(length, 1) : length / 64 * 64);
  DeviceArena arena(context, call.resources);
  auto* values = arena.allocate<double>(panels.at(0).count * side);

  const Blas& blas = context.library<Blas>();
  cudaStream_t stream = context.compute_stream();
  check(cudaMemsetAsync(job.result.values, 0, job.result.size() * kBytes<double>, stream),
        "clear GPU memory");
  TaskGroup tasks(call, static_cast<double>(panels.count()));
  LaunchQueue queue(stream, tasks);
  for (std::int64_t i = 0; i < panels.count(); ++i) {
    const Range rows = cuts_rows ? panels.at(i) : Range{0, a.rows};
    const Range columns = cuts_rows ? Range{0, a.columns} : panels.at(i);
    const bool by_row = job.matrix.order == Order::by_row;
    const ExpandedPanel panel{values, by_row ? rows : columns, by_row ? columns : rows};
    const MatrixView stored = Array{values, panel.positions.count, panel.lines.count}.view();
    const MatrixView dense = by_row ? stored.transposed() : stored;
    const std::int32_t lanes = panel.positions.count > 4 * kKiB ? 512 : 32;
    queue.submit(1, [&] {
      for_each_index(FillPanel{panel, by_row ? job.u : job.v, by_row ? job.v : job.u},
                     rows.count * columns.count, stream);
      for_each_index(AddEntries{panel, job.matrix, lanes}, panel.lines.count * lanes, stream);
      if (is_crossproduct) {
        blas.add_crossproduct(dense, job.result.values);
      } else {
        blas.add_product(1, dense, job.factor.view().some_rows(columns).transposed(),
                         job.result.view().some_rows(rows));
      }
    });
  }
  if (is_crossproduct) launch_mirror(job.result.values, a.columns, stream);
  queue.drain();
  check(cudaStreamSynchronize(stream), "compute on the GPU");
}

}  // namespace

RunStats run(const LoadSparseJob& job, DeviceContext& context, Sink& /*sink*/,
             const CallContext& call) {
  const Stopwatch stopwatch;
  TaskGroup tasks(call);
  Uploader uploader(context, tasks);
  const std::vector<std::int64_t> starts = column_starts(job.from, tasks);
  const SparseArrays to{const_cast<std::int32_t*>(job.to.starts),
                        const_cast<std::int32_t*>(job.to.indices),
                        const_cast<double*>(job.to.values)};
  upload_columns(job.from, starts, to, uploader, tasks);
  for_each_index(StandardiseEntries{job.to, to.values, job.rule, job.by_row != 0}, starts.back(),
                 context.compute_stream());
  check(cudaStreamSynchronize(context.compute_stream()), "compute on the GPU");
  return {0, stopwatch.seconds()};
}

RunStats run(const SparseOperatorJob& job, DeviceContext& context, Sink& /*sink*/,
             const CallContext& call) {
  const Stopwatch stopwatch;
  (job.gathers != 0 ? multiply_entries : multiply_panels)(job, context, call);
  return {0, 0, stopwatch.seconds()};
}

}  // namespace gpustats::cuda
