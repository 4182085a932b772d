#pragma once

#include <cstdint>
#include <vector>

#include "core/operand.h"

namespace gpustats {

// The order of some values, NA and NaN left out.
class Ranking {
 public:
  explicit Ranking(const std::vector<double>& values);

  [[nodiscard]] std::int64_t size() const { return static_cast<std::int64_t>(entries_.size()); }
  [[nodiscard]] std::int32_t index_at(std::int64_t place) const { return entries_[place].index; }

  // Calls `visit(places)` for each run of equal values, the lowest first.
  template <class Visit>
  void for_each_tie(Visit visit) const {
    for (std::int64_t first = 0, end = 0; first < size(); first = end) {
      while (end < size() && entries_[end].key == entries_[first].key) ++end;
      visit(Range{first, end - first});
    }
  }

 private:
  struct Entry {
    std::uint32_t key;  // once sorted, neighbours share it only if their values are equal
    std::int32_t index;
  };

  void sort_by_key();
  void settle_equal_keys(const std::vector<double>& values);

  std::vector<Entry> entries_;
};

}  // namespace gpustats
