#pragma once

#include <cstdint>

#include "base/matrix_view.h"
#include "runtime/job.h"

// The two jobs with which a DeviceBuffer is filled and read.
namespace gpustats {

// Copies a host matrix into a device matrix of the same shape and order, converting its values.
struct UploadJob {
  static constexpr const char* kName = "upload";
  static constexpr RunsOn kRunsOn = RunsOn::gpu;
  MatrixView from;
  MatrixView to;
};

// Sends doubles in device memory to the sink.
struct DownloadJob {
  static constexpr const char* kName = "download";
  static constexpr RunsOn kRunsOn = RunsOn::gpu;
  const double* values;
  std::int64_t size;
};

static_assert(has_abi_size<UploadJob>(128) && has_abi_size<DownloadJob>(16));

}  // namespace gpustats
