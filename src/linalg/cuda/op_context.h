#pragma once

#include <cstdint>

#include "linalg/cuda/elementwise.h"
#include "linalg/job.h"
#include "runtime/cuda/device_arena.h"
#include "runtime/cuda/device_context.h"
#include "runtime/cuda/download.h"
#include "runtime/cuda/for_each_index.h"
#include "runtime/cuda/launch_queue.h"

namespace gpustats::cuda {

// What the routine of an array op works with. Its scratch memory lasts until the op ends.
class OpContext {
 public:
  OpContext(const ArrayOpJob& op_job, DeviceContext& device_context,
            const CallContext& call_context)
      : job(op_job),
        context(device_context),
        call(call_context),
        arena_(device_context, call_context.resources) {}

  template <class T>
  T* scratch(std::int64_t count) {
    context.require_memory(count * kBytes<T>, call.resources);
    return arena_.allocate<T>(count);
  }

  template <class Functor>
  void for_each(const Functor& functor, std::int64_t count) const {
    for_each_index(functor, count, context.compute_stream());
  }

  // Calls `solve` on chunks of the right-hand sides `y`, each sized for one launch. A right-hand
  // side takes up to rows^2 multiplications.
  template <class Solve>
  void solve_in_chunks(const MatrixView& y, Solve solve) const {
    constexpr std::int64_t kRoundColumns = 32;
    const auto terms =
        static_cast<std::int64_t>(context.instruction_rate(job.arithmetic) * kLaunchSeconds);
    const Chunks chunks(y.columns, round_up(1 + terms / y.rows / y.rows, kRoundColumns));
    if (chunks.count() == 1) return solve(y);
    TaskGroup tasks(call, static_cast<double>(chunks.count()));
    LaunchQueue queue(context.compute_stream(), tasks);
    for (std::int64_t i = 0; i < chunks.count(); ++i) {
      queue.submit(1, [&] { solve(y.block({0, y.rows}, chunks.at(i))); });
    }
    queue.drain();
  }

  // The integer in device memory through which the op's kernels report a status, set to 0.
  [[nodiscard]] std::int32_t* cleared_status_flag() const {
    std::int32_t* status_flag = context.status_flag();
    check(cudaMemsetAsync(status_flag, 0, sizeof(*status_flag), context.compute_stream()),
          "clear GPU memory");
    return status_flag;
  }

  [[nodiscard]] std::int32_t read(const std::int32_t* status_flag) const {
    std::int32_t value = 0;
    read_back(context, status_flag, 1, &value);
    return value;
  }

  // An array in the job's arithmetic: the array itself, or a copy in floats that unstage() writes
  // back.
  MatrixView stage(const Array& array) {
    if (job.arithmetic == DType::float64) return array.view();
    auto* floats = scratch<float>(array.size());
    for_each(Convert<float, double>{floats, array.values}, array.size());
    return on_device(array.view(), floats, DType::float32);
  }

  void unstage(const MatrixView& staged, const Array& array) const {
    if (staged.dtype == DType::float64) return;
    for_each(Convert<double, float>{array.values, static_cast<const float*>(staged.data)},
             array.size());
  }

  const ArrayOpJob& job;
  DeviceContext& context;
  const CallContext& call;

 private:
  DeviceArena arena_;
};

}  // namespace gpustats::cuda
