#include <algorithm>

#include "pairwise/cuda/sparse_product.h"

// The kernel of sparse products, as plain loops.
namespace gpustats::cuda {

void launch_sparse_product(const SparseMatrix& left, Range rows, const SparseMatrix& right,
                           Range columns, double* values, cudaStream_t /*stream*/) {
  std::fill_n(values, rows.count * columns.count, 0.0);
  for_each_entry(sparse_view(right).some_rows(columns),
                 [&](double factor, std::int64_t j, std::int64_t k) {
                   for_each_entry(sparse_view(left).block(rows, {k, 1}),
                                  [&](double value, std::int64_t i, std::int64_t /*column*/) {
                                    values[j * rows.count + i] += value * factor;
                                  });
                 });
}

}  // namespace gpustats::cuda
