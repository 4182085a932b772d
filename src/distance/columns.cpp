#include "distance/columns.h"

#include <algorithm>
#include <vector>

#include "base/sparse.h"
#include "runtime/task_group.h"
#include "runtime/tile_plan.h"

namespace gpustats {
namespace {

// The distances of about 8,000 points.
constexpr std::int64_t kMaxCachedHostBytes = 256 * kMiB;

// Above the diagonal, a column of the square matrix is a row of the triangle.
void read_stored_column(const DistanceSource& source, std::int64_t point, Range others, double* to,
                        const CallContext& call) {
  const std::int64_t first = std::min(others.first, point);
  const Range columns{first, std::min(point + 1, source.points - 1) - first};
  TaskGroup tasks(call);
  std::vector<double> buffer;
  for (const Tile& strip : source.strips(columns, kMaxTileElements)) {
    const MatrixView values = source.read(strip, buffer);
    const auto at = [&](std::int64_t i, std::int64_t j) {
      return value_at(values, strip.whole.offset(i, j) - strip.destination(0), 0);
    };
    for (std::int64_t j = strip.first_column; j < strip.columns().end(); ++j) {
      if (j < point && j < others.end()) to[j - others.first] = at(point, j);
    }
    for (std::int64_t i = std::max(others.first, point + 1);
         point < strip.columns().end() && i < others.end(); ++i) {
      to[i - others.first] = at(i, point);
    }
    tasks.checkpoint();
  }
}

}  // namespace

RunStats distances_from(const Device& device, const DistanceSource& source, std::int64_t point,
                        Range others, double* to, const CallContext& call) {
  RunStats stats;
  if (source.kind == DistanceSource::Kind::points) {
    DistanceJob job = source.job;
    const MatrixView points = job.problem.left;
    job.problem = {points.some_rows(others), points.some_rows({point, 1}), Layout::dense,
                   job.problem.arithmetic};
    MemorySink sink(to, others.count);
    stats = device.run(job, sink, call);
  } else {
    read_stored_column(source, point, others, to, call);
  }
  if (point >= others.first && point < others.end()) to[point - others.first] = 0;
  return stats;
}

CachedDistances::CachedDistances(const Device& device, const DistanceSource& original,
                                 const CallContext& call)
    : source_(original) {
  const std::int64_t size = original.shape().size();
  const MatrixView packed = host_matrix(nullptr, size, 1);
  if (device.cuda() != nullptr) {
    if (size > call.resources.device_bytes / kBytes<double>) return;
    on_device_ = DeviceBuffer(device, DType::float64, size, Lifetime::call, call);
    if (on_device_.empty()) return;
    stats_ = device.run(KeepDistancesJob{original, on_device_.data<double>()}, call);
    source_ = DistanceSource::from_dist(original.points, on_device_.view(packed));
  } else if (original.kind == DistanceSource::Kind::points &&
             size <= kMaxCachedHostBytes / kBytes<double>) {
    on_host_ = std::make_unique<HostBuffer<double>>(size);
    stats_ = device.run(original.job, on_host_->sink(), call);
    source_ = DistanceSource::from_dist(original.points, host_matrix(on_host_->data(), size, 1));
  }
}

}  // namespace gpustats
