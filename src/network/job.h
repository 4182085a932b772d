#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "association/job.h"
#include "hclust/job.h"
#include "network/formulas.h"

// The jobs of co-expression networks. Their `correlations` are those of all the genes with each
// other, in the dense layout.
namespace gpustats {

// Each gene's connectivity at each of some powers: the sum of its adjacencies. Missing correlations
// are left out.
struct ConnectivityJob {
  static constexpr const char* kName = "connectivity";
  static constexpr RunsOn kRunsOn = RunsOn::both;
  AssociationJob correlations;
  const double* powers;  // in increasing order
  std::int32_t power_count;
  NetworkType type;
  // A row for each gene. After a column for each power, one has the number of missing correlations.
  OutputView<double> sums;
};
static_assert(has_abi_size<ConnectivityJob>(232));

enum class TomOutput : std::int64_t {
  similarity,  // the square matrix of overlaps, or its lower half unless RunStats::mirrored
  dist,        // 1 - overlap, packed as in R's `dist`
  tree,        // the merges of an HclustJob on those distances
};

// Sends the topological overlaps to the sink, in the form of `output`. The products of adjacencies
// are taken in `arithmetic`.
struct TomJob {
  static constexpr const char* kName = "tom";
  static constexpr RunsOn kRunsOn = RunsOn::both;
  AssociationJob correlations;
  OverlapRules rules;
  TomOutput output;
  Linkage linkage;      // for a tree
  const double* sizes;  // likewise
  // For each gene. If one is NaN, for a missing adjacency, nothing is sent.
  OutputView<double> connectivities;
  DType arithmetic;
  std::int32_t padding = 0;

  [[nodiscard]] std::int64_t genes() const { return correlations.problem.left.rows; }
  [[nodiscard]] TileShape triangle() const { return {genes(), genes(), true}; }

  [[nodiscard]] bool has_missing() const {
    return std::any_of(connectivities.data, connectivities.data + genes(),
                       [](double k) { return std::isnan(k); });
  }

  // The job that clusters the distances `packed`.
  [[nodiscard]] HclustJob clustering(const MatrixView& packed) const {
    return {DistanceSource::from_dist(genes(), packed), sizes, linkage};
  }

  // The shares of the progress at which the adjacencies, and then the overlaps, are known.
  static constexpr double kAdjacenciesDone = 0.1;
  [[nodiscard]] double overlaps_done() const { return output == TomOutput::tree ? 0.8 : 1; }
};
static_assert(has_abi_size<TomJob>(280));

RunStats run_on_cpu(const ConnectivityJob& job, Sink& sink, const CallContext& call);
RunStats run_on_cpu(const TomJob& job, Sink& sink, const CallContext& call);

}  // namespace gpustats
