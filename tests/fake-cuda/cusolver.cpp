// cuSOLVER's factorisations, by the system's LAPACK. Floats are widened, and rounded again.
//   FAKE_CUDA_PLAN_STATUS  what a query for workspace returns
//   FAKE_CUDA_NO_INFO      if set, potrf does not say that it has failed
//   FAKE_CUDA_MOST_SIDES   getrs fails on more right-hand sides, as if a watchdog had ended it

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "base/portability.h"
#include "settings.h"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void dgeqrf_(const int*, const int*, double*, const int*, double*, double*, const int*, int*);
void dgetrf_(const int*, const int*, double*, const int*, int*, int*);
void dgetrs_(const char*, const int*, const int*, double*, const int*, int*, double*, const int*,
             int*, std::size_t);
void dpotrf_(const char*, const int*, double*, const int*, int*, std::size_t);
void dsyev_(const char*, const char*, const int*, double*, const int*, double*, double*, const int*,
            int*, std::size_t, std::size_t);
void dgesvd_(const char*, const char*, const int*, const int*, double*, const int*, double*,
             double*, const int*, double*, const int*, double*, const int*, int*, std::size_t,
             std::size_t);
}

namespace {

using Size = std::int64_t;
constexpr int kFloats = 0;  // CUDA_R_32F

// An argument as doubles, which are written back at the end of the call.
class Values : public std::vector<double> {
 public:
  Values(int type, void* data, Size count) : type_(type), data_(data) {
    if (type == kFloats) {
      assign(static_cast<float*>(data), static_cast<float*>(data) + count);
    } else {
      assign(static_cast<double*>(data), static_cast<double*>(data) + count);
    }
  }
  ~Values() {
    if (type_ == kFloats) {
      std::copy(begin(), end(), static_cast<float*>(data_));
    } else {
      std::copy(begin(), end(), static_cast<double*>(data_));
    }
  }

 private:
  int type_;
  void* data_;
};

struct Work {
  explicit Work(Size order) : size(64 * static_cast<int>(order)), values(size) {}
  int size;
  std::vector<double> values;
};

int ask_for(std::size_t* device_bytes, std::size_t* host_bytes) {
  *device_bytes = 64;
  *host_bytes = 0;
  return std::stoi(setting("FAKE_CUDA_PLAN_STATUS", "0"));
}

}  // namespace

GPUSTATS_EXPORT int cusolverDnCreate(void** /*handle*/) { return 0; }
GPUSTATS_EXPORT int cusolverDnDestroy(void* /*handle*/) { return 0; }
GPUSTATS_EXPORT int cusolverDnSetStream(void* /*handle*/, void* /*stream*/) { return 0; }
GPUSTATS_EXPORT int cusolverDnCreateParams(void** /*params*/) { return 0; }
GPUSTATS_EXPORT int cusolverDnDestroyParams(void* /*params*/) { return 0; }

// The parameters that the fakes ignore have no names.
#define MATRIX int, void*, Size
#define VECTOR int, void*
#define WORKSPACE int, void*, std::size_t, void*, std::size_t, int* info
#define SIZER(name, ...)                                                              \
  GPUSTATS_EXPORT int name(void*, void*, __VA_ARGS__, int, std::size_t* device_bytes, \
                           std::size_t* host_bytes) {                                 \
    return ask_for(device_bytes, host_bytes);                                         \
  }

SIZER(cusolverDnXgeqrf_bufferSize, Size, Size, MATRIX, VECTOR)
SIZER(cusolverDnXgetrf_bufferSize, Size, Size, MATRIX)
SIZER(cusolverDnXpotrf_bufferSize, int, Size, MATRIX)
SIZER(cusolverDnXsyevd_bufferSize, int, int, Size, MATRIX, VECTOR)
SIZER(cusolverDnXgesvd_bufferSize, char, char, Size, Size, MATRIX, VECTOR, MATRIX, MATRIX)
SIZER(cusolverDnXgesvdp_bufferSize, int, int, Size, Size, MATRIX, VECTOR, MATRIX, MATRIX)

GPUSTATS_EXPORT int cusolverDnXgeqrf(void*, void*, Size rows, Size columns, int type, void* x, Size,
                                     int, void* tau, WORKSPACE) {
  const auto m = static_cast<int>(rows);
  const auto n = static_cast<int>(columns);
  Work work(n);
  dgeqrf_(&m, &n, Values(type, x, rows * columns).data(), &m,
          Values(type, tau, std::min(m, n)).data(), work.values.data(), &work.size, info);
  return 0;
}

GPUSTATS_EXPORT int cusolverDnXgetrf(void*, void*, Size order, Size, int type, void* x, Size,
                                     Size* pivots, WORKSPACE) {
  const auto n = static_cast<int>(order);
  std::vector<int> rows(n);
  dgetrf_(&n, &n, Values(type, x, order * order).data(), &n, rows.data(), info);
  std::copy(rows.begin(), rows.end(), pivots);
  return 0;
}

GPUSTATS_EXPORT int cusolverDnXgetrs(void*, void*, int transpose, Size order, Size sides, int type,
                                     void* x, Size, const Size* pivots, int, void* y, Size,
                                     int* info) {
  constexpr int kExecutionFailed = 6;
  if (sides > std::stoi(setting("FAKE_CUDA_MOST_SIDES", "1000000"))) return kExecutionFailed;
  const auto n = static_cast<int>(order);
  const auto count = static_cast<int>(sides);
  std::vector<int> rows(pivots, pivots + n);
  dgetrs_(transpose != 0 ? "T" : "N", &n, &count, Values(type, x, order * order).data(), &n,
          rows.data(), Values(type, y, order * sides).data(), &n, info, 1);
  return 0;
}

GPUSTATS_EXPORT int cusolverDnXpotrf(void*, void*, int upper, Size order, int type, void* x, Size,
                                     WORKSPACE) {
  const auto n = static_cast<int>(order);
  dpotrf_(upper != 0 ? "U" : "L", &n, Values(type, x, order * order).data(), &n, info, 1);
  if (!setting("FAKE_CUDA_NO_INFO", "").empty()) *info = 0;
  return 0;
}

GPUSTATS_EXPORT int cusolverDnXsyevd(void*, void*, int vectors, int upper, Size order, int type,
                                     void* x, Size, int, void* values, WORKSPACE) {
  const auto n = static_cast<int>(order);
  Work work(n);
  dsyev_(vectors != 0 ? "V" : "N", upper != 0 ? "U" : "L", &n,
         Values(type, x, order * order).data(), &n, Values(type, values, n).data(),
         work.values.data(), &work.size, info, 1, 1);
  return 0;
}

GPUSTATS_EXPORT int cusolverDnXgesvd(void*, void*, char, char, Size order, Size, int type, void* x,
                                     Size, int, void* d, int, void* u, Size, int, void* vt, Size,
                                     WORKSPACE) {
  const auto n = static_cast<int>(order);
  const Size size = order * order;
  Work work(n);
  dgesvd_("A", "A", &n, &n, Values(type, x, size).data(), &n, Values(type, d, n).data(),
          Values(type, u, size).data(), &n, Values(type, vt, size).data(), &n, work.values.data(),
          &work.size, info, 1, 1);
  return 0;
}

// As the real one, it spoils the small values of a matrix that is nearly singular, and says so.
GPUSTATS_EXPORT int cusolverDnXgesvdp(void*, void*, int, int, Size n, Size, int type, void* x, Size,
                                      int, void* d, int, void* u, Size, int, void* v, Size,
                                      WORKSPACE, double* perturbation) {
  cusolverDnXgesvd(nullptr, nullptr, 0, 0, n, n, type, x, n, type, d, type, u, n, type, v, n, type,
                   nullptr, 0, nullptr, 0, info);
  Values vectors(type, v, n * n);
  for (Size j = 0; j < n; ++j) {
    for (Size i = 0; i < j; ++i) std::swap(vectors[j * n + i], vectors[i * n + j]);
  }
  Values sizes(type, d, n);
  *perturbation = sizes.back() < 1e-12 * sizes.front() ? 1e-10 * sizes.front() : 0;
  for (double& size : sizes) size += *perturbation;
  return 0;
}
// NOLINTEND(readability-identifier-naming)
