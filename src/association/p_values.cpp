#include "association/p_values.h"

#include <atomic>
#include <cmath>

#include "runtime/memory_sink.h"

namespace gpustats {
namespace {

constexpr double kTwoPi = 2 * 3.14159265358979323846;

// log Gamma(z), less Stirling's (z - 1/2) log z - z + log(2 pi) / 2.
double stirling_error(double z) {
  if (z < 16) return std::log(std::tgamma(z) * std::sqrt(z / kTwoPi)) - z * std::log(z) + z;
  const double w = 1 / (z * z);
  return (1.0 / 12 - w * (1.0 / 360 - w * (1.0 / 1260 - w * (1.0 / 1680 - w / 1188)))) / z;
}

// I_x(a, b) over x^a (1 - x)^b / B(a, b): the continued fraction of DLMF 8.17.22, by Lentz's
// method. It converges quickly for x below (a + 1) / (a + b + 2).
double beta_fraction(double x, double a, double b) {
  constexpr int kMaxTerms = 100000;
  double value = 1;
  double ahead = 1;
  double behind = 0;
  const auto extend = [&](double term) {
    behind = 1 / (1 + term * behind);
    ahead = 1 + term / ahead;
    value *= ahead * behind;
    return std::fabs(ahead * behind - 1);
  };
  for (int i = 0; i < kMaxTerms; ++i) {
    const double m = i;
    const double odd = extend(-(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)));
    const double even = extend((m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2)));
    if (odd + even < 1e-15) break;
  }
  return 1 / (a * value);
}

}  // namespace

// The tail is the regularised incomplete beta function I_x(a, b), for a = denominator / 2, b =
// numerator / 2 and x = a / (a + b statistic).
double upper_tail_of_f(double statistic, double numerator, double denominator) {
  if (statistic == 0) return 1;
  if (statistic == kInfinity) return 0;
  const double a = denominator / 2;
  const double b = numerator / 2;
  // x^a (1 - x)^b / B(a, b), with the large terms cancelled by hand.
  const double front =
      std::sqrt(a * b / (a + b) / kTwoPi) *
      std::exp(b * std::log(statistic) - (a + b) * std::log1p(b * (statistic - 1) / (a + b)) +
               stirling_error(a + b) - stirling_error(a) - stirling_error(b));
  const double x = a / (a + b * statistic);
  if (x < (a + 1) / (a + b + 2)) return front * beta_fraction(x, a, b);
  return 1 - front * beta_fraction(b * statistic / (a + b * statistic), b, a);
}

bool t_statistics(const MatrixView& r, const MatrixView& n, double* t, const CallContext& call) {
  const auto* correlations = static_cast<const double*>(r.data);
  const auto* counts = static_cast<const double*>(n.data);
  const std::int64_t stride = n.rows == 1 ? 0 : 1;
  std::atomic<bool> beyond_one{false};
  for_each_page(t, r.rows, call, [&](Range range) {
    bool beyond = false;
    for (std::int64_t i = range.first; i < range.end(); ++i) {
      const double value = correlations[i];
      const double count = counts[i * stride];
      const double square = (count - 2) / ((1 - value) * (1 + value));
      beyond |= std::fabs(value) > 1;
      // Whichever is missing is passed on, so that NA stays NA.
      const bool defined = count >= 2 && std::fabs(value) <= 1;
      t[i] = defined             ? value * std::sqrt(square)
             : std::isnan(value) ? value
             : std::isnan(count) ? count
                                 : kNotANumber<double>;
    }
    if (beyond) beyond_one = true;
  });
  return beyond_one;
}

}  // namespace gpustats
