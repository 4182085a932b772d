#include "r_views.h"

namespace gpustats::r {

MatrixView view_of(SEXP x, std::int64_t rows, std::int64_t columns) {
  require_input(TYPEOF(x) == REALSXP || TYPEOF(x) == INTSXP || TYPEOF(x) == LGLSXP, "numbers");
  require_input(rows >= 0 && columns >= 0 && (columns == 0 || rows <= Rf_xlength(x) / columns),
                "as many values as the dimensions call for");
  const void* data = nullptr;
  // An ALTREP vector may allocate here, and so fail.
  Rcpp::unwindProtect([&] {
    data = DATAPTR_RO(x);
    return R_NilValue;
  });
  const DType dtype = TYPEOF(x) == REALSXP ? DType::float64 : DType::int32;
  return {data, rows, columns, rows, dtype, Order::by_column, MemorySpace::host};
}

MatrixView matrix_of(SEXP x) {
  if (TYPEOF(x) == VECSXP) return array_of(x).view();
  require_input(Rf_isMatrix(x) == TRUE, "a matrix");
  return view_of(x, Rf_nrows(x), Rf_ncols(x));
}

void LateOutputs::operator()(const char* name, DType dtype, std::int64_t size, void** data) const {
  if (outputs_.size() == 0) outputs_ = allocate_(static_cast<double>(size));
  *data = dtype == DType::float64 ? static_cast<void*>(output_of<double>(outputs_[name], size).data)
                                  : output_of<std::int32_t>(outputs_[name], size).data;
}

Range range_of(const std::vector<double>& range, std::int64_t columns) {
  require_input(range.size() == 2 && 0 <= range[0] && range[0] <= range[1] &&
                    range[1] <= static_cast<double>(columns),
                "a range within the result");
  return {static_cast<std::int64_t>(range[0]), static_cast<std::int64_t>(range[1] - range[0])};
}

Array array_of(const Rcpp::List& handle) {
  SEXP pointer = handle["pointer"];
  const Rcpp::NumericVector dim = handle["dim"];
  require_input(dim.size() == 2 && dim[0] >= 0 && dim[1] >= 0, "a matrix");
  const Allocation* allocation =
      TYPEOF(pointer) == EXTPTRSXP ? Rcpp::XPtr<Allocation>(pointer).get() : nullptr;
  require_input(dim[0] * dim[1] <=
                    (allocation == nullptr ? 0 : static_cast<double>(allocation->buffer.size())),
                "as many values on the GPU as the dimensions call for");
  return {allocation == nullptr ? nullptr : allocation->buffer.data<double>(),
          static_cast<std::int64_t>(dim[0]), static_cast<std::int64_t>(dim[1])};
}

}  // namespace gpustats::r
