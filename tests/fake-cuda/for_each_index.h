#pragma once

// Runs the product's own functors in a loop. It goes backwards, since none may count on an order.

#include "runtime/cuda/for_each_index.h"

template <class Functor>
void gpustats::cuda::for_each_index(const Functor& functor, std::int64_t count,
                                    cudaStream_t /*stream*/, const char* /*action*/) {
  for (std::int64_t i = count - 1; i >= 0; --i) functor(i);
}
