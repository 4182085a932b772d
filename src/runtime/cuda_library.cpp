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
  Bridge(Sink* sink, const Call& call) : sink_(sink), call_(call) {}

  template <class Answer, class Function, class... Argument>
  Answer run(Function function, Argument... arguments) {
    const std::int64_t page_phase = sink_ == nullptr ? 0 : sink_->page_phase();
    const AbiCall call{call_.resources, page_phase, this, prepare, store, poll};
    Answer answer{};
    try {
      invoke_checked(function, arguments..., &call, &answer);
    } catch (...) {
      if (callers_thrown_) std::rethrow_exception(callers_thrown_);
      if (thrown_) std::rethrow_exception(thrown_);
      throw;
    }
    return answer;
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
    return guard(context, [=](Bridge& bridge) { bridge.call_.monitor.poll(fraction_done); });
  }

  Sink* sink_;
  const Call& call_;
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

Report CudaLibrary::distances(const DistanceJob& job, Sink& sink, const Call& call) {
  return Bridge(&sink, call).run<Report>(table_->distances, &job);
}

Report CudaLibrary::product(const Pairing& job, Sink& sink, const Call& call) {
  return Bridge(&sink, call).run<Report>(table_->product, &job);
}

Report CudaLibrary::neighbours(const NeighbourJob& job, Sink& sink, const Call& call) {
  return Bridge(&sink, call).run<Report>(table_->neighbours, &job);
}

Report CudaLibrary::linkage(const LinkageJob& job, Sink& sink, const Call& call) {
  return Bridge(&sink, call).run<Report>(table_->linkage, &job);
}

Report CudaLibrary::associations(const AssociationJob& job, Sink& sink, const Call& call) {
  return Bridge(&sink, call).run<Report>(table_->associations, &job);
}

Report CudaLibrary::strong_cells(const StrongJob& job, Sink& sink, const Call& call) {
  return Bridge(&sink, call).run<Report>(table_->strong_cells, &job);
}

Operand CudaLibrary::hold(const Operand& operand, Element arithmetic, const Call& call) {
  return Bridge(nullptr, call).run<Operand>(table_->hold, &operand, arithmetic);
}

void CudaLibrary::let_go() noexcept { table_->let_go(); }

double* CudaLibrary::allocate(std::int64_t size, const Call& call) const {
  return Bridge(nullptr, call).run<double*>(table_->allocate, size);
}

void CudaLibrary::free(const double* values) const noexcept { table_->free(values); }

Report CudaLibrary::upload(const Operand& from, double* to, const Call& call) const {
  return Bridge(nullptr, call).run<Report>(table_->upload, &from, to);
}

Report CudaLibrary::download(const Array& from, Sink& sink, const Call& call) const {
  return Bridge(&sink, call).run<Report>(table_->download, &from);
}

std::int32_t CudaLibrary::perform(const Step& step, const Call& call) const {
  return Bridge(nullptr, call).run<std::int32_t>(table_->perform, &step);
}

}  // namespace gpustats
