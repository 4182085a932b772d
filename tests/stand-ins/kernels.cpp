// The kernels of src/cuda/kernels.h, as plain loops over the same metrics.
//   STAND_IN_NO_CODE  if set, they do not load, as when they were built for another GPU

#include "cuda/kernels.h"

#include <cstdint>
#include <type_traits>

#include "core/metrics.h"
#include "cuda/check.h"
#include "settings.h"

namespace gpustats::cuda {
namespace {

template <class Real, class Metric>
void compute_cell(const Metric& metric, const DistanceJob& job, const Launch& launch,
                  std::int64_t i, std::int64_t j) {
  const std::int64_t offset = launch.cells.offset(i, j);
  const auto carried = [&](int plane) -> Real& {
    return static_cast<Real*>(launch.carry)[plane * launch.cells.size() + offset];
  };
  const auto value = [](const Operand& x, std::int64_t row, std::int64_t column) {
    return static_cast<const Real*>(x.data)[column * x.stride + row];
  };
  const std::int64_t columns = launch.left.columns - (launch.last ? Metric::kSummaries : 0);
  // The sums, and then the count of dropped columns.
  Real state[Metric::kSums + 1] = {};
  for (int plane = 0; plane <= Metric::kSums && !launch.first; ++plane) {
    state[plane] = carried(plane);
  }
  for (std::int64_t k = 0; k < columns; ++k) {
    add_if_usable(metric, state, state[Metric::kSums], value(launch.left, i, k),
                  value(launch.right, j, k));
  }
  for (int plane = 0; plane <= Metric::kSums && !launch.last; ++plane) {
    carried(plane) = state[plane];
  }
  const PairFacts<Real> pair{static_cast<Real>(job.pairing.depth() - Metric::kSummaries),
                             state[Metric::kSums],
                             {value(launch.left, i, launch.left.columns - 1),
                              value(launch.right, j, launch.left.columns - 1)}};
  launch.values[offset] = distance_from(metric, state, pair, job.missing);
}

double read(const Operand& x, std::int64_t i) {
  if (x.element == Element::uint8) return static_cast<const std::uint8_t*>(x.data)[i];
  if (x.element == Element::float32) return static_cast<const float*>(x.data)[i];
  return to_real<double>(static_cast<const std::int32_t*>(x.data)[i]);
}

}  // namespace

void launch_distances(const DistanceJob& job, const Launch& launch, int /*multiprocessors*/) {
  Metrics::with_kernel(job.metric, job.p, [&](const auto& metric) {
    for (std::int64_t j = 0; j < launch.cells.columns; ++j) {
      for (std::int64_t i = launch.cells.top(j); i < launch.cells.rows; ++i) {
        if constexpr (std::decay_t<decltype(metric)>::kAllowsSingle) {
          if (job.pairing.arithmetic == Element::float32) {
            compute_cell<float>(metric, job, launch, i, j);
            continue;
          }
        }
        compute_cell<double>(metric, job, launch, i, j);
      }
    }
  });
}

void launch_widen(const Operand& from, const Operand& to, cudaStream_t /*stream*/) {
  void* values = const_cast<void*>(to.data);
  for (std::int64_t i = 0; i < from.rows * from.columns; ++i) {
    const std::int64_t place = i / to.line_length() * to.stride + i % to.line_length();
    if (to.element == Element::float32) {
      static_cast<float*>(values)[place] = static_cast<float>(read(from, i));
    } else {
      static_cast<double*>(values)[place] = read(from, i);
    }
  }
}

void launch_transpose(const Operand& from, double* rows, cudaStream_t /*stream*/) {
  for (std::int64_t i = 0; i < from.rows * from.columns; ++i) {
    rows[i] = value_at(from, i / from.columns, i % from.columns);
  }
}

void launch_mirror(double* values, std::int64_t order, cudaStream_t /*stream*/) {
  for (std::int64_t i = 0; i < order; ++i) {
    for (std::int64_t j = 0; j < i; ++j) values[i * order + j] = values[j * order + i];
  }
}

void check_kernels_load() {
  const bool loads = setting("STAND_IN_NO_CODE", "").empty();
  check(loads ? cudaSuccess : cudaErrorNoKernelImageForDevice, "load the GPU code");
}

}  // namespace gpustats::cuda
