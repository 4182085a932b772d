#pragma once

#include <algorithm>
#include <cstdint>

#include "base/chunks.h"
#include "base/error.h"
#include "base/matrix_view.h"
#include "base/numeric.h"

namespace gpustats {

// The values in a huge page. Two threads that first touch the same one both pay for clearing it.
constexpr std::int64_t kPageValues = 2 * kMiB / kBytes<double>;

// Where a result goes. Any thread may call, on ranges that no other thread is using.
class Sink {
 public:
  Sink() = default;
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  virtual ~Sink() = default;

  // Offset i lies in huge page (i + page_phase()) / kPageValues.
  [[nodiscard]] virtual std::int64_t page_phase() const = 0;
  // Pays ahead for a later store(), with time that would be spent waiting. May spoil the range.
  virtual void prepare(Range range) = 0;
  virtual void store(Range range, const double* values) = 0;
};

// A sink that has no pages to touch.
class UnpagedSink : public Sink {
 public:
  [[nodiscard]] std::int64_t page_phase() const final { return 0; }
  void prepare(Range /*range*/) final {}
};

// For a job that writes only to the outputs that it names itself.
class NoSink final : public UnpagedSink {
 public:
  void store(Range /*range*/, const double* /*values*/) override {
    require_invariant(false, "this job has no sink");
  }
};

// A sink that changes values on their way into the pages of another.
class ForwardingSink : public Sink {
 public:
  explicit ForwardingSink(Sink& target) : target_(target) {}
  [[nodiscard]] std::int64_t page_phase() const final { return target_.page_phase(); }
  void prepare(Range range) final { target_.prepare(range); }

 protected:
  [[nodiscard]] Sink& target() const { return target_; }

 private:
  Sink& target_;
};

// Results that are records of doubles go to a sink as those doubles.
template <class Struct>
constexpr std::int64_t kValuesIn = kBytes<Struct> / kBytes<double>;

template <class Struct>
void store_structs(Sink& sink, Range range, const Struct* first) {
  sink.store({range.first * kValuesIn<Struct>, range.count * kValuesIn<Struct>},
             reinterpret_cast<const double*>(first));
}

// Splits a run of a dense result at the ends of its columns, which have `rows` cells, and calls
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

// How much of a result one thread touches at a time: a huge page, unless there are too few of them
// to go round.
inline std::int64_t values_per_touch(std::int64_t result_size, int threads) {
  constexpr std::int64_t kMinValues = 32 * kKiB;
  std::int64_t values = kPageValues;
  while (values > kMinValues && values * threads > result_size) values /= 2;
  return values;
}

}  // namespace gpustats
