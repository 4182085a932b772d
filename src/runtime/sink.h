#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/chunks.h"
#include "base/error.h"
#include "base/matrix_view.h"
#include "base/numeric.h"
#include "base/tile.h"

// Sink, the interface through which a job delivers its result as ranges of doubles.
namespace gpustats {

// The number of doubles in a huge page. Two threads that fault on the same page at once both pay
// for clearing it.
constexpr std::int64_t kPageValues = 2 * kMiB / kBytes<double>;

// The destination of a result. Any thread may call its methods, on ranges that no other thread is
// using.
class Sink {
 public:
  Sink() = default;
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  virtual ~Sink() = default;

  // Offset i lies in huge page (i + page_phase()) / kPageValues.
  [[nodiscard]] virtual std::int64_t page_phase() const = 0;
  // Pre-faults the pages of `range` for a later store(), in time that would be spent waiting. It
  // may overwrite the range.
  virtual void prefault(Range range) = 0;
  virtual void store(Range range, const double* values) = 0;
};

// A sink that has no pages to pre-fault.
class UnpagedSink : public Sink {
 public:
  [[nodiscard]] std::int64_t page_phase() const final { return 0; }
  void prefault(Range /*range*/) final {}
};

// The sink of a job that writes only to the outputs that it names itself.
class NoSink final : public UnpagedSink {
 public:
  void store(Range /*range*/, const double* /*values*/) override {
    require_invariant(false, "this job has no sink");
  }
};

// Base class of a sink that transforms values and stores them at the same offsets of another.
class ForwardingSink : public Sink {
 public:
  explicit ForwardingSink(Sink& target) : target_(target) {}
  [[nodiscard]] std::int64_t page_phase() const final { return target_.page_phase(); }
  void prefault(Range range) final { target_.prefault(range); }

 protected:
  [[nodiscard]] Sink& target() const { return target_; }

 private:
  Sink& target_;
};

// A result that is an array of structs of doubles goes to a sink as those doubles, this many for
// each struct.
template <class Struct>
constexpr std::int64_t kValuesIn = kBytes<Struct> / kBytes<double>;

template <class Struct>
void store_structs(Sink& sink, Range range, const Struct* first) {
  sink.store({range.first * kValuesIn<Struct>, range.count * kValuesIn<Struct>},
             reinterpret_cast<const double*>(first));
}

// Splits a run of a dense result at the ends of its columns, which have `rows` elements, and calls
// `visit(column, its rows in the run, their values)` for each part.
template <class Visit>
void for_each_column(Range run, const double* values, std::int64_t rows, Visit visit) {
  for (std::int64_t offset = run.first; offset < run.end();) {
    const std::int64_t row = offset % rows;
    const std::int64_t count = std::min(rows - row, run.end() - offset);
    visit(offset / rows, Range{row, count}, values + (offset - run.first));
    offset += count;
  }
}

// Stores `convert(i, j, value)` for those elements of a dense result's run that `target`, which has
// this shape, keeps.
template <class Convert>
void store_converted(Sink& target, TileShape shape, Range run, const double* values,
                     Convert convert) {
  std::vector<double> converted;
  for_each_column(run, values, shape.rows, [&](std::int64_t j, Range rows, const double* own) {
    const std::int64_t first = std::max(rows.first, shape.top(j));
    if (first >= rows.end()) return;
    converted.resize(rows.end() - first);
    for (std::int64_t i = first; i < rows.end(); ++i) {
      converted[i - first] = convert(i, j, own[i - rows.first]);
    }
    target.store({shape.offset(first, j), rows.end() - first}, converted.data());
  });
}

// The number of values that one thread pre-faults or fills at a time: a huge page, or less if the
// result has fewer pages than there are threads.
inline std::int64_t values_per_prefault(std::int64_t result_size, int threads) {
  constexpr std::int64_t kMinValues = 32 * kKiB;
  std::int64_t values = kPageValues;
  while (values > kMinValues && values * threads > result_size) values /= 2;
  return values;
}

}  // namespace gpustats
