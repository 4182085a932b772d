// The kernel that runs a task for each cell, as a loop. It goes backwards, since no task may count
// on an order.

#include "linalg/cuda/elementwise.h"

namespace gpustats::cuda {

void launch_elementwise(const ElementFunctor& functor, std::int64_t count,
                        cudaStream_t /*stream*/) {
  std::visit(
      [count](const auto& element) {
        for (std::int64_t i = count - 1; i >= 0; --i) element(i);
      },
      functor);
}

}  // namespace gpustats::cuda
