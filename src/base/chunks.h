#pragma once

#include <algorithm>
#include <cstdint>

#include "base/matrix_view.h"
#include "base/numeric.h"

// Partitions of a range or a matrix into numbered chunks, one for each task.

namespace gpustats {

// Cuts [0, size) into chunks of `length`, before each i for which i + phase is a multiple of that.
// The first and the last chunk may be shorter.
class Chunks {
 public:
  Chunks(std::int64_t size, std::int64_t length, std::int64_t phase = 0)
      : size_(size), length_(length), phase_(phase % length) {}

  [[nodiscard]] std::int64_t count() const { return ceil_div(size_ + phase_, length_); }
  [[nodiscard]] Range at(std::int64_t index) const {
    const std::int64_t first = std::max<std::int64_t>(index * length_ - phase_, 0);
    return {first, std::min((index + 1) * length_ - phase_, size_) - first};
  }

 private:
  std::int64_t size_;
  std::int64_t length_;
  std::int64_t phase_;
};

// Cuts a matrix into chunks of about `target_size` elements and at most `max_size`. A chunk has
// whole columns, unless one column is longer than `target_size`.
class Chunks2d {
 public:
  Chunks2d(std::int64_t rows, std::int64_t columns, std::int64_t target_size, std::int64_t max_size)
      : rows_(rows, target_size),
        columns_(columns, std::min(ceil_div(target_size, rows),
                                   std::max<std::int64_t>(max_size / rows, 1))) {}
  Chunks2d(const Chunks& rows, const Chunks& columns) : rows_(rows), columns_(columns) {}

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
