#pragma once

// A thread's position in its warp and its one-dimensional thread block. Only .cu files may include
// this.

namespace gpustats::cuda {

constexpr int kWarp = 32;
constexpr unsigned kAllLanes = 0xffffffffU;

__device__ inline int thread_in_block() { return static_cast<int>(threadIdx.x); }
__device__ inline int lane() { return thread_in_block() % kWarp; }
__device__ inline int warp() { return thread_in_block() / kWarp; }

}  // namespace gpustats::cuda
