#include "runtime/cuda_library.h"

#include <exception>
#include <mutex>
#include <thread>

#include "base/error.h"
#include "platform/shared_library.h"

namespace gpustats {
namespace {

template <class Function, class... Argument>
void invoke_checked(Function function, Argument... arguments) {
  AbiMessage message{};
  const std::int32_t status = function(arguments..., &message);
  if (status == kAbiStopped) throw Stopped();
  if (status != 0) throw Error(static_cast<Failure>(status), message.text);
}

// Serves the library's callbacks, and keeps on this side the first exception that one throws. As in
// Team, one from the calling thread comes before any other.
class Bridge {
 public:
  // The sink is null for an operation that has none.
  Bridge(Sink* sink, const CallContext& call) : sink_(sink), call_(call) {}

  template <class Answer, class Function, class... Argument>
  Answer run(Function function, Argument... arguments) {
    const std::int64_t page_phase = sink_ == nullptr ? 0 : sink_->page_phase();
    const AbiCall call{call_.resources, page_phase, this, prepare, store, poll};
    Answer status{};
    try {
      invoke_checked(function, arguments..., &call, &status);
    } catch (...) {
      if (callers_thrown_) std::rethrow_exception(callers_thrown_);
      if (thrown_) std::rethrow_exception(thrown_);
      throw;
    }
    return status;
  }

 private:
  template <class Action>
  static std::int32_t guard(void* context, Action action) noexcept {
    Bridge& bridge = *static_cast<Bridge*>(context);
    try {
      action(bridge);
      return 0;
    } catch (...) {
      if (std::this_thread::get_id() == bridge.caller_ && !bridge.callers_thrown_) {
        bridge.callers_thrown_ = std::current_exception();
      }
      std::call_once(bridge.first_throw_, [&] { bridge.thrown_ = std::current_exception(); });
      return 1;
    }
  }

  static std::int32_t prepare(void* context, std::int64_t first, std::int64_t count) {
    return guard(context, [=](Bridge& bridge) { bridge.sink_->prepare({first, count}); });
  }
  static std::int32_t store(void* context, std::int64_t first, std::int64_t count,
                            const double* values) {
    return guard(context, [=](Bridge& bridge) { bridge.sink_->store({first, count}, values); });
  }
  static std::int32_t poll(void* context, double fraction_done) {
    return guard(context, [=](Bridge& bridge) { bridge.call_.progress.poll(fraction_done); });
  }

  Sink* sink_;
  const CallContext& call_;
  std::once_flag first_throw_;
  std::exception_ptr thrown_;
  std::thread::id caller_ = std::this_thread::get_id();
  std::exception_ptr callers_thrown_;
};

}  // namespace

CudaLibrary::CudaLibrary(const std::string& path, const std::vector<std::string>& toolkit_folders) {
  for (const std::string& folder : toolkit_folders) SharedLibrary::search_in(folder);
  table_ = SharedLibrary(path).function<AbiEntry>(kAbiEntryName)(kAbiVersion);
  if (table_ == nullptr) {
    throw Error(Failure::device, path + " is from another version of gpustats. Restart R.");
  }
  // The library has a loader of its own.
  for (const std::string& folder : toolkit_folders)
    invoke_checked(table_->search_in, folder.c_str());
}

std::string CudaLibrary::load_toolkit() const {
  AbiMessage files{};
  invoke_checked(table_->load_toolkit, &files);
  return files.text;
}

std::string CudaLibrary::load_solver() const {
  AbiMessage file{};
  invoke_checked(table_->load_solver, &file);
  return file.text;
}

void CudaLibrary::open_device(int device) const { invoke_checked(table_->open_device, device); }

DeviceUsage CudaLibrary::usage() const {
  DeviceUsage usage{};
  table_->usage(&usage);
  return usage;
}

void CudaLibrary::release() const { table_->release(); }

RunStats CudaLibrary::distances(const DistanceJob& job, Sink& sink, const CallContext& call) {
  return Bridge(&sink, call).run<RunStats>(table_->distances, &job);
}

RunStats CudaLibrary::product(const PairwiseProblem& job, Sink& sink, const CallContext& call) {
  return Bridge(&sink, call).run<RunStats>(table_->product, &job);
}

RunStats CudaLibrary::neighbours(const NeighbourJob& job, Sink& sink, const CallContext& call) {
  return Bridge(&sink, call).run<RunStats>(table_->neighbours, &job);
}

RunStats CudaLibrary::linkage(const HclustJob& job, Sink& sink, const CallContext& call) {
  return Bridge(&sink, call).run<RunStats>(table_->linkage, &job);
}

RunStats CudaLibrary::associations(const AssociationJob& job, Sink& sink, const CallContext& call) {
  return Bridge(&sink, call).run<RunStats>(table_->associations, &job);
}

RunStats CudaLibrary::cor_pairs(const CorPairsJob& job, Sink& sink, const CallContext& call) {
  return Bridge(&sink, call).run<RunStats>(table_->cor_pairs, &job);
}

MatrixView CudaLibrary::hold(const MatrixView& operand, DType arithmetic, const CallContext& call) {
  return Bridge(nullptr, call).run<MatrixView>(table_->hold, &operand, arithmetic);
}

void CudaLibrary::let_go() noexcept { table_->let_go(); }

double* CudaLibrary::allocate(std::int64_t size, const CallContext& call) const {
  return Bridge(nullptr, call).run<double*>(table_->allocate, size);
}

void CudaLibrary::free(const double* values) const noexcept { table_->free(values); }

RunStats CudaLibrary::upload(const MatrixView& from, double* to, const CallContext& call) const {
  return Bridge(nullptr, call).run<RunStats>(table_->upload, &from, to);
}

RunStats CudaLibrary::download(const Array& from, Sink& sink, const CallContext& call) const {
  return Bridge(&sink, call).run<RunStats>(table_->download, &from);
}

std::int32_t CudaLibrary::run_array_op(const ArrayOpJob& job, const CallContext& call) const {
  return Bridge(nullptr, call).run<std::int32_t>(table_->run_array_op, &job);
}

}  // namespace gpustats
