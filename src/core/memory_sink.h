#pragma once

#include <cstdint>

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

}  // namespace gpustats
