#include "pairwise/cuda/pipeline.h"

#include <array>
#include <memory>
#include <optional>

#include "base/stopwatch.h"
#include "pairwise/cuda/panels.h"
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
  const TileUse* use;
};

class Pipeline {
 public:
  Pipeline(Session& session, const Pairing& job, const Operation& operation, const Plan& plan,
           unsigned tile_event_flags, const Destination& destination, const Call& call)
      : session_(session),
        job_(job),
        operation_(operation),
        plan_(plan),
        team_(call, static_cast<double>(plan.tiling.cells()) * static_cast<double>(job.depth())),
        uploader_(session, team_),
        use_(destination.use),
        queue_(session.compute_stream(), team_),
        left_(panels(job.left, session.workspace().left(), plan.left_bytes)),
        right_(plan.right_bytes == 0 && job.right.place == Place::host
                   ? left_
                   : panels(job.right, session.workspace().right(), plan.right_bytes)) {
    if (destination.sink == nullptr) return;
    downloader_.emplace(session, team_, *destination.sink);
    uploader_.set_meanwhile([this] { downloader_->prepare_a_page(job_.cells().size()); });
    for (std::int64_t i = 0; i < plan.tile_buffers; ++i) {
      slots_[i].ready = make_event(tile_event_flags);
    }
  }

  Report run() {
    std::int64_t tiles = 0;
    plan_.for_each_tile(
        [&](const Tile& tile) { compute(tile, downloader_ ? tiles++ % plan_.tile_buffers : 0); });
    start_download();
    for (const TileBuffer& slot : slots_) team_.wait(slot.download);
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
    Team::Pending download;
  };

  std::shared_ptr<Panels> panels(const Operand& source, void* memory, std::int64_t bytes) {
    return make_panels(source, {memory, bytes, job_.arithmetic, plan_.resident}, uploader_);
  }

  void compute(const Tile& tile, std::int64_t buffer) {
    TileBuffer& slot = slots_[buffer];
    double* values = session_.workspace().tile(buffer);
    team_.wait(slot.download);
    const Pieces depths(job_.depth(), plan_.launch_depth);
    for (std::int64_t i = 0; i < depths.count(); ++i) {
      launch(tile, depths.at(i), values);
      // The previous tile's download comes only now. Tasks run in order, so any sooner it would
      // hold up this tile's upload until the device had run dry.
      start_download();
    }
    if (!downloader_) return;
    if (plan_.tiling.count() == 1 &&
        session_.is_small_transfer(tile.cells.size() * kBytes<double>)) {
      return downloader_->copy_at_once(tile, values);
    }
    record(slot.ready.get(), session_.compute_stream());
    slot.contents = {tile, values, slot.ready.get()};
    awaiting_download_ = &slot;
  }

  void launch(const Tile& tile, Range depth, double* values) {
    queue_.wait_for_room();
    const Operand left = left_->get(tile.rows(), depth);
    const Operand right = right_->get(tile.columns(), depth);
    const bool last = depth.end() == job_.depth();
    const Launch part{tile.cells,
                      left,
                      right,
                      depth.end(),
                      depth.first == 0,
                      last,
                      !uploader_.saw_non_finite(),
                      session_.workspace().carry(),
                      tile.cells.size(),
                      values,
                      session_.compute_stream()};
    auto work = static_cast<double>(tile.cells.size() * depth.count);
    if (operation_.drive) {
      start_download();
      operation_.drive(tile, part, plan_.workers, queue_);
      work = 0;
    }
    queue_.submit(work, [&] {
      if (operation_.launch) operation_.launch(part);
      if (last && use_ != nullptr) (*use_)(tile, values);
    });
  }

  void start_download() {
    if (awaiting_download_ == nullptr) return;
    uploader_.set_meanwhile({});
    downloader_->start(awaiting_download_->download, awaiting_download_->contents);
    awaiting_download_ = nullptr;
  }

  Session& session_;
  const Pairing& job_;
  const Operation& operation_;
  const Plan& plan_;
  Team team_;
  Uploader uploader_;
  std::optional<Downloader> downloader_;
  const TileUse* use_;
  LaunchQueue queue_;
  std::shared_ptr<Panels> left_;
  std::shared_ptr<Panels> right_;
  TileBuffer* awaiting_download_ = nullptr;
  std::array<TileBuffer, kTileBuffers> slots_;  // last, since its tasks use the members above
};

Report run_to(const Destination& destination, Session& session, const Pairing& job,
              const Operation& operation, const Call& call) {
  const Stopwatch stopwatch;
  const double term_rate =
      session.instruction_rate(job.arithmetic) / operation.instructions_per_term;
  const std::int64_t filling_cells =
      std::int64_t{session.multiprocessors()} * kDistanceBlockEdge * kDistanceBlockEdge;
  const Demand demand{operation.carry_bytes,      operation.strip_columns, filling_cells,
                      term_rate * kLaunchSeconds, operation.workers,       operation.most_cells,
                      operation.most_depth};

  const Plan plan = session.prepare(job, demand, call.resources);
  const auto tile_terms =
      static_cast<double>(plan.tiling.tile_rows * plan.tiling.tile_columns * plan.launch_depth);
  const unsigned waiting = tile_terms / term_rate > kLongTileSeconds ? cudaEventBlockingSync : 0;
  Pipeline pipeline(session, job, operation, plan, cudaEventDisableTiming | waiting, destination,
                    call);
  const double setup = stopwatch.seconds();

  Report report = pipeline.run();
  report.setup = setup;
  return report;
}

// On the host, mirroring a result takes about as long as first touching it. Here it takes no time
// beyond that of getting the memory, which a small result does not repay.
bool pays_to_mirror(const Session& session, const Pairing& job, const Resources& resources) {
  constexpr std::int64_t kLeastOrder = 1024;
  return job.layout == Layout::symmetric && job.left.rows == job.right.rows &&
         job.left.rows >= kLeastOrder &&
         job.cells().size() <= session.room(resources) / 2 / kBytes<double>;
}

Report run_and_mirror(Session& session, const Pairing& job, const Operation& operation, Sink& sink,
                      const Call& call) {
  Reservation memory(session, call.resources);
  auto* whole = memory.take<double>(job.cells().size());
  const TileUse keep = [&](const Tile& tile, const double* values) {
    const std::int64_t height = tile.cells.rows * kBytes<double>;
    check(cudaMemcpy2DAsync(whole + tile.destination(0), job.left.rows * kBytes<double>, values,
                            height, height, tile.cells.columns, cudaMemcpyDeviceToDevice,
                            session.compute_stream()),
          "keep a result on the GPU");
  };
  Report report = run_to({nullptr, &keep}, session, job, operation, call);
  launch_mirror(whole, job.left.rows, session.compute_stream());
  check(cudaStreamSynchronize(session.compute_stream()), "compute on the GPU");

  Team team(call);
  Downloader downloader(session, team, sink);
  downloader.copy_records(whole, {0, job.cells().size()});
  report.download = downloader.seconds();
  report.mirrored = 1;
  return report;
}

}  // namespace

Report run_pipeline(Session& session, const Pairing& job, const Operation& operation, Sink& sink,
                    const Call& call) {
  if (pays_to_mirror(session, job, call.resources)) {
    return run_and_mirror(session, job, operation, sink, call);
  }
  return run_to({&sink, nullptr}, session, job, operation, call);
}

Report run_pipeline(Session& session, const Pairing& job, const Operation& operation,
                    const TileUse& use, const Call& call) {
  return run_to({nullptr, &use}, session, job, operation, call);
}

}  // namespace gpustats::cuda
