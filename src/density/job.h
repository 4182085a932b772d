#pragma once

#include <cstdint>

#include "base/numeric.h"
#include "base/simd.h"
#include "distance/source.h"
#include "runtime/output.h"

// The passes over all distances that DBSCAN and HDBSCAN need. Each gives in `faulty_point` one
// value: a point with a distance that it cannot take, counted from 1, or 0 if there is none.
namespace gpustats {

// Sends the pairs at a distance of at most `radius` to the sink, as runtime/offset_sink.h
// describes. They are offsets in the lower half of the square matrix. NA and NaN are faulty.
struct RadiusJob {
  static constexpr const char* kName = "radius";
  static constexpr RunsOn kRunsOn = RunsOn::both;
  DistanceSource distances;
  double radius;
  OutputView<std::int32_t> faulty_point;
};
static_assert(has_abi_size<RadiusJob>(296));

// An edge between two points, as two integers that order as the edges do: by weight, and then by
// the smaller point and the larger.
struct EdgeKey {
  std::uint64_t weight;  // the bits of a double that is not negative
  std::uint64_t ends;

  // It comes after every edge.
  static constexpr std::uint64_t kNone = ~std::uint64_t{0};

  GPUSTATS_INLINE static EdgeKey of(std::int64_t i, std::int64_t j, double weight) {
    const auto smaller_end = static_cast<std::uint64_t>(i < j ? i : j);
    const auto larger_end = static_cast<std::uint64_t>(i < j ? j : i);
    return {bit_cast<std::uint64_t>(magnitude(weight)), smaller_end << 32 | larger_end};
  }
  [[nodiscard]] GPUSTATS_INLINE bool before(const EdgeKey& other) const {
    return weight != other.weight ? weight < other.weight : ends < other.ends;
  }
  [[nodiscard]] std::int32_t first() const { return static_cast<std::int32_t>(ends >> 32); }
  [[nodiscard]] std::int32_t second() const { return static_cast<std::int32_t>(ends & INT32_MAX); }
};

constexpr EdgeKey kNoEdge{EdgeKey::kNone, EdgeKey::kNone};

// The complete graph whose weights are the mutual reachability distances, and a partition of it.
struct ReachabilityGraph {
  const double* core_distances;
  const std::int32_t* components;  // of each point, numbered from 0

  GPUSTATS_INLINE static bool is_faulty(double distance) {
    return !(distance >= 0 && distance < kInfinity);
  }
  [[nodiscard]] GPUSTATS_INLINE EdgeKey edge(std::int64_t i, std::int64_t j,
                                             double distance) const {
    return EdgeKey::of(i, j, larger(distance, larger(core_distances[i], core_distances[j])));
  }
};

// Finds for each component the first of its edges to other components: one step of Boruvka's
// algorithm.
struct LightestEdgesJob {
  static constexpr const char* kName = "lightest_edges";
  static constexpr RunsOn kRunsOn = RunsOn::both;
  DistanceSource distances;
  ReachabilityGraph graph;
  OutputView<EdgeKey> lightest;
  OutputView<std::int32_t> faulty_point;
};
static_assert(has_abi_size<LightestEdgesJob>(320));

// A NeighbourJob for distances in a `dist` or a file. A point is one of its own neighbours.
struct StoredNeighbourJob {
  static constexpr const char* kName = "stored_knn";
  static constexpr RunsOn kRunsOn = RunsOn::cpu;
  DistanceSource distances;
  std::int64_t count;
};

RunStats run_on_cpu(const RadiusJob& job, Sink& sink, const CallContext& call);
RunStats run_on_cpu(const LightestEdgesJob& job, Sink& sink, const CallContext& call);
RunStats run_on_cpu(const StoredNeighbourJob& job, Sink& sink, const CallContext& call);

}  // namespace gpustats
