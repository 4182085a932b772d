#pragma once

#include <cmath>
#include <cstdint>

#include "association/host_statistic.h"
#include "association/job.h"
#include "association/p_values.h"
#include "association/stat_bicor.h"
#include "association/stat_partial.h"
#include "association/stat_ranks.h"
#include "base/sums.h"

namespace gpustats {

struct TestResult {
  double r;  // NaN if the pair has no correlation
  double p;
  std::int32_t rows;  // the number of complete rows
};

// Computes one pair's correlation and the p-value of its t test, on the host and in double, inside
// a task of `tasks`. The job's parameters must leave at least one degree of freedom to every pair
// that has a correlation.
class PairTest {
 public:
  PairTest(const AssociationJob& job, TaskGroup& tasks)
      : job_(job),
        partial_(job.params, tasks),
        spearman_(job.params, tasks),
        bicor_(job.params, tasks) {}

  TestResult run(const double* x, const double* y) {
    const std::int32_t rows = job_.params.observations;
    const double r = dot(x, y, rows);
    if (job_.statistic == PairStatistic::spearman) return tested(spearman_.run(x, y, r));
    if (job_.statistic == PairStatistic::bicor) return tested(bicor_.run(x, y, r));
    if (job_.statistic != PairStatistic::inner_product) {
      const PartialCorrelation::State found = partial_.run(x, y, r).state;
      return tested(found.value, found.unexplained, found.complete.rows, found.rank);
    }
    if (!(std::fabs(r) > 0.9)) return tested(r, (1 - r) * (1 + r), rows, job_.params.terms);
    // 1 - |r| = |x - sign y|^2 / 2, which does not cancel when |r| is near 1.
    const double sign = r > 0 ? 1 : -1;
    const auto squared_diff = [&](std::int64_t i) {
      return (x[i] - sign * y[i]) * (x[i] - sign * y[i]);
    };
    const double shortfall = sum_of(rows, squared_diff) / 2;
    return tested(sign * (1 - shortfall), shortfall * (2 - shortfall), rows, job_.params.terms);
  }

 private:
  static TestResult tested(double r, double unexplained, std::int32_t rows, int rank) {
    if (!std::isfinite(r)) return {kNotANumber<double>, 0, rows};
    const int df = rows - rank - 1;
    return {r, upper_tail_of_f(r * r / unexplained * df, 1, df), rows};
  }

  template <class Stat>
  static TestResult tested(const Stat& found) {
    return tested(found.value(), (1 - found.value()) * (1 + found.value()), found.state.rows, 1);
  }

  const AssociationJob& job_;
  HostStatistic<PartialCorrelation> partial_;
  HostStatistic<PairwiseSpearman> spearman_;
  HostStatistic<PairwiseBicor> bicor_;
};

}  // namespace gpustats
