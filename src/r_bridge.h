#pragma once

#include <Rcpp.h>

#include <algorithm>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>

#include "runtime/callback.h"
#include "runtime/cuda_library.h"

// What every entry point shares: the translation of C++ exceptions into R errors, checks of
// arguments, and the loaded CUDA library.

namespace gpustats::r {

// Runs the body of an entry point. If it throws, a classed R error of `call` is raised once the
// stack has unwound. It is not re-entrant: R code that runs during a body, such as a condition
// handler, gets an error if it starts another.
void guarded(SEXP call, const std::function<void()>& body);

// Raises a classed R error unless the condition holds. It checks what the package's R code passes
// to an entry point, and so fails only on a bug there, or on an object whose methods misdescribe
// it.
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

// Where the Callbacks of the running body keep their exceptions, which guarded() then raises.
FirstException& callback_errors();

// Empty until open_cuda_library_cpp() has succeeded.
std::optional<CudaLibrary>& cuda_library();

}  // namespace gpustats::r
