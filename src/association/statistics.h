#pragma once

#include "association/stat_bicor.h"
#include "association/stat_granger.h"
#include "association/stat_mutual_information.h"
#include "association/stat_partial.h"
#include "association/stat_pearson.h"
#include "association/stat_ranks.h"
#include "association/statistic.h"
#include "base/error.h"

// Maps a PairStatistic to the struct that implements it.

namespace gpustats {

template <class Stat>
struct Kind {
  using Type = Stat;
};

// Calls `visit(Kind<Stat>{})`, where Stat is the statistic's struct.
template <class Visit>
auto with_statistic(PairStatistic statistic, Visit visit) {
  switch (statistic) {
    case PairStatistic::pearson:
      return visit(Kind<PairwisePearson>{});
    case PairStatistic::partial:
      return visit(Kind<PartialCorrelation>{});
    case PairStatistic::spearman:
      return visit(Kind<PairwiseSpearman>{});
    case PairStatistic::bicor:
      return visit(Kind<PairwiseBicor>{});
    case PairStatistic::kendall:
      return visit(Kind<Kendall>{});
    case PairStatistic::mutual_information:
      return visit(Kind<MutualInformation>{});
    case PairStatistic::granger:
      return visit(Kind<Granger>{});
    default:
      throw Error(Failure::argument, "An inner product needs no measure.");
  }
}

}  // namespace gpustats
