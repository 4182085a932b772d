#pragma once

#include <functional>

#include "runtime/cuda_library.h"
#include "runtime/job.h"

namespace gpustats {

// The CPU or a GPU: where a call's jobs run. runtime/job.h says what a job is.
class Device {
 public:
  // `cuda` is null for the CPU.
  explicit Device(const CudaLibrary* cuda) : cuda_(cuda) {}

  [[nodiscard]] const CudaLibrary* cuda() const { return cuda_; }

  // Runs a job on this device. A job with RunsOn::cpu runs on the CPU even if this is a GPU.
  template <class Job>
  RunStats run(const Job& job, Sink& sink, const CallContext& call) const {
    if constexpr (Job::kRunsOn != RunsOn::gpu) {
      if (cuda_ == nullptr || Job::kRunsOn == RunsOn::cpu) return run_on_cpu(job, sink, call);
    }
    require_invariant(cuda_ != nullptr, "this job needs a GPU");
    return cuda_->invoke(Job::kName, &job, sizeof(job), sink, call);
  }

  // Runs a job that sends nothing to a sink.
  template <class Job>
  RunStats run(const Job& job, const CallContext& call) const {
    NoSink none;
    return run(job, none, call);
  }

 private:
  const CudaLibrary* cuda_;
};

// A non-owning reference to a Device, or to any other object with the same run() for one type of
// job.
template <class Job>
class JobRunner {
 public:
  template <class Runner>
  JobRunner(const Runner& runner)
      : run([&runner](const Job& job, Sink& sink, const CallContext& call) {
          return runner.run(job, sink, call);
        }) {}

  const std::function<RunStats(const Job&, Sink&, const CallContext&)> run;
};

}  // namespace gpustats
