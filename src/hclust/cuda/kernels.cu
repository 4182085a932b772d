#include <cstdint>

#include "base/tile.h"
#include "hclust/cuda/kernels.h"
#include "hclust/linkage.h"
#include "runtime/cuda/check.h"
#include "runtime/cuda/warp.h"

// R's sequence of merges, thousands to a launch. Every slot belongs to one thread, and only that
// thread's block ever scans its row, so the blocks meet just once a merge. Distances to a slot
// that is gone are set to infinity. What other blocks write is read past the L1 cache.

namespace gpustats::cuda {
namespace {

constexpr int kThreads = 256;
constexpr int kWarps = kThreads / kWarp;
// The loads that a thread has in flight while it scans a row.
constexpr int kScanLoads = 16;
static_assert(kMostMergeBlocks <= kThreads);

__device__ Link least_in_warp(Link link) {
  if (__all_sync(kAllLanes, static_cast<int>(link.first == Link::kNobody)) != 0) return link;
#pragma unroll
  for (int gap = kWarp / 2; gap > 0; gap /= 2) {
    link.lower_to({__shfl_xor_sync(kAllLanes, link.distance, gap),
                   __shfl_xor_sync(kAllLanes, link.first, gap),
                   __shfl_xor_sync(kAllLanes, link.second, gap)});
  }
  return link;
}

// The least of each link over the block, for every thread.
__device__ Offer least_in_block(Offer offer) {
  // Shared variables can have no constructor.
  alignas(Link) __shared__ unsigned char storage[sizeof(Link) * 2 * (kWarps + 1)];
  auto* links = reinterpret_cast<Link(*)[kWarps + 1]>(storage);
  offer = {least_in_warp(offer.nearest), least_in_warp(offer.to_union)};
  if (lane() == 0) {
    links[0][warp()] = offer.nearest;
    links[1][warp()] = offer.to_union;
  }
  __syncthreads();
  if (warp() < 2) {
    const Link least = least_in_warp(lane() < kWarps ? links[warp()][lane()] : Link{});
    if (lane() == 0) links[warp()][kWarps] = least;
  }
  __syncthreads();
  return {links[0][kWarps], links[1][kWarps]};
}

__device__ Link least_in_block(const Link& link) { return least_in_block({link, {}}).nearest; }

__device__ double* place_of(const Forest& forest, int lower, int higher) {
  return forest.distances + Cells{forest.points, forest.points, true}.offset(higher, lower);
}

// The nearest slot in a row, by the whole block. Each distance goes through `take(place, value)`.
template <class Take>
__device__ Link scan(const Forest& forest, int slot, Take take) {
  double* row = place_of(forest, slot, slot + 1);
  const int length = forest.points - slot - 1;
  Link nearest;
  for (int first = thread_in_block(); first < length; first += kScanLoads * kThreads) {
    double values[kScanLoads];
#pragma unroll
    for (int load = 0; load < kScanLoads; ++load) {
      const int i = first + load * kThreads;
      values[load] = i < length ? __ldcg(row + i) : kInfinity;
    }
#pragma unroll
    for (int load = 0; load < kScanLoads; ++load) {
      const int i = first + load * kThreads;
      const double distance = i < length ? take(row + i, values[load]) : kInfinity;
      if (distance < nearest.distance) nearest = {distance, slot, slot + 1 + i};
    }
  }
  return least_in_block(nearest);
}

__global__ void __launch_bounds__(kThreads) admit_kernel(const Forest forest) {
  const int slot = static_cast<int>(blockIdx.x);
  const Link nearest = scan(forest, slot, [&](double* place, double distance) {
    const double admitted = forest.linkage.admit(distance);
    if (admitted != distance) *place = admitted;
    return admitted;
  });
  if (thread_in_block() != 0) return;
  forest.slots[slot] = Slot(nearest);
  if (slot == 0) {
    forest.board->arrivals = 0;
    forest.board->progress = {0, 0};
  }
}

// One thread's part. Its slots are dealt out a warp's worth at a time, which keeps a warp's reads
// of a row together and gives every block slots from all along the matrix.
class Merger {
 public:
  __device__ explicit Merger(const Forest& forest)
      : forest_(forest),
        first_slot_(static_cast<int>(warp() * gridDim.x + blockIdx.x) * kWarp + lane()),
        stride_(static_cast<int>(gridDim.x) * kThreads) {}

  __device__ void run(std::int64_t cycles) {
    const std::int64_t started = clock64();
    MergeProgress progress = forest_.board->progress;
    Offer own{own_nearest(), {}};
    int stalls = 0;
    for (int round = 0; progress.ended == 0; ++round) {
      const bool late = round > 0 && clock64() - started > cycles;
      Offer all = exchange(least_in_block(own), late, round % 2);
      if (union_slot_ >= 0 && owns(union_slot_)) {
        forest_.slots[union_slot_] = Slot(all.to_union);
        forest_.sizes[union_slot_] = union_size_;
      }
      if (paused_) break;
      all.nearest.lower_to(all.to_union);
      if (all.nearest.is_stale()) {
        // A scan holds up every block, so all scan together, and only when the next merge needs
        // one.
        union_slot_ = -1;
        refresh(++stalls);
        own = {own_nearest(), {}};
        continue;
      }
      stalls = 0;
      if (leads()) forest_.merges[progress.steps] = merge_of(all.nearest);
      progress.ended = ++progress.steps == forest_.points - 1 || !all.nearest.is_finite() ? 1 : 0;
      if (progress.ended == 0) own = merge(all.nearest);
    }
    if (leads()) forest_.board->progress = progress;
  }

 private:
  [[nodiscard]] __device__ bool owns(int slot) const { return slot % stride_ == first_slot_; }
  [[nodiscard]] __device__ bool leads() const { return first_slot_ == 0; }

  // The latest union's size is being written just now, so all keep it for themselves.
  [[nodiscard]] __device__ double size_of(int slot) const {
    return slot == union_slot_ ? union_size_ : __ldcg(forest_.sizes + slot);
  }

  [[nodiscard]] __device__ Link own_nearest(bool stale_only = false) const {
    Link nearest;
    for (int k = first_slot_; k < forest_.points; k += stride_) {
      const Slot slot = forest_.slots[k];
      if (stale_only ? slot.link(k).is_stale() : !slot.is_gone()) nearest.lower_to(slot.link(k));
    }
    return nearest;
  }

  [[nodiscard]] __device__ Slot scanned(int slot) const {
    return Slot(scan(forest_, slot, [](double* /*place*/, double distance) { return distance; }));
  }

  // Scans up to this many of the block's stale rows, from the one that could be nearest.
  __device__ void refresh(int rows) const {
    for (; rows > 0; --rows) {
      const Link stale = least_in_block(own_nearest(true));
      if (!stale.is_stale()) return;
      const Slot slot = scanned(stale.first);
      if (owns(stale.first)) forest_.slots[stale.first] = slot;
    }
  }

  // Waits for every block's offer, and returns the least.
  __device__ Offer exchange(const Offer& offer, bool late, int turn) {
    MergeBoard& board = *forest_.board;
    if (thread_in_block() == 0) {
      board.offers[turn][blockIdx.x] = offer;
      if (leads()) board.pause[turn] = late ? 1 : 0;
      __threadfence();
      const unsigned all_here = (atomicAdd(&board.arrivals, 1U) / gridDim.x + 1) * gridDim.x;
      while (*static_cast<volatile std::uint32_t*>(&board.arrivals) < all_here) {
      }
      __threadfence();
    }
    __syncthreads();
    const auto read = [](const Link& link) {
      return Link{__ldcg(&link.distance), __ldcg(&link.first), __ldcg(&link.second)};
    };
    Offer other;
    if (threadIdx.x < gridDim.x) {
      const Offer& posted = board.offers[turn][threadIdx.x];
      other = {read(posted.nearest), read(posted.to_union)};
    }
    paused_ = __ldcg(&board.pause[turn]) != 0;
    return least_in_block(other);
  }

  // Brings this thread's slots up to date. The union's slot is gone until the next exchange.
  __device__ Offer merge(const Link& link) {
    const Union merged{link.distance, size_of(link.first), size_of(link.second)};
    Offer own;
    for (int base = 0; base < forest_.points; base += stride_) {
      update(link, merged, base + first_slot_, own);
    }
    union_slot_ = link.first;
    union_size_ = merged.first_size + merged.second_size;
    return own;
  }

  // The whole block calls this together, whether or not each `k` is a slot.
  __device__ void update(const Link& link, const Union& merged, int k, Offer& own) const {
    const int i = link.first;
    const int j = link.second;
    if (k == i || k == j) forest_.slots[k] = Slot();
    if (k == j) *place_of(forest_, i, j) = kInfinity;
    Slot slot = k < forest_.points ? forest_.slots[k] : Slot();
    const bool live = !slot.is_gone();
    double* first = nullptr;
    double* second = nullptr;
    double to_union = 0;
    bool needs_scan = false;
    if (live) {
      first = place_of(forest_, min(k, i), max(k, i));
      second = place_of(forest_, min(k, j), max(k, j));
      const double to_first = __ldcg(first);
      const double to_second = __ldcg(second);
      to_union = forest_.linkage.distance(merged, to_first, to_second, forest_.sizes[k]);
      needs_scan = k < i && slot.needs_scan_before(to_union, to_first, to_second);
    }
    while (__syncthreads_or(static_cast<int>(needs_scan)) != 0) {
      const int row = least_in_block(needs_scan ? Link{0, k, 0} : Link{}).first;
      const Slot found = scanned(row);
      if (row != k) continue;
      slot = found;
      needs_scan = false;
    }
    if (!live) return;

    *first = to_union;
    if (k < j) *second = kInfinity;
    if (k < i) {
      slot.see_union(link, to_union);
    } else {
      slot.see_loss(link);
      own.to_union.lower_to({to_union, i, k});
    }
    forest_.slots[k] = slot;
    own.nearest.lower_to(slot.link(k));
  }

  const Forest& forest_;
  int first_slot_;
  int stride_;
  int union_slot_ = -1;
  double union_size_ = 0;
  bool paused_ = false;
};

__global__ void __launch_bounds__(kThreads) merge_kernel(const Forest forest, std::int64_t cycles) {
  Merger(forest).run(cycles);
}

}  // namespace

void launch_admit(const Forest& forest, cudaStream_t stream) {
  admit_kernel<<<forest.points, kThreads, 0, stream>>>(forest);
  check(cudaGetLastError(), "start clustering");
}

void launch_merges(const Forest& forest, int blocks, std::int64_t cycles, cudaStream_t stream) {
  Forest argument = forest;
  void* arguments[] = {&argument, &cycles};
  const auto* kernel = reinterpret_cast<const void*>(merge_kernel);
  // Cards without cooperative launches can still run one block.
  check(blocks == 1 ? cudaLaunchKernel(kernel, 1, kThreads, arguments, 0, stream)
                    : cudaLaunchCooperativeKernel(kernel, blocks, kThreads, arguments, 0, stream),
        "start the clustering kernel");
}

}  // namespace gpustats::cuda
