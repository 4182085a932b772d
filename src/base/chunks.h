#pragma once

#include <algorithm>
#include <cstdint>

#include "base/matrix_view.h"
#include "base/numeric.h"

// Ways to cut work into numbered tasks.

namespace gpustats {

// Cuts [0, size) where (i + phase) is a multiple of `step`.
class Chunks {
 public:
  Chunks(std::int64_t size, std::int64_t step, std::int64_t phase = 0)
      : size_(size), step_(step), phase_(phase % step) {}

  [[nodiscard]] std::int64_t count() const { return ceil_div(size_ + phase_, step_); }
  [[nodiscard]] Range at(std::int64_t index) const {
    const std::int64_t first = std::max<std::int64_t>(index * step_ - phase_, 0);
    return {first, std::min((index + 1) * step_ - phase_, size_) - first};
  }

 private:
  std::int64_t size_;
  std::int64_t step_;
  std::int64_t phase_;
};

// Cuts a matrix into blocks of about `wanted` values and at most `most`, of whole columns if it
// can.
class Chunks2d {
 public:
  Chunks2d(std::int64_t rows, std::int64_t columns, std::int64_t wanted, std::int64_t most)
      : rows_(rows, wanted),
        columns_(columns,
                 std::min(ceil_div(wanted, rows), std::max<std::int64_t>(most / rows, 1))) {}

  [[nodiscard]] std::int64_t count() const { return rows_.count() * columns_.count(); }
  [[nodiscard]] Range rows(std::int64_t index) const { return rows_.at(index % rows_.count()); }
  [[nodiscard]] Range columns(std::int64_t index) const {
    return columns_.at(index / rows_.count());
  }

 private:
  Chunks rows_;
  Chunks columns_;
};

}  // namespace gpustats
