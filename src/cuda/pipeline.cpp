#include "cuda/pipeline.h"

#include <algorithm>
#include <array>
#include <memory>

#include "core/plan.h"
#include "core/stopwatch.h"
#include "core/team.h"
#include "cuda/download.h"
#include "cuda/panels.h"
#include "cuda/upload.h"

namespace gpustats::cuda {
namespace {

// Ctrl-C waits for the launches in flight, and a display's watchdog ends one at 2 s.
constexpr double kLaunchSeconds = 0.05;
// Threads that wait for a tile spin if it takes less than this, and sleep otherwise.
constexpr double kLongTileSeconds = 0.01;

// A launch reads one panel buffer of each operand, so no more can be in flight than there are.
constexpr std::int64_t kLaunchesInFlight = kPanelBuffers;

class Pipeline {
 public:
  Pipeline(Session& session, const Pairing& job, const Operation& operation, const Plan& plan,
           unsigned tile_event_flags, Sink& sink, const Call& call)
      : session_(session),
        job_(job),
        operation_(operation),
        plan_(plan),
        team_(call, static_cast<double>(plan.tiling.cells()) * static_cast<double>(job.depth())),
        uploader_(session, team_),
        downloader_(session, team_, sink),
        left_(panels(job.left, session.workspace().left(), plan.left_bytes)),
        right_(plan.right_bytes == 0
                   ? left_
                   : panels(job.right, session.workspace().right(), plan.right_bytes)) {
    for (std::int64_t i = 0; i < plan.tile_buffers; ++i) {
      slots_[i].ready = make_event(tile_event_flags);
    }
  }

  Report run() {
    std::int64_t tiles = 0;
    for (std::int64_t index = 0; index < plan_.tiling.count(); ++index) {
      const Tile tile = plan_.tiling.at(index);
      if (tile.cells.size() > 0) compute(tile, tiles++ % plan_.tile_buffers);
    }
    start_download();
    for (const Slot& slot : slots_) team_.wait(slot.download);
    for (Flight& flight : flights_) land(flight);
    return {0, uploader_.seconds(), compute_seconds_, downloader_.seconds(),
            uploader_.saw_non_finite() ? 1 : 0};
  }

 private:
  struct Flight {
    Event start = make_event(cudaEventDefault);
    Event end = make_event(cudaEventDefault);
    double terms = 0;  // 0 once it has landed
  };
  struct Slot {
    Event ready;
    DeviceTile contents{};
    Team::Pending download;
  };

  std::shared_ptr<Panels> panels(const Operand& source, void* memory, std::int64_t bytes) {
    return make_panels(source, {memory, bytes, job_.arithmetic, plan_.resident}, uploader_);
  }

  void compute(const Tile& tile, std::int64_t buffer) {
    Slot& slot = slots_[buffer];
    double* values = session_.workspace().tile(buffer);
    team_.wait(slot.download);
    const Pieces depths(job_.depth(), plan_.launch_depth);
    for (std::int64_t i = 0; i < depths.count(); ++i) {
      launch(tile, depths.at(i), values);
      // The previous tile's download comes only now. Tasks run in order, so any sooner it would
      // hold up this tile's upload until the device had run dry.
      start_download();
    }
    record(slot.ready);
    slot.contents = {tile, values, slot.ready.get()};
    awaiting_download_ = &slot;
  }

  void launch(const Tile& tile, Range depth, double* values) {
    Flight& flight = flights_[launches_++ % kLaunchesInFlight];
    land(flight);
    const Operand left = left_->get(tile.rows(), depth);
    const Operand right = right_->get(tile.columns(), depth);
    record(flight.start);
    operation_.launch({tile.cells, left, right, depth.first == 0, depth.end() == job_.depth(),
                       !uploader_.saw_non_finite(), session_.workspace().carry(), values,
                       session_.compute_stream()});
    record(flight.end);
    flight.terms = static_cast<double>(tile.cells.size() * depth.count);
  }

  void land(Flight& flight) {
    if (flight.terms == 0) return;
    team_.wait_until([&] { return has_happened(flight.end.get()); });
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, flight.start.get(), flight.end.get()),
          "time a launch");
    compute_seconds_ += 1e-3 * milliseconds;
    team_.advance(flight.terms);
    flight.terms = 0;
  }

  void start_download() {
    if (awaiting_download_ == nullptr) return;
    downloader_.start(awaiting_download_->download, awaiting_download_->contents);
    awaiting_download_ = nullptr;
  }

  void record(const Event& event) const {
    check(cudaEventRecord(event.get(), session_.compute_stream()), "compute on the GPU");
  }

  Session& session_;
  const Pairing& job_;
  const Operation& operation_;
  const Plan& plan_;
  Team team_;
  Uploader uploader_;
  Downloader downloader_;
  std::shared_ptr<Panels> left_;
  std::shared_ptr<Panels> right_;
  std::array<Flight, kLaunchesInFlight> flights_;
  std::int64_t launches_ = 0;
  double compute_seconds_ = 0;
  Slot* awaiting_download_ = nullptr;
  std::array<Slot, kTileBuffers> slots_;  // last, since its tasks use the members above
};

struct EndCall {
  void operator()(Session* session) const noexcept { session->end_call(); }
};

}  // namespace

Report run_pipeline(Session& session, const Pairing& job, const Operation& operation, Sink& sink,
                    const Call& call) {
  const Stopwatch stopwatch;
  Call capped = call;
  capped.resources.threads = std::min(call.resources.threads, kMostChannels);
  const double term_rate =
      session.instruction_rate(job.arithmetic) / operation.instructions_per_term;
  const std::int64_t filling_cells =
      std::int64_t{session.multiprocessors()} * kDistanceBlockEdge * kDistanceBlockEdge;
  const Demand demand{operation.carry_bytes, operation.strip_columns, filling_cells,
                      term_rate * kLaunchSeconds};

  const std::unique_ptr<Session, EndCall> in_call(&session);
  const Plan plan = session.begin_call(job, demand, capped.resources);
  const auto tile_terms =
      static_cast<double>(plan.tiling.tile_rows * plan.tiling.tile_columns * plan.launch_depth);
  const unsigned waiting = tile_terms / term_rate > kLongTileSeconds ? cudaEventBlockingSync : 0;
  Pipeline pipeline(session, job, operation, plan, cudaEventDisableTiming | waiting, sink, capped);
  const double setup = stopwatch.seconds();

  Report report = pipeline.run();
  report.setup = setup;
  return report;
}

}  // namespace gpustats::cuda
