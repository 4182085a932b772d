#include "pairwise/cuda/tile_kernel.h"

namespace gpustats::cuda {
namespace {

Operand values_of(const Launch& launch, const void* data, Element element) {
  const Cells cells = launch.cells;
  return {data, cells.rows, cells.columns, cells.rows, element, Order::by_column, Place::device};
}

// Doubles add up in the tile itself. Floats add up in the carry, and are widened at the end.
void launch_product(const Blas& blas, const Launch& launch, std::int64_t summed_terms) {
  const bool single = launch.left.element == Element::float32;
  const Pieces depths(launch.left.columns, summed_terms);
  for (std::int64_t i = 0; i < depths.count(); ++i) {
    blas.multiply(launch.left.block({0, launch.left.rows}, depths.at(i)),
                  launch.right.block({0, launch.right.rows}, depths.at(i)), i > 0 || !launch.first,
                  single ? launch.carry : launch.values);
  }
  if (single && launch.last) {
    launch_widen(values_of(launch, launch.carry, Element::float32),
                 values_of(launch, launch.values, Element::float64), launch.stream);
  }
}

}  // namespace

Operation product_operation(Session& session, Element arithmetic, std::int64_t summed_terms) {
  const auto launch = [&blas = session.blas(), summed_terms](const Launch& part) {
    launch_product(blas, part, summed_terms);
  };
  return {launch, 1, arithmetic == Element::float32 ? kBytes<float> : 0, kProductStripColumns};
}

}  // namespace gpustats::cuda
