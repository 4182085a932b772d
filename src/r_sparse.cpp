#include <algorithm>
#include <string>
#include <vector>

#include "matrix/compress.h"
#include "matrix/inspect.h"
#include "r_call.h"

// The entry points that check and convert sparse matrices.

// Checks the slots of a compressed matrix. Returns the name of its SparseFault.
// [[Rcpp::export(rng = false)]]
std::string sparse_fault_cpp(SEXP starts, SEXP indices, double stored, int positions,
                             const Rcpp::List& ctx) {
  using namespace gpustats;
  const auto count = static_cast<std::int64_t>(stored);
  const SparseMatrix matrix{r::values_of<std::int32_t>(starts, 1),
                            r::values_of<std::int32_t>(indices, count),
                            nullptr,
                            static_cast<std::int32_t>(Rf_xlength(starts) - 1),
                            positions,
                            Order::by_column};
  SparseFault fault{};
  r::on_host(ctx, [&](const CallContext& call) { fault = find_fault(matrix, count, call); });
  if (fault == SparseFault::none) return "none";
  if (fault == SparseFault::starts) return "starts";
  return fault == SparseFault::range ? "range" : "order";
}

// Writes the CSC or CSR form of a dense or sparse matrix. `allocate` is as for r::LateOutputs, and
// gives `indices` and `values`.
// [[Rcpp::export(rng = false)]]
void compress_cpp(SEXP starts, const Rcpp::Function& allocate, SEXP x, bool by_row,
                  const Rcpp::List& ctx) {
  using namespace gpustats;
  const MatrixView from = by_row ? r::matrix_of(x).transposed() : r::matrix_of(x);
  const auto to = r::output_of<std::int32_t>(starts, from.columns + 1);
  const r::LateOutputs outputs(allocate);
  r::on_host(ctx, [&](const CallContext& call) {
    TaskGroup tasks(call);
    const std::vector<std::int64_t> counted = column_starts(from, tasks);
    require_invariant(counted.back() <= INT32_MAX, "a sparse matrix has fewer than 2^31 entries");
    std::copy(counted.begin(), counted.end(), to.data);
    const OutputAllocator allocator = outputs.allocator();
    const auto indices = allocator.allocate<std::int32_t>("indices", counted.back());
    const auto values = allocator.allocate<double>("values", counted.back());
    // Faults in the pages in order, which the scattered writes would do far more slowly.
    parallel_fill(indices.data, indices.size, 0, call);
    parallel_fill(values.data, values.size, 0.0, call);
    write_columns(from, counted, indices.data, values.data, tasks);
  });
}
