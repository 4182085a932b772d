#include "cuda_entry/cuda_backend.h"

#include <algorithm>

#include "association/cuda/associations.h"
#include "base/stopwatch.h"
#include "distance/cuda/distances.h"
#include "hclust/cuda/agglomerate.h"
#include "knn/cuda/knn.h"
#include "linalg/cuda/array_ops.h"
#include "pairwise/cuda/pipeline.h"
#include "runtime/cuda/download.h"
#include "runtime/cuda/upload.h"
#include "runtime/thread_pool.h"

namespace gpustats::cuda {
namespace {

// One operation's use of a session. However that ends, no kernel is still at work afterwards.
class InCall {
 public:
  InCall(DeviceContext& opened, const CallContext& asked) : context(opened), call(asked) {
    call.resources.threads = std::min(call.resources.threads, kMaxStagingBuffers);
    context.begin_call(call.resources.threads);
  }
  InCall(const InCall&) = delete;
  InCall& operator=(const InCall&) = delete;
  ~InCall() { context.end_call(); }

  DeviceContext& context;
  CallContext call;
};

}  // namespace

DeviceContext& CudaBackend::open(int device) {
  if (!context_ || context_->device() != device) context_.emplace(device);
  return *context_;
}

DeviceUsage CudaBackend::usage() const {
  DeviceUsage usage = context_ ? context_->usage() : DeviceUsage{};
  usage.array_bytes = arrays_.bytes();
  return usage;
}

void CudaBackend::release() {
  ThreadPool::close_shared();
  context_.reset();
}

RunStats CudaBackend::distances(const DistanceJob& job, Sink& sink, const CallContext& call) {
  const InCall in(open(call.resources.device), call);
  const DistanceKernel work(in.context, job, in.call);
  return work.with_setup(run_pipeline(in.context, work.problem(), work.kernel(), sink, in.call));
}

RunStats CudaBackend::product(const PairwiseProblem& job, Sink& sink, const CallContext& call) {
  const Stopwatch stopwatch;
  const InCall in(open(call.resources.device), call);
  const TileKernel kernel = product_kernel(in.context, job.arithmetic, job.inner_dim());
  const double loading = stopwatch.seconds();
  RunStats stats = run_pipeline(in.context, job, kernel, sink, in.call);
  stats.setup += loading;
  return stats;
}

RunStats CudaBackend::neighbours(const NeighbourJob& job, Sink& sink, const CallContext& call) {
  const InCall in(open(call.resources.device), call);
  return search(in.context, job, sink, in.call);
}

RunStats CudaBackend::linkage(const HclustJob& job, Sink& sink, const CallContext& call) {
  const InCall in(open(call.resources.device), call);
  return agglomerate(in.context, job, sink, in.call);
}

RunStats CudaBackend::associations(const AssociationJob& job, Sink& sink, const CallContext& call) {
  const InCall in(open(call.resources.device), call);
  return associate(in.context, job, sink, in.call);
}

RunStats CudaBackend::cor_pairs(const CorPairsJob& job, Sink& sink, const CallContext& call) {
  const InCall in(open(call.resources.device), call);
  return find_cor_pairs(in.context, job, sink, in.call);
}

MatrixView CudaBackend::hold(const MatrixView& operand, DType arithmetic, const CallContext& call) {
  const InCall in(open(call.resources.device), call);
  const DType dtype = stored_for_distances(arithmetic);
  const std::int64_t bytes = operand.rows * operand.columns * dtype_bytes(dtype);
  if (bytes > in.context.available_bytes(call.resources) / 4 * 3 ||
      operand.minor_size() * dtype_bytes(dtype) > kMaxLineBytes) {
    return operand;
  }
  DeviceArena& arena = held_.emplace(in.context, call.resources);
  try {
    TaskGroup tasks(in.call);
    Uploader uploader(in.context, tasks);
    return uploader.copy(operand, arena.allocate<char>(bytes), dtype);
  } catch (...) {
    let_go();
    throw;
  }
}

void CudaBackend::let_go() noexcept { held_.reset(); }

double* CudaBackend::allocate(std::int64_t size, const CallContext& call) {
  DeviceContext& context = open(call.resources.device);
  context.make_current();
  context.require_memory(size * kBytes<double>, call.resources);
  // This frees the workspace if it is in the way.
  context.reserve(size * kBytes<double>, call.resources);
  context.unreserve(size * kBytes<double>);
  return arrays_.allocate(size);
}

RunStats CudaBackend::upload(const MatrixView& from, double* to, const CallContext& call) {
  const InCall in(open(call.resources.device), call);
  TaskGroup tasks(in.call);
  Uploader uploader(in.context, tasks);
  uploader.copy(from, to);
  return {0, uploader.seconds(), 0, 0, uploader.saw_non_finite() ? 1 : 0, 0};
}

RunStats CudaBackend::download(const Array& from, Sink& sink, const CallContext& call) {
  const InCall in(open(call.resources.device), call);
  TaskGroup tasks(in.call);
  Downloader downloader(in.context, tasks, sink);
  downloader.copy_structs(from.values, {0, from.size()});
  return {0, 0, 0, downloader.seconds(), 0, 0};
}

std::int32_t CudaBackend::run_array_op(const ArrayOpJob& job, const CallContext& call) {
  const InCall in(open(call.resources.device), call);
  return cuda::run_array_op(job, in.context, in.call);
}

}  // namespace gpustats::cuda
