#pragma once

#include <Rcpp.h>

#include "linalg/array_op.h"

// R holds an Array as list(pointer, dim), where `pointer` owns the memory, or is NULL for none.

namespace gpustats::r {

Array array_of(const Rcpp::List& handle);

}  // namespace gpustats::r
