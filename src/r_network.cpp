#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "network/network.h"
#include "r_association.h"
#include "r_hclust.h"

// The entry points for co-expression networks. `network` is from network_job() in
// R/network-input.R.

namespace gpustats::r {
namespace {

Correlations correlations_of_genes(const Rcpp::List& network, const Rcpp::List& ctx) {
  const Correlations wanted = correlations_of(network, ctx);
  require_input(
      wanted.inputs.within_x && wanted.inputs.x.columns >= 2 && wanted.inputs.observations >= 2,
      "two genes and two samples or more");
  return wanted;
}

NetworkType network_type_of(const Rcpp::List& network) {
  return enum_named<NetworkType>(network["type"], {{"unsigned", NetworkType::unsigned_network},
                                                   {"signed", NetworkType::signed_network},
                                                   {"signed hybrid", NetworkType::signed_hybrid}});
}

}  // namespace
}  // namespace gpustats::r

// `sums` is as in ConnectivityJob.
// [[Rcpp::export(rng = false)]]
Rcpp::List connectivity_cpp(SEXP sums, const Rcpp::List& network, const std::vector<double>& powers,
                            const Rcpp::List& ctx) {
  using namespace gpustats;
  const Correlations wanted = r::correlations_of_genes(network, ctx);
  r::require_input(!powers.empty() && powers[0] > 0 &&
                       std::is_sorted(powers.begin(), powers.end(), std::less_equal<>()),
                   "increasing powers");
  const auto count = static_cast<std::int32_t>(powers.size());
  const ConnectivityJob job{{},
                            powers.data(),
                            count,
                            r::network_type_of(network),
                            r::output_of<double>(sums, wanted.inputs.x.columns * (count + 1))};
  return r::run_on_device(ctx, [&](const Device& device, const CallContext& call) {
    return compute_connectivities(device, wanted, job, call);
  });
}

// `result` is a list as for r::tree_of() if `output` is "tree", and otherwise a vector. `rules` has
// the fields of OverlapRules, but for `type`.
// [[Rcpp::export(rng = false)]]
Rcpp::List tom_cpp(SEXP result, SEXP connectivities, const Rcpp::List& network,
                   const Rcpp::List& rules, const std::string& output, const Rcpp::List& ctx) {
  using namespace gpustats;
  const Correlations wanted = r::correlations_of_genes(network, ctx);
  const std::int64_t genes = wanted.inputs.x.columns;
  const auto flag = [&](const char* name) { return Rcpp::as<bool>(rules[name]) ? 1 : 0; };
  const TomJob job{{},
                   {Rcpp::as<double>(rules["exponent"]), r::network_type_of(network),
                    flag("keeps_sign"), flag("takes_mean"), flag("replaces_missing")},
                   r::enum_named<TomOutput>(output, {{"similarity", TomOutput::similarity},
                                                     {"dist", TomOutput::dist},
                                                     {"tree", TomOutput::tree}}),
                   {},
                   nullptr,
                   r::output_of<double>(connectivities, genes),
                   r::arithmetic_of(ctx)};
  if (job.output == TomOutput::tree) {
    const Tree tree = r::tree_of(result, genes);
    return r::run_on_device(ctx, [&](const Device& device, const CallContext& call) {
      return compute_tom_tree(device, wanted, job, tree, call);
    });
  }
  MemorySink sink =
      r::sink_of(result, TileShape{genes, genes, job.output == TomOutput::dist}.size());
  return r::run_on_device(ctx, [&](const Device& device, const CallContext& call) {
    return compute_tom(device, wanted, job, sink, call);
  });
}
