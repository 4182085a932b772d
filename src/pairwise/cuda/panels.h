#pragma once

#include <cstdint>
#include <memory>

#include "base/matrix_view.h"
#include "runtime/cuda/upload.h"

namespace gpustats::cuda {

// Gives each launch its panel, the block of an operand that it reads, in device memory. A panel is
// uploaded when it is first needed.
class Panels {
 public:
  Panels() = default;
  Panels(const Panels&) = delete;
  Panels& operator=(const Panels&) = delete;
  virtual ~Panels() = default;

  // The panel may be overwritten by the second call after this one.
  virtual MatrixView get(Range rows, Range columns) = 0;
};

// The device memory for one operand's panels.
struct PanelMemory {
  void* data;
  std::int64_t bytes;
  DType dtype;
  bool resident;  // whether it holds the whole operand, or kPanelBuffers panels
};

std::unique_ptr<Panels> make_panels(const MatrixView& source, const PanelMemory& memory,
                                    Uploader& uploader);

}  // namespace gpustats::cuda
