#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "distance/metric.h"
#include "distance/metrics_elementwise.h"
#include "distance/metrics_transformed.h"

// The table of all metrics, by which a name given at run time selects a metric's type.

namespace gpustats {

template <class... Metric>
struct MetricTable {
  template <class Visit>
  static void for_each(Visit visit) {
    (visit(Metric{}), ...);
  }

  template <class Visit>
  static void with(std::string_view name, Visit visit) {
    const bool found = ((name == Metric::kName && (visit(Metric{}), true)) || ...);
    if (!found) throw Error(Failure::argument, "Unknown metric " + std::string(name) + ".");
  }

  // Visits the kernel of the named metric: the metric whose compiled code it shares, or itself.
  template <class Visit>
  static void with_kernel(std::string_view name, double p, Visit visit) {
    with(name, [&](auto metric) {
      using Kernel = KernelOf<decltype(metric)>;
      Kernel::with_power(Kernel{}, p, visit);
    });
  }

  // As with_kernel(), but visits nothing unless the kernel has kHasPrefilter.
  template <class Visit>
  static void with_prefilter(std::string_view name, Visit visit) {
    with_kernel(name, 0, [&](auto kernel) {
      if constexpr (decltype(kernel)::kHasPrefilter) visit(kernel);
    });
  }
};

using Metrics =
    MetricTable<Euclidean, Maximum, Manhattan, Canberra, Binary, Minkowski, SquaredEuclidean,
                Cosine, Correlation, Spearman, Hamming, BrayCurtis, Jaccard, Hellinger, Mahalanobis,
                JensenShannon, Haversine, Aitchison, Gower, AbsCorrelation, Bicor>;

}  // namespace gpustats
