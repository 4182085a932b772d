#pragma once

#include <cstdint>
#include <string_view>

#include "association/cuda/associations.h"
#include "association/cuda/cor_pairs.h"
#include "association/cuda/exceedances.h"
#include "base/error.h"
#include "density/cuda/passes.h"
#include "distance/cuda/distances.h"
#include "distance/cuda/for_each_tile.h"
#include "hclust/cuda/hclust.h"
#include "knn/cuda/knn.h"
#include "linalg/cuda/array_ops.h"
#include "network/cuda/network.h"
#include "pairwise/cuda/product.h"
#include "pairwise/cuda/sparse_product.h"
#include "partition/cuda/fold_rows.h"
#include "permutation/cuda/permutation.h"
#include "runtime/cuda/download.h"
#include "runtime/cuda/upload.h"
#include "svd/cuda/sparse_operator.h"

namespace gpustats::cuda {

// Dispatches a job that has crossed the C ABI: finds its type by its name, and calls the overload
// of run() that its feature defines. This is a list of types, and not a registry, since the CUDA
// library must have no static destructors.
template <class... Job>
struct OperationTable {
  static RunStats invoke(std::string_view name, const void* job, std::int64_t job_bytes,
                         DeviceContext& context, Sink& sink, const CallContext& call) {
    RunStats stats;
    const bool found = ((name == Job::kName && job_bytes == kBytes<Job> &&
                         (stats = run(*static_cast<const Job*>(job), context, sink, call), true)) ||
                        ...);
    require_invariant(found, "the CUDA library has no operation of this name and size");
    return stats;
  }
};

// Every job that runs on a GPU. A new one goes here.
using Operations =
    OperationTable<UploadJob, DownloadJob, ProductJob, SparseProductJob, DistanceJob, NeighbourJob,
                   PrefilterJob, SparseNeighbourJob, HclustJob, AssociationJob, CorPairsJob,
                   ExceedanceJob, ArrayOpJob, LoadSparseJob, SparseOperatorJob, QuadraticFormsJob,
                   PermutedProductsJob, KeepDistancesJob, FoldJob<ClusterFold>, FoldJob<SwapFold>,
                   RadiusJob, LightestEdgesJob, ConnectivityJob, TomJob>;

}  // namespace gpustats::cuda
