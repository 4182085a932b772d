#include <algorithm>
#include <cstdint>

#include "knn/cuda/append.h"
#include "knn/cuda/prefilter_kernels.h"
#include "runtime/cuda/check.h"
#include "runtime/cuda/warp.h"

// The prefilter's kernel in half precision, on the tensor cores of compute capability 8.0 and
// later. A thread block takes one block of queries through a part of its tiles. Each of its warps
// has 64 queries by 64 references. The four warps that share references are a team. Where the
// queries stay in shared memory, the two teams do not wait for each other, so that one multiplies
// while the other appends candidates.

namespace gpustats::cuda {
namespace {

constexpr int kMinCapability = 80;
constexpr int kThreads = 8 * kWarp;
constexpr int kStages = 4;
// A thread block's tiles must repay the filling of its pipeline. Beyond that they are divided into
// this many parts, whose thread blocks run together, and so share the queries in the cache.
constexpr int kMinTilesPerPart = 16;
constexpr int kMaxParts = 16;

// kHalfTermsStep columns of one tile of points, as they lie in global memory.
struct KTile {
  uint4 elements[kHalfTermsStep / 8][kTilePoints];
};

// With 98 KiB this fits on every card of those capabilities.
struct Stages {
  KTile queries[kStages][kBlockQueries / kTilePoints];
  KTile references[kStages];
  float half_squares[kStages][kTilePoints];
};

#if __CUDA_ARCH__ >= 800

constexpr int kTeamThreads = kThreads / 2;

// A thread's scores, in the layout of mma.m16n8k16: for each 16 queries by 8 references, two
// neighbouring references of two queries that are 8 apart.
using Scores = float[4][8][4];

__device__ unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

__device__ void copy_async(uint4* to, const uint4* from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(to)), "l"(from));
}

__device__ void copy_async(KTile& to, const KTile& from) {
#pragma unroll
  for (int i = 0; i < sizeof(KTile) / sizeof(uint4); i += kThreads) {
    copy_async(to.elements[0] + i + thread_in_block(), from.elements[0] + i + thread_in_block());
  }
}

// Loads four 8 x 8 matrices. Each lane names one of their 32 rows.
__device__ void load_matrices(unsigned (&to)[4], const uint4& row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "r"(shared_address(&row))
               : "memory");
}

// to = a b + c
__device__ void multiply_add(float (&to)[4], const unsigned (&a)[4], const unsigned* b,
                             const float* c) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%10, %11, %12, %13};"
      : "=f"(to[0]), "=f"(to[1]), "=f"(to[2]), "=f"(to[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]), "f"(c[0]), "f"(c[1]),
        "f"(c[2]), "f"(c[3]));
}

__device__ int team() { return thread_in_block() / kTeamThreads; }
__device__ int first_query_of_warp() { return warp() % 4 * 64; }
__device__ int first_reference_of_warp() { return team() * 64; }

// A warp's operands for 16 terms of its scores.
struct Fragments {
  unsigned a[4][4];
  unsigned b[4][4];
};

// Copies k-tiles to the stages, ahead of the arithmetic: all those of one tile of references, and
// then of the next. If the queries have no more k-tiles than there are stages, they are copied
// once.
class Pipeline {
 public:
  __device__ Pipeline(const Search& search, Stages& stages, const std::int32_t* tiles, int count)
      : stages_(stages),
        k_tiles_(search.queries.terms / kHalfTermsStep),
        queries_(static_cast<const KTile*>(search.queries.values) +
                 std::int64_t{blockIdx.y} * (kBlockQueries / kTilePoints) * k_tiles_),
        references_(static_cast<const KTile*>(search.references.values)),
        half_squares_(search.references.half_squares),
        tiles_(tiles),
        count_(count),
        tile_(tiles[0]),
        next_tile_(tiles[count > 1 ? 1 : 0]) {
    for (int i = 0; i < kStages - 1; ++i) start_copy();
    asm volatile("cp.async.wait_group %0;" ::"n"(kStages - 2) : "memory");
    __syncthreads();
  }

  [[nodiscard]] __device__ int k_tiles() const { return k_tiles_; }
  [[nodiscard]] __device__ const float* half_squares() const {
    return stages_.half_squares[read_stage()] + first_reference_of_warp();
  }

  // Loads half of the current stage, which holds this k-tile.
  __device__ void load(Fragments& to, int k_tile, int half) const {
    const KTile& queries =
        stages_.queries[query_stage(read_stage(), k_tile)][first_query_of_warp() / kTilePoints];
    const uint4* a = queries.elements[2 * half + lane() / 16] +
                     first_query_of_warp() % kTilePoints + lane() % 16;
    const uint4* b = stages_.references[read_stage()].elements[2 * half + lane() / 8 % 2] +
                     first_reference_of_warp() + lane() / 16 * 8 + lane() % 8;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      load_matrices(to.a[i], a[16 * i]);
      load_matrices(to.b[i], b[16 * i]);
    }
  }

  // Waits for the next stage, once the current one has been loaded. It is of the first tile if
  // `is_first`.
  __device__ void advance(bool is_first) {
    start_copy();
    asm volatile("cp.async.wait_group %0;" ::"n"(kStages - 2) : "memory");
    if (is_first || k_tiles_ > kStages) {
      __syncthreads();
    } else {
      asm volatile("bar.sync %0, %1;" ::"r"(1 + team()), "n"(kTeamThreads) : "memory");
    }
  }

 private:
  [[nodiscard]] __device__ unsigned read_stage() const { return (stage_ + 1) % kStages; }
  [[nodiscard]] __device__ unsigned query_stage(unsigned stage, int k_tile) const {
    return k_tiles_ <= kStages ? static_cast<unsigned>(k_tile) : stage;
  }

  // Each team copies its own references.
  __device__ void start_copy() {
    if (slot_ < count_) {
      const int member = thread_in_block() % kTeamThreads;
      const int point = first_reference_of_warp() + member % 64;
      const KTile& from = references_[tile_ * k_tiles_ + k_tile_];
#pragma unroll
      for (int i = 0; i < 4; i += 2) {
        copy_async(stages_.references[stage_].elements[i + member / 64] + point,
                   from.elements[i + member / 64] + point);
      }
      if (slot_ == 0 || k_tiles_ > kStages) {
        KTile* to = stages_.queries[query_stage(stage_, k_tile_)];
        copy_async(to[0], queries_[k_tile_]);
        copy_async(to[1], queries_[k_tiles_ + k_tile_]);
      }
      if (k_tile_ == 0 && member < 16) {
        const int first = first_reference_of_warp() + 4 * member;
        copy_async(reinterpret_cast<uint4*>(stages_.half_squares[stage_] + first),
                   reinterpret_cast<const uint4*>(half_squares_ + tile_ * kTilePoints + first));
      }
      if (++k_tile_ == k_tiles_) {
        k_tile_ = 0;
        tile_ = next_tile_;
        if (++slot_ + 1 < count_) next_tile_ = tiles_[slot_ + 1];
      }
    }
    asm volatile("cp.async.commit_group;");
    stage_ = (stage_ + 1) % kStages;
  }

  Stages& stages_;
  int k_tiles_;
  const KTile* queries_;
  const KTile* references_;
  const float* half_squares_;
  const std::int32_t* tiles_;
  int count_;
  std::int64_t tile_;
  int next_tile_;  // read a tile ahead, so that no copy waits for it
  int slot_ = 0;
  int k_tile_ = 0;
  unsigned stage_ = 0;  // the next to be copied to
};

// Adds the fragments' products to the scores, or with kStarts to the references' -h.
template <bool kStarts>
__device__ __forceinline__ void add_products(Scores& scores, const Fragments& fragments,
                                             const float* half_squares) {
#pragma unroll
  for (int n = 0; n < 8; ++n) {
    const float2 h =
        kStarts ? reinterpret_cast<const float2*>(half_squares)[4 * n + lane() % 4] : float2{};
    const float starts[4] = {-h.x, -h.y, -h.x, -h.y};
#pragma unroll
    for (int m = 0; m < 4; ++m) {
      multiply_add(scores[m][n], fragments.a[m], fragments.b[n / 2] + n % 2 * 2,
                   kStarts ? starts : scores[m][n]);
    }
  }
}

// Adds one k-tile, whose first half is in `first`, and leaves there that of the next. Each half is
// loaded while the one before is multiplied.
template <bool kStarts>
__device__ __forceinline__ void add_k_tile(Scores& scores, Fragments& first, Pipeline& pipeline,
                                           int slot, int k_tile) {
  Fragments second;
  pipeline.load(second, k_tile, 1);
  add_products<kStarts>(scores, first, pipeline.half_squares());
  pipeline.advance(slot == 0);
  pipeline.load(first, k_tile + 1 < pipeline.k_tiles() ? k_tile + 1 : 0, 0);
  add_products<false>(scores, second, nullptr);
}

#endif

__global__ void __launch_bounds__(kThreads, 1)
    half_prefilter_kernel(const Search search, const Round round, int tiles_per_part) {
#if __CUDA_ARCH__ >= 800
  extern __shared__ uint4 shared_memory[];
  auto& stages = *reinterpret_cast<Stages*>(shared_memory);
  const int first_slot = static_cast<int>(blockIdx.x) * tiles_per_part;
  const int count = smaller(round.counts[blockIdx.y] - first_slot, tiles_per_part);
  if (count <= 0) return;
  const std::int32_t* tiles = round.tiles_of(blockIdx.y) + first_slot;
  Pipeline pipeline(search, stages, tiles, count);

  const int first_query =
      static_cast<int>(blockIdx.y) * kBlockQueries + first_query_of_warp() + lane() / 4;
  float thresholds[8];
#pragma unroll
  for (int j = 0; j < 8; ++j) thresholds[j] = search.states.thresholds[first_query + 8 * j];

  Fragments fragments;
  pipeline.load(fragments, 0, 0);
  for (int slot = 0; slot < count; ++slot) {
    const int first = tiles[slot] * kTilePoints + first_reference_of_warp() + lane() % 4 * 2;
    Scores scores;
    add_k_tile<true>(scores, fragments, pipeline, slot, 0);
    for (int k_tile = 1; k_tile < pipeline.k_tiles(); ++k_tile) {
      add_k_tile<false>(scores, fragments, pipeline, slot, k_tile);
    }
    append_passing<8, 16>(
        search, [&](int j, int i) { return scores[j / 2][i / 2][j % 2 * 2 + i % 2]; },
        [&](int j) { return thresholds[j]; }, [&](int j) { return first_query + 8 * j; },
        [&](int i) { return first + i / 2 * 8 + i % 2; });
  }
#endif
}

}  // namespace

bool prepare_half_prefilter() {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, half_prefilter_kernel), "load the GPU code");
  // A newer card may be running code that was compiled for an older one.
  if (attributes.ptxVersion < kMinCapability) return false;
  check(cudaFuncSetAttribute(reinterpret_cast<const void*>(half_prefilter_kernel),
                             cudaFuncAttributeMaxDynamicSharedMemorySize, sizeof(Stages)),
        "load the GPU code");
  return true;
}

void launch_half_prefilter(const Search& search, const Round& round, cudaStream_t stream) {
  const auto tiles_per_part =
      std::max(kMinTilesPerPart, static_cast<int>(ceil_div(round.ranks.count, kMaxParts)));
  const dim3 grid(static_cast<unsigned>(ceil_div(round.ranks.count, tiles_per_part)),
                  static_cast<unsigned>(search.queries.count / kBlockQueries));
  half_prefilter_kernel<<<grid, kThreads, sizeof(Stages), stream>>>(search, round, tiles_per_part);
  check(cudaGetLastError(), "start the filter kernel");
}

}  // namespace gpustats::cuda
