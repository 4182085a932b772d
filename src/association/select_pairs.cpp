#include "association/select_pairs.h"

#include <algorithm>
#include <atomic>
#include <vector>

namespace gpustats {
namespace {

// Takes correlations, and passes on the offsets of those that reach the job's threshold.
class ThresholdSink final : public UnpagedSink {
 public:
  ThresholdSink(const CorPairsJob& job, Sink& offsets) : job_(job), offsets_(offsets) {}

  void store(Range run, const double* values) override {
    const PairwiseProblem& problem = job_.correlations.problem;
    std::vector<double> found;
    for_each_column(run, values, problem.left.rows,
                    [&](std::int64_t column, Range rows, const double* elements) {
                      const std::int64_t top = problem.layout == Layout::symmetric ? column + 1 : 0;
                      for (auto row = std::max(rows.first, top); row < rows.end(); ++row) {
                        if (!reaches(elements[row - rows.first], job_.threshold)) continue;
                        found.push_back(static_cast<double>(column * problem.left.rows + row));
                      }
                    });
    const auto count = static_cast<std::int64_t>(found.size());
    if (count > 0) offsets_.store({count_.fetch_add(count), count}, found.data());
  }

 private:
  const CorPairsJob& job_;
  Sink& offsets_;
  std::atomic<std::int64_t> count_{0};
};

}  // namespace

RunStats select_pairs_on_host(const CorPairsJob& job, const ComputeColumns& columns, Sink& sink,
                              const CallContext& call) {
  if (job.top == 0) {
    ThresholdSink filter(job, sink);
    return columns({0, job.correlations.problem.right.rows}, filter, call);
  }
  return top_k_on_host(job.top_k(), columns, sink, call);
}

}  // namespace gpustats
