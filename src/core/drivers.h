#pragma once

#include "core/backend.h"
#include "core/memory_sink.h"
#include "core/sink.h"

// What an operation needs around a backend, whichever it is: empty shapes, the choice of
// arithmetic, and R's rules for values that are not finite.

namespace gpustats {

struct Outcome {
  Report report;
  Element arithmetic;       // float64 even where float32 was asked for, if the data need it
  bool dropped_infinities;  // binary distances treated an infinity as NA, of which R warns
};

Outcome compute_distances(Backend& backend, DistanceJob job, Sink& sink, const Call& call);

// A cell is `missing` wherever either of its rows holds R's NA. A symmetric result is completed.
Outcome compute_product(Backend& backend, Pairing job, double missing, MemorySink& sink,
                        const Call& call);

}  // namespace gpustats
