#pragma once

#include <string>
#include <vector>

#include "runtime/call.h"
#include "runtime/cuda_abi.h"

namespace gpustats {

// The CUDA backend as the package sees it: a Backend that forwards over the C edge.
class CudaLibrary final : public Backend {
 public:
  // `toolkit_folders` hold the toolkit's shared libraries.
  CudaLibrary(const std::string& path, const std::vector<std::string>& toolkit_folders);

  // Loads cuBLAS, and returns its files, one to a line.
  [[nodiscard]] std::string load_toolkit() const;
  // Loads cuSOLVER, and returns its file.
  [[nodiscard]] std::string load_solver() const;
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

  // Memory for an Array, which lasts until it is freed, whatever else is released.
  [[nodiscard]] double* allocate(std::int64_t size, const Call& call) const;
  void free(const double* values) const noexcept;
  Report upload(const Operand& from, double* to, const Call& call) const;
  Report download(const Array& from, Sink& sink, const Call& call) const;
  // Returns the routine's answer.
  [[nodiscard]] std::int32_t perform(const Step& step, const Call& call) const;

 private:
  const AbiTable* table_;
};

}  // namespace gpustats
