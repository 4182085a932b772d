#pragma once

#include <cmath>
#include <cstdint>

#include "association/statistic.h"
#include "base/portability.h"

namespace gpustats {

// lm()'s: a regressor is dropped if those before it leave less than this share of its length.
constexpr double kAliasTolerance = 1e-7;

// The R of a small least-squares problem whose values are at most about 1, and a row of work
// space. It comes quickly from the columns' inner products, or accurately from their rows.
class SmallQr {
 public:
  GPUSTATS_INLINE SmallQr(Strided<double> elements, int order)
      : elements_(elements), order_(order) {}

  GPUSTATS_INLINE static std::int64_t size_for(std::int64_t order) {
    return order * (order + 3) / 2;
  }

  [[nodiscard]] GPUSTATS_INLINE int order() const { return order_; }
  [[nodiscard]] GPUSTATS_INLINE double& at(int row, int column) const {
    return elements_[column * (column + 1) / 2 + row];
  }
  [[nodiscard]] GPUSTATS_INLINE double& work(int column) const { return at(column, order_); }

  GPUSTATS_INLINE void clear() const {
    for (std::int64_t i = 0; i < size_for(order_); ++i) elements_[i] = 0;
  }

  // The inner products of orthonormal columns.
  GPUSTATS_INLINE void make_identity() const {
    clear();
    for (int i = 0; i < order_; ++i) at(i, i) = 1;
  }

  // Takes the work row out of the inner products.
  GPUSTATS_INLINE void subtract_work() const {
    for (int column = 0; column < order_; ++column) {
      const double factor = work(column);
      for (int row = 0; row <= column; ++row) at(row, column) -= factor * work(row);
    }
  }

  // Cholesky's step on one column of inner products. False if it cancels too many digits.
  [[nodiscard]] GPUSTATS_INLINE bool factor(int column) const {
    constexpr double kMinPivot = 0.01;
    double rest = at(column, column);
    for (int row = 0; row < column; ++row) {
      double sum = at(row, column);
      for (int k = 0; k < row; ++k) sum -= at(k, row) * at(k, column);
      sum /= at(row, row);
      at(row, column) = sum;
      rest -= sum * sum;
    }
    at(column, column) = std::sqrt(rest);
    return rest >= kMinPivot;
  }

  // Rotates the work row into R, from one column on.
  GPUSTATS_INLINE void absorb_work(int first = 0) const {
    constexpr double kNegligible = 1e-100;  // and its square cannot underflow
    for (int row = first; row < order_; ++row) {
      const double incoming = work(row);
      if (std::fabs(incoming) < kNegligible) continue;
      const double length = std::sqrt(at(row, row) * at(row, row) + incoming * incoming);
      const double cosine = at(row, row) / length;
      const double sine = incoming / length;
      at(row, row) = length;
      for (int column = row + 1; column < order_; ++column) {
        const double held = at(row, column);
        at(row, column) = cosine * held + sine * work(column);
        work(column) = cosine * work(column) - sine * held;
      }
    }
  }

  // Whether a regressor is kept. If not, R becomes that of the problem without it.
  GPUSTATS_INLINE bool keep_or_drop(int regressor, double tolerance) const {
    if (at(regressor, regressor) > tolerance) return true;
    for (int column = regressor + 1; column < order_; ++column) {
      work(column) = at(regressor, column);
      at(regressor, column) = 0;
    }
    absorb_work(regressor + 1);
    return false;
  }

  [[nodiscard]] GPUSTATS_INLINE double squares(int first_row, int end_row, int column) const {
    double sum = 0;
    for (int row = first_row; row < end_row; ++row) sum += at(row, column) * at(row, column);
    return sum;
  }

 private:
  Strided<double> elements_;
  int order_;
};

}  // namespace gpustats
