#include <algorithm>
#include <cstdint>

#include "r_views.h"

// Altrep.h needs R's types, which the header above declares.
#include <R_ext/Altrep.h>

// A matrix that is an ALTREP view of a data frame's columns. Its data1 is the list of columns. Code
// that asks for its data pointer gets a contiguous copy, which is kept in data2.

namespace gpustats::r {
namespace {

R_xlen_t frame_rows(SEXP frame) { return XLENGTH(VECTOR_ELT(R_altrep_data1(frame), 0)); }
R_xlen_t frame_length(SEXP frame) { return frame_rows(frame) * XLENGTH(R_altrep_data1(frame)); }

double frame_element(SEXP frame, R_xlen_t i) {
  if (R_altrep_data2(frame) != R_NilValue) return REAL(R_altrep_data2(frame))[i];
  return REAL_ELT(VECTOR_ELT(R_altrep_data1(frame), i / frame_rows(frame)), i % frame_rows(frame));
}

// R may long-jump out of here, so nothing has a destructor.
void* frame_data(SEXP frame, Rboolean /*writeable*/) {
  if (R_altrep_data2(frame) == R_NilValue) {
    SEXP copy = PROTECT(Rf_allocVector(REALSXP, frame_length(frame)));
    const R_xlen_t rows = frame_rows(frame);
    for (R_xlen_t j = 0; j < XLENGTH(R_altrep_data1(frame)); ++j) {
      std::copy_n(REAL_RO(VECTOR_ELT(R_altrep_data1(frame), j)), rows, REAL(copy) + j * rows);
    }
    R_set_altrep_data2(frame, copy);
    UNPROTECT(1);
  }
  return REAL(R_altrep_data2(frame));
}

R_altrep_class_t frame_class() {
  static const R_altrep_class_t made = [] {
    const R_altrep_class_t type = R_make_altreal_class("frame_columns", "gpustats", nullptr);
    R_set_altrep_Length_method(type, frame_length);
    R_set_altreal_Elt_method(type, frame_element);
    R_set_altvec_Dataptr_method(type, frame_data);
    return type;
  }();
  return made;
}

}  // namespace

bool is_frame_matrix(SEXP x) {
  return R_altrep_inherits(x, frame_class()) == TRUE && R_altrep_data2(x) == R_NilValue;
}

MatrixView matrix_or_frame_of(SEXP x) {
  if (!is_frame_matrix(x)) return matrix_of(x);
  SEXP columns = R_altrep_data1(x);
  const R_xlen_t count = XLENGTH(columns);
  // R frees this memory when the entry point returns.
  const double** pointers = nullptr;
  Rcpp::unwindProtect([&] {
    pointers = reinterpret_cast<const double**>(R_alloc(count, sizeof(const double*)));
    for (R_xlen_t j = 0; j < count; ++j) pointers[j] = REAL_RO(VECTOR_ELT(columns, j));
    return R_NilValue;
  });
  return frame_view(pointers, frame_rows(x), count);
}

}  // namespace gpustats::r

// The matrix of a list of `columns`, or NULL unless they are all doubles of one length above 0,
// with no class and no dim.
// [[Rcpp::export(rng = false)]]
SEXP frame_matrix_cpp(SEXP columns, SEXP dimnames) {
  const R_xlen_t count = TYPEOF(columns) == VECSXP ? XLENGTH(columns) : 0;
  const R_xlen_t rows = count == 0 ? 0 : Rf_xlength(VECTOR_ELT(columns, 0));
  if (rows == 0 || rows > INT32_MAX || count > INT32_MAX) return R_NilValue;
  for (R_xlen_t j = 0; j < count; ++j) {
    SEXP column = VECTOR_ELT(columns, j);
    if (TYPEOF(column) != REALSXP || XLENGTH(column) != rows || Rf_isObject(column) == TRUE ||
        Rf_isArray(column) == TRUE) {
      return R_NilValue;
    }
  }
  SEXP frame = PROTECT(R_new_altrep(gpustats::r::frame_class(), columns, R_NilValue));
  SEXP dim = PROTECT(Rf_allocVector(INTSXP, 2));
  INTEGER(dim)[0] = static_cast<int>(rows);
  INTEGER(dim)[1] = static_cast<int>(count);
  Rf_setAttrib(frame, R_DimSymbol, dim);
  Rf_setAttrib(frame, R_DimNamesSymbol, dimnames);
  UNPROTECT(2);
  return frame;
}
