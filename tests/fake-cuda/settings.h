#pragma once

#include <cstdlib>
#include <string>

// Tests set up the fakes through environment variables.
inline std::string setting(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets one
  return value == nullptr ? otherwise : value;
}
