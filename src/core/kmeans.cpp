#include "core/kmeans.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>
#include <string>
#include <utility>

#include "core/error.h"
#include "core/memory_sink.h"
#include "core/metrics_by_column.h"
#include "core/minima.h"
#include "core/neighbour.h"
#include "core/refill.h"
#include "core/scan.h"
#include "core/stopwatch.h"
#include "core/team.h"

namespace gpustats {
namespace {

constexpr std::int64_t kTermsPerTask = 16 * kKiB;

[[noreturn]] void too_few_points(const char* proviso) {
  throw Error(Failure::argument,
              std::string("`centers` asks for more clusters than `x` has distinct rows") + proviso +
                  ". Ask for fewer.");
}

class Held {
 public:
  Held(Backend& backend, const Operand& operand, Element arithmetic, const Call& call)
      : backend_(backend), operand_(backend.hold(operand, arithmetic, call)) {}
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;
  ~Held() { backend_.let_go(); }

  [[nodiscard]] const Operand& operand() const { return operand_; }

 private:
  Backend& backend_;
  Operand operand_;
};

class Lloyd {
 public:
  // `distances` is the pattern of every job that it gives the backend.
  Lloyd(Backend& backend, const KmeansJob& job, const DistanceJob& distances, const Call& call)
      : backend_(backend),
        job_(job),
        distances_(distances),
        points_(job.points),
        call_(call),
        all_passes_(static_cast<double>(
            job.starts * (job.most_iterations + (job.centres == nullptr ? job.clusters : 0)))),
        team_(call, all_passes_),
        held_(backend, job.points, job.arithmetic, call),
        nearest_(job.points.rows) {}

  [[nodiscard]] const Report& report() const { return report_; }

  // k-means++: each centre is a point, drawn by its squared distance to the nearest one so far.
  std::vector<double> seed(const double* draws) {
    std::vector<double> centres(job_.clusters * points_.columns);
    Minima gaps(points_.rows);
    for (std::int64_t c = 0; c < job_.clusters; ++c) {
      const auto first = static_cast<std::int64_t>(draws[c] * static_cast<double>(points_.rows));
      const std::int64_t point =
          c == 0 ? std::min(first, points_.rows - 1) : gaps.draw(draws[c], team_);
      if (point < 0) {
        too_few_points(job_.arithmetic == Element::float32 ? " in single precision" : "");
      }
      for (std::int64_t k = 0; k < points_.columns; ++k) {
        centres[k * job_.clusters + c] = value_at(points_, point, k);
      }
      if (c + 1 == job_.clusters) break;
      const Operand newest = view(centres).block({c, 1}, {0, points_.columns});
      pass([&](const Call& call) {
        return backend_.distances(squared_distances(held_.operand(), newest), gaps, call);
      });
    }
    return centres;
  }

  Clustering fit(std::vector<double> centres) {
    Clustering fit;
    fit.centres = std::move(centres);
    fit.cluster.assign(points_.rows, -1);
    for (fit.iterations = 1; fit.iterations <= job_.most_iterations; ++fit.iterations) {
      if (!assign(fit)) break;
      fit.sizes.assign(job_.clusters, 0);
      for (const std::int32_t cluster : fit.cluster) ++fit.sizes[cluster];
      if (!refill_empty_clusters(points_, nearest_.data(), fit, team_)) too_few_points("");
      move_centres(fit);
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

 private:
  [[nodiscard]] Operand view(const std::vector<double>& centres) const {
    return host_matrix(centres.data(), job_.clusters, points_.columns);
  }

  [[nodiscard]] DistanceJob squared_distances(const Operand& left, const Operand& right) const {
    DistanceJob job = distances_;
    job.pairing.left = left;
    job.pairing.right = right;
    return job;
  }

  template <class Run>
  void pass(Run run) {
    Stage stage(call_, passes_ / all_passes_, (passes_ + 1) / all_passes_);
    report_.add(run(stage.call()));
    team_.advance(1);
    ++passes_;
  }

  // Returns whether any point has changed its cluster.
  bool assign(Clustering& fit) {
    const NeighbourJob job{squared_distances(view(fit.centres), held_.operand()), 1};
    pass([&](const Call& call) { return backend_.neighbours(job, nearest_.sink(), call); });
    std::atomic<bool> changed{false};
    const Pieces blocks(points_.rows, kTermsPerTask);
    team_.run(blocks.count(), [&](std::int64_t block, int /*worker*/) {
      const Range range = blocks.at(block);
      bool any = false;
      for (std::int64_t i = range.first; i < range.end(); ++i) {
        const auto cluster = static_cast<std::int32_t>(nearest_.data()[i].index);
        any |= std::exchange(fit.cluster[i], cluster) != cluster;
      }
      if (any) changed = true;
    });
    return changed;
  }

  // For each cluster and column, the sum of `term(value, its place in fit.centres)` over the
  // cluster's points, in their order.
  template <class Term>
  std::vector<double> sum_by_cluster(const Clustering& fit, Term term) {
    const Stopwatch stopwatch;
    const auto clusters = static_cast<std::int64_t>(fit.sizes.size());
    std::vector<double> all(clusters * points_.columns);
    const Pieces shares(points_.columns, ceil_div(kTermsPerTask, points_.rows));
    team_.run(shares.count(), [&](std::int64_t share, int /*worker*/) {
      const Range columns = shares.at(share);
      std::vector<double> sums;  // Its own, so that threads share no cache line.
      for (std::int64_t k = columns.first; k < columns.end(); ++k) {
        sums.assign(clusters, 0);
        with_values(points_.block({0, points_.rows}, {k, 1}), [&](const auto* values) {
          for (std::int64_t i = 0; i < points_.rows; ++i) {
            sums[fit.cluster[i]] += term(values[i], k * clusters + fit.cluster[i]);
          }
        });
        std::copy(sums.begin(), sums.end(), all.begin() + k * clusters);
      }
    });
    report_.compute += stopwatch.seconds();
    return all;
  }

  void move_centres(Clustering& fit) {
    fit.centres = sum_by_cluster(fit, [](double value, std::int64_t /*place*/) { return value; });
    for (std::size_t i = 0; i < fit.centres.size(); ++i) {
      fit.centres[i] /= fit.sizes[i % fit.sizes.size()];
    }
  }

  void sum_squares(Clustering& fit) {
    const std::vector<double> squares = sum_by_cluster(fit, [&](double value, std::int64_t place) {
      return (value - fit.centres[place]) * (value - fit.centres[place]);
    });
    fit.within.assign(fit.sizes.size(), 0);
    for (std::size_t i = 0; i < squares.size(); ++i) fit.within[i % fit.sizes.size()] += squares[i];
  }

  Backend& backend_;
  const KmeansJob& job_;
  const DistanceJob& distances_;
  const Operand& points_;
  const Call& call_;
  double all_passes_;
  double passes_ = 0;
  Team team_;
  Held held_;
  Buffer<Neighbour> nearest_;
  Report report_{};
};

double total_within(const Clustering& fit) {
  return std::accumulate(fit.within.begin(), fit.within.end(), 0.0);
}

}  // namespace

KmeansOutcome compute_kmeans(Backend& backend, KmeansJob job, const Call& call) {
  if (!all_finite(job.points, call)) {
    throw Error(Failure::argument,
                "`x` must have no NA, NaN or infinite value. Drop such rows, "
                "as na.omit() does, or fill them in.");
  }
  DistanceJob distances{{job.points, job.points, Layout::dense, job.arithmetic},
                        SquaredEuclidean::kName,
                        0,
                        job.missing};
  settle_arithmetic(distances, call);
  job.arithmetic = distances.pairing.arithmetic;
  Lloyd lloyd(backend, job, distances, call);
  Clustering best = lloyd.fit_one_cluster();
  const double total = total_within(best);
  // No sum of squared distances to one of the points is over n + 1 times the total.
  if (!std::isfinite(total * static_cast<double>(job.points.rows + 1))) {
    throw Error(Failure::argument, "The squared distances within `x` overflow. Scale it down.");
  }
  for (std::int64_t start = 0; start < job.starts && job.clusters > 1; ++start) {
    Clustering fit = lloyd.fit(
        job.centres == nullptr
            ? lloyd.seed(job.draws + start * job.clusters)
            : std::vector<double>(job.centres, job.centres + job.clusters * job.points.columns));
    if (start == 0 || total_within(fit) < total_within(best)) best = std::move(fit);
  }
  return {{lloyd.report(), job.arithmetic, false}, std::move(best), total};
}

}  // namespace gpustats
