#pragma once

#include "association/stat_granger.h"
#include "association/stat_mutual_information.h"
#include "association/stat_partial.h"
#include "association/stat_pearson.h"
#include "association/stat_ranks.h"
#include "association/statistic.h"
#include "base/error.h"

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
