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

// Where finished tiles go. Exactly one of the two is null.
struct Destination {
  Sink* sink;
  const TileConsumer* consumer;
};

// One run of a TilePlan. The calling thread queues the launches, two at most, which write into a
// ring of tile buffers. Meanwhile all threads upload panels and download finished tiles.
class Pipeline {
 public:
  Pipeline(DeviceContext& context, const PairwiseProblem& problem, const TileKernel& kernel,
           const TilePlan& plan, unsigned tile_event_flags, const Destination& destination,
           const CallContext& call)
      : context_(context),
        problem_(problem),
        kernel_(kernel),
        plan_(plan),
        tasks_(call,
               static_cast<double>(plan.tiling.size()) * static_cast<double>(problem.inner_dim())),
        uploader_(context, tasks_),
        consumer_(destination.consumer),
        queue_(context.compute_stream(), tasks_),
        left_(panels(problem.left, context.workspace().left(), plan.left_bytes)),
        right_(plan.right_bytes == 0 && problem.right.space == MemorySpace::host
                   ? left_
                   : panels(problem.right, context.workspace().right(), plan.right_bytes)) {
    if (destination.sink == nullptr) return;
    downloader_.emplace(context, tasks_, *destination.sink);
    // Until the first download, threads that wait for an upload pre-fault the result.
    uploader_.set_on_idle([this] { downloader_->prefault_next_page(problem_.shape().size()); });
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
    return make_panels(source, {memory, bytes, problem_.arithmetic, plan_.resident}, uploader_);
  }

  void compute(const Tile& tile, std::int64_t buffer) {
    TileBuffer& slot = slots_[buffer];
    double* values = context_.workspace().tile(buffer);
    tasks_.wait(slot.download);
    const Chunks inner_chunks(problem_.inner_dim(), plan_.launch_inner_dim);
    for (std::int64_t i = 0; i < inner_chunks.count(); ++i) {
      launch(tile, inner_chunks.at(i), values);
      // The previous tile's download starts only now. Tasks run in order, so any sooner it would
      // delay this tile's upload until the device was idle.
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
    const bool last = inner.end() == problem_.inner_dim();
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
  const PairwiseProblem& problem_;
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

RunStats run_to(const Destination& destination, DeviceContext& context,
                const PairwiseProblem& problem, const TileKernel& kernel, const CallContext& call) {
  const Stopwatch stopwatch;
  const double term_rate =
      context.instruction_rate(problem.arithmetic) / kernel.instructions_per_term;
  const std::int64_t filling_elements =
      std::int64_t{context.multiprocessors()} * kPairwiseBlockEdge * kPairwiseBlockEdge;
  const KernelTraits traits{kernel.partials_bytes,      kernel.strip_columns,  filling_elements,
                            term_rate * kLaunchSeconds, kernel.thread_scratch, kernel.max_elements,
                            kernel.max_inner_dim};

  const TilePlan plan = context.plan_and_reserve(problem, traits, call.resources);
  const auto tile_terms =
      static_cast<double>(plan.tiling.tile_rows * plan.tiling.tile_columns * plan.launch_inner_dim);
  const unsigned sync_flag = tile_terms / term_rate > kLongTileSeconds ? cudaEventBlockingSync : 0;
  Pipeline pipeline(context, problem, kernel, plan, cudaEventDisableTiming | sync_flag, destination,
                    call);
  const double setup = stopwatch.seconds();

  RunStats stats = pipeline.run();
  stats.setup = setup;
  return stats;
}

// Whether to mirror a symmetric result on the device. On the host, that takes about as long as the
// download with its page faults. On the device it costs only the allocation of the whole result,
// which a small one does not repay. The result may take half of the available memory.
bool pays_to_mirror(const DeviceContext& context, const PairwiseProblem& problem,
                    const Resources& resources) {
  constexpr std::int64_t kMinOrder = 1024;
  return problem.layout == Layout::symmetric && problem.left.rows == problem.right.rows &&
         problem.left.rows >= kMinOrder &&
         problem.shape().size() <= context.available_bytes(resources) / 2 / kBytes<double>;
}

RunStats run_and_mirror(DeviceContext& context, const PairwiseProblem& problem,
                        const TileKernel& kernel, Sink& sink, const CallContext& call) {
  DeviceArena arena(context, call.resources);
  auto* whole = arena.allocate<double>(problem.shape().size());
  const TileConsumer keep = [&](const Tile& tile, const double* values) {
    const std::int64_t height = tile.shape.rows * kBytes<double>;
    check(cudaMemcpy2DAsync(whole + tile.destination(0), problem.left.rows * kBytes<double>, values,
                            height, height, tile.shape.columns, cudaMemcpyDeviceToDevice,
                            context.compute_stream()),
          "keep a result on the GPU");
  };
  RunStats stats = run_to({nullptr, &keep}, context, problem, kernel, call);
  launch_mirror(whole, problem.left.rows, context.compute_stream());
  check(cudaStreamSynchronize(context.compute_stream()), "compute on the GPU");

  TaskGroup tasks(call);
  Downloader downloader(context, tasks, sink);
  downloader.copy_structs(whole, {0, problem.shape().size()});
  stats.download = downloader.seconds();
  stats.mirrored = 1;
  return stats;
}

}  // namespace

RunStats run_pipeline(DeviceContext& context, const PairwiseProblem& problem,
                      const TileKernel& kernel, Sink& sink, const CallContext& call) {
  if (pays_to_mirror(context, problem, call.resources)) {
    return run_and_mirror(context, problem, kernel, sink, call);
  }
  return run_to({&sink, nullptr}, context, problem, kernel, call);
}

RunStats run_pipeline(DeviceContext& context, const PairwiseProblem& problem,
                      const TileKernel& kernel, const TileConsumer& consumer,
                      const CallContext& call) {
  return run_to({nullptr, &consumer}, context, problem, kernel, call);
}

}  // namespace gpustats::cuda
