#include "partition/pam.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <vector>

#include "distance/columns.h"
#include "partition/job.h"

namespace gpustats {
namespace {

// A swap must lower the objective by more than this share of it.
constexpr double kMinSwapGain = 16 * std::numeric_limits<double>::epsilon();

// Each medoid's distances from all the points, by its number as a point.
using MedoidColumns = std::map<std::int64_t, std::vector<double>>;

// The arrays of a SwapFold. Of two medoids that are equally near, a point takes the first.
struct Assignment {
  // `far` is more than any distance, and stands for that of a medoid that does not exist.
  Assignment(const MedoidColumns& medoids, std::int64_t points, double far)
      : nearest(points, far), second(points, far), medoid(points) {
    std::int32_t number = 0;
    for (const auto& [point, column] : medoids) {
      for (std::int64_t j = 0; j < points; ++j) {
        second[j] = std::min(second[j], std::max(nearest[j], column[j]));
        if (column[j] < nearest[j]) medoid[j] = number;
        nearest[j] = std::min(nearest[j], column[j]);
      }
      ++number;
    }
  }

  [[nodiscard]] double total() const {
    return std::accumulate(nearest.begin(), nearest.end(), 0.0);
  }

  std::vector<double> nearest;
  std::vector<double> second;
  std::vector<std::int32_t> medoid;
};

struct Solution {
  MedoidColumns medoids;
  double total_at_start;
  double total;
};

class MedoidSearch {
 public:
  MedoidSearch(const Device& device, const PamProblem& problem, const CallContext& call)
      : device_(device),
        problem_(problem),
        points_(problem.distances.points),
        call_(call),
        cache_(device, problem.distances, next_pass().call()),
        stats_(cache_.stats()) {}

  [[nodiscard]] const RunStats& stats() const { return stats_; }

  // The first pass, which sets `far_`. Returns PamResult::faulty_point.
  std::int64_t find_largest_distance() {
    const std::vector<std::int32_t> starts{0, static_cast<std::int32_t>(points_)};
    std::vector<std::int32_t> members(points_);
    std::iota(members.begin(), members.end(), 0);
    const std::vector<double> folded = fold(ClusterFold{starts.data(), members.data(), 1, 1, 1});
    double largest = 0;
    for (std::int64_t point = 0; point < points_; ++point) {
      largest = std::max(largest, folded[ClusterFold::kLargest * points_ + point]);
      if (!std::isfinite(folded[point] + 2 * largest * static_cast<double>(points_)))
        return point + 1;
    }
    // `far_` is a term of BUILD's first sums. cluster::pam() uses this value, and any other would
    // round them differently.
    far_ = largest * 1.1 + 1;
    return 0;
  }

  // Starts from the given medoids, or from those of BUILD if `start` is null.
  Solution solve(const std::int32_t* start) {
    MedoidColumns medoids;
    for (std::int32_t i = 0; i < problem_.medoids; ++i) {
      add(medoids, start == nullptr ? best_addition(medoids) : start[i] - 1);
    }
    const double total_at_start = Assignment(medoids, points_, far_).total();
    double total = total_at_start;
    // BUILD's single medoid is the best already.
    bool may_improve = problem_.swaps && (problem_.medoids > 1 || start != nullptr);
    while (may_improve) may_improve = swap_best(medoids, total);
    return {std::move(medoids), total_at_start, total};
  }

  void write(const Solution& solution, const PamOutputs& to) {
    Assignment assignment(solution.medoids, points_, far_);
    // A medoid is in its own cluster, even if another is at distance 0.
    std::vector<std::int64_t> medoid_points;
    for (const auto& [point, column] : solution.medoids) {
      assignment.medoid[point] = static_cast<std::int32_t>(medoid_points.size());
      assignment.nearest[point] = 0;
      medoid_points.push_back(point);
    }
    std::vector<std::int32_t> cluster_of(problem_.medoids);
    for (std::int32_t point = 0, clusters = 0; point < points_; ++point) {
      const std::int32_t medoid = assignment.medoid[point];
      if (cluster_of[medoid] == 0) {
        to.medoids[clusters] = static_cast<std::int32_t>(medoid_points[medoid] + 1);
        cluster_of[medoid] = ++clusters;
      }
      to.clusters[point] = cluster_of[medoid];
      to.distances[point] = assignment.nearest[point];
    }
    to.objectives[0] = solution.total_at_start / static_cast<double>(points_);
    to.objectives[1] = solution.total / static_cast<double>(points_);
    if (to.silhouettes.within.size == 0) return;
    stats_.add(compute_silhouettes(device_, cache_.source(),
                                   {to.clusters.data, &problem_.medoids, 1}, to.silhouettes,
                                   next_pass().call()));
  }

 private:
  // The number of swaps is not known, so the progress only tends to 1. After p passes it is
  // p / (p + k + 2).
  [[nodiscard]] double progress() const { return passes_ / (passes_ + problem_.medoids + 2); }
  SubProgress next_pass() {
    const double from = progress();
    ++passes_;
    return {call_, from, progress()};
  }

  template <class Fold>
  std::vector<double> fold(const Fold& how) {
    const std::int64_t size = points_ * how.outputs();
    std::vector<double> results(size);
    stats_.add(device_.run(FoldJob<Fold>{cache_.source(), how, {results.data(), size}},
                           next_pass().call()));
    return results;
  }

  // From the original source, since a cached one may be on the GPU.
  void add(MedoidColumns& medoids, std::int64_t point) {
    std::vector<double>& column = medoids[point];
    column.resize(points_);
    stats_.add(distances_from(device_, problem_.distances, point, {0, points_}, column.data(),
                              SubProgress(call_, progress(), progress()).call()));
  }

  // The last point that lowers the objective most.
  std::int64_t best_addition(const MedoidColumns& medoids) {
    const Assignment now(medoids, points_, far_);
    const std::vector<double> changes =
        fold(SwapFold{now.nearest.data(), now.nearest.data(), now.medoid.data(), 1});
    std::int64_t best = -1;
    for (std::int64_t point = 0; point < points_; ++point) {
      if ((best < 0 || changes[point] <= changes[best]) && medoids.count(point) == 0) best = point;
    }
    return best;
  }

  // Makes the swap that lowers `total` most: of equal ones the first, by the new medoid and then by
  // the old. Returns false if none lowers it enough.
  bool swap_best(MedoidColumns& medoids, double& total) {
    const Assignment now(medoids, points_, far_);
    const std::vector<double> changes =
        fold(SwapFold{now.nearest.data(), now.second.data(), now.medoid.data(), problem_.medoids});
    double least = -kMinSwapGain * std::fabs(total);
    std::int64_t added = -1;
    std::int64_t removed = -1;
    for (std::int64_t point = 0; point < points_; ++point) {
      if (medoids.count(point) > 0) continue;
      for (std::int64_t medoid = 0; medoid < problem_.medoids; ++medoid) {
        if (changes[medoid * points_ + point] >= least) continue;
        least = changes[medoid * points_ + point];
        added = point;
        removed = medoid;
      }
    }
    if (added < 0) return false;
    medoids.erase(std::next(medoids.begin(), removed));
    add(medoids, added);
    total += least;
    return true;
  }

  const Device& device_;
  const PamProblem& problem_;
  std::int64_t points_;
  const CallContext& call_;
  double passes_ = 0;
  CachedDistances cache_;
  RunStats stats_;
  double far_ = 0;
};

}  // namespace

PamResult compute_pam(const Device& device, const PamProblem& problem, const PamOutputs& to,
                      const CallContext& call) {
  MedoidSearch search(device, problem, call);
  const std::int64_t faulty_point = search.find_largest_distance();
  if (faulty_point != 0) return {search.stats(), faulty_point};
  Solution best = search.solve(problem.start_count > 0 ? problem.starts : nullptr);
  const auto points = static_cast<double>(problem.distances.points);
  for (std::int64_t start = 1; start < problem.start_count; ++start) {
    Solution other = search.solve(problem.starts + start * problem.medoids);
    if (other.total / points < best.total / points) best = std::move(other);
  }
  search.write(best, to);
  return {search.stats(), 0};
}

}  // namespace gpustats
