#pragma once

#include <cstdint>

#include "runtime/call.h"
#include "runtime/task_group.h"

// MinGW misaligns the stack slots of wide vectors (GCC bug 54412). They are safe only where
// `configure` has had the assembler turn every aligned move into an unaligned one.
#if defined(__x86_64__) && (!defined(_WIN32) || defined(GPUSTATS_UNALIGNED_MOVES))
#define GPUSTATS_X86_KERNELS
#endif

namespace gpustats::cpu {

// Tile edges are multiples of this, which every kernel's register block divides.
constexpr std::int64_t kEdgeStep = 48;
// Columns packed at a time: the slice of them that a register block reuses fits in the L1 cache.
constexpr std::int64_t kKTileSize = 256;
// Sums for each cell, counting the one for dropped columns.
constexpr std::int64_t kMaxPlanes = 3;

// One thread's room for a tile. Each part starts on a cache line.
struct Scratch {
  void* left;
  void* right;
  void* planes;
  double* column;
};

struct TileWork {
  Tile tile;
  Scratch scratch;
  Sink& sink;
  TaskGroup& tasks;
};

// One instruction set's kernels. Each finishes a tile and says whether all it read was finite.
struct Kernels {
  const char* name;
  bool (*distances)(const DistanceJob& job, bool floats_are_exact, const TileWork& work);
  bool (*product)(const PairwiseProblem& job, const TileWork& work);
};

extern const Kernels kPortableKernels;
#ifdef GPUSTATS_X86_KERNELS
extern const Kernels kAvx2Kernels;
extern const Kernels kAvx512Kernels;
#endif

}  // namespace gpustats::cpu
