// Runs jobs on both devices as the package does, but without R.
//   client describe                        the CPU's instruction sets, free memory and the GPUs
//   client libraries LIBRARY FOLDER...     the toolkit's files that are loaded
//   client JOB PRECISION ROWS COLUMNS ON...
// JOB is a metric or "product". ON is an instruction set, or LIBRARY FOLDER.... It reads doubles
// from the file "input" and writes them to "output".

#include <cstdint>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <optional>
#include <string>
#include <vector>

#include "../fake-cuda/no_progress.h"
#include "base/error.h"
#include "distance/distance.h"
#include "pairwise/product.h"
#include "platform/nvidia_driver.h"
#include "platform/system_limits.h"
#include "runtime/cuda_library.h"

namespace {

using namespace gpustats;
using Words = std::vector<std::string>;

double r_missing() {
  const std::uint64_t bits = 0x7ff00000000007a2;
  double value = 0;
  std::memcpy(&value, &bits, sizeof(value));
  return value;
}

CudaLibrary open_library(const Words& words, int first) {
  return {words[first], Words(words.begin() + first + 1, words.end())};
}

void describe() {
  for (const std::string& name : instruction_sets()) std::cout << "cpu " << name << '\n';
  std::cout << "memory " << available_memory("") << '\n';
  for (const Gpu& gpu : ask_nvidia_driver().gpus) std::cout << "gpu " << gpu.capability << '\n';
}

void compute(const Words& words) {
  const DType arithmetic = words[1] == "single" ? DType::float32 : DType::float64;
  const std::int64_t rows = std::stoi(words[2]);
  const std::int64_t columns = std::stoi(words[3]);
  const bool on_gpu = std::filesystem::u8path(words[4]).has_parent_path();
  std::optional<CudaLibrary> library;
  if (on_gpu) library = open_library(words, 4);
  const Device device(library ? &*library : nullptr);

  std::vector<double> input(rows * columns);
  std::ifstream("input", std::ios::binary)
      .read(reinterpret_cast<char*>(input.data()), rows * columns * kBytes<double>);
  const MatrixView x = host_matrix(input.data(), rows, columns);
  const PairwiseProblem problem{x, x, words[0] == "product" ? Layout::symmetric : Layout::packed,
                                arithmetic};
  std::vector<double> output(problem.shape().size());
  MemorySink sink(output.data(), problem.shape().size());
  NoProgress progress;
  const CallContext call{
      {100 * kKiB, 0, 3}, progress, instruction_set_named(on_gpu ? "portable" : words[4])};
  if (words[0] == "product") {
    compute_product(device, problem, {}, r_missing(), sink, call);
  } else {
    compute_distances(device, {problem, words[0].c_str(), 2.5, r_missing()},
                      {0, problem.right.rows}, sink, call);
  }
  std::ofstream("output", std::ios::binary)
      .write(reinterpret_cast<const char*>(output.data()), problem.shape().size() * kBytes<double>);
}

}  // namespace

int wmain(int count, wchar_t** arguments) {
  Words words;
  for (int i = 1; i < count; ++i) words.push_back(std::filesystem::path(arguments[i]).u8string());
  try {
    if (words[0] == "describe") {
      describe();
    } else if (words[0] == "libraries") {
      std::cout << open_library(words, 1).load_toolkit();
    } else {
      compute(words);
    }
    return 0;
  } catch (const Error& error) {
    std::cout << error.what() << '\n';
    return 1;
  }
}
