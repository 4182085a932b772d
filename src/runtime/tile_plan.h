#pragma once

#include <cstdint>
#include <functional>
#include <limits>

#include "base/numeric.h"
#include "base/pairwise_problem.h"
#include "base/tile.h"

// Cuts a pairwise problem into tiles and launches that fit a budget of GPU memory. It is plain
// arithmetic, and calls no CUDA.
namespace gpustats {

// Finished tiles await their download in a ring of this many buffers, so that the device can run
// ahead of the host.
constexpr std::int64_t kTileBuffers = 4;
// Operands that are streamed have two panels each: one being read, one being filled.
constexpr std::int64_t kPanelBuffers = 2;
// CUDA's limit on the line pitch of a 2-D copy.
constexpr std::int64_t kMaxLineBytes = std::numeric_limits<std::int32_t>::max();
// With a budget of this many bytes, any kernel without ThreadScratch has a plan.
constexpr std::int64_t kMinDeviceBytes = kKiB;

// The default limit on a tile, 64 MiB. Float distances raise it a few times on a large GPU.
constexpr std::int64_t kMaxTileElements = 64 * kMiB / kBytes<double>;
constexpr std::int64_t kAnyInnerDim = std::numeric_limits<std::int64_t>::max();

constexpr const char* kRowsDoNotFit =
    "The columns are too long for the GPU memory that is free and allowed by the option "
    "`gpustats.memory`. Raise that, or use `device = \"cpu\"`.";

// The scratch memory of a kernel whose GPU threads each take whole rows of the operands. Its
// partials buffer holds 8 bytes for a counter, a second copy of the tile's rows of `left`, and then
// `bytes` for each thread.
struct ThreadScratch {
  std::int64_t bytes;  // 0 for any other kernel
  std::int64_t max_threads;
};

// What the planner needs to know of a kernel. A "term" is one element of the result at one index of
// the inner dimension.
struct KernelTraits {
  std::int64_t partials_bytes;    // per element, kept between launches on the same tile
  std::int64_t strip_columns;     // the narrowest tile on which the kernel runs at full speed
  std::int64_t filling_elements;  // a launch on fewer elements takes no less time
  double launch_terms;            // the maximum number of terms in one launch
  ThreadScratch thread_scratch{};
  std::int64_t max_elements = kMaxTileElements;  // per tile
  std::int64_t max_inner_dim = kAnyInnerDim;     // per launch
};

// How a problem is cut to fit a device: into tiles, and each tile into launches along the inner
// dimension.
struct TilePlan {
  Tiling tiling;
  std::int64_t launch_inner_dim;
  bool resident;  // whether the operands are uploaded once and kept, or streamed in panels
  std::int64_t left_bytes;   // 0 for an operand that is on the device already
  std::int64_t right_bytes;  // likewise, and where `right` shares the resident copy of `left`
  std::int64_t partials_bytes;
  std::int64_t tile_buffers;
  std::int64_t tile_bytes;
  std::int64_t threads;  // GPU threads that have ThreadScratch

  [[nodiscard]] std::int64_t device_bytes() const {
    return left_bytes + right_bytes + partials_bytes + tile_buffers * tile_bytes;
  }

  // Visits the tiles that are not empty, in order. The last thread blocks of a launch leave most of
  // the device idle, so the strips of a triangle grow wider as they get shorter, to make fewer
  // launches.
  void for_each_tile(const std::function<void(const Tile&)>& visit) const;
};

// Returns a plan whose device_bytes() is within `budget`, or throws Failure::memory.
TilePlan make_tile_plan(const PairwiseProblem& problem, const KernelTraits& traits,
                        std::int64_t budget);

}  // namespace gpustats
