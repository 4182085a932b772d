#pragma once

#include <cstdint>
#include <memory>

#include "base/matrix_view.h"
#include "runtime/cuda/upload.h"

namespace gpustats::cuda {

// Gives launches blocks of an operand on the device, uploading each when it is first needed.
class Panels {
 public:
  Panels() = default;
  Panels(const Panels&) = delete;
  Panels& operator=(const Panels&) = delete;
  virtual ~Panels() = default;

  // The block may be overwritten by the second call after this one.
  virtual MatrixView get(Range rows, Range columns) = 0;
};

struct PanelMemory {
  void* data;
  std::int64_t bytes;
  DType dtype;
  bool resident;  // it has room for the whole operand, and otherwise for kPanelBuffers blocks
};

std::unique_ptr<Panels> make_panels(const MatrixView& source, const PanelMemory& memory,
                                    Uploader& uploader);

}  // namespace gpustats::cuda
