#include <algorithm>
#include <new>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/portability.h"
#include "base/stopwatch.h"
#include "build_id.h"
#include "cuda_entry/operations.h"
#include "platform/shared_library.h"
#include "runtime/cuda/device_allocations.h"
#include "runtime/cuda/libraries.h"
#include "runtime/cuda_abi.h"

// The CUDA library's side of the C ABI in runtime/cuda_abi.h.
namespace gpustats::cuda {
namespace {

struct LibraryState {
  DeviceAllocations allocations;
  std::optional<DeviceContext> context;  // for the device that was used last
};

// Never destroyed: at exit CUDA may already be gone, and in a forked child it must not be called.
LibraryState& library_state() {
  static auto* const instance = new LibraryState;
  return *instance;
}

// Frees the context and the allocations that count against its budget. Persistent ones stay.
void close_context() {
  library_state().allocations.free_per_call();
  library_state().context.reset();
}

DeviceContext& context_on(int device) {
  std::optional<DeviceContext>& context = library_state().context;
  if (!context || context->device() != device) {
    close_context();
    context.emplace(device);
  }
  return *context;
}

// Scope guard for one job's use of a context. However the job ends, no kernel is still running
// afterwards, unless the job has deferred it.
class JobScope {
 public:
  JobScope(DeviceContext& context, int threads) : context_(context) { context.begin_job(threads); }
  JobScope(const JobScope&) = delete;
  JobScope& operator=(const JobScope&) = delete;
  ~JobScope() { context_.end_job(); }

 private:
  DeviceContext& context_;
};

// The package's Sink and Progress, through their callbacks.
class CallbackAdapter final : public Sink, public Progress {
 public:
  explicit CallbackAdapter(const AbiCall& call) : call_(call) {}

  [[nodiscard]] std::int64_t page_phase() const override { return call_.page_phase; }
  void prefault(Range range) override { call_.prefault(range); }
  void store(Range range, const double* values) override { call_.store(range, values); }
  void poll(double fraction_done) override { call_.poll(fraction_done); }

 private:
  const AbiCall& call_;
};

void write(std::string_view text, AbiMessage* message) {
  message->text[text.copy(message->text, sizeof(message->text) - 1)] = '\0';
}

std::int32_t fail(Failure kind, std::string_view text, AbiMessage* message) {
  write(text, message);
  return static_cast<std::int32_t>(kind);
}

// Turns an exception into a status and a message.
template <class Action>
std::int32_t guard(AbiMessage* message, Action action) noexcept {
  try {
    action();
    return 0;
  } catch (const Stopped&) {
    return kAbiStopped;
  } catch (const Error& error) {
    return fail(error.kind(), error.what(), message);
  } catch (const std::bad_alloc&) {
    return fail(Failure::memory, kOutOfHostMemory, message);
  } catch (const std::exception& error) {
    return fail(Failure::device, unexpected_error(error).what(), message);
  }
}

std::int32_t invoke_job(const char* name, const void* job, std::int64_t job_bytes,
                        const AbiCall* abi_call, RunStats* stats, AbiMessage* message) {
  return guard(message, [&] {
    const Stopwatch stopwatch;
    CallbackAdapter adapter(*abi_call);
    CallContext call{abi_call->resources, adapter};
    call.resources.threads = std::min(call.resources.threads, kMaxStagingBuffers);
    DeviceContext& context = context_on(call.resources.device);
    const JobScope scope(context, call.resources.threads);
    // Array ops use only the compute stream, which keeps them in order.
    if (context.has_deferred_work() && std::string_view(name) != ArrayOpJob::kName)
      context.wait_for_compute();
    const double setup_seconds = stopwatch.seconds();
    *stats = Operations::invoke(name, job, job_bytes, context, adapter, call);
    stats->setup += setup_seconds;
  });
}

AbiTable make_table() {
  AbiTable table{};
  table.search_in = [](const char* folder, AbiMessage* message) {
    return guard(message, [&] { SharedLibrary::search_in(folder); });
  };
  table.load_toolkit = [](AbiMessage* files_by_line, AbiMessage* message) {
    return guard(message, [&] {
      std::string lines;
      for (const std::string& file : load_toolkit()) lines += file + '\n';
      write(lines, files_by_line);
    });
  };
  table.load_solver = [](AbiMessage* file, AbiMessage* message) {
    return guard(message, [&] { write(open_cusolver().file_of("cusolverDnCreate"), file); });
  };
  table.open_device = [](std::int32_t device, AbiMessage* message) {
    return guard(message, [&] { context_on(device).require_alive(); });
  };
  table.invoke = invoke_job;
  table.allocate = [](std::int64_t bytes, Lifetime lifetime, const Resources* resources,
                      void** data, AbiMessage* message) {
    return guard(message, [&] {
      *data = library_state().allocations.allocate(context_on(resources->device), bytes, lifetime,
                                                   *resources);
    });
  };
  table.free = [](const void* data) {
    LibraryState& state = library_state();
    state.allocations.free(data, state.context ? &*state.context : nullptr);
  };
  table.usage = [](DeviceUsage* usage) {
    const LibraryState& state = library_state();
    *usage = state.context ? state.context->usage() : DeviceUsage{};
    usage->array_bytes = state.allocations.persistent_bytes();
  };
  table.release = [] {
    ThreadPool::close_shared();
    close_context();
  };
  return table;
}

}  // namespace

GPUSTATS_EXPORT const AbiTable* gpustats_cuda_table(std::uint32_t build_id) {
  static const AbiTable table = make_table();
  return build_id == kBuildId ? &table : nullptr;
}

}  // namespace gpustats::cuda
