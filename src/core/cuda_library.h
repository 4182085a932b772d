#pragma once

#include <string>
#include <vector>

#include "core/backend.h"
#include "core/cuda_abi.h"

namespace gpustats {

// The CUDA backend as the package sees it: a Backend that forwards over the C edge.
class CudaLibrary final : public Backend {
 public:
  // `toolkit_folders` hold the toolkit's shared libraries.
  CudaLibrary(const std::string& path, const std::vector<std::string>& toolkit_folders);

  // Loads all that any operation needs of the toolkit, and returns the files, one to a line.
  [[nodiscard]] std::string load_toolkit() const;
  // Creates the device's context, and throws the reason if our kernels cannot run there.
  void open_device(int device) const;
  [[nodiscard]] DeviceUsage usage() const;
  // Frees the memory and threads that are kept between calls.
  void release() const;

  Report distances(const DistanceJob& job, Sink& sink, const Call& call) override;
  Report product(const Pairing& job, Sink& sink, const Call& call) override;
  Report neighbours(const NeighbourJob& job, Sink& sink, const Call& call) override;
  Report linkage(const LinkageJob& job, Sink& sink, const Call& call) override;
  Report associations(const AssociationJob& job, Sink& sink, const Call& call) override;
  Report strong_cells(const StrongJob& job, Sink& sink, const Call& call) override;
  Operand hold(const Operand& operand, Element arithmetic, const Call& call) override;
  void let_go() noexcept override;

 private:
  const AbiTable* table_;
};

}  // namespace gpustats
