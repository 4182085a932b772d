// The tuned distance kernels, as plain loops over the same metrics and integer operations.

#include <cstdint>

#include "distance/cuda/integer_ops.h"
#include "distance/cuda/kernels.h"
#include "distance/metrics.h"

namespace gpustats::cuda {
namespace {

template <class Visit>
void for_each_element(const TileShape& shape, Visit visit) {
  for (std::int64_t j = 0; j < shape.columns; ++j) {
    for (std::int64_t i = shape.top(j); i < shape.rows; ++i) visit(i, j);
  }
}

template <class Stored>
Stored stored_at(const MatrixView& x, std::int64_t row, std::int64_t column) {
  return static_cast<const Stored*>(x.data)[column * x.stride + row];
}

template <class Stored, class Metric>
void compute_element(const Metric& metric, const DistanceJob& job, const Launch& launch,
                     std::int64_t i, std::int64_t j) {
  using Real = decltype(Stored{} - Stored{});
  const std::int64_t offset = launch.shape.offset(i, j);
  const std::int64_t columns = launch.left.columns - (launch.last ? Metric::kRowNorms : 0);
  // The sums, and then the count of dropped columns.
  Real state[Metric::kSums + 1] = {};
  for (int plane = 0; plane <= Metric::kSums && !launch.first; ++plane) {
    state[plane] = launch.plane<Real>(plane)[offset];
  }
  for (std::int64_t k = 0; k < columns; ++k) {
    add_if_usable(metric, state, state[Metric::kSums], stored_at<Stored>(launch.left, i, k),
                  stored_at<Stored>(launch.right, j, k));
  }
  for (int plane = 0; plane <= Metric::kSums && !launch.last; ++plane) {
    launch.plane<Real>(plane)[offset] = state[plane];
  }
  PairInfo<Real> pair{
      static_cast<Real>(job.problem.inner_dim() - Metric::kRowNorms), state[Metric::kSums], {}};
  if (Metric::kRowNorms > 0 && launch.last) {
    pair.row_norms[0] = stored_at<Stored>(launch.left, i, columns);
    pair.row_norms[1] = stored_at<Stored>(launch.right, j, columns);
  }
  launch.values[offset] = distance_from(metric, state, pair, job.missing);
}

// One of the four codes in a word, put together from its planes.
std::int64_t code_at(const MatrixView& x, int byte_planes, std::int64_t row, std::int64_t column,
                     int position) {
  std::int64_t code = 0;
  for (int plane = byte_planes - 1; plane >= 0; --plane) {
    const auto word = stored_at<std::uint32_t>(x, row + plane * x.stride / byte_planes, column);
    code = 256 * code + byte_of(word, position);
  }
  return code;
}

}  // namespace

void launch_distances(const DistanceJob& job, const Launch& launch, int /*multiprocessors*/) {
  Metrics::with_kernel(job.metric, job.p, [&](auto metric) {
    for_each_element(launch.shape, [&](std::int64_t i, std::int64_t j) {
      if constexpr (decltype(metric)::kSingle != SinglePrecision::never) {
        if (launch.left.dtype == DType::float_pair) {
          return compute_element<FloatPair>(metric, job, launch, i, j);
        }
      }
      compute_element<double>(metric, job, launch, i, j);
    });
  });
}

void launch_integer_op(const IntegerOp& integer_op, const Launch& launch) {
  with_integer_op(integer_op, [&](auto op) {
    using Op = decltype(op);
    for_each_element(launch.shape, [&](std::int64_t i, std::int64_t j) {
      typename Op::Sum sums[Op::kSums + 1] = {};
      for (std::int64_t k = 0; k < launch.left.columns; ++k) {
        Op::add(sums, stored_at<std::uint32_t>(launch.left, i, k),
                stored_at<std::uint32_t>(launch.right, j, k));
      }
      Op::finish(sums);
      add_to_partials<Op>(launch, launch.shape.offset(i, j), sums);
    });
  });
}

void launch_squared_diffs(int byte_planes, const Launch& launch) {
  for_each_element(launch.shape, [&](std::int64_t i, std::int64_t j) {
    std::int64_t sums[2] = {};
    for (std::int64_t k = 0; k < launch.left.columns; ++k) {
      for (int position = 0; position < 4; ++position) {
        const std::int64_t diff = code_at(launch.left, byte_planes, i, k, position) -
                                  code_at(launch.right, byte_planes, j, k, position);
        sums[0] += diff * diff;
      }
    }
    add_to_partials<IntegerOpDefaults>(launch, launch.shape.offset(i, j), sums);
  });
}

}  // namespace gpustats::cuda
