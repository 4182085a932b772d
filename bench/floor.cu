// What the hardware allows, measured with none of the package's code. For .Call().

#define R_NO_REMAP
#include <Rinternals.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <thread>
#include <vector>

namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20;
constexpr std::size_t kSmallPage = 4096;
constexpr std::size_t kPinnedBytes = 128 * kHugePage;
constexpr int kChains = 16;
constexpr int kSteps = 1 << 14;

void check(cudaError_t status) {
  if (status != cudaSuccess) Rf_error("%s", cudaGetErrorString(status));
}

char* pinned() {
  static void* memory = nullptr;
  if (memory == nullptr) check(cudaMallocHost(&memory, kPinnedBytes));
  return static_cast<char*>(memory);
}

__global__ void multiply_add(double* out, double factor) {
  double chains[kChains];
  for (int i = 0; i < kChains; ++i) chains[i] = threadIdx.x + i;
  for (int step = 0; step < kSteps; ++step) {
    for (double& chain : chains) chain = fma(chain, factor, factor);
  }
  double sum = 0;
  for (const double chain : chains) sum += chain;
  out[threadIdx.x] = sum;
}

template <class Action>
double best_seconds(Action action) {
  double best = 1e9;
  for (int i = 0; i < 5; ++i) {
    const auto start = std::chrono::steady_clock::now();
    action();
    check(cudaDeviceSynchronize());
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    best = std::min(best, taken.count());
  }
  return best;
}

struct Span {
  char* start;
  std::size_t bytes;
  bool is_result;
};

// Cuts a vector at the huge pages' boundaries.
void add_spans(SEXP vector, bool is_result, std::vector<Span>& spans) {
  auto* start = static_cast<char*>(const_cast<void*>(DATAPTR_RO(vector)));
  const char* end = start + Rf_xlength(vector) * (TYPEOF(vector) == REALSXP ? 8 : 4);
  while (start < end) {
    const std::size_t to_boundary = kHugePage - reinterpret_cast<std::uintptr_t>(start) % kHugePage;
    spans.push_back({start, std::min<std::size_t>(to_boundary, end - start), is_result});
    start += spans.back().bytes;
  }
}

}  // namespace

extern "C" SEXP create_context() {
  check(cudaFree(nullptr));
  return R_NilValue;
}

// In a second: FP64 instructions, pinned bytes up, and pinned bytes down.
extern "C" SEXP device_rates() {
  constexpr int kBlocks = 8192;
  constexpr int kThreads = 256;
  char* host = pinned();
  double* device = nullptr;
  check(cudaMalloc(&device, kPinnedBytes));
  SEXP rates = Rf_allocVector(REALSXP, 3);
  REAL(rates)
  [0] = 1.0 * kBlocks * kThreads * kChains * kSteps /
        best_seconds([&] { multiply_add<<<kBlocks, kThreads>>>(device, 0.5); });
  REAL(rates)
  [1] = kPinnedBytes / best_seconds([&] {
          check(cudaMemcpy(device, host, kPinnedBytes, cudaMemcpyHostToDevice));
        });
  REAL(rates)
  [2] = kPinnedBytes / best_seconds([&] {
          check(cudaMemcpy(host, device, kPinnedBytes, cudaMemcpyDeviceToHost));
        });
  check(cudaFree(device));
  return rates;
}

// Copies the inputs into pinned memory, and allocates and first touches an R vector in huge pages.
extern "C" SEXP host_share(SEXP inputs, SEXP result_length, SEXP thread_count) {
  char* buffers = pinned();
  SEXP result = Rf_allocVector(REALSXP, static_cast<R_xlen_t>(Rf_asReal(result_length)));
  std::vector<Span> spans;
  for (R_xlen_t i = 0; i < Rf_xlength(inputs); ++i) add_spans(VECTOR_ELT(inputs, i), false, spans);
  const std::size_t first_whole_page = spans.size() + 1;
  add_spans(result, true, spans);
  if (first_whole_page < spans.size()) {
    madvise(spans[first_whole_page].start, (spans.size() - first_whole_page - 1) * kHugePage,
            MADV_HUGEPAGE);
  }

  std::atomic<std::size_t> next{0};
  std::vector<std::thread> threads(Rf_asInteger(thread_count));
  for (std::size_t thread = 0; thread < threads.size(); ++thread) {
    threads[thread] = std::thread([&, buffer = buffers + thread * kHugePage % kPinnedBytes] {
      for (std::size_t i = next++; i < spans.size(); i = next++) {
        const Span span = spans[i];
        if (!span.is_result) std::memcpy(buffer, span.start, span.bytes);
        for (std::size_t at = 0; span.is_result && at < span.bytes; at += kSmallPage) {
          span.start[at] = 0;
        }
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  return result;
}
