#pragma once

#include <cstdint>
#include <functional>
#include <limits>

#include "base/numeric.h"
#include "base/pairwise_problem.h"
#include "base/tile.h"

namespace gpustats {

// Finished tiles wait in this many buffers, so that the device can run ahead of the host.
constexpr std::int64_t kTileBuffers = 4;
// Operands that are streamed have two panels each: one being read, one being filled.
constexpr std::int64_t kPanelBuffers = 2;
// CUDA's limit on the line pitch of a 2-D copy.
constexpr std::int64_t kMaxLineBytes = std::numeric_limits<std::int32_t>::max();
// With this many bytes, any job has a plan.
constexpr std::int64_t kMinDeviceBytes = kKiB;

constexpr std::int64_t kMaxTileElements = 64 * kMiB / kBytes<double>;
constexpr std::int64_t kAnyInnerDim = std::numeric_limits<std::int64_t>::max();

constexpr const char* kRowsDoNotFit =
    "The columns are too long for the GPU memory that is free and allowed by the option "
    "`gpustats.memory`. Raise that, or use `device = \"cpu\"`.";

// For an operation whose threads each take whole rows. Its carry holds a word for a counter, a
// second copy of the tile's rows of `left`, and then these bytes for each worker.
struct ThreadScratch {
  std::int64_t bytes;  // 0 for any other operation
  std::int64_t max_threads;
};

// What an operation asks of a device.
struct KernelTraits {
  std::int64_t partials_bytes;    // for each cell, between launches on the same tile
  std::int64_t strip_columns;     // the narrowest tile on which its kernel runs at full speed
  std::int64_t filling_elements;  // a launch on fewer cells takes no less time
  double launch_terms;            // the most cells times columns in one launch
  ThreadScratch thread_scratch{};
  std::int64_t max_elements = kMaxTileElements;  // in a tile
  std::int64_t max_inner_dim = kAnyInnerDim;     // of a launch
};

// How a job is cut to fit a device: into tiles, and each tile into launches along the depth.
struct TilePlan {
  Tiling tiling;
  std::int64_t launch_inner_dim;
  bool resident;  // whether the operands are uploaded once and kept, or streamed in panels
  std::int64_t left_bytes;   // 0 for an operand that is on the device already
  std::int64_t right_bytes;  // likewise, and where `right` shares the resident copy of `left`
  std::int64_t partials_bytes;
  std::int64_t tile_buffers;
  std::int64_t tile_bytes;
  std::int64_t threads;

  [[nodiscard]] std::int64_t device_bytes() const {
    return left_bytes + right_bytes + partials_bytes + tile_buffers * tile_bytes;
  }

  // Visits the tiles that have cells, in order. The last blocks of a launch leave most of the
  // device idle, so the strips of a triangle grow wider as they get shorter, and make fewer
  // launches.
  void for_each_tile(const std::function<void(const Tile&)>& visit) const;
};

// A plan whose device_bytes() is within `budget`.
TilePlan make_tile_plan(const PairwiseProblem& job, const KernelTraits& traits,
                        std::int64_t budget);

}  // namespace gpustats
