#include "association/row_t_tests.h"

#include <cmath>

#include "association/p_values.h"
#include "association/prepared_columns.h"
#include "base/stopwatch.h"
#include "base/sums.h"

namespace gpustats {
namespace {

// A group's mean is rough + drift. Keeping the two apart saves the digits of a difference of large
// means, and makes `squares` exactly 0 for a constant.
struct GroupMoments {
  double rough;
  double drift;
  double squares;  // the sum of squared deviations
};

GroupMoments group_moments(const double* values, std::int64_t count, double scale) {
  const auto n = static_cast<double>(count);
  const double rough = sum_of(count, [&](std::int64_t k) { return values[k] * scale; }) / n;
  const double drift = sum_of(count, [&](std::int64_t k) { return values[k] * scale - rough; }) / n;
  const auto square = [&](std::int64_t k) {
    const double deviation = values[k] * scale - rough - drift;
    return deviation * deviation;
  };
  return {rough, drift, sum_of(count, square)};
}

// Writes row i of the table, as t.test() gives it for the values that are not missing. `by_group`
// is scratch.
void test_row(const RowTests& tests, const Row& values, Row& by_group, const RowTestTable& table,
              std::int64_t i) {
  const std::int64_t columns = tests.x.columns;
  by_group.resize(2 * columns);
  std::int64_t first_count = 0;
  std::int64_t second_count = 0;
  double largest = 0;
  for (std::int64_t k = 0; k < columns; ++k) {
    if (std::isnan(values[k])) continue;
    by_group[tests.group[k] == 1 ? first_count++ : columns + second_count++] = values[k];
    largest = std::max(largest, std::fabs(values[k]));
  }
  const double scale = unit_scale(largest);
  const GroupMoments a = group_moments(by_group.data(), first_count, scale);
  const GroupMoments b = group_moments(by_group.data() + columns, second_count, scale);
  const double missing = table.permuted.missing;
  table.mean1[i] = first_count == 0 ? missing : (a.rough + a.drift) / scale;
  table.mean2[i] = second_count == 0 ? missing : (b.rough + b.drift) / scale;
  table.statistic[i] = table.df[i] = table.p_value[i] = missing;
  const GroupSizes n{static_cast<double>(first_count), static_cast<double>(second_count)};
  if (!tests.has_enough(n)) return;

  double df = n[0] + n[1] - 2;
  double variance = (a.squares + b.squares) / df * (1 / n[0] + 1 / n[1]);
  if (!tests.pooled) {
    const double of_a = a.squares / (n[0] * (n[0] - 1));
    const double of_b = b.squares / (n[1] * (n[1] - 1));
    variance = of_a + of_b;
    const double share = of_a / variance;
    df = 1 / (share * share / (n[0] - 1) + (1 - share) * (1 - share) / (n[1] - 1));
  }
  const double t = ((a.rough - b.rough) + (a.drift - b.drift)) / std::sqrt(variance);
  table.statistic[i] = t;
  if (!std::isnan(df)) table.df[i] = df;
  if (!std::isnan(t)) table.p_value[i] = upper_tail_of_f(t * t, 1, df);
}

// The right operand of the ExceedanceJob, for which a row's t^2 is factor * u / (1 - u). Here u is
// s^2, or s^2 / w for Welch's test of unequal groups. docs/dev/association.md derives it.
struct GroupContrast {
  explicit GroupContrast(const RowTests& tests) {
    const GroupSizes n = tests.group_sizes();
    const double total = n[0] + n[1];
    is_ratio = !tests.pooled && n[0] != n[1];
    factor = is_ratio ? total * total / (n[1] * n[1] / (n[0] - 1) + n[0] * n[0] / (n[1] - 1))
                      : total - 2;
    const double norm = std::sqrt(is_ratio ? factor : 1 / n[0] + 1 / n[1]);
    const std::int64_t columns = tests.x.columns;
    values.resize(is_ratio ? 2 * columns : columns);
    for (std::int64_t k = 0; k < columns; ++k) {
      const bool is_first = tests.group[k] == 1;
      const double size = n[is_first ? 0 : 1];
      values[k] = (is_first ? 1 : -1) / (size * norm);
      if (is_ratio) values[columns + k] = 1 / (size * (size - 1));
    }
  }

  // The least score that ties with a statistic.
  [[nodiscard]] double threshold(double t, std::int64_t observations) const {
    const double tied = kTieFactor * t;
    const double cosine = least_tie(1 / std::sqrt(1 + factor / (tied * tied)), observations);
    return is_ratio ? cosine * cosine : cosine;
  }

  bool is_ratio;
  double factor;
  Row values;
};

// Fills the table's parametric columns, and calls `then(row number, its values)` for each row.
template <class Then>
RunStats test_rows(const RowTests& tests, const RowTestTable& table, const CallContext& call,
                   Then then) {
  const Stopwatch stopwatch;
  const MatrixView variables = tests.x.transposed();
  const Inputs inputs{variables, variables, true, nullptr,
                      static_cast<std::int32_t>(variables.rows)};
  TaskGroup tasks(call, static_cast<double>(tests.x.rows));
  const std::int64_t task_values = values_per_prefault(tests.x.rows * variables.rows, tasks.size());
  const Chunks chunks(tests.x.rows, std::min(ceil_div(task_values, variables.rows), 4 * kKiB));
  tasks.run(chunks.count(), [&](std::int64_t chunk, int /*thread*/) {
    Row values;
    Row by_group;
    for (std::int64_t i = chunks.at(chunk).first; i < chunks.at(chunk).end(); ++i) {
      read_column(inputs, variables, i, values);
      test_row(tests, values, by_group, table, i);
      then(i, values);
    }
    tasks.checkpoint(static_cast<double>(chunks.at(chunk).count));
  });
  return {stopwatch.seconds()};
}

}  // namespace

RunStats compute_row_tests(const Device& device, const RowTests& tests, const RowTestTable& table,
                           const CallContext& call) {
  if (tests.permutations.count == 0) {
    return test_rows(tests, table, call, [](std::int64_t /*i*/, const Row& /*values*/) {});
  }
  const GroupContrast contrast(tests);
  const std::int64_t n = tests.x.columns;
  const auto size = static_cast<std::int64_t>(contrast.values.size());
  const HostBuffer<double> prepared(tests.x.rows * size);
  const auto prepare = [&](std::int64_t i, Row& values) {
    standardise(values.data(), n);
    double* unit = prepared.data() + i * size;
    std::copy_n(values.data(), n, unit);
    for (std::int64_t k = n; k < size; ++k) unit[k] = values[k - n] * values[k - n];
  };
  RunStats stats = test_rows(tests, table, SubProgress(call, 0, 0).call(), prepare);
  const auto threshold_of = [&](std::int64_t i) {
    return contrast.threshold(table.statistic[i], n);
  };
  stats.add(compute_max_t(device, host_matrix(prepared.data(), size, tests.x.rows).transposed(),
                          host_matrix(contrast.values.data(), size, 1).transposed(),
                          tests.permutations, threshold_of, table.permuted, call));
  return stats;
}

}  // namespace gpustats
