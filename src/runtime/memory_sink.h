#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>

#include "runtime/call.h"
#include "runtime/sink.h"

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
  bool is_large_;
};

// Has a call's threads share the first touch of fresh memory: each `fill` gets a range of it.
void for_each_page(double* values, std::int64_t size, const CallContext& call,
                   const std::function<void(Range)>& fill);

// Stores one value in all of a result, for operands that have no columns.
void store_constant(Sink& sink, std::int64_t size, double value, const CallContext& call);

template <class T>
void fill_fresh(T* values, std::int64_t size, T value, const CallContext& call) {
  constexpr std::int64_t kShare = kBytes<double> / kBytes<T>;
  for_each_page(reinterpret_cast<double*>(values), ceil_div(size, kShare), call, [&](Range range) {
    std::fill(values + range.first * kShare, values + std::min(range.end() * kShare, size), value);
  });
}

// Memory of the call's own for a backend to fill with records of doubles.
template <class Struct>
class Buffer {
 public:
  explicit Buffer(std::int64_t size)
      : structs_(new Struct[size]),
        sink_(reinterpret_cast<double*>(structs_.get()), size * kValuesIn<Struct>) {}

  [[nodiscard]] Sink& sink() { return sink_; }
  [[nodiscard]] Struct* data() const { return structs_.get(); }

 private:
  std::unique_ptr<Struct[]> structs_;
  MemorySink sink_;
};

}  // namespace gpustats
