#pragma once

#include "permutation/job.h"
#include "runtime/device.h"

// The part of the permutation tests that is the same on both devices: it cuts the permutations
// into batches that fit in memory.
namespace gpustats {

struct QuadraticForms {
  DistanceSource distances;
  FormCoefficients coefficients;
  // Doubles with a row for each point. No permutation may change the last column.
  MatrixView basis;
  Permutations permutations;
  // Whether permutation p gives point p[i] row i of the basis. Otherwise point i has row p[i].
  bool inverse;
};

// `forms` has a row for each permutation and a column for each of the basis. That of the last
// column is computed once for each batch.
RunStats compute_quadratic_forms(const Device& device, QuadraticForms problem,
                                 OutputView<double> forms, const CallContext& call);

// The sums of PermutedProductsJob, for any number of permutations.
RunStats compute_permuted_products(const Device& device, const CentredDistances& x,
                                   const CentredDistances& y, const Permutations& permutations,
                                   OutputView<double> sums, const CallContext& call);

}  // namespace gpustats
