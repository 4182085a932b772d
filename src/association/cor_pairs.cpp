#include "association/cor_pairs.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <numeric>

#include "association/cor_test.h"
#include "knn/neighbour.h"

// The backend only nominates pairs. Each is computed again on the host, so that its figures, and
// whether it reaches the threshold, depend on neither the device nor the precision.

namespace gpustats {
namespace {

constexpr std::int64_t kPairsPerTask = 4 * kKiB;

struct Pair {
  std::int32_t x;
  std::int32_t y;
  Tested test;
};

// Those of each variable of x are adjacent.
struct Nominees {
  explicit Nominees(std::int64_t variables) : starts(variables + 1) {}
  void allocate() { pairs.reset(new Pair[starts.back()]); }

  std::vector<std::int64_t> starts;
  std::unique_ptr<Pair[]> pairs;
};

class TooMany : public std::exception {};

class Offsets final : public UnpagedSink {
 public:
  explicit Offsets(std::int64_t most) : most_(most) {}

  void store(Range run, const double* values) override {
    if (run.end() > most_) throw TooMany();
    const std::lock_guard lock(mutex_);
    offsets_.insert(offsets_.end(), values, values + run.count);
  }

  // On the calling thread. Calls `visit(column, row)`.
  template <class Visit>
  void for_each(std::int64_t rows, Team& team, Visit visit) const {
    std::int64_t visited = 0;
    for (const double stored : offsets_) {
      const auto offset = static_cast<std::int64_t>(stored);
      visit(static_cast<std::int32_t>(offset / rows), static_cast<std::int32_t>(offset % rows));
      if (++visited % kPageValues == 0) team.advance(0);
    }
  }

 private:
  std::int64_t most_;
  std::mutex mutex_;
  std::deque<double> offsets_;
};

Report nominate_by_threshold(Backend& backend, const AssociationJob& job, const Cuts& cuts,
                             Nominees& nominees, const Call& call) {
  // More than the backend's value and the host's can differ by, given that sums go by blocks.
  const double rows_summed = std::min(job.design.observations, 2048 + job.design.observations / 64);
  const double slack =
      job.pairing.arithmetic == Element::float32 ? (rows_summed + 2) * 0x1p-23 : 1e-9;
  Offsets offsets(cuts.most_pairs);
  const Report report = backend.strong_cells({job, 0, cuts.threshold - slack}, offsets, call);

  Team team(call);
  const std::int64_t rows = job.pairing.left.rows;
  std::vector<std::int64_t>& starts = nominees.starts;
  offsets.for_each(rows, team, [&](std::int32_t x, std::int32_t /*y*/) { ++starts[x]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  nominees.allocate();
  offsets.for_each(rows, team, [&](std::int32_t x, std::int32_t y) {
    nominees.pairs[--starts[x]] = {x, y, {}};
  });
  return report;
}

Report nominate_top(Backend& backend, const AssociationJob& job, std::int64_t top,
                    Nominees& nominees, const Call& call) {
  const std::int64_t variables = job.pairing.right.rows;
  Buffer<Neighbour> lists(variables * top);
  const Report report = backend.strong_cells({job, top, 0}, lists.sink(), call);
  for (std::int64_t x = 0; x <= variables; ++x) nominees.starts[x] = x * top;
  nominees.allocate();
  const Pieces pieces(variables * top, kPageValues);
  Team(call).run(pieces.count(), [&](std::int64_t piece, int /*worker*/) {
    for (auto i = pieces.at(piece).first; i < pieces.at(piece).end(); ++i) {
      const auto y = static_cast<std::int32_t>(lists.data()[i].index);
      nominees.pairs[i] = {static_cast<std::int32_t>(i / top), y, {}};
    }
  });
  return report;
}

void test_all(const AssociationJob& job, Nominees& nominees, const Call& call) {
  const std::int64_t count = nominees.starts.back();
  const Pieces pieces(count, std::min(kPairsPerTask, ceil_div(kMiB, job.design.observations)));
  Team team(call, static_cast<double>(std::max<std::int64_t>(count, 1)));
  team.run(pieces.count(), [&](std::int64_t piece, int /*worker*/) {
    PairTest test(job, team);
    for (auto i = pieces.at(piece).first; i < pieces.at(piece).end(); ++i) {
      Pair& pair = nominees.pairs[i];
      const double* x = record_at(job.pairing.right, pair.x);
      const double* y = record_at(job.pairing.left, pair.y);
      // Within x, (i, j) and (j, i) get the same figures, and a variable is not its own partner.
      pair.test =
          x == y ? Tested{kNotANumber<double>, 0, 0} : test.run(std::min(x, y), std::max(x, y));
    }
    team.advance(static_cast<double>(pieces.at(piece).count));
  });
}

// Puts the pairs that make the cuts first, in order, and returns their number.
std::int64_t cut(Pair* first, Pair* end, const Cuts& cuts) {
  // Ranks and counts often have a correlation that is the threshold exactly.
  for (Pair* pair = first; pair < end; ++pair) {
    double& r = pair->test.r;
    if (reaches(r, cuts.threshold - kRoundingSlack) && !reaches(r, cuts.threshold)) {
      r = std::copysign(cuts.threshold, r);
    }
  }
  end = std::partition(first, end,
                       [&](const Pair& pair) { return reaches(pair.test.r, cuts.threshold); });
  std::sort(first, end, [](const Pair& a, const Pair& b) {
    const double lead = std::fabs(a.test.r) - std::fabs(b.test.r);
    return lead != 0 ? lead > 0 : a.y < b.y;
  });
  return cuts.top == 0 ? end - first : std::min<std::int64_t>(end - first, cuts.top);
}

// The nominees' variables are counted from `first_x` and `first_y`.
void tabulate(const Nominees& nominees, std::int64_t first_x, std::int64_t first_y,
              const Cuts& cuts, const std::function<PairTable(std::int64_t)>& new_table,
              const Call& call) {
  const std::vector<std::int64_t>& starts = nominees.starts;
  const auto variables = static_cast<std::int64_t>(starts.size()) - 1;
  const auto for_each_variable = [&](const std::function<void(std::int64_t)>& visit) {
    const Pieces pieces(variables, ceil_div(kPairsPerTask * variables, starts.back() + variables));
    Team(call).run(pieces.count(), [&](std::int64_t piece, int /*worker*/) {
      for (auto x = pieces.at(piece).first; x < pieces.at(piece).end(); ++x) visit(x);
    });
  };
  Pair* pairs = nominees.pairs.get();
  std::vector<std::int64_t> rows(variables + 1);
  for_each_variable(
      [&](std::int64_t x) { rows[x + 1] = cut(pairs + starts[x], pairs + starts[x + 1], cuts); });
  std::partial_sum(rows.begin(), rows.end(), rows.begin());

  const PairTable table = new_table(rows.back());
  for_each_variable([&](std::int64_t x) {
    const Pair* pair = pairs + starts[x];
    for (std::int64_t row = rows[x]; row < rows[x + 1]; ++row, ++pair) {
      table.x[row] = static_cast<std::int32_t>(first_x + pair->x + 1);
      table.y[row] = static_cast<std::int32_t>(first_y + pair->y + 1);
      table.r[row] = pair->test.r;
      table.rows[row] = pair->test.rows;
      table.p[row] = pair->test.p;
    }
  });
}

}  // namespace

StrongOutcome compute_strong_pairs(Backend& backend, const Correlations& wanted,
                                   const Records& records, Range variables, const Cuts& cuts,
                                   const std::function<PairTable(std::int64_t rows)>& new_table,
                                   const Call& call) {
  constexpr double kNominated = 0.9;
  const bool alone = wanted.sample.alone;
  // The backend picks within columns, so those are the variables of x.
  const AssociationJob whole = wanted.job(
      records.y(), records.x(), alone && cuts.top == 0 ? Layout::symmetric : Layout::dense);
  const AssociationJob job = whole.for_columns(variables);
  StrongOutcome found{{records.report(), job.pairing.arithmetic, false}, false};
  Nominees nominees(job.pairing.right.rows);
  Stage nominating(call, 0, kNominated);
  try {
    found.outcome.report.add(
        cuts.top == 0
            ? nominate_by_threshold(backend, job, cuts, nominees, nominating.call())
            : nominate_top(backend, job, cuts.top + (alone ? 1 : 0), nominees, nominating.call()));
  } catch (const TooMany&) {
    found.too_many = true;
    return found;
  }
  test_all(job, nominees, Stage(call, kNominated, 1).call());
  tabulate(nominees, variables.first, whole.pairing.rows_of(variables).first, cuts, new_table,
           Stage(call, 1, 1).call());
  return found;
}

}  // namespace gpustats
