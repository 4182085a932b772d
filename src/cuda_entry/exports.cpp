#include <cstdint>
#include <exception>
#include <new>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/portability.h"
#include "cuda_entry/cuda_backend.h"
#include "platform/shared_library.h"
#include "runtime/cuda/libraries.h"
#include "runtime/cuda_abi.h"

// This library's side of the C edge.

namespace gpustats::cuda {
namespace {

// Never destroyed: at exit CUDA may already be gone, and in a forked child it must not be called.
CudaBackend& backend() {
  static auto* const instance = new CudaBackend;
  return *instance;
}

class Callbacks final : public Sink, public Progress {
 public:
  explicit Callbacks(const AbiCall& call) : call_(call) {}

  [[nodiscard]] std::int64_t page_phase() const override { return call_.page_phase; }
  void prepare(Range range) override {
    obey(call_.prepare(call_.context, range.first, range.count));
  }
  void store(Range range, const double* values) override {
    obey(call_.store(call_.context, range.first, range.count, values));
  }
  void poll(double fraction_done) override { obey(call_.poll(call_.context, fraction_done)); }

 private:
  static void obey(std::int32_t status) {
    if (status != 0) throw Stopped();
  }

  const AbiCall& call_;
};

void write(std::string_view text, AbiMessage* message) {
  message->text[text.copy(message->text, sizeof(message->text) - 1)] = '\0';
}

std::int32_t fail(Failure kind, std::string_view text, AbiMessage* message) {
  write(text, message);
  return static_cast<std::int32_t>(kind);
}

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

template <class Job, RunStats (CudaBackend::*kOperation)(const Job&, Sink&, const CallContext&)>
std::int32_t operate(const Job* job, const AbiCall* call, RunStats* stats, AbiMessage* message) {
  return guard(message, [&] {
    Callbacks callbacks(*call);
    *stats = (backend().*kOperation)(*job, callbacks, {call->resources, callbacks});
  });
}

// For an operation that has no sink.
template <class Answer, class Operation>
std::int32_t ask(const AbiCall* call, Answer* status, AbiMessage* message, Operation operation) {
  return guard(message, [&] {
    Callbacks callbacks(*call);
    *status = operation(CallContext{call->resources, callbacks});
  });
}

const AbiTable kTable{
    [](const char* folder, AbiMessage* message) {
      return guard(message, [&] { SharedLibrary::search_in(folder); });
    },
    [](AbiMessage* files_by_line, AbiMessage* message) {
      return guard(message, [&] {
        std::string lines;
        for (const std::string& file : load_toolkit()) lines += file + '\n';
        write(lines, files_by_line);
      });
    },
    [](AbiMessage* file, AbiMessage* message) {
      return guard(message, [&] { write(open_cusolver().file_of("cusolverDnCreate"), file); });
    },
    [](std::int32_t device, AbiMessage* message) {
      return guard(message, [&] { backend().open(device).require_alive(); });
    },
    operate<DistanceJob, &CudaBackend::distances>,
    operate<PairwiseProblem, &CudaBackend::product>,
    operate<NeighbourJob, &CudaBackend::neighbours>,
    operate<HclustJob, &CudaBackend::linkage>,
    operate<AssociationJob, &CudaBackend::associations>,
    operate<CorPairsJob, &CudaBackend::cor_pairs>,
    [](const MatrixView* operand, DType arithmetic, const AbiCall* call, MatrixView* held,
       AbiMessage* message) {
      return ask(call, held, message,
                 [&](const CallContext& in) { return backend().hold(*operand, arithmetic, in); });
    },
    [] { backend().let_go(); },
    [](std::int64_t size, const AbiCall* call, double** values, AbiMessage* message) {
      return ask(call, values, message,
                 [&](const CallContext& in) { return backend().allocate(size, in); });
    },
    [](const double* values) { backend().free(values); },
    [](const MatrixView* from, double* to, const AbiCall* call, RunStats* stats,
       AbiMessage* message) {
      return ask(call, stats, message,
                 [&](const CallContext& in) { return backend().upload(*from, to, in); });
    },
    operate<Array, &CudaBackend::download>,
    [](const ArrayOpJob* job, const AbiCall* call, std::int32_t* status, AbiMessage* message) {
      return ask(call, status, message,
                 [&](const CallContext& in) { return backend().run_array_op(*job, in); });
    },
    [](DeviceUsage* usage) { *usage = backend().usage(); },
    [] { backend().release(); },
};

}  // namespace

GPUSTATS_EXPORT const AbiTable* gpustats_cuda_table(std::int32_t version) {
  return version == kAbiVersion ? &kTable : nullptr;
}

}  // namespace gpustats::cuda
