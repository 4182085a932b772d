// Jobs and device buffers across the C ABI, on the fake CUDA that scripts/sanitize builds.

#include <gtest/gtest.h>

#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

#include "../fake-cuda/no_progress.h"
#include "runtime/device_buffer.h"
#include "runtime/memory_sink.h"
#include "runtime/task_group.h"
#include "runtime/transfer_jobs.h"

namespace gpustats {
namespace {

struct DeviceTest : testing::Test {
  std::vector<double> download(const MatrixView& view) {
    std::vector<double> values(view.rows);
    MemorySink sink(values.data(), view.rows);
    device.run(DownloadJob{static_cast<const double*>(view.data), view.rows}, sink, call);
    return values;
  }

  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets it
  const std::string folder = std::getenv("GPUSTATS_TEST_FAKE_CUDA");
  const CudaLibrary library{folder + "/gpustats_cuda.so", {}};
  const Device device{&library};
  NoProgress progress;
  const CallContext call{{8000, 0, 2}, progress};
};

TEST_F(DeviceTest, CachedMatricesLiveSideBySideAndShareTheBudget) {
  const std::vector<double> ones(500, 1);
  const std::vector<double> twos(300, 2);
  {
    const CachedMatrix first(device, host_matrix(ones.data(), 500, 1), DType::float64, call);
    // 4,000 bytes are left, of which a cache may take three quarters.
    const CachedMatrix too_large(device, host_matrix(ones.data(), 376, 1), DType::float64, call);
    const CachedMatrix second(device, host_matrix(twos.data(), 300, 1), DType::float64, call);
    EXPECT_EQ(too_large.view().space, MemorySpace::host);
    EXPECT_EQ(library.usage().held_bytes, 6400);
    EXPECT_EQ(download(first.view()), ones);
    EXPECT_EQ(download(second.view()), twos);
  }
  // The pool keeps both blocks, and gives them up to a matrix that needs the room.
  EXPECT_EQ(library.usage().held_bytes, 6400);
  const std::vector<double> threes(750, 3);
  const CachedMatrix largest(device, host_matrix(threes.data(), 750, 1), DType::float64, call);
  EXPECT_EQ(largest.view().space, MemorySpace::device);
  EXPECT_EQ(library.usage().held_bytes, 6000);
}

TEST_F(DeviceTest, ABufferKnowsItsTypeAndSize) {
  {
    const DeviceBuffer buffer(device, DType::int32, 10, Lifetime::persistent, call);
    EXPECT_EQ(library.usage().array_bytes, 40);
    EXPECT_NE(buffer.data<std::int32_t>(), nullptr);
    EXPECT_THROW(static_cast<void>(buffer.data<double>()), std::logic_error);
    EXPECT_EQ(buffer.view(host_matrix(nullptr, 5, 2)).dtype, DType::int32);
    EXPECT_THROW(static_cast<void>(buffer.view(host_matrix(nullptr, 11, 1))), std::logic_error);
  }
  EXPECT_EQ(library.usage().array_bytes, 0);
}

TEST_F(DeviceTest, AJobOfAnotherNameOrSizeIsRefused) {
  const UploadJob empty{};
  NoSink none;
  EXPECT_NO_THROW(library.invoke(UploadJob::kName, &empty, sizeof(empty), none, call));
  EXPECT_THROW(library.invoke("other", &empty, sizeof(empty), none, call), Error);
  EXPECT_THROW(library.invoke(UploadJob::kName, &empty, sizeof(empty) - 8, none, call), Error);
}

struct CpuOnlyJob {
  static constexpr const char* kName = "cpu_only";
  static constexpr RunsOn kRunsOn = RunsOn::cpu;
};

RunStats run_on_cpu(const CpuOnlyJob& /*job*/, Sink& /*sink*/, const CallContext& /*call*/) {
  return {42};
}

TEST_F(DeviceTest, AJobRunsOnlyWhereItCan) {
  EXPECT_EQ(device.run(CpuOnlyJob{}, call).setup, 42);
  EXPECT_THROW(Device(nullptr).run(UploadJob{}, call), std::logic_error);
}

// The library's threads call the sink, so it may not start tasks either.
TEST_F(DeviceTest, TheExceptionOfASinkCrossesTheLibrary) {
  struct Nesting final : UnpagedSink {
    explicit Nesting(const CallContext& outer) : call(outer) {}
    void store(Range /*range*/, const double* /*values*/) override { const TaskGroup inner(call); }
    const CallContext& call;
  } sink(call);
  const DeviceBuffer buffer(device, DType::float64, 10, Lifetime::persistent, call);
  EXPECT_THROW(device.run(DownloadJob{buffer.data<double>(), 10}, sink, call), std::logic_error);
}

}  // namespace
}  // namespace gpustats
