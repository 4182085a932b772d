// Chained products by cuBLAS alone, on matrices that are on the device already. For .Call().

#define R_NO_REMAP
#include <Rinternals.h>
#include <cublas_v2.h>

#include <cstddef>
#include <initializer_list>

namespace {

void check(int status) {
  if (status != 0) Rf_error("CUDA gave status %d", status);
}

cublasHandle_t handle = nullptr;
int order = 0;
double* factor = nullptr;
double* products[2] = {};

}  // namespace

extern "C" SEXP hold_factor(SEXP square) {
  order = Rf_nrows(square);
  const std::size_t bytes = Rf_xlength(square) * sizeof(double);
  for (double** buffer : {&factor, &products[0], &products[1]}) check(cudaMalloc(buffer, bytes));
  check(cudaMemcpy(factor, REAL(square), bytes, cudaMemcpyHostToDevice));
  check(cublasCreate(&handle));
  return R_NilValue;
}

// The first element of the factor, multiplied by itself so many times.
extern "C" SEXP chain(SEXP count) {
  const double one = 1;
  const double zero = 0;
  const double* left = factor;
  for (int i = 0; i < Rf_asInteger(count); ++i) {
    check(cublasDgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, order, order, order, &one, left, order,
                      factor, order, &zero, products[i % 2], order));
    left = products[i % 2];
  }
  double first = 0;
  check(cudaMemcpy(&first, left, sizeof(first), cudaMemcpyDeviceToHost));
  return Rf_ScalarReal(first);
}
