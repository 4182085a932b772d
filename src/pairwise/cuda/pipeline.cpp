#include "pairwise/cuda/pipeline.h"

#include <array>
#include <memory>
#include <optional>

#include "base/stopwatch.h"
#include "pairwise/cuda/panels.h"
#include "runtime/cuda/copies.h"
#include "runtime/cuda/device_arena.h"
#include "runtime/cuda/download.h"
#include "runtime/cuda/upload.h"
#include "runtime/task_group.h"
#include "runtime/tile_plan.h"

namespace gpustats::cuda {
namespace {

// Threads that wait for a tile spin if it takes less than this, and sleep otherwise.
constexpr double kLongTileSeconds = 0.01;

// One of the two is null.
struct Destination {
  Sink* sink;
  const TileConsumer* consumer;
};

class Pipeline {
 public:
  Pipeline(DeviceContext& context, const PairwiseProblem& job, const TileKernel& kernel,
           const TilePlan& plan, unsigned tile_event_flags, const Destination& destination,
           const CallContext& call)
      : context_(context),
        job_(job),
        kernel_(kernel),
        plan_(plan),
        tasks_(call,
               static_cast<double>(plan.tiling.size()) * static_cast<double>(job.inner_dim())),
        uploader_(context, tasks_),
        consumer_(destination.consumer),
        queue_(context.compute_stream(), tasks_),
        left_(panels(job.left, context.workspace().left(), plan.left_bytes)),
        right_(plan.right_bytes == 0 && job.right.space == MemorySpace::host
                   ? left_
                   : panels(job.right, context.workspace().right(), plan.right_bytes)) {
    if (destination.sink == nullptr) return;
    downloader_.emplace(context, tasks_, *destination.sink);
    uploader_.set_on_idle([this] { downloader_->prepare_a_page(job_.shape().size()); });
    for (std::int64_t i = 0; i < plan.tile_buffers; ++i) {
      slots_[i].ready = make_event(tile_event_flags);
    }
  }

  RunStats run() {
    std::int64_t tiles = 0;
    plan_.for_each_tile(
        [&](const Tile& tile) { compute(tile, downloader_ ? tiles++ % plan_.tile_buffers : 0); });
    start_download();
    for (const TileBuffer& slot : slots_) tasks_.wait(slot.download);
    queue_.drain();
    return {0,
            uploader_.seconds(),
            queue_.seconds(),
            downloader_ ? downloader_->seconds() : 0,
            uploader_.saw_non_finite() ? 1 : 0,
            0};
  }

 private:
  struct TileBuffer {
    Event ready;
    DeviceTile contents{};
    TaskGroup::Handle download;
  };

  std::shared_ptr<Panels> panels(const MatrixView& source, void* memory, std::int64_t bytes) {
    return make_panels(source, {memory, bytes, job_.arithmetic, plan_.resident}, uploader_);
  }

  void compute(const Tile& tile, std::int64_t buffer) {
    TileBuffer& slot = slots_[buffer];
    double* values = context_.workspace().tile(buffer);
    tasks_.wait(slot.download);
    const Chunks inner_chunks(job_.inner_dim(), plan_.launch_inner_dim);
    for (std::int64_t i = 0; i < inner_chunks.count(); ++i) {
      launch(tile, inner_chunks.at(i), values);
      // The previous tile's download comes only now. Tasks run in order, so any sooner it would
      // hold up this tile's upload until the device had run dry.
      start_download();
    }
    if (!downloader_) return;
    if (plan_.tiling.count() == 1 &&
        context_.is_small_transfer(tile.shape.size() * kBytes<double>)) {
      return downloader_->copy_at_once(tile, values);
    }
    record_event(slot.ready.get(), context_.compute_stream());
    slot.contents = {tile, values, slot.ready.get()};
    awaiting_download_ = &slot;
  }

  void launch(const Tile& tile, Range inner, double* values) {
    queue_.wait_for_slot();
    const MatrixView left = left_->get(tile.rows(), inner);
    const MatrixView right = right_->get(tile.columns(), inner);
    const bool last = inner.end() == job_.inner_dim();
    const Launch part{tile.shape,
                      left,
                      right,
                      inner.end(),
                      inner.first == 0,
                      last,
                      !uploader_.saw_non_finite(),
                      context_.workspace().partials(),
                      tile.shape.size(),
                      values,
                      context_.compute_stream()};
    auto work = static_cast<double>(tile.shape.size() * inner.count);
    if (kernel_.custom_loop) {
      start_download();
      kernel_.custom_loop(tile, part, plan_.threads, queue_);
      work = 0;
    }
    queue_.submit(work, [&] {
      if (kernel_.launch) kernel_.launch(part);
      if (last && consumer_ != nullptr) (*consumer_)(tile, values);
    });
  }

  void start_download() {
    if (awaiting_download_ == nullptr) return;
    uploader_.set_on_idle({});
    downloader_->start(awaiting_download_->download, awaiting_download_->contents);
    awaiting_download_ = nullptr;
  }

  DeviceContext& context_;
  const PairwiseProblem& job_;
  const TileKernel& kernel_;
  const TilePlan& plan_;
  TaskGroup tasks_;
  Uploader uploader_;
  std::optional<Downloader> downloader_;
  const TileConsumer* consumer_;
  LaunchQueue queue_;
  std::shared_ptr<Panels> left_;
  std::shared_ptr<Panels> right_;
  TileBuffer* awaiting_download_ = nullptr;
  std::array<TileBuffer, kTileBuffers> slots_;  // last, since its tasks use the members above
};

RunStats run_to(const Destination& destination, DeviceContext& context, const PairwiseProblem& job,
                const TileKernel& kernel, const CallContext& call) {
  const Stopwatch stopwatch;
  const double term_rate = context.instruction_rate(job.arithmetic) / kernel.instructions_per_term;
  const std::int64_t filling_elements =
      std::int64_t{context.multiprocessors()} * kDistanceBlockEdge * kDistanceBlockEdge;
  const KernelTraits traits{kernel.partials_bytes,      kernel.strip_columns,  filling_elements,
                            term_rate * kLaunchSeconds, kernel.thread_scratch, kernel.max_elements,
                            kernel.max_inner_dim};

  const TilePlan plan = context.prepare(job, traits, call.resources);
  const auto tile_terms =
      static_cast<double>(plan.tiling.tile_rows * plan.tiling.tile_columns * plan.launch_inner_dim);
  const unsigned waiting = tile_terms / term_rate > kLongTileSeconds ? cudaEventBlockingSync : 0;
  Pipeline pipeline(context, job, kernel, plan, cudaEventDisableTiming | waiting, destination,
                    call);
  const double setup = stopwatch.seconds();

  RunStats stats = pipeline.run();
  stats.setup = setup;
  return stats;
}

// On the host, mirroring a result takes about as long as first touching it. Here it takes no time
// beyond that of getting the memory, which a small result does not repay.
bool pays_to_mirror(const DeviceContext& context, const PairwiseProblem& job,
                    const Resources& resources) {
  constexpr std::int64_t kMinOrder = 1024;
  return job.layout == Layout::symmetric && job.left.rows == job.right.rows &&
         job.left.rows >= kMinOrder &&
         job.shape().size() <= context.available_bytes(resources) / 2 / kBytes<double>;
}

RunStats run_and_mirror(DeviceContext& context, const PairwiseProblem& job,
                        const TileKernel& kernel, Sink& sink, const CallContext& call) {
  DeviceArena arena(context, call.resources);
  auto* whole = arena.allocate<double>(job.shape().size());
  const TileConsumer keep = [&](const Tile& tile, const double* values) {
    const std::int64_t height = tile.shape.rows * kBytes<double>;
    check(cudaMemcpy2DAsync(whole + tile.destination(0), job.left.rows * kBytes<double>, values,
                            height, height, tile.shape.columns, cudaMemcpyDeviceToDevice,
                            context.compute_stream()),
          "keep a result on the GPU");
  };
  RunStats stats = run_to({nullptr, &keep}, context, job, kernel, call);
  launch_mirror(whole, job.left.rows, context.compute_stream());
  check(cudaStreamSynchronize(context.compute_stream()), "compute on the GPU");

  TaskGroup tasks(call);
  Downloader downloader(context, tasks, sink);
  downloader.copy_structs(whole, {0, job.shape().size()});
  stats.download = downloader.seconds();
  stats.mirrored = 1;
  return stats;
}

}  // namespace

RunStats run_pipeline(DeviceContext& context, const PairwiseProblem& job, const TileKernel& kernel,
                      Sink& sink, const CallContext& call) {
  if (pays_to_mirror(context, job, call.resources)) {
    return run_and_mirror(context, job, kernel, sink, call);
  }
  return run_to({&sink, nullptr}, context, job, kernel, call);
}

RunStats run_pipeline(DeviceContext& context, const PairwiseProblem& job, const TileKernel& kernel,
                      const TileConsumer& consumer, const CallContext& call) {
  return run_to({nullptr, &consumer}, context, job, kernel, call);
}

}  // namespace gpustats::cuda
