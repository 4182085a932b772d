#pragma once

#include <cstdint>
#include <functional>

#include "association/job.h"
#include "runtime/device.h"

// Permutation p-values of many tests, and their single-step maxT adjustment.

namespace gpustats {

// A permuted statistic ties with the observed one if it is at least this multiple of it.
constexpr double kTieFactor = 1 - 1e-10;

// The least computed value that ties with `cosine`, an inner product of unit vectors. The allowance
// is absolute, as the rounding error is, so that ties at 0 and at 1 are counted. NaN stays NaN.
inline double least_tie(double cosine, std::int64_t observations) {
  const double least = cosine - static_cast<double>(observations + 100) * 0x1p-52;
  return least < 0 ? 0 : least;
}

// Each p-value is (1 + b) / (1 + the number of permutations).
struct PermutedPValues {
  OutputView<double> raw;       // b counts the scores of the test itself that reach its threshold
  OutputView<double> adjusted;  // b counts the permutations' largest scores that do
  double missing;               // for a pair that is not a test
};

// The operands and thresholds are those of an ExceedanceJob. Any thread may call `threshold_of`,
// with the offset of a test.
RunStats compute_max_t(const Device& device, const MatrixView& left, const MatrixView& right,
                       const Permutations& permutations,
                       const std::function<double(std::int64_t)>& threshold_of,
                       const PermutedPValues& p, const CallContext& call);

}  // namespace gpustats
