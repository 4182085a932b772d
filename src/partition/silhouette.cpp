#include "partition/silhouette.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "partition/job.h"
#include "runtime/memory_sink.h"
#include "runtime/task_group.h"

namespace gpustats {
namespace {

// The arrays of a ClusterFold. The clusters of clustering i start at number firsts[i].
struct MemberLists {
  MemberLists(const Clusterings& clusterings, std::int64_t points)
      : firsts(clusterings.count + 1), members(points * clusterings.count) {
    std::partial_sum(clusterings.cluster_counts, clusterings.cluster_counts + clusterings.count,
                     firsts.begin() + 1);
    starts.resize(firsts.back() + 1);
    const auto start_of = [&](std::int64_t element) -> std::int32_t& {
      return starts[firsts[element / points] + clusterings.labels[element] - 1];
    };
    const auto size = static_cast<std::int64_t>(members.size());
    for (std::int64_t element = 0; element < size; ++element) ++start_of(element);
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (std::int64_t element = size - 1; element >= 0; --element) {
      members[--start_of(element)] = static_cast<std::int32_t>(element % points);
    }
  }

  [[nodiscard]] double size_of(std::int64_t cluster) const {
    return starts[cluster + 1] - starts[cluster];
  }

  std::vector<std::int32_t> firsts;
  std::vector<std::int32_t> starts;
  std::vector<std::int32_t> members;
};

// Writes one element of each of the Silhouettes. `own` is the point's cluster among `clusters`, and
// `folded(statistic, cluster)` is its output of the ClusterFold.
template <class Folded>
void write_silhouette(const MemberLists& lists, Range clusters, std::int64_t own, Folded folded,
                      const Silhouettes& to, std::int64_t element) {
  const bool has_extremes = to.farthest_within.size > 0;
  double within = folded(ClusterFold::kSum, own) / std::max(lists.size_of(own) - 1, 1.0);
  double between = kInfinity;
  double nearest = kInfinity;
  std::int64_t neighbour = own;
  for (std::int64_t cluster = clusters.first; cluster < clusters.end(); ++cluster) {
    if (cluster == own) continue;
    const double mean = folded(ClusterFold::kSum, cluster) / lists.size_of(cluster);
    if (!std::isfinite(mean)) within = kNotANumber<double>;
    if (mean < between) neighbour = cluster;
    between = std::min(between, mean);
    if (has_extremes) nearest = std::min(nearest, folded(ClusterFold::kSmallest, cluster));
  }
  to.within[element] = within;
  to.between[element] = between;
  to.neighbour[element] = static_cast<std::int32_t>(neighbour - clusters.first + 1);
  if (!has_extremes) return;
  to.farthest_within[element] = folded(ClusterFold::kLargest, own);
  to.nearest_outside[element] = nearest;
}

}  // namespace

RunStats compute_silhouettes(const Device& device, const DistanceSource& distances,
                             const Clusterings& clusterings, const Silhouettes& to,
                             const CallContext& call) {
  const std::int64_t points = distances.points;
  const MemberLists lists(clusterings, points);
  const ClusterFold fold{lists.starts.data(), lists.members.data(), lists.firsts.back(),
                         clusterings.count, to.farthest_within.size > 0 ? 1 : 0};
  const HostBuffer<double> results(points * fold.outputs());
  const RunStats stats = device.run(
      FoldJob<ClusterFold>{distances, fold, {results.data(), points * fold.outputs()}}, call);

  const Chunks chunks(points, ceil_div(kPageValues, fold.clusters));
  TaskGroup(SubProgress(call, 1, 1).call())
      .run(chunks.count(), [&](std::int64_t chunk, int /*thread*/) {
        for (std::int64_t point = chunks.at(chunk).first; point < chunks.at(chunk).end(); ++point) {
          const auto folded = [&](std::int64_t statistic, std::int64_t cluster) {
            return results.data()[(statistic * fold.clusters + cluster) * points + point];
          };
          for (std::int64_t i = 0; i < clusterings.count; ++i) {
            const Range clusters{lists.firsts[i], clusterings.cluster_counts[i]};
            const std::int64_t element = i * points + point;
            write_silhouette(lists, clusters, clusters.first + clusterings.labels[element] - 1,
                             folded, to, element);
          }
        }
      });
  return stats;
}

}  // namespace gpustats
