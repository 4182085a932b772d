#pragma once

#include <cstdint>
#include <functional>

#include "knn/neighbour.h"
#include "runtime/call.h"

namespace gpustats {

// Picks the `count` nearest rows in each column of a dense result. Its columns are the queries.
struct Selection {
  Cells cells;
  std::int64_t count;
  Scores scores;
  double missing;
};

inline Selection selection_of(const NeighbourJob& job) {
  return {job.distances.pairing.cells(), job.count, Scores::distances, job.distances.missing};
}

inline Selection selection_of(const StrongJob& job) {
  const AssociationJob& all = job.correlations;
  return {all.pairing.cells(), job.top, Scores::correlations, all.design.missing};
}

// Sends some of the result's columns to a sink, as a result of their own.
using Columns = std::function<Report(Range queries, Sink&, const Call&)>;

// The lists of Neighbours, for any count: every score comes to the host, where each query keeps
// its nearest so far.
Report select_on_host(const Selection& selection, const Columns& columns, Sink& sink,
                      const Call& call);

}  // namespace gpustats
