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
  InCall(Session& opened, const Call& asked) : session(opened), call(asked) {
    call.resources.threads = std::min(call.resources.threads, kMostChannels);
    session.begin_call(call.resources.threads);
  }
  InCall(const InCall&) = delete;
  InCall& operator=(const InCall&) = delete;
  ~InCall() { session.end_call(); }

  Session& session;
  Call call;
};

}  // namespace

Session& CudaBackend::open(int device) {
  if (!session_ || session_->device() != device) session_.emplace(device);
  return *session_;
}

DeviceUsage CudaBackend::usage() const {
  DeviceUsage usage = session_ ? session_->usage() : DeviceUsage{};
  usage.array_bytes = arrays_.bytes();
  return usage;
}

void CudaBackend::release() {
  ThreadPool::close_shared();
  session_.reset();
}

Report CudaBackend::distances(const DistanceJob& job, Sink& sink, const Call& call) {
  const InCall in(open(call.resources.device), call);
  const DistanceWork work(in.session, job, in.call);
  return work.with_own(run_pipeline(in.session, work.pairing(), work.operation(), sink, in.call));
}

Report CudaBackend::product(const Pairing& job, Sink& sink, const Call& call) {
  const Stopwatch stopwatch;
  const InCall in(open(call.resources.device), call);
  const Operation operation = product_operation(in.session, job.arithmetic, job.depth());
  const double loading = stopwatch.seconds();
  Report report = run_pipeline(in.session, job, operation, sink, in.call);
  report.setup += loading;
  return report;
}

Report CudaBackend::neighbours(const NeighbourJob& job, Sink& sink, const Call& call) {
  const InCall in(open(call.resources.device), call);
  return search(in.session, job, sink, in.call);
}

Report CudaBackend::linkage(const LinkageJob& job, Sink& sink, const Call& call) {
  const InCall in(open(call.resources.device), call);
  return agglomerate(in.session, job, sink, in.call);
}

Report CudaBackend::associations(const AssociationJob& job, Sink& sink, const Call& call) {
  const InCall in(open(call.resources.device), call);
  return associate(in.session, job, sink, in.call);
}

Report CudaBackend::strong_cells(const StrongJob& job, Sink& sink, const Call& call) {
  const InCall in(open(call.resources.device), call);
  return find_strong_cells(in.session, job, sink, in.call);
}

Operand CudaBackend::hold(const Operand& operand, Element arithmetic, const Call& call) {
  const InCall in(open(call.resources.device), call);
  const Element element = stored_for_distances(arithmetic);
  const std::int64_t bytes = operand.rows * operand.columns * element_bytes(element);
  if (bytes > in.session.room(call.resources) / 4 * 3 ||
      operand.line_length() * element_bytes(element) > kMostLineBytes) {
    return operand;
  }
  Reservation& memory = held_.emplace(in.session, call.resources);
  try {
    Team team(in.call);
    Uploader uploader(in.session, team);
    return uploader.copy(operand, memory.take<char>(bytes), element);
  } catch (...) {
    let_go();
    throw;
  }
}

void CudaBackend::let_go() noexcept { held_.reset(); }

double* CudaBackend::allocate(std::int64_t size, const Call& call) {
  Session& session = open(call.resources.device);
  session.make_current();
  session.require_room(size * kBytes<double>, call.resources);
  // This frees the workspace if it is in the way.
  session.reserve(size * kBytes<double>, call.resources);
  session.unreserve(size * kBytes<double>);
  return arrays_.allocate(size);
}

Report CudaBackend::upload(const Operand& from, double* to, const Call& call) {
  const InCall in(open(call.resources.device), call);
  Team team(in.call);
  Uploader uploader(in.session, team);
  uploader.copy(from, to);
  return {0, uploader.seconds(), 0, 0, uploader.saw_non_finite() ? 1 : 0, 0};
}

Report CudaBackend::download(const Array& from, Sink& sink, const Call& call) {
  const InCall in(open(call.resources.device), call);
  Team team(in.call);
  Downloader downloader(in.session, team, sink);
  downloader.copy_records(from.values, {0, from.size()});
  return {0, 0, 0, downloader.seconds(), 0, 0};
}

std::int32_t CudaBackend::perform(const Step& step, const Call& call) {
  const InCall in(open(call.resources.device), call);
  return cuda::perform(step, in.session, in.call);
}

}  // namespace gpustats::cuda
