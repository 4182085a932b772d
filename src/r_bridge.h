#pragma once

#include <Rcpp.h>

#include <algorithm>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>

#include "runtime/cuda_library.h"

namespace gpustats::r {

// Runs the body of an entry point. When it has unwound, a failure is raised as a classed R error
// of `call`. R code that a running body lets in, such as a handler, cannot start a second one.
void guarded(SEXP call, const std::function<void()>& body);

// Raises a classed R error unless the condition holds. It is for what R code hands to an entry
// point, and so fails only on a fault of ours, or on an object whose methods misdescribe it.
void require_input(bool condition, const char* expected);

// The value that has this name, for an enum that R passes by name.
template <class Enum>
Enum enum_named(const std::string& name,
                std::initializer_list<std::pair<const char*, Enum>> values) {
  const auto* found = std::find_if(values.begin(), values.end(),
                                   [&](const auto& value) { return name == value.first; });
  require_input(found != values.end(), "a name that it knows");
  return found->second;
}

// For the Callbacks of the running body. What one of them throws, guarded() raises.
FirstException& callback_errors();

// Empty until open_cuda_library_cpp() has succeeded.
std::optional<CudaLibrary>& cuda_library();

}  // namespace gpustats::r
