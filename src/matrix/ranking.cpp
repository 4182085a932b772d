#include "matrix/ranking.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/numeric.h"

namespace gpustats {
namespace {

// The leading 32 bits of a number, transformed to sort as the numbers do. Adding zero turns -0 into
// 0.
std::uint32_t coarse_key(double value) {
  const auto bits = static_cast<std::uint32_t>(bit_cast<std::uint64_t>(value + 0.0) >> 32);
  return bits ^ ((0U - (bits >> 31)) | 0x80000000U);
}

}  // namespace

// A radix sort on coarse keys has no branch to mispredict, and leaves little for comparisons.
Ranking::Ranking(const std::vector<double>& values, TaskGroup* tasks) : tasks_(tasks) {
  if (values.empty()) return;
  // Keys are taken relative to one of the values. Values with a large mean would otherwise share
  // their leading bits.
  const double middle = values[values.size() / 2];
  const double origin = std::isfinite(middle) ? middle : 0;
  entries_.resize(values.size());
  std::size_t count = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    entries_[count] = {coarse_key(values[i] - origin), static_cast<std::int32_t>(i)};
    count += std::isnan(values[i]) ? 0 : 1;
    if ((i + 1) % kPageValues == 0) checkpoint();
  }
  entries_.resize(count);
  sort_by_key();
  sort_equal_keys(values);
}

void Ranking::put_centred_ranks(std::vector<double>& values) const {
  for_each_tie([&](Range positions) {
    const double rank = static_cast<double>(positions.first + positions.end() - size()) / 2;
    for (std::int64_t i = positions.first; i < positions.end(); ++i) values[index_at(i)] = rank;
  });
}

// A radix sort, a byte at a time from the least significant.
void Ranking::sort_by_key() {
  std::array<std::array<std::uint32_t, 256>, 4> buckets{};
  for (const Entry& entry : entries_) {
    for (int digit = 0; digit < 4; ++digit) ++buckets[digit][entry.key >> 8 * digit & 255];
  }
  std::vector<Entry> moved(entries_.size());
  for (int digit = 0; digit < 4; ++digit) {
    std::uint32_t total = 0;
    for (std::uint32_t& bucket : buckets[digit]) total += std::exchange(bucket, total);
    const Chunks chunks(size(), kPageValues);
    for (std::int64_t chunk = 0; chunk < chunks.count(); ++chunk) {
      const Range range = chunks.at(chunk);
      for (std::int64_t i = range.first; i < range.end(); ++i) {
        moved[buckets[digit][entries_[i].key >> 8 * digit & 255]++] = entries_[i];
      }
      if (chunks.count() > 1) checkpoint();
    }
    entries_.swap(moved);
  }
}

// Sorts each run of equal coarse keys by value, and renumbers the keys so that only ties share one.
void Ranking::sort_equal_keys(const std::vector<double>& values) {
  const auto less = [&](Entry a, Entry b) { return values[a.index] < values[b.index]; };
  std::uint32_t distinct = 0;
  for_each_tie([&](Range positions) {
    Entry* run = &entries_[positions.first];
    if (!std::is_sorted(run, run + positions.count, less))
      std::sort(run, run + positions.count, less);
    for (std::int64_t i = 0; i < positions.count; ++i) {
      run[i].key = i == 0 || less(run[i - 1], run[i]) ? ++distinct : distinct;
    }
  });
}

}  // namespace gpustats
