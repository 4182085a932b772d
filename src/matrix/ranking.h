#pragma once

#include <cstdint>
#include <vector>

#include "base/matrix_view.h"
#include "runtime/task_group.h"

namespace gpustats {

// Sorts some values, with NA and NaN left out, to give their order, ties and ranks.
class Ranking {
 public:
  // If `tasks` is given, a long sort calls its checkpoint(), and so can be interrupted.
  explicit Ranking(const std::vector<double>& values, TaskGroup* tasks = nullptr);

  [[nodiscard]] std::int64_t size() const { return static_cast<std::int64_t>(entries_.size()); }
  // The index in `values` of the one at this position of the sorted order.
  [[nodiscard]] std::int32_t index_at(std::int64_t position) const {
    return entries_[position].index;
  }

  // Replaces the values with their average ranks, less the mean of those.
  void put_centred_ranks(std::vector<double>& values) const;

  // Calls `visit(range of positions)` for each run of equal values, in ascending order.
  template <class Visit>
  void for_each_tie(Visit visit) const {
    for (std::int64_t first = 0, end = 0; first < size(); first = end) {
      while (end < size() && entries_[end].key == entries_[first].key) ++end;
      visit(Range{first, end - first});
      if (first / kPageValues != end / kPageValues) checkpoint();
    }
  }

 private:
  struct Entry {
    std::uint32_t key;  // once sorted, entries share a key only if their values are equal
    std::int32_t index;
  };

  void checkpoint() const {
    if (tasks_ != nullptr) tasks_->checkpoint();
  }
  void sort_by_key();
  void sort_equal_keys(const std::vector<double>& values);

  TaskGroup* tasks_;
  std::vector<Entry> entries_;
};

}  // namespace gpustats
