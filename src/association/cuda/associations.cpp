#include "association/cuda/associations.h"

#include <algorithm>
#include <cstdint>

#include "association/cuda/kernels.h"
#include "association/statistics.h"
#include "base/stopwatch.h"
#include "knn/cuda/kernels.h"
#include "knn/cuda/knn.h"
#include "pairwise/cuda/pipeline.h"
#include "runtime/cuda/device_arena.h"
#include "runtime/cuda/download.h"
#include "runtime/cuda/upload.h"

namespace gpustats::cuda {
namespace {

// A product adds up this many terms at a time, so that rounding errors stay small in long columns.
constexpr std::int64_t kSummedTerms = 2048;

void clear(const Session& session, std::uint32_t* counter) {
  check(cudaMemsetAsync(counter, 0, sizeof(*counter), session.compute_stream()),
        "compute on the GPU");
}

// A job's arithmetic, with what that keeps on the device.
class Measurer {
 public:
  Measurer(Session& session, const AssociationJob& job, const Call& call)
      : session_(session), job_(job), memory_(session, call.resources) {
    const Stopwatch stopwatch;
    if (job.measure == Measure::inner_product) {
      operation_ = product_operation(session, job.pairing.arithmetic, kSummedTerms);
    } else {
      prepare_measure(call);
    }
    seconds_ = stopwatch.seconds();
  }

  [[nodiscard]] const Operation& operation() const { return operation_; }
  [[nodiscard]] Report with_setup(Report report) const {
    report.setup += seconds_;
    return report;
  }

 private:
  void prepare_measure(const Call& call) {
    Design& design = job_.design;
    with_measure(job_.measure, [&](auto kind) {
      using M = typename decltype(kind)::Type;
      if (M::kNeedsProduct) product_ = product_operation(session_, Element::float64, kSummedTerms);
      operation_.workers.bytes = worker_bytes<M>(design);
    });
    operation_.workers.most =
        std::int64_t{session_.multiprocessors()} * workers_per_multiprocessor(job_.measure, design);
    operation_.drive = [this](const Tile& tile, const Launch& launch, std::int64_t workers,
                              LaunchQueue& queue) {
      if (product_.launch) multiply(launch, queue);
      measure(tile, launch, workers, queue);
    };
    if (job_.measure != Measure::partial) return;
    design.basis = upload(design.basis, design.terms, call);
    design.covariates = upload(design.covariates, design.covariate_count, call);
  }

  const double* upload(const double* columns, std::int64_t count, const Call& call) {
    const std::int64_t size = count * job_.design.observations;
    if (session_.room(call.resources) < size * kBytes<double>) {
      throw Error(Failure::memory, kRowsDoNotFit);
    }
    Team team(call);
    auto* copy = memory_.take<double>(size);
    Uploader(session_, team).copy(host_matrix(columns, size, 1), copy);
    return copy;
  }

  void multiply(const Launch& launch, LaunchQueue& queue) const {
    const double terms = session_.instruction_rate(Element::float64) * kLaunchSeconds /
                         static_cast<double>(launch.cells.size());
    const Pieces depths(job_.design.observations,
                        static_cast<std::int64_t>(std::clamp<double>(terms, 1, kSummedTerms)));
    for (std::int64_t i = 0; i < depths.count(); ++i) {
      Launch part = launch;
      part.left = launch.left.block({0, launch.left.rows}, depths.at(i));
      part.right = launch.right.block({0, launch.right.rows}, depths.at(i));
      part.first = i == 0;
      queue.submit(0, [&] { product_.launch(part); });
    }
  }

  // The carry is laid out as Workers, in runtime/tile_plan.h, says.
  void measure(const Tile& tile, const Launch& launch, std::int64_t workers,
               LaunchQueue& queue) const {
    const std::int64_t size = launch.left.columns;
    auto* interleaved = static_cast<double*>(launch.carry) + 1;
    const bool symmetric = job_.pairing.layout == Layout::symmetric;
    MeasureTile work{job_.design,
                     job_.measure,
                     static_cast<std::int32_t>(tile.cells.rows),
                     static_cast<std::int32_t>(tile.cells.columns),
                     symmetric ? tile.first_row - tile.first_column : tile.cells.columns,
                     interleaved,
                     static_cast<const double*>(launch.right.data),
                     size,
                     launch.values,
                     0,
                     interleaved + launch.left.rows * size,
                     static_cast<std::uint32_t*>(launch.carry)};
    const auto slots = static_cast<std::uint32_t>(work.slots());
    work.workers = static_cast<std::int32_t>(std::min<std::int64_t>(workers, slots));
    const auto cycles = static_cast<std::int64_t>(kLaunchSeconds * session_.clock_hertz());
    const double work_per_slot = static_cast<double>(tile.cells.size() * size) / slots;

    bool first = true;
    for (std::uint32_t done = 0; done < slots; first = false) {
      queue.submit(0, [&] {
        if (first) {
          clear(session_, work.slots_done);
          launch_transpose(launch.left.transposed(), interleaved, launch.stream);
        }
        launch_measure(work, first, cycles, launch.stream);
      });
      queue.drain();
      const std::uint32_t before = done;
      read_back(session_, work.slots_done, 1, &done);
      queue.advance((done - before) * work_per_slot);
    }
  }

  Session& session_;
  AssociationJob job_;
  Reservation memory_;
  Operation operation_{{}, 1, 0, kProductStripColumns};
  Operation product_{};
  double seconds_ = 0;
};

// Offsets gather on the device, and go to the host when the next tile's might not fit.
Report collect(Session& session, const StrongJob& job, Operation operation, Sink& sink,
               const Call& call) {
  const Pairing& pairing = job.correlations.pairing;
  const std::int64_t capacity =
      std::clamp<std::int64_t>(session.room(call.resources) / 8 / kBytes<double>, 1,
                               std::min(2 * kMostTileCells, pairing.cells().size()));
  operation.most_cells = std::min(capacity, kMostTileCells);
  Reservation memory(session, call.resources);
  const Collection collection{memory.take<double>(capacity), memory.take<std::uint32_t>(1),
                              job.threshold, pairing.layout == Layout::symmetric};
  clear(session, collection.count);

  Team team(call);
  Downloader downloader(session, team, sink);
  std::int64_t sent = 0;
  const auto make_room = [&](std::int64_t wanted) {
    std::uint32_t count = 0;
    read_back(session, collection.count, 1, &count);
    if (count == 0 || count + wanted <= capacity) return;
    downloader.copy_records(collection.offsets, {sent, count});
    sent += count;
    clear(session, collection.count);
  };
  const TileUse use = [&](const Tile& tile, const double* values) {
    make_room(tile.cells.size());
    launch_collect(tile, values, collection, session.compute_stream());
  };
  Report report = run_pipeline(session, pairing, operation, use, call);
  make_room(capacity);
  report.download += downloader.seconds();
  return report;
}

}  // namespace

Report associate(Session& session, const AssociationJob& job, Sink& sink, const Call& call) {
  const Measurer measurer(session, job, call);
  Operation operation = measurer.operation();
  if (job.measure == Measure::inner_product) {
    operation.launch = [&](const Launch& launch) {
      measurer.operation().launch(launch);
      if (launch.last) launch_bound(launch.values, launch.cells.size(), launch.stream);
    };
  }
  return measurer.with_setup(run_pipeline(session, job.pairing, operation, sink, call));
}

Report find_strong_cells(Session& session, const StrongJob& job, Sink& sink, const Call& call) {
  const Measurer measurer(session, job.correlations, call);
  Operation operation = measurer.operation();
  // No tile goes to the host, and squarer ones read their operands less.
  operation.strip_columns = kStripQueries;
  if (job.top == 0) return measurer.with_setup(collect(session, job, operation, sink, call));
  return measurer.with_setup(
      select(session, selection_of(job), job.correlations.pairing, operation, sink, call));
}

}  // namespace gpustats::cuda
