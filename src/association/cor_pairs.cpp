#include "association/cor_pairs.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>

#include "association/cor_test.h"
#include "association/strongest_partners.h"
#include "knn/neighbour.h"
#include "runtime/offset_sink.h"

// The job only finds candidates. Each is computed again on the host, so that its results, and
// whether it reaches the threshold, depend on neither the device nor the precision.

namespace gpustats {
namespace {

constexpr std::int64_t kPairsPerTask = 4 * kKiB;

struct Pair {
  std::int32_t x;
  std::int32_t y;
  TestResult test;
};

// The candidates of variable x are pairs[starts[x]] to pairs[starts[x + 1] - 1].
struct CandidatePairs {
  explicit CandidatePairs(std::int64_t variables) : starts(variables + 1) {}
  void allocate() { pairs.reset(new Pair[starts.back()]); }

  std::vector<std::int64_t> starts;
  std::unique_ptr<Pair[]> pairs;
};

RunStats candidates_by_threshold(const Device& device, const CorrelationColumns& prepared,
                                 const AssociationJob& job, const PairLimits& limits,
                                 CandidatePairs& candidates, const CallContext& call) {
  // `slack` bounds the difference between the job's value and the host's, given that sums are taken
  // in blocks.
  const double rows_summed = std::min(job.params.observations, 2048 + job.params.observations / 64);
  const double slack =
      job.problem.arithmetic == DType::float32 ? (rows_summed + 2) * 0x1p-23 : 1e-9;
  OffsetSink offsets(limits.max_pairs);
  const RunStats stats =
      prepared.run(device, CorPairsJob{job, 0, limits.threshold - slack}, offsets, call);

  TaskGroup tasks(call);
  const std::int64_t rows = job.problem.left.rows;
  std::vector<std::int64_t>& starts = candidates.starts;
  offsets.for_each(rows, tasks, [&](std::int32_t x, std::int32_t /*y*/) { ++starts[x]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  candidates.allocate();
  offsets.for_each(rows, tasks, [&](std::int32_t x, std::int32_t y) {
    candidates.pairs[--starts[x]] = {x, y, {}};
  });
  return stats;
}

RunStats candidates_by_top_k(const Device& device, const CorrelationColumns& prepared,
                             const AssociationJob& job, std::int64_t top,
                             CandidatePairs& candidates, const CallContext& call) {
  const std::int64_t variables = job.problem.right.rows;
  HostBuffer<Neighbour> lists(variables * top);
  const RunStats stats = prepared.is_held() && suits_neighbour_search(device, job, top)
                             ? find_strongest_as_neighbours(device, job, top, lists.data(), call)
                             : prepared.run(device, CorPairsJob{job, top, 0}, lists.sink(), call);
  for (std::int64_t x = 0; x <= variables; ++x) candidates.starts[x] = x * top;
  candidates.allocate();
  const Chunks chunks(variables * top, kPageValues);
  TaskGroup(call).run(chunks.count(), [&](std::int64_t chunk, int /*thread*/) {
    for (auto i = chunks.at(chunk).first; i < chunks.at(chunk).end(); ++i) {
      const auto y = static_cast<std::int32_t>(lists.data()[i].index);
      candidates.pairs[i] = {static_cast<std::int32_t>(i / top), y, {}};
    }
  });
  return stats;
}

// The candidates' indices are relative to `first_x` and `first_y`.
void test_all(const CorrelationColumns& prepared, const AssociationJob& job, std::int64_t first_x,
              std::int64_t first_y, CandidatePairs& candidates, const CallContext& call) {
  const std::int64_t count = candidates.starts.back();
  const Chunks chunks(count, std::min(kPairsPerTask, ceil_div(kMiB, job.params.observations)));
  TaskGroup tasks(call, static_cast<double>(std::max<std::int64_t>(count, 1)));
  tasks.run(chunks.count(), [&](std::int64_t chunk, int /*thread*/) {
    PairTest test(job, tasks);
    Row x_buffer;
    Row y_buffer;
    const double* x = nullptr;
    for (auto i = chunks.at(chunk).first; i < chunks.at(chunk).end(); ++i) {
      Pair& pair = candidates.pairs[i];
      if (x == nullptr || pair.x != candidates.pairs[i - 1].x) {
        x = prepared.column(job.problem.right, pair.x, x_buffer, tasks);
      }
      const double* y = prepared.column(job.problem.left, pair.y, y_buffer, tasks);
      // Within x, (i, j) and (j, i) get the same results, and a variable is not its own partner.
      const std::int64_t ahead =
          prepared.wanted().inputs.within_x ? first_y + pair.y - first_x - pair.x : 1;
      pair.test = ahead == 0 ? TestResult{kNotANumber<double>, 0, 0}
                             : test.run(ahead > 0 ? x : y, ahead > 0 ? y : x);
    }
    tasks.checkpoint(static_cast<double>(chunks.at(chunk).count));
  });
}

// Moves the pairs that are within the limits to the front, by decreasing |r|. Returns their number.
std::int64_t apply_limits(Pair* first, Pair* end, const PairLimits& limits) {
  // Ranks and counts often have a correlation that is exactly the threshold, but for rounding.
  for (Pair* pair = first; pair < end; ++pair) {
    double& r = pair->test.r;
    if (reaches(r, limits.threshold - kRoundingSlack) && !reaches(r, limits.threshold)) {
      r = std::copysign(limits.threshold, r);
    }
  }
  end = std::partition(first, end,
                       [&](const Pair& pair) { return reaches(pair.test.r, limits.threshold); });
  std::sort(first, end, [](const Pair& a, const Pair& b) {
    const double diff = std::fabs(a.test.r) - std::fabs(b.test.r);
    return diff != 0 ? diff > 0 : a.y < b.y;
  });
  return limits.top == 0 ? end - first : std::min<std::int64_t>(end - first, limits.top);
}

// Applies the limits and writes the table. The candidates' indices are relative to `first_x` and
// `first_y`.
void write_table(const CandidatePairs& candidates, std::int64_t first_x, std::int64_t first_y,
                 const PairLimits& limits, const OutputAllocator& outputs,
                 const CallContext& call) {
  const std::vector<std::int64_t>& starts = candidates.starts;
  const auto variables = static_cast<std::int64_t>(starts.size()) - 1;
  const auto for_each_variable = [&](const std::function<void(std::int64_t)>& visit) {
    const Chunks chunks(variables, ceil_div(kPairsPerTask * variables, starts.back() + variables));
    TaskGroup(call).run(chunks.count(), [&](std::int64_t chunk, int /*thread*/) {
      for (auto x = chunks.at(chunk).first; x < chunks.at(chunk).end(); ++x) visit(x);
    });
  };
  Pair* pairs = candidates.pairs.get();
  std::vector<std::int64_t> rows(variables + 1);
  for_each_variable([&](std::int64_t x) {
    rows[x + 1] = apply_limits(pairs + starts[x], pairs + starts[x + 1], limits);
  });
  std::partial_sum(rows.begin(), rows.end(), rows.begin());

  const auto first = outputs.allocate<std::int32_t>("i", rows.back());
  const auto second = outputs.allocate<std::int32_t>("j", rows.back());
  const auto r = outputs.allocate<double>("r", rows.back());
  const auto complete_rows = outputs.allocate<std::int32_t>("n", rows.back());
  const auto p = outputs.allocate<double>("p.value", rows.back());
  for_each_variable([&](std::int64_t x) {
    const Pair* pair = pairs + starts[x];
    for (std::int64_t row = rows[x]; row < rows[x + 1]; ++row, ++pair) {
      first[row] = static_cast<std::int32_t>(first_x + pair->x + 1);
      second[row] = static_cast<std::int32_t>(first_y + pair->y + 1);
      r[row] = pair->test.r;
      complete_rows[row] = pair->test.rows;
      p[row] = pair->test.p;
    }
  });
}

}  // namespace

CorPairsResult compute_cor_pairs(const Device& device, const CorrelationColumns& prepared,
                                 Range variables, const PairLimits& limits,
                                 const OutputAllocator& outputs, const CallContext& call) {
  constexpr double kSearchShare = 0.9;
  const Correlations& wanted = prepared.wanted();
  const bool within_x = wanted.inputs.within_x;
  // A CorPairsJob selects within each column of its result, so the variables of x are the columns.
  const AssociationJob whole = wanted.job(
      prepared.y(), prepared.x(), within_x && limits.top == 0 ? Layout::symmetric : Layout::dense);
  const AssociationJob job = whole.for_columns(variables);
  CorPairsResult found{with_arithmetic(prepared.stats(), job.problem.arithmetic), false};
  CandidatePairs candidates(job.problem.right.rows);
  SubProgress searching(call, 0, kSearchShare);
  try {
    found.stats.add(
        limits.top == 0
            ? candidates_by_threshold(device, prepared, job, limits, candidates, searching.call())
            : candidates_by_top_k(device, prepared, job, limits.top + (within_x ? 1 : 0),
                                  candidates, searching.call()));
  } catch (const TooMany&) {
    found.too_many = true;
    return found;
  }
  const std::int64_t first_y = whole.problem.rows_of(variables).first;
  test_all(prepared, job, variables.first, first_y, candidates,
           SubProgress(call, kSearchShare, 1).call());
  write_table(candidates, variables.first, first_y, limits, outputs,
              SubProgress(call, 1, 1).call());
  return found;
}

}  // namespace gpustats
