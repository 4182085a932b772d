#pragma once

#include <cmath>
#include <cstdint>

#include "association/statistic.h"
#include "base/portability.h"

namespace gpustats {

// lm()'s tolerance: a regressor is aliased, and dropped, if its residual on those before it is less
// than this share of its norm.
constexpr double kAliasTolerance = 1e-7;

// The R factor of a small least-squares problem whose values are at most about 1, stored as a
// packed upper triangle and followed by a work row. R comes either quickly, by a Cholesky
// factorisation of the columns' inner products, or accurately, by Givens rotations of their rows.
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

  // Sets the inner products to those of orthonormal columns.
  GPUSTATS_INLINE void make_identity() const {
    clear();
    for (int i = 0; i < order_; ++i) at(i, i) = 1;
  }

  // Removes one row of data, the work row, from the inner products: a rank-1 downdate.
  GPUSTATS_INLINE void subtract_work() const {
    for (int column = 0; column < order_; ++column) {
      const double factor = work(column);
      for (int row = 0; row <= column; ++row) at(row, column) -= factor * work(row);
    }
  }

  // Turns one column of inner products into that of their Cholesky factor. The columns before it
  // must be done. Returns false if too many digits cancel.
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

  // Adds the work row to R by Givens rotations, from column `first` on.
  GPUSTATS_INLINE void absorb_work(int first = 0) const {
    constexpr double kNegligible = 1e-100;  // the square of a larger value cannot underflow
    for (int row = first; row < order_; ++row) {
      const double incoming = work(row);
      if (std::fabs(incoming) < kNegligible) continue;
      const double norm = std::sqrt(at(row, row) * at(row, row) + incoming * incoming);
      const double cosine = at(row, row) / norm;
      const double sine = incoming / norm;
      at(row, row) = norm;
      for (int column = row + 1; column < order_; ++column) {
        const double upper = at(row, column);
        at(row, column) = cosine * upper + sine * work(column);
        work(column) = cosine * work(column) - sine * upper;
      }
    }
  }

  // Returns whether a regressor is kept. If it is not, R becomes that of the problem without it.
  GPUSTATS_INLINE bool keep_or_drop(int regressor, double tolerance) const {
    if (at(regressor, regressor) > tolerance) return true;
    for (int column = regressor + 1; column < order_; ++column) {
      work(column) = at(regressor, column);
      at(regressor, column) = 0;
    }
    absorb_work(regressor + 1);
    return false;
  }

  // The sum of squares of rows [first_row, end_row) of one column.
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
