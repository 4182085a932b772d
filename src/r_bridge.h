#pragma once

#include <Rcpp.h>

#include <functional>
#include <string>

#include "core/cuda_library.h"

namespace gpustats::r {

// Runs the body of an entry point. When it has unwound, a failure is raised as a classed R error
// of `call`. R code that a running body lets in, such as a handler, cannot start a second one.
void guarded(SEXP call, const std::function<void()>& body);

// The library is opened once, and `path` is ignored from then on.
CudaLibrary& cuda_library(const std::string& path);
// Null until cuda_library() has succeeded.
CudaLibrary* opened_cuda_library();

}  // namespace gpustats::r
