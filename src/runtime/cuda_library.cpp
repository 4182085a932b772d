#include "runtime/cuda_library.h"

#include "base/error.h"
#include "build_id.h"
#include "platform/shared_library.h"
#include "runtime/task_group.h"

namespace gpustats {
namespace {

// Calls a function of AbiTable, and turns its status back into an exception.
template <class Function, class... Argument>
void invoke_checked(Function function, Argument... arguments) {
  AbiMessage message{};
  const std::int32_t status = function(arguments..., &message);
  if (status == kAbiStopped) throw Stopped();
  if (status != 0) throw Error(static_cast<Failure>(status), message.text);
}

}  // namespace

CudaLibrary::CudaLibrary(const std::string& path, const std::vector<std::string>& toolkit_folders) {
  for (const std::string& folder : toolkit_folders) SharedLibrary::search_in(folder);
  table_ = SharedLibrary(path).function<AbiEntry>(kAbiEntryName)(kBuildId);
  if (table_ == nullptr) {
    throw Error(Failure::device, path + " is from another version of gpustats. Restart R.");
  }
  // The CUDA library has its own copy of SharedLibrary, with its own list of folders.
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

RunStats CudaLibrary::invoke(const char* name, const void* job, std::int64_t job_bytes, Sink& sink,
                             const CallContext& call) const {
  // The CUDA library calls the sink from its tasks, but its InTask marks only its own copy of the
  // thread-local flag.
  const auto prefault = [&](const Range& range) {
    const InTask marked;
    sink.prefault(range);
  };
  const auto store = [&](const Range& range, const double* values) {
    const InTask marked;
    sink.store(range, values);
  };
  const auto poll = [&](double fraction_done) { call.progress.poll(fraction_done); };
  FirstException errors;
  const AbiCall abi_call{
      call.resources, sink.page_phase(), {errors, prefault}, {errors, store}, {errors, poll}};
  RunStats stats;
  errors.run([&] { invoke_checked(table_->invoke, name, job, job_bytes, &abi_call, &stats); });
  return stats;
}

void* CudaLibrary::allocate(std::int64_t bytes, Lifetime lifetime, const CallContext& call) const {
  void* data = nullptr;
  invoke_checked(table_->allocate, bytes, lifetime, &call.resources, &data);
  return data;
}

}  // namespace gpustats
