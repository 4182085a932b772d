#include "kmeans/empty_clusters.h"

#include <cstdint>
#include <utility>
#include <vector>

#include "base/sparse.h"

namespace gpustats {
namespace {

bool same_point(const MatrixView& points, const Neighbour* nearest, std::int64_t a,
                std::int64_t b) {
  if (nearest[a].distance != nearest[b].distance) return false;
  for (std::int64_t k = 0; k < points.columns; ++k) {
    if (value_at(points, a, k) != value_at(points, b, k)) return false;
  }
  return true;
}

// The point farthest from its centre, among the clusters that have at least two distinct points.
// Returns -1 if there is no such cluster.
std::int64_t farthest_spare_point(const MatrixView& points, const Neighbour* nearest,
                                  const Clustering& fit) {
  std::vector<std::int64_t> first(fit.sizes.size(), -1);
  std::vector<bool> varied(fit.sizes.size());
  for (std::int64_t i = 0; i < points.rows; ++i) {
    const std::int32_t cluster = fit.cluster[i];
    if (first[cluster] < 0) first[cluster] = i;
    if (!varied[cluster]) varied[cluster] = !same_point(points, nearest, first[cluster], i);
  }
  std::int64_t farthest = -1;
  for (std::int64_t i = 0; i < points.rows; ++i) {
    if (!varied[fit.cluster[i]]) continue;
    if (farthest < 0 || nearest[i].distance > nearest[farthest].distance) farthest = i;
  }
  return farthest;
}

}  // namespace

bool reseed_empty_clusters(const MatrixView& points, const Neighbour* nearest, Clustering& fit,
                           TaskGroup& tasks) {
  for (std::int32_t empty = 0; empty < static_cast<std::int32_t>(fit.sizes.size()); ++empty) {
    if (fit.sizes[empty] > 0) continue;
    const std::int64_t spare = farthest_spare_point(points, nearest, fit);
    if (spare < 0) return false;
    for (std::int64_t i = 0; i < points.rows; ++i) {
      if (!same_point(points, nearest, spare, i)) continue;
      --fit.sizes[std::exchange(fit.cluster[i], empty)];
      ++fit.sizes[empty];
    }
    fit.reseeded = true;
    tasks.checkpoint();
  }
  return true;
}

}  // namespace gpustats
