#include "cuda/cuda_backend.h"

#include "core/metrics.h"
#include "core/stopwatch.h"
#include "core/thread_pool.h"
#include "cuda/pipeline.h"

namespace gpustats::cuda {
namespace {

// cuBLAS needs wider tiles than our own kernel to reach its speed.
constexpr std::int64_t kProductStripColumns = 256;

Operand values_of(const Launch& launch, const void* data, Element element) {
  const Cells cells = launch.cells;
  return {data, cells.rows, cells.columns, cells.rows, element, Order::by_column, Place::device};
}

// Doubles add up in the tile itself. Floats add up in the carry, and are widened at the end.
void launch_product(const Blas& blas, const Launch& launch) {
  const bool single = launch.left.element == Element::float32;
  blas.multiply(launch.left, launch.right, !launch.first, single ? launch.carry : launch.values);
  if (single && launch.last) {
    launch_widen(values_of(launch, launch.carry, Element::float32),
                 values_of(launch, launch.values, Element::float64), launch.stream);
  }
}

}  // namespace

Session& CudaBackend::open(int device) {
  if (!session_ || session_->device() != device) session_.emplace(device);
  return *session_;
}

void CudaBackend::release() {
  ThreadPool::close_shared();
  session_.reset();
}

Report CudaBackend::distances(const DistanceJob& job, Sink& sink, const Call& call) {
  Session& session = open(call.resources.device);
  const auto launch = [&](const Launch& part) {
    launch_distances(job, part, session.multiprocessors());
  };
  Operation operation{launch, 0, 0, kDistanceBlockEdge};
  Metrics::with(job.metric, job.p, [&](const auto& metric) {
    operation.instructions_per_term = metric.kCost;
    operation.carry_bytes = (metric.kSums + 1) * element_bytes(job.pairing.arithmetic);
  });
  return run_pipeline(session, job.pairing, operation, sink, call);
}

Report CudaBackend::product(const Pairing& job, Sink& sink, const Call& call) {
  const Stopwatch stopwatch;
  Session& session = open(call.resources.device);
  const Blas& blas = session.blas();
  const double loading = stopwatch.seconds();
  const Operation operation{[&](const Launch& launch) { launch_product(blas, launch); }, 1,
                            job.arithmetic == Element::float32 ? kBytes<float> : 0,
                            kProductStripColumns};
  Report report = run_pipeline(session, job, operation, sink, call);
  report.setup += loading;
  return report;
}

}  // namespace gpustats::cuda
