#pragma once

#include <cstdint>
#include <deque>
#include <exception>
#include <mutex>

#include "runtime/sink.h"
#include "runtime/task_group.h"

// A job that selects some elements of a matrix sends their offsets, column * rows + row, to its
// sink. They come as doubles, in consecutive runs, and in any order.
namespace gpustats {

class TooMany : public std::exception {};

// Collects the offsets, and throws TooMany beyond `max_count` of them.
class OffsetSink final : public UnpagedSink {
 public:
  explicit OffsetSink(std::int64_t max_count) : max_count_(max_count) {}

  void store(Range run, const double* values) override {
    if (run.end() > max_count_) throw TooMany();
    const std::lock_guard lock(mutex_);
    offsets_.insert(offsets_.end(), values, values + run.count);
  }

  // Calls `visit(column, row)` for each offset, on the calling thread.
  template <class Visit>
  void for_each(std::int64_t rows, TaskGroup& tasks, Visit visit) const {
    std::int64_t visited = 0;
    for (const double stored : offsets_) {
      const auto offset = static_cast<std::int64_t>(stored);
      visit(static_cast<std::int32_t>(offset / rows), static_cast<std::int32_t>(offset % rows));
      if (++visited % kPageValues == 0) tasks.checkpoint();
    }
  }

 private:
  std::int64_t max_count_;
  std::mutex mutex_;
  std::deque<double> offsets_;
};

}  // namespace gpustats
