#pragma once

#include <cstdint>
#include <memory>

#include "core/sink.h"

namespace gpustats {

// Fills fresh host memory, such as an R vector that has never been touched.
class MemorySink final : public Sink {
 public:
  MemorySink(double* values, std::int64_t size);

  [[nodiscard]] std::int64_t page_phase() const override;
  void prepare(Range range) override;
  void store(Range range, const double* values) override;

  [[nodiscard]] double* values() const { return values_; }

 private:
  double* values_;
};

// Memory of the call's own for a backend to fill with records of doubles.
template <class Record>
class Buffer {
 public:
  explicit Buffer(std::int64_t size)
      : records_(new Record[size]),
        sink_(reinterpret_cast<double*>(records_.get()), size * kValuesIn<Record>) {}

  [[nodiscard]] Sink& sink() { return sink_; }
  [[nodiscard]] Record* data() const { return records_.get(); }

 private:
  std::unique_ptr<Record[]> records_;
  MemorySink sink_;
};

}  // namespace gpustats
