#include "pairwise/cuda/panels.h"

#include "runtime/tile_plan.h"

namespace gpustats::cuda {
namespace {

// An operand that is on the device already.
class PanelsInPlace final : public Panels {
 public:
  explicit PanelsInPlace(const MatrixView& source) : source_(source) {}

  MatrixView get(Range rows, Range columns) override { return source_.block(rows, columns); }

 private:
  MatrixView source_;
};

// An operand that is uploaded once and kept. Tiles ask for rows in rising order, and for a row's
// columns from the left. So what has been uploaded is some whole rows, and then the left part of a
// band of rows.
class ResidentPanels final : public Panels {
 public:
  ResidentPanels(const MatrixView& source, const PanelMemory& memory, Uploader& uploader)
      : source_(source), copy_(on_device(source, memory.data, memory.dtype)), uploader_(uploader) {}

  MatrixView get(Range rows, Range columns) override {
    if (rows.end() > band_.end()) {
      extend_band(source_.columns);
      band_ = {band_.end(), rows.end() - band_.end()};
      band_columns_ = 0;
    }
    if (rows.end() > band_.first) extend_band(columns.end());
    return copy_.block(rows, columns);
  }

 private:
  void extend_band(std::int64_t end) {
    if (end <= band_columns_) return;
    const Range columns{band_columns_, end - band_columns_};
    uploader_.copy(source_.block(band_, columns), copy_.block(band_, columns));
    band_columns_ = end;
  }

  MatrixView source_;
  MatrixView copy_;
  Uploader& uploader_;
  Range band_{0, 0};
  std::int64_t band_columns_ = 0;
};

// An operand whose blocks are uploaded in turn into a ring of kPanelBuffers buffers.
class StreamedPanels final : public Panels {
 public:
  StreamedPanels(const MatrixView& source, const PanelMemory& memory, Uploader& uploader)
      : source_(source), memory_(memory), uploader_(uploader) {}

  MatrixView get(Range rows, Range columns) override {
    const MatrixView block = source_.block(rows, columns);
    if (!block.same_as(latest_block_)) {
      const std::int64_t offset = uploads_++ % kPanelBuffers * (memory_.bytes / kPanelBuffers);
      latest_panel_ = on_device(block, static_cast<char*>(memory_.data) + offset, memory_.dtype);
      uploader_.copy(block, latest_panel_);
      latest_block_ = block;
    }
    return latest_panel_;
  }

 private:
  MatrixView source_;
  PanelMemory memory_;
  Uploader& uploader_;
  std::int64_t uploads_ = 0;
  MatrixView latest_block_{};
  MatrixView latest_panel_{};
};

}  // namespace

std::unique_ptr<Panels> make_panels(const MatrixView& source, const PanelMemory& memory,
                                    Uploader& uploader) {
  if (source.space == MemorySpace::device) return std::make_unique<PanelsInPlace>(source);
  if (memory.resident) return std::make_unique<ResidentPanels>(source, memory, uploader);
  return std::make_unique<StreamedPanels>(source, memory, uploader);
}

}  // namespace gpustats::cuda
