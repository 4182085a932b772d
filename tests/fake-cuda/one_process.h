#pragma once

#include <unistd.h>

#include <cstdlib>

// CUDA misbehaves in a child that was forked after its first use. A fake makes that plain.
inline void abort_if_forked() {
  static const auto first_user = getpid();
  if (getpid() != first_user) std::abort();
}
