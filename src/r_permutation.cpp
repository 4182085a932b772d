#include <limits>
#include <vector>

#include "matrix/long_column.h"
#include "permutation/permutation.h"
#include "r_distance.h"

// The entry points for permutation tests on distances.

namespace gpustats::r {
namespace {

// The permutations of a test on distances, which also say how many points it has.
Permutations permutations_of_points(SEXP orders) {
  const MatrixView shape = matrix_of(orders);
  require_input(shape.rows >= 2 && shape.columns >= 1, "a permutation of two points or more");
  return permutations_of(orders, shape.rows);
}

MatrixView long_column_of(SEXP values) {
  require_input(Rf_xlength(values) > 0, "some values");
  return view_of(values, Rf_xlength(values), 1);
}

}  // namespace
}  // namespace gpustats::r

// `data` and `metric` are as for r::Distances, and the rest as in QuadraticForms.
// [[Rcpp::export(rng = false)]]
Rcpp::List quadratic_forms_cpp(SEXP result, SEXP data, const Rcpp::List& metric, bool squares,
                               SEXP basis, SEXP orders, bool inverse, const Rcpp::List& ctx) {
  using namespace gpustats;
  const Permutations permutations = r::permutations_of_points(orders);
  const MatrixView columns = r::matrix_of(basis);
  r::require_input(
      TYPEOF(basis) == REALSXP && columns.rows == permutations.size && columns.columns >= 1,
      "a basis of doubles with a row for each point");
  const r::Distances distances(data, permutations.size, metric, ctx);
  const auto forms = r::output_of<double>(result, permutations.count * columns.columns);
  return r::run_on_device(ctx, [&](const Device& device, const CallContext& call) {
    return compute_quadratic_forms(
        device, {distances.source(), {squares ? 1 : 0}, columns, permutations, inverse}, forms,
        call);
  });
}

// `x` and `y` are `dist` objects, from which their `centres` are subtracted.
// [[Rcpp::export(rng = false)]]
Rcpp::List permuted_products_cpp(SEXP result, SEXP x, SEXP y, const std::vector<double>& centres,
                                 SEXP orders, const Rcpp::List& ctx) {
  using namespace gpustats;
  const Permutations permutations = r::permutations_of_points(orders);
  r::require_input(centres.size() == 2, "two centres");
  const auto centred = [points = permutations.size](SEXP values, double centre) {
    const MatrixView packed = r::view_of(values, points * (points - 1) / 2, 1);
    return CentredDistances{DistanceSource::from_dist(points, packed), centre};
  };
  const CentredDistances permuted = centred(x, centres[0]);
  const CentredDistances fixed = centred(y, centres[1]);
  const auto sums = r::output_of<double>(result, permutations.count);
  return r::run_on_device(ctx, [&](const Device& device, const CallContext& call) {
    return compute_permuted_products(device, permuted, fixed, permutations, sums, call);
  });
}

// c(mean, sum of squares about it)
// [[Rcpp::export(rng = false)]]
std::vector<double> deviations_cpp(SEXP values, const Rcpp::List& ctx) {
  using namespace gpustats;
  const MatrixView column = r::long_column_of(values);
  Deviations found{};
  r::on_host(ctx, [&](const CallContext& call) { found = deviations_of(column, call); });
  return {found.mean, found.sum_of_squares};
}

// `values` must have no NA or NaN.
// [[Rcpp::export(rng = false)]]
void average_ranks_cpp(SEXP result, SEXP values, const Rcpp::List& ctx) {
  using namespace gpustats;
  const MatrixView column = r::long_column_of(values);
  r::require_input(column.rows <= std::numeric_limits<std::int32_t>::max(), "under 2^31 values");
  const auto ranks = r::output_of<double>(result, column.rows);
  r::on_host(ctx, [&](const CallContext& call) { write_average_ranks(column, ranks.data, call); });
}
