#include "kmeans/kmeans.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>
#include <string>
#include <utility>

#include "base/error.h"
#include "base/sparse.h"
#include "base/stopwatch.h"
#include "distance/distance.h"
#include "distance/metrics_elementwise.h"
#include "kmeans/empty_clusters.h"
#include "kmeans/plus_plus.h"
#include "knn/neighbour.h"
#include "knn/search.h"
#include "matrix/inspect.h"
#include "runtime/device_buffer.h"
#include "runtime/memory_sink.h"
#include "runtime/task_group.h"

namespace gpustats {
namespace {

constexpr std::int64_t kTermsPerTask = 16 * kKiB;
constexpr std::int64_t kUsualIterations = 50;

[[noreturn]] void too_few_points(const char* proviso) {
  throw Error(Failure::argument,
              std::string("`centers` asks for more clusters than `x` has distinct rows") + proviso +
                  ". Ask for fewer.");
}

class Lloyd {
 public:
  // `distances` is the template of every job that goes to the device; only the operands change.
  Lloyd(const Device& device, const KmeansProblem& problem, const DistanceJob& distances,
        const CallContext& call)
      : device_(device),
        problem_(problem),
        distances_(distances),
        points_(problem.points),
        call_(call),
        all_passes_(static_cast<double>(
            problem.starts * (problem.max_iterations + problem.trials * problem.clusters))),
        tasks_(call),
        cached_(device, problem.points, stored_for_distances(problem.arithmetic), call),
        nearest_(problem.points.rows) {}

  [[nodiscard]] const RunStats& stats() const { return stats_; }

  // k-means++: each centre is a point, drawn with a probability in proportion to its squared
  // distance from the nearest centre so far. Of several trials, the one that leaves the smallest
  // sum of those distances is kept.
  std::vector<double> seed(const double* draws) {
    std::vector<double> centres(problem_.clusters * points_.columns);
    PlusPlusSampler sampler(points_.rows);
    for (std::int64_t c = 0; c < problem_.clusters; ++c, draws += problem_.trials) {
      const auto first = static_cast<std::int64_t>(*draws * static_cast<double>(points_.rows));
      std::int64_t point =
          c == 0 ? std::min(first, points_.rows - 1) : sampler.draw(*draws, tasks_);
      if (point < 0) {
        too_few_points(problem_.arithmetic == DType::float32 ? " in single precision" : "");
      }
      if (c > 0 && problem_.trials > 1) {
        point = best_of_trials(draws, sampler);
      } else if (c + 1 < problem_.clusters) {
        add_centre(point, sampler);
      }
      for (std::int64_t k = 0; k < points_.columns; ++k) {
        centres[k * problem_.clusters + c] = value_at(points_, point, k);
      }
    }
    return centres;
  }

  Clustering fit(std::vector<double> centres) {
    Clustering fit;
    fit.centres = std::move(centres);
    fit.cluster.assign(points_.rows, -1);
    double sum_at_last_reseed = kInfinity;
    for (fit.iterations = 1; fit.iterations <= problem_.max_iterations; ++fit.iterations) {
      if (!assign(fit)) break;
      fit.sizes.assign(problem_.clusters, 0);
      for (const std::int32_t cluster : fit.cluster) ++fit.sizes[cluster];
      // Each reseeding lowers the sum of squares, unless the points differ only by the rounding of
      // their means. The same cluster could then become empty for ever, so the fit stops.
      bool stalled = false;
      if (std::find(fit.sizes.begin(), fit.sizes.end(), 0) != fit.sizes.end()) {
        const double sum = sum_of_nearest();
        stalled = sum >= std::exchange(sum_at_last_reseed, sum) && std::isfinite(sum);
        if (!reseed_empty_clusters(points_, nearest_.data(), fit, tasks_)) too_few_points("");
      }
      move_centres(fit);
      if (stalled) break;
    }
    sum_squares(fit);
    return fit;
  }

  Clustering fit_one_cluster() {
    Clustering fit;
    fit.cluster.assign(points_.rows, 0);
    fit.sizes = {static_cast<std::int32_t>(points_.rows)};
    fit.iterations = 1;
    move_centres(fit);
    sum_squares(fit);
    return fit;
  }

  // The sum of squares about the mean. R sums that mean in long double, and a second pass over the
  // deviations from the centre of the `one` cluster gives the same digits.
  double total_squares(Clustering one) {
    const std::vector<double> drifts =
        sum_by_cluster(one, [&](double value, std::int64_t k) { return value - one.centres[k]; });
    for (std::int64_t k = 0; k < points_.columns; ++k) one.centres[k] += drifts[k] / one.sizes[0];
    sum_squares(one);
    return one.within[0];
  }

 private:
  // Makes `point` a centre: lowers each weight in `sampler` to the squared distance from it.
  void add_centre(std::int64_t point, PlusPlusSampler& sampler) {
    std::vector<double> centre(points_.columns);
    for (std::int64_t k = 0; k < points_.columns; ++k) centre[k] = value_at(points_, point, k);
    const DistanceJob job =
        squared_distances(cached_.view(), host_matrix(centre.data(), 1, points_.columns));
    pass([&](const CallContext& call) { return device_.run(job, sampler, call); });
  }

  // Adds the best of the trial points as a centre, and returns it. The sampler must have a weight
  // above zero.
  std::int64_t best_of_trials(const double* draws, PlusPlusSampler& sampler) {
    std::int64_t best = -1;
    double min_total = kInfinity;
    PlusPlusSampler best_sampler(0);
    for (std::int64_t trial = 0; trial < problem_.trials; ++trial) {
      const std::int64_t point = sampler.draw(draws[trial], tasks_);
      PlusPlusSampler tried(sampler.values());
      add_centre(point, tried);
      const double total = tried.total(tasks_);
      if (best >= 0 && total >= min_total) continue;
      best = point;
      min_total = total;
      best_sampler.swap(tried);
    }
    sampler.swap(best_sampler);
    return best;
  }

  [[nodiscard]] double sum_of_nearest() const {
    return std::accumulate(nearest_.data(), nearest_.data() + points_.rows, 0.0,
                           [](double sum, const Neighbour& one) { return sum + one.distance; });
  }

  [[nodiscard]] MatrixView view(const std::vector<double>& centres) const {
    return host_matrix(centres.data(), problem_.clusters, points_.columns);
  }

  [[nodiscard]] DistanceJob squared_distances(const MatrixView& left,
                                              const MatrixView& right) const {
    DistanceJob job = distances_;
    job.problem.left = left;
    job.problem.right = right;
    return job;
  }

  // The progress to report after some passes. Most fits end long before max_iterations, so it
  // reaches a half after the usual number.
  [[nodiscard]] double fraction_after(double passes) const {
    const auto usual = static_cast<double>(
        problem_.starts * (kUsualIterations + problem_.trials * problem_.clusters));
    return std::max(passes / all_passes_, passes / (passes + usual));
  }

  // Runs one job over all the points, and accounts for its stats and its progress.
  template <class Run>
  void pass(Run run) {
    SubProgress progress(call_, fraction_after(passes_), fraction_after(passes_ + 1));
    stats_.add(run(progress.call()));
    tasks_.checkpoint(fraction_after(passes_ + 1) - fraction_after(passes_));
    ++passes_;
  }

  // Assigns each point to its nearest centre. Returns whether any has changed its cluster.
  bool assign(Clustering& fit) {
    const NeighbourJob job{squared_distances(view(fit.centres), cached_.view()), 1};
    pass([&](const CallContext& call) {
      return NeighbourSearch{device_}.run(job, nearest_.sink(), call);
    });
    std::atomic<bool> changed{false};
    const Chunks chunks(points_.rows, kTermsPerTask);
    tasks_.run(chunks.count(), [&](std::int64_t chunk, int /*thread*/) {
      const Range range = chunks.at(chunk);
      bool any = false;
      for (std::int64_t i = range.first; i < range.end(); ++i) {
        const auto cluster = static_cast<std::int32_t>(nearest_.data()[i].index);
        any |= std::exchange(fit.cluster[i], cluster) != cluster;
      }
      if (any) changed = true;
    });
    return changed;
  }

  // Sums `term(value, position)` over each cluster's points, in their order, for every column.
  // `position` indexes both fit.centres and the result.
  template <class Term>
  std::vector<double> sum_by_cluster(const Clustering& fit, Term term) {
    const Stopwatch stopwatch;
    const auto clusters = static_cast<std::int64_t>(fit.sizes.size());
    std::vector<double> all(clusters * points_.columns);
    const Chunks chunks(points_.columns, ceil_div(kTermsPerTask, points_.rows));
    std::vector<std::vector<double>> expanded(tasks_.size());
    tasks_.run(chunks.count(), [&](std::int64_t chunk, int thread) {
      const Range columns = chunks.at(chunk);
      std::vector<double> sums;  // Local to the task, so that threads share no cache line.
      for (std::int64_t k = columns.first; k < columns.end(); ++k) {
        sums.assign(clusters, 0);
        with_values(as_dense(points_.some_columns({k, 1}), expanded[thread]),
                    [&](const auto* values) {
                      for (std::int64_t i = 0; i < points_.rows; ++i) {
                        sums[fit.cluster[i]] += term(values[i], k * clusters + fit.cluster[i]);
                      }
                    });
        std::copy(sums.begin(), sums.end(), all.begin() + k * clusters);
      }
    });
    stats_.compute += stopwatch.seconds();
    return all;
  }

  void move_centres(Clustering& fit) {
    fit.centres =
        sum_by_cluster(fit, [](double value, std::int64_t /*position*/) { return value; });
    for (std::size_t i = 0; i < fit.centres.size(); ++i) {
      fit.centres[i] /= fit.sizes[i % fit.sizes.size()];
    }
  }

  void sum_squares(Clustering& fit) {
    const std::vector<double> squares =
        sum_by_cluster(fit, [&](double value, std::int64_t position) {
          return (value - fit.centres[position]) * (value - fit.centres[position]);
        });
    fit.within.assign(fit.sizes.size(), 0);
    for (std::size_t i = 0; i < squares.size(); ++i) fit.within[i % fit.sizes.size()] += squares[i];
  }

  const Device& device_;
  const KmeansProblem& problem_;
  const DistanceJob& distances_;
  const MatrixView& points_;
  const CallContext& call_;
  double all_passes_;
  double passes_ = 0;
  TaskGroup tasks_;
  CachedMatrix cached_;
  HostBuffer<Neighbour> nearest_;
  RunStats stats_{};
};

double total_within(const Clustering& fit) {
  return std::accumulate(fit.within.begin(), fit.within.end(), 0.0);
}

}  // namespace

KmeansResult compute_kmeans(const Device& device, KmeansProblem problem, const CallContext& call) {
  if (!all_finite(problem.points, call)) {
    throw Error(Failure::argument,
                "`x` must have no NA, NaN or infinite value. Drop such rows, "
                "as na.omit() does, or fill them in.");
  }
  DistanceJob distances{{problem.points, problem.points, Layout::dense, problem.arithmetic},
                        SquaredEuclidean::kName,
                        0,
                        problem.missing};
  choose_arithmetic(distances, call);
  problem.arithmetic = distances.problem.arithmetic;
  Lloyd lloyd(device, problem, distances, call);
  Clustering best = lloyd.fit_one_cluster();
  const double total = lloyd.total_squares(best);
  // No sum of squared distances to one of the points is over n + 1 times the total.
  if (!std::isfinite(total * static_cast<double>(problem.points.rows + 1))) {
    throw Error(Failure::argument, "The squared distances within `x` overflow. Scale it down.");
  }
  for (std::int64_t start = 0; start < problem.starts && problem.clusters > 1; ++start) {
    Clustering fit = lloyd.fit(
        problem.centres == nullptr
            ? lloyd.seed(problem.draws + start * problem.clusters * problem.trials)
            : std::vector<double>(problem.centres,
                                  problem.centres + problem.clusters * problem.points.columns));
    if (start == 0 || total_within(fit) < total_within(best)) best = std::move(fit);
  }
  return {with_arithmetic(lloyd.stats(), problem.arithmetic), std::move(best), total};
}

}  // namespace gpustats
