#pragma once

#include "core/association.h"
#include "core/error.h"
#include "core/measure_granger.h"
#include "core/measure_information.h"
#include "core/measure_partial.h"
#include "core/measures_of_ranks.h"
#include "core/measures_with_gaps.h"

namespace gpustats {

template <class M>
struct Kind {
  using Type = M;
};

// Calls `visit(Kind<M>{})` for the struct of a measure.
template <class Visit>
auto with_measure(Measure measure, Visit visit) {
  switch (measure) {
    case Measure::pearson:
      return visit(Kind<PairwisePearson>{});
    case Measure::partial:
      return visit(Kind<PartialCorrelation>{});
    case Measure::spearman:
      return visit(Kind<PairwiseSpearman>{});
    case Measure::kendall:
      return visit(Kind<Kendall>{});
    case Measure::information:
      return visit(Kind<MutualInformation>{});
    case Measure::granger:
      return visit(Kind<Granger>{});
    default:
      throw Error(Failure::argument, "An inner product needs no measure.");
  }
}

}  // namespace gpustats
