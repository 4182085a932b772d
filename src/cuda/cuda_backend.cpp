#include "cuda/cuda_backend.h"

#include <algorithm>

#include "core/stopwatch.h"
#include "core/thread_pool.h"
#include "cuda/agglomerate.h"
#include "cuda/associations.h"
#include "cuda/pipeline.h"
#include "cuda/search.h"
#include "cuda/upload.h"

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

void CudaBackend::release() {
  ThreadPool::close_shared();
  session_.reset();
}

Report CudaBackend::distances(const DistanceJob& job, Sink& sink, const Call& call) {
  const InCall in(open(call.resources.device), call);
  return run_pipeline(in.session, job.pairing, distance_operation(in.session, job), sink, in.call);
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
  const std::int64_t size = operand.rows * operand.columns;
  const std::int64_t line_bytes = operand.line_length() * element_bytes(arithmetic);
  if (size * element_bytes(arithmetic) > in.session.room(call.resources) / 4 * 3 ||
      line_bytes > kMostLineBytes) {
    return operand;
  }
  Reservation& memory = held_.emplace(in.session, call.resources);
  try {
    Team team(in.call);
    Uploader uploader(in.session, team);
    return arithmetic == Element::float32 ? uploader.copy(operand, memory.take<float>(size))
                                          : uploader.copy(operand, memory.take<double>(size));
  } catch (...) {
    let_go();
    throw;
  }
}

void CudaBackend::let_go() noexcept { held_.reset(); }

}  // namespace gpustats::cuda
