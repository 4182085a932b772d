#include "association/max_t.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "runtime/memory_sink.h"

namespace gpustats {

// Until the last pass, p.adjusted holds the thresholds and p.raw the counts.
RunStats compute_max_t(const Device& device, const MatrixView& left, const MatrixView& right,
                       const Permutations& permutations,
                       const std::function<double(std::int64_t)>& threshold_of,
                       const PermutedPValues& p, const CallContext& call) {
  const std::int64_t tests = p.raw.size;
  double* thresholds = p.adjusted.data;
  for_each_page(thresholds, tests, call, [&](Range range) {
    for (std::int64_t i = range.first; i < range.end(); ++i) thresholds[i] = threshold_of(i);
  });
  parallel_fill(p.raw.data, tests, 0.0, call);
  MemorySink counts(p.raw.data, tests);
  std::vector<double> maxima(permutations.count);
  const ExceedanceJob job{left,       right, permutations,
                          thresholds, p.raw, {maxima.data(), permutations.count}};
  const RunStats stats = device.run(job, counts, call);

  std::sort(maxima.begin(), maxima.end());
  const auto total = static_cast<double>(1 + permutations.count);
  for_each_page(thresholds, tests, call, [&](Range range) {
    for (std::int64_t i = range.first; i < range.end(); ++i) {
      const bool is_test = !std::isnan(thresholds[i]);
      const auto reaching =
          maxima.end() - std::lower_bound(maxima.begin(), maxima.end(), thresholds[i]);
      p.raw[i] = is_test ? (1 + p.raw[i]) / total : p.missing;
      p.adjusted[i] = is_test ? static_cast<double>(1 + reaching) / total : p.missing;
    }
  });
  return stats;
}

}  // namespace gpustats
