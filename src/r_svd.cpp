#include <vector>

#include "r_call.h"
#include "svd/job.h"

// The entry points for the truncated SVD. A `rule` is list(centres, factors, clip), with `fills`
// too for a sparse matrix; see Standardisation.

namespace gpustats::r {
namespace {

// `block` is list(values, rows, columns, transposed): ranges of a matrix, and whether its variables
// are the rows. The view has them in its columns.
MatrixView variables_of(const Rcpp::List& block) {
  const MatrixView whole = matrix_of(block["values"]);
  const MatrixView part =
      whole.block(range_of(block["rows"], whole.rows), range_of(block["columns"], whole.columns));
  require_input(part.rows > 0 && part.columns > 0 && (!part.is_sparse() || part.same_as(whole)),
                "a block that is not empty, and whole if it is sparse");
  return Rcpp::as<bool>(block["transposed"]) ? part.transposed() : part;
}

Standardisation rule_of(const Rcpp::List& rule, std::int64_t variables, bool with_fills) {
  return {values_of<double>(rule["centres"], variables),
          values_of<double>(rule["factors"], variables),
          with_fills ? values_of<double>(rule["fills"], variables) : nullptr,
          Rcpp::as<double>(rule["clip"])};
}

// The memory of a device array, which must have room for `count` values of this type.
template <class T>
const T* device_values_of(const Rcpp::List& handle, std::int64_t count) {
  const Array array = array_of(handle);
  require_input(array.size() * kBytes<double> >= count * kBytes<T>,
                "a device array that is long enough");
  return reinterpret_cast<const T*>(array.values);
}

// `stored` is list(starts, indices, values, shape, entries): a CSC matrix in three device arrays.
SparseMatrix device_sparse_of(const Rcpp::List& stored, Order order) {
  const auto* shape = values_of<std::int32_t>(stored["shape"], 2);
  const auto entries = Rcpp::as<std::int32_t>(stored["entries"]);
  return {device_values_of<std::int32_t>(stored["starts"], std::int64_t{shape[1]} + 1),
          device_values_of<std::int32_t>(stored["indices"], entries),
          device_values_of<double>(stored["values"], entries),
          shape[1],
          shape[0],
          order};
}

}  // namespace
}  // namespace gpustats::r

// Writes the ColumnMoments of each variable to a column of `result`.
// [[Rcpp::export(rng = false)]]
Rcpp::List column_moments_cpp(SEXP result, const Rcpp::List& block, const Rcpp::List& rule,
                              const Rcpp::List& ctx) {
  using namespace gpustats;
  const MatrixView x = r::variables_of(block);
  const Standardisation standardisation = r::rule_of(rule, x.columns, false);
  MemorySink sink = r::sink_of(result, x.columns * kValuesIn<ColumnMoments>);
  return r::on_host(ctx, [&](const CallContext& call) {
    store_structs(sink, {0, x.columns}, column_moments(x, standardisation, call).data());
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::List standardise_cpp(SEXP result, const Rcpp::List& block, const Rcpp::List& rule,
                           const Rcpp::List& ctx) {
  using namespace gpustats;
  const MatrixView x = r::variables_of(block);
  const Standardisation standardisation = r::rule_of(rule, x.columns, x.is_sparse());
  const MemorySink sink =
      r::sink_of(result, x.is_sparse() ? x.sparse->entries() : x.rows * x.columns);
  return r::on_host(ctx, [&](const CallContext& call) {
    write_standardised(x, standardisation, sink.values(), call);
  });
}

// Fills `stored` with the standardised entries of `x`, or of its transpose. The vectors of `rule`
// are device arrays.
// [[Rcpp::export(rng = false)]]
Rcpp::List load_sparse_cpp(const Rcpp::List& stored, SEXP x, bool transposed,
                           const Rcpp::List& rule, const Rcpp::List& ctx) {
  using namespace gpustats;
  const MatrixView whole = r::sparse_of(x);
  const auto vector = [&](const char* name) {
    return r::device_values_of<double>(rule[name], whole.columns);
  };
  const LoadSparseJob job{
      transposed ? whole.transposed() : whole,
      r::device_sparse_of(stored, Order::by_column),
      {vector("centres"), vector("factors"), vector("fills"), Rcpp::as<double>(rule["clip"])},
      transposed ? 1 : 0};
  r::require_input(job.to.lines == job.from.columns && job.to.positions == job.from.rows &&
                       Rcpp::as<int>(stored["entries"]) == whole.sparse->entries(),
                   "device arrays for this matrix");
  return r::run_on_device(
      ctx, [&](const Device& device, const CallContext& call) { return device.run(job, call); });
}

// Runs a SparseOperatorJob. `matrix` is list(stored, transposed, u, v, gathers).
// [[Rcpp::export(rng = false)]]
Rcpp::List sparse_operator_cpp(const Rcpp::List& result, const Rcpp::List& matrix,
                               const Rcpp::List& factor, const Rcpp::List& ctx) {
  using namespace gpustats;
  const Rcpp::List stored = matrix["stored"];
  const bool transposed = Rcpp::as<bool>(matrix["transposed"]);
  const SparseMatrix sparse =
      r::device_sparse_of(stored, transposed ? Order::by_row : Order::by_column);
  const MatrixView a = sparse_view(sparse, MemorySpace::device);
  const SparseOperatorJob job{sparse,
                              r::device_values_of<double>(matrix["u"], a.rows),
                              r::device_values_of<double>(matrix["v"], a.columns),
                              r::array_of(factor),
                              r::array_of(result),
                              Rcpp::as<int>(stored["entries"]),
                              Rcpp::as<int>(matrix["gathers"])};
  const bool conforms = job.factor.size() == 0
                            ? job.result.rows == a.columns && job.result.columns == a.columns
                            : job.factor.rows == a.columns && job.result.rows == a.rows &&
                                  job.result.columns == job.factor.columns;
  r::require_input(conforms && (job.gathers == 0 || (transposed && job.factor.size() > 0)),
                   "factors that conform");
  return r::run_on_device(
      ctx, [&](const Device& device, const CallContext& call) { return device.run(job, call); });
}
