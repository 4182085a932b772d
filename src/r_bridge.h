#pragma once

#include <Rcpp.h>

#include <functional>
#include <optional>

#include "runtime/cuda_library.h"

namespace gpustats::r {

// Runs the body of an entry point. When it has unwound, a failure is raised as a classed R error
// of `call`. R code that a running body lets in, such as a handler, cannot start a second one.
void guarded(SEXP call, const std::function<void()>& body);

// Raises a classed R error unless the condition holds. It is for what R code hands to an entry
// point, and so fails only on a fault of ours, or on an object whose methods misdescribe it.
void require_input(bool condition, const char* expected);

// Empty until open_cuda_library_cpp() has succeeded.
std::optional<CudaLibrary>& cuda_library();

}  // namespace gpustats::r
