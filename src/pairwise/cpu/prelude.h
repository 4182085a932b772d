#pragma once

// All that tile_loop.h includes and that must stay compiled for any processor. A kernel file
// includes this first, then turns its instruction set on, and only then includes tile_loop.h.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/error.h"
#include "pairwise/cpu/kernels.h"

#ifdef GPUSTATS_X86_KERNELS
#include <immintrin.h>
#endif

#define GPUSTATS_PRAGMA(text) _Pragma(#text)
#ifdef __clang__
#define GPUSTATS_BEGIN_TARGET(features) \
  GPUSTATS_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define GPUSTATS_END_TARGET GPUSTATS_PRAGMA(clang attribute pop)
#else
#define GPUSTATS_BEGIN_TARGET(features) \
  GPUSTATS_PRAGMA(GCC push_options) GPUSTATS_PRAGMA(GCC target(features))
#define GPUSTATS_END_TARGET GPUSTATS_PRAGMA(GCC pop_options)
#endif
