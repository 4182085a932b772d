#pragma once

#include <cstdint>
#include <limits>

#include "core/portability.h"

namespace gpustats {

constexpr std::int64_t kKiB = 1024;
constexpr std::int64_t kMiB = 1024 * kKiB;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <class T>
constexpr std::int64_t kBytes = sizeof(T);

GPUSTATS_INLINE constexpr std::int64_t ceil_div(std::int64_t value, std::int64_t step) {
  return (value + step - 1) / step;
}

constexpr std::int64_t round_up(std::int64_t value, std::int64_t step) {
  return ceil_div(value, step) * step;
}

}  // namespace gpustats
