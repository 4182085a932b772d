// The checks on views and outputs, and the order of neighbours, for data that R never sends.

#include <gtest/gtest.h>

#include <cstddef>
#include <stdexcept>
#include <vector>

#include "base/matrix_view.h"
#include "base/sparse.h"
#include "knn/neighbour.h"
#include "runtime/output.h"

namespace gpustats {
namespace {

TEST(MatrixView, TheCpuReadsOnlyHostIntegersAndDoubles) {
  const double value = 3;
  const MatrixView host = host_matrix(&value, 1, 1);
  EXPECT_EQ(value_at(host, 0, 0), 3);
  EXPECT_THROW(value_at(on_device(host, &value, DType::float64), 0, 0), std::logic_error);
  for (const DType dtype : {DType::uint8, DType::float32, DType::float_pair}) {
    MatrixView other = host;
    other.dtype = dtype;
    EXPECT_THROW(value_at(other, 0, 0), std::logic_error);
  }
}

TEST(OutputView, RefusesAnIndexOutOfRange) {
  double values[3] = {};
  const OutputView<double> output{values, 2};
  output[1] = 7;
  EXPECT_EQ(values[1], 7);
  EXPECT_THROW(output[2], std::logic_error);
  EXPECT_THROW(output[-1], std::logic_error);
}

TEST(Neighbour, AnyScoreOrdersAsANumberAndBeforeTheSentinel) {
  const double nan = kNotANumber<double>;
  // Equal scores go by their index, so these are in order.
  const std::vector<Neighbour> sorted{
      {-kInfinity, 9}, {-2, 8},        {-5e-324, 7}, {0.0, 1}, {-0.0, 2}, {0.0, 3},
      {5e-324, 0},     {kInfinity, 0}, {-nan, 4},    {nan, 5}, {-nan, 6}, Neighbour::sentinel(nan)};
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    for (std::size_t j = 0; j < sorted.size(); ++j)
      EXPECT_EQ(sorted[i].before(sorted[j]), i < j) << i << " and " << j;
  }
}

}  // namespace
}  // namespace gpustats
