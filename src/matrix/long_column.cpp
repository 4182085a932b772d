#include "matrix/long_column.h"

#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "base/sums.h"
#include "matrix/ranking.h"
#include "runtime/task_group.h"

namespace gpustats {
namespace {

template <class Stored, class Term>
double sum_in_parallel(const Stored* values, std::int64_t size, Term term, TaskGroup& tasks) {
  const Chunks chunks(size, kPageValues);
  std::vector<double> sums(chunks.count());
  tasks.run(chunks.count(), [&](std::int64_t chunk, int /*thread*/) {
    const Range range = chunks.at(chunk);
    sums[chunk] = sum_of(range.count, [&](std::int64_t i) {
      return term(to_real<double>(values[range.first + i]));
    });
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

// The buckets of a sample sort: ranges of values that hold about equal shares of a column. Equal
// values are in one bucket.
class SortBuckets {
 public:
  template <class Stored>
  SortBuckets(const Stored* values, std::int64_t size) {
    constexpr std::int64_t kValuesPerBucket = 32 * kKiB;
    constexpr std::int64_t kMaxBuckets = 1024;
    constexpr std::int64_t kSamplesPerBucket = 16;
    while (count_ < kMaxBuckets && count_ * kValuesPerBucket < size) count_ *= 2;
    const std::int64_t samples = count_ * kSamplesPerBucket;
    std::vector<double> sample(samples);
    for (std::int64_t i = 0; i < samples; ++i) {
      sample[i] = to_real<double>(values[i * size / samples]);
    }
    std::sort(sample.begin(), sample.end());
    for (std::int64_t i = 0; i < count_; ++i) lowest_.push_back(sample[i * kSamplesPerBucket]);
  }

  [[nodiscard]] std::int64_t count() const { return count_; }

  // A binary search with no branch to mispredict.
  [[nodiscard]] std::int64_t of(double value) const {
    std::int64_t bucket = 0;
    for (std::int64_t step = count_ / 2; step > 0; step /= 2) {
      bucket += value >= lowest_[bucket + step] ? step : 0;
    }
    return bucket;
  }

 private:
  std::int64_t count_ = 1;
  std::vector<double> lowest_;
};

// Sorts the indices of the values by bucket, into `order`. Returns where each bucket starts there,
// and then `size`. `scratch` has room for `size` doubles.
template <class Stored>
std::vector<std::int64_t> sort_into_buckets(const Stored* values, std::int64_t size,
                                            std::int32_t* order, double* scratch,
                                            TaskGroup& tasks) {
  const SortBuckets buckets(values, size);
  const Chunks chunks(size, kPageValues);
  std::vector<std::vector<std::int64_t>> positions(chunks.count());
  tasks.run(chunks.count(), [&](std::int64_t chunk, int /*thread*/) {
    std::vector<std::int64_t>& counts = positions[chunk];
    counts.resize(buckets.count());
    const Range range = chunks.at(chunk);
    for (std::int64_t i = range.first; i < range.end(); ++i) {
      const std::int64_t bucket = buckets.of(to_real<double>(values[i]));
      scratch[i] = static_cast<double>(bucket);
      ++counts[bucket];
    }
  });
  std::vector<std::int64_t> starts(buckets.count() + 1);
  for (std::int64_t bucket = 0, total = 0; bucket < buckets.count(); ++bucket) {
    for (std::vector<std::int64_t>& own : positions) total += std::exchange(own[bucket], total);
    starts[bucket + 1] = total;
  }
  tasks.run(chunks.count(), [&](std::int64_t chunk, int /*thread*/) {
    const Range range = chunks.at(chunk);
    for (std::int64_t i = range.first; i < range.end(); ++i) {
      order[positions[chunk][static_cast<std::size_t>(scratch[i])]++] =
          static_cast<std::int32_t>(i);
    }
  });
  return starts;
}

}  // namespace

Deviations deviations_of(const MatrixView& column, const CallContext& call) {
  TaskGroup tasks(call);
  return with_values(column, [&](const auto* values) {
    // Subtracting one value first gives a constant column its exact mean.
    const auto origin = to_real<double>(values[0]);
    const auto offset = [origin](double value) { return value - origin; };
    const double mean = origin + sum_in_parallel(values, column.rows, offset, tasks) /
                                     static_cast<double>(column.rows);
    const auto square = [mean](double value) { return (value - mean) * (value - mean); };
    return Deviations{mean, sum_in_parallel(values, column.rows, square, tasks)};
  });
}

void write_average_ranks(const MatrixView& column, double* ranks, const CallContext& call) {
  TaskGroup tasks(call);
  const std::unique_ptr<std::int32_t[]> order(new std::int32_t[column.rows]);
  with_values(column, [&](const auto* values) {
    const std::vector<std::int64_t> starts =
        sort_into_buckets(values, column.rows, order.get(), ranks, tasks);
    tasks.run(static_cast<std::int64_t>(starts.size()) - 1, [&](std::int64_t bucket, int) {
      const std::int32_t* indices = order.get() + starts[bucket];
      std::vector<double> own(starts[bucket + 1] - starts[bucket]);
      for (std::size_t i = 0; i < own.size(); ++i) own[i] = to_real<double>(values[indices[i]]);
      Ranking(own, &tasks).put_centred_ranks(own);
      const double mean_rank = static_cast<double>(starts[bucket] + starts[bucket + 1] + 1) / 2;
      for (std::size_t i = 0; i < own.size(); ++i) ranks[indices[i]] = own[i] + mean_rank;
    });
  });
}

}  // namespace gpustats
