#include <cstdint>

#include "base/tile.h"
#include "hclust/cuda/kernels.h"
#include "hclust/linkage.h"
#include "runtime/cuda/check.h"
#include "runtime/cuda/warp.h"

// The clustering kernels, which make R's sequence of merges, thousands in each launch. Every slot
// belongs to one thread, and only that thread's block ever searches its row, so a merge needs just
// one grid barrier. Distances to a dead slot are set to infinity. What other blocks write is read
// with __ldcg(), which bypasses the L1 cache.

namespace gpustats::cuda {
namespace {

constexpr int kThreads = 256;
constexpr int kWarps = kThreads / kWarp;
// The loads that a thread has in flight while it searches a row.
constexpr int kArgminLoads = 16;
static_assert(kMaxMergeBlocks <= kThreads);

__device__ Link warp_min(Link link) {
  if (__all_sync(kAllLanes, static_cast<int>(link.first == Link::kNoSlot)) != 0) return link;
#pragma unroll
  for (int offset = kWarp / 2; offset > 0; offset /= 2) {
    link.keep_min({__shfl_xor_sync(kAllLanes, link.distance, offset),
                   __shfl_xor_sync(kAllLanes, link.first, offset),
                   __shfl_xor_sync(kAllLanes, link.second, offset)});
  }
  return link;
}

// Reduces each of the two links to its minimum over the block. Every thread gets the result.
__device__ NearestLinks block_min(NearestLinks own) {
  // Shared variables can have no constructor.
  alignas(Link) __shared__ unsigned char storage[sizeof(Link) * 2 * (kWarps + 1)];
  auto* links = reinterpret_cast<Link(*)[kWarps + 1]>(storage);
  own = {warp_min(own.nearest), warp_min(own.to_merged)};
  if (lane() == 0) {
    links[0][warp()] = own.nearest;
    links[1][warp()] = own.to_merged;
  }
  __syncthreads();
  if (warp() < 2) {
    const Link minimum = warp_min(lane() < kWarps ? links[warp()][lane()] : Link{});
    if (lane() == 0) links[warp()][kWarps] = minimum;
  }
  __syncthreads();
  return {links[0][kWarps], links[1][kWarps]};
}

__device__ Link block_min(const Link& link) { return block_min({link, {}}).nearest; }

__device__ double* offset_of(const HclustState& state, int lower, int higher) {
  return state.distances + TileShape{state.points, state.points, true}.offset(higher, lower);
}

// Finds the nearest slot in a row. The whole block must call it. Each distance first goes through
// `take(address, value)`, which returns the value to compare.
template <class Take>
__device__ Link row_argmin(const HclustState& state, int slot, Take take) {
  double* row = offset_of(state, slot, slot + 1);
  const int length = state.points - slot - 1;
  Link nearest;
  for (int first = thread_in_block(); first < length; first += kArgminLoads * kThreads) {
    double values[kArgminLoads];
#pragma unroll
    for (int load = 0; load < kArgminLoads; ++load) {
      const int i = first + load * kThreads;
      values[load] = i < length ? __ldcg(row + i) : kInfinity;
    }
#pragma unroll
    for (int load = 0; load < kArgminLoads; ++load) {
      const int i = first + load * kThreads;
      const double distance = i < length ? take(row + i, values[load]) : kInfinity;
      if (distance < nearest.distance) nearest = {distance, slot, slot + 1 + i};
    }
  }
  return block_min(nearest);
}

__global__ void __launch_bounds__(kThreads) preprocess_kernel(const HclustState state) {
  const int slot = static_cast<int>(blockIdx.x);
  const Link nearest = row_argmin(state, slot, [&](double* position, double distance) {
    const double preprocessed = state.linkage.preprocess(distance);
    if (preprocessed != distance) *position = preprocessed;
    return preprocessed;
  });
  if (thread_in_block() != 0) return;
  state.slots[slot] = Slot(nearest);
  if (slot == 0) {
    state.scratch->arrivals = 0;
    state.scratch->progress = {0, 0};
  }
}

// One thread's state in the merge kernel. Slots are assigned 32 at a time, to each block in turn.
// That coalesces a warp's reads of a row, and gives every block slots from all along the matrix.
class Merger {
 public:
  __device__ explicit Merger(const HclustState& state)
      : state_(state),
        first_slot_(static_cast<int>(warp() * gridDim.x + blockIdx.x) * kWarp + lane()),
        stride_(static_cast<int>(gridDim.x) * kThreads) {}

  __device__ void run(std::int64_t cycles) {
    const std::int64_t started = clock64();
    MergeProgress progress = state_.scratch->progress;
    NearestLinks own{own_nearest(), {}};
    int stalls = 0;
    for (int round = 0; progress.ended == 0; ++round) {
      const bool late = round > 0 && clock64() - started > cycles;
      NearestLinks all = grid_min(block_min(own), late, round % 2);
      if (merged_slot_ >= 0 && owns(merged_slot_)) {
        state_.slots[merged_slot_] = Slot(all.to_merged);
        state_.sizes[merged_slot_] = merged_size_;
      }
      if (paused_) break;
      all.nearest.keep_min(all.to_merged);
      if (all.nearest.is_stale()) {
        // A row argmin holds up every block. So all blocks search at once, and only when the next
        // merge depends on a stale row.
        merged_slot_ = -1;
        refresh(++stalls);
        own = {own_nearest(), {}};
        continue;
      }
      stalls = 0;
      if (is_leader()) state_.merges[progress.merge_count] = merge_of(all.nearest);
      progress.ended =
          ++progress.merge_count == state_.points - 1 || !all.nearest.is_finite() ? 1 : 0;
      if (progress.ended == 0) own = merge(all.nearest);
    }
    if (is_leader()) state_.scratch->progress = progress;
  }

 private:
  [[nodiscard]] __device__ bool owns(int slot) const { return slot % stride_ == first_slot_; }
  [[nodiscard]] __device__ bool is_leader() const { return first_slot_ == 0; }

  // The owner of the latest merged cluster may still be writing its size, so every thread keeps a
  // copy.
  [[nodiscard]] __device__ double size_of(int slot) const {
    return slot == merged_slot_ ? merged_size_ : __ldcg(state_.sizes + slot);
  }

  // The nearest link among this thread's live slots, or among its stale ones.
  [[nodiscard]] __device__ Link own_nearest(bool stale_only = false) const {
    Link nearest;
    for (int k = first_slot_; k < state_.points; k += stride_) {
      const Slot slot = state_.slots[k];
      if (stale_only ? slot.link(k).is_stale() : !slot.is_dead()) nearest.keep_min(slot.link(k));
    }
    return nearest;
  }

  [[nodiscard]] __device__ Slot search_row(int slot) const {
    return Slot(
        row_argmin(state_, slot, [](double* /*position*/, double distance) { return distance; }));
  }

  // Searches up to `rows` of the block's stale rows, those with the lowest bounds first.
  __device__ void refresh(int rows) const {
    for (; rows > 0; --rows) {
      const Link stale = block_min(own_nearest(true));
      if (!stale.is_stale()) return;
      const Slot slot = search_row(stale.first);
      if (owns(stale.first)) state_.slots[stale.first] = slot;
    }
  }

  // The grid barrier: publishes this block's minima, waits for every other block's, and returns the
  // minima over the grid. It also sets `paused_` in all blocks if the leader is `late`.
  __device__ NearestLinks grid_min(const NearestLinks& own, bool late, int turn) {
    GridScratch& scratch = *state_.scratch;
    if (thread_in_block() == 0) {
      scratch.block_minima[turn][blockIdx.x] = own;
      if (is_leader()) scratch.pause[turn] = late ? 1 : 0;
      __threadfence();
      const unsigned all_here = (atomicAdd(&scratch.arrivals, 1U) / gridDim.x + 1) * gridDim.x;
      while (*static_cast<volatile std::uint32_t*>(&scratch.arrivals) < all_here) {
      }
      __threadfence();
    }
    __syncthreads();
    const auto read = [](const Link& link) {
      return Link{__ldcg(&link.distance), __ldcg(&link.first), __ldcg(&link.second)};
    };
    NearestLinks other;
    if (threadIdx.x < gridDim.x) {
      const NearestLinks& minima = scratch.block_minima[turn][threadIdx.x];
      other = {read(minima.nearest), read(minima.to_merged)};
    }
    paused_ = __ldcg(&scratch.pause[turn]) != 0;
    return block_min(other);
  }

  // Applies a merge to this thread's slots. The merged cluster's slot stays dead until the next
  // grid barrier, which gives its nearest neighbour.
  __device__ NearestLinks merge(const Link& link) {
    const MergeInfo merged{link.distance, size_of(link.first), size_of(link.second)};
    NearestLinks own;
    for (int base = 0; base < state_.points; base += stride_) {
      update(link, merged, base + first_slot_, own);
    }
    merged_slot_ = link.first;
    merged_size_ = merged.first_size + merged.second_size;
    return own;
  }

  // Applies a merge to slot `k`. The whole block must call this, even threads whose `k` is past the
  // last slot.
  __device__ void update(const Link& link, const MergeInfo& merged, int k,
                         NearestLinks& own) const {
    const int i = link.first;
    const int j = link.second;
    if (k == i || k == j) state_.slots[k] = Slot();
    if (k == j) *offset_of(state_, i, j) = kInfinity;
    Slot slot = k < state_.points ? state_.slots[k] : Slot();
    const bool live = !slot.is_dead();
    double* first = nullptr;
    double* second = nullptr;
    double to_merged = 0;
    bool needs_argmin = false;
    if (live) {
      first = offset_of(state_, min(k, i), max(k, i));
      second = offset_of(state_, min(k, j), max(k, j));
      const double to_first = __ldcg(first);
      const double to_second = __ldcg(second);
      to_merged = state_.linkage.distance(merged, to_first, to_second, state_.sizes[k]);
      needs_argmin = k < i && slot.needs_argmin_before(to_merged, to_first, to_second);
    }
    while (__syncthreads_or(static_cast<int>(needs_argmin)) != 0) {
      const int row = block_min(needs_argmin ? Link{0, k, 0} : Link{}).first;
      const Slot found = search_row(row);
      if (row != k) continue;
      slot = found;
      needs_argmin = false;
    }
    if (!live) return;

    *first = to_merged;
    if (k < j) *second = kInfinity;
    if (k < i) {
      slot.update_before(link, to_merged);
    } else {
      slot.update_between(link);
      own.to_merged.keep_min({to_merged, i, k});
    }
    state_.slots[k] = slot;
    own.nearest.keep_min(slot.link(k));
  }

  const HclustState& state_;
  int first_slot_;
  int stride_;
  int merged_slot_ = -1;
  double merged_size_ = 0;
  bool paused_ = false;
};

__global__ void __launch_bounds__(kThreads)
    merge_kernel(const HclustState state, std::int64_t cycles) {
  Merger(state).run(cycles);
}

}  // namespace

void launch_preprocess(const HclustState& state, cudaStream_t stream) {
  preprocess_kernel<<<state.points, kThreads, 0, stream>>>(state);
  check(cudaGetLastError(), "start clustering");
}

void launch_merges(const HclustState& state, int blocks, std::int64_t cycles, cudaStream_t stream) {
  HclustState argument = state;
  void* arguments[] = {&argument, &cycles};
  const auto* kernel = reinterpret_cast<const void*>(merge_kernel);
  // Cards without cooperative launches can still run one block.
  check(blocks == 1 ? cudaLaunchKernel(kernel, 1, kThreads, arguments, 0, stream)
                    : cudaLaunchCooperativeKernel(kernel, blocks, kThreads, arguments, 0, stream),
        "start the clustering kernel");
}

}  // namespace gpustats::cuda
