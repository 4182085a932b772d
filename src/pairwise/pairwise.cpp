#include "pairwise/pairwise.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <optional>
#include <vector>

#include "distance/metrics.h"
#include "matrix/inspect.h"
#include "runtime/task_group.h"

namespace gpustats {
namespace {

// Two such blocks fit in a core's second-level cache.
constexpr std::int64_t kMirrorEdge = 128;

// For operands with no columns.
void store_constant(Sink& sink, std::int64_t size, double value, const Call& call) {
  const Pieces pieces(size, kPageValues, sink.page_phase());
  const std::vector<double> values(std::min(size, kPageValues), value);
  Team(call).run(pieces.count(), [&](std::int64_t piece, int /*worker*/) {
    sink.store(pieces.at(piece), values.data());
  });
}

// Hardware keeps or loses the payload that tells NA from NaN as it pleases, and floats lose it.
void mark_missing(double* values, const Pairing& job, double missing, const Call& call) {
  const std::vector<bool> rows = rows_with_missing(job.left, call);
  const std::vector<bool> columns = rows_with_missing(job.right, call);
  const Cells cells = job.cells();
  const Pieces pieces(cells.size(), kPageValues);
  Team(call).run(pieces.count(), [&](std::int64_t piece, int /*worker*/) {
    const Range range = pieces.at(piece);
    std::int64_t row = range.first % cells.rows;
    std::int64_t column = range.first / cells.rows;
    for (std::int64_t i = range.first; i < range.end(); ++i) {
      if (rows[row] || columns[column]) values[i] = missing;
      if (++row == cells.rows) {
        row = 0;
        ++column;
      }
    }
  });
}

// Notes whether any value on its way to the target is infinite.
class InfinityDetector final : public ForwardingSink {
 public:
  using ForwardingSink::ForwardingSink;

  void store(Range run, const double* values) override {
    target().store(run, values);
    // In vectors, which at -O2 compilers do not find themselves.
    typedef double Doubles __attribute__((vector_size(2 * sizeof(double))));
    const Doubles infinities{kInfinity, kInfinity};
    auto found = Doubles{} == infinities;
    for (std::int64_t i = 0; i + 1 < run.count; i += 2) {
      Doubles pair;
      std::memcpy(&pair, values + i, sizeof(pair));
      found |= pair == infinities;
    }
    const bool last = run.count > 0 && values[run.count - 1] == kInfinity;
    if (found[0] != 0 || found[1] != 0 || last) found_ = true;
  }

  [[nodiscard]] bool found() const { return found_; }

 private:
  std::atomic<bool> found_{false};
};

}  // namespace

void mirror(double* values, std::int64_t order, const Call& call) {
  const Pieces blocks(order, kMirrorEdge);
  Team team(call);
  team.run(blocks.count(), [&](std::int64_t task, int /*worker*/) {
    const std::int64_t strip = blocks.count() - 1 - task;  // the tallest first
    const Range columns = blocks.at(strip);
    for (std::int64_t block = 0; block <= strip; ++block) {
      const Range rows = blocks.at(block);
      for (std::int64_t column = columns.first; column < columns.end(); ++column) {
        for (std::int64_t row = rows.first; row < std::min(rows.end(), column); ++row) {
          values[column * order + row] = values[row * order + column];
        }
      }
      team.advance(0);
    }
  });
}

void complete(const Pairing& job, const Report& report, double* values, const Call& call) {
  if (job.layout == Layout::symmetric && job.left.rows == job.right.rows && report.mirrored == 0) {
    mirror(values, job.left.rows, call);
  }
}

void settle_arithmetic(DistanceJob& job, const Call& call) {
  if (job.pairing.arithmetic == Element::float64) return;
  std::optional<double> largest;
  Metrics::with_kernel(job.metric, job.p, [&](const auto& metric) {
    // A root above the first could overflow where the sum does not.
    if (metric.kSingle != Single::never && metric.degree() >= 1) {
      largest = largest_if_floats_fit(job.pairing, metric.degree(), call);
    }
    // A pair of floats resolves gaps of 2^-46 of that, whose powers must not underflow to nothing.
    if (largest > 0 && largest < std::exp2(46 - 150 / metric.degree())) largest.reset();
  });
  job.largest = largest.value_or(0);
  if (!largest) job.pairing.arithmetic = Element::float64;
}

Outcome run_with_metric(DistanceJob& job, const Call& call, const std::function<Report()>& run) {
  settle_arithmetic(job, call);
  const Report report = run();
  bool warns = false;
  Metrics::with(job.metric, [&](auto metric) {
    warns = metric.kReduction == Reduction::presences && report.saw_non_finite != 0 &&
            infinity_meets_number(job.pairing, call);
  });
  return {report, job.pairing.arithmetic, warns};
}

// R lets an operand stay on the device only if it is finite.
bool has_no_infinity(const Pairing& job, const Call& call) {
  const auto has_none = [&](const Operand& x) {
    return x.place == Place::device || !any_infinite(x, call);
  };
  return has_none(job.left) && has_none(job.right);
}

Outcome compute_distances(Backend& backend, DistanceJob job, Range columns, Sink& sink,
                          const Call& call) {
  const Pairing pairing = job.pairing.for_columns(columns);
  const std::int64_t size = pairing.cells().size();
  if (size == 0) return {{}, pairing.arithmetic, false};
  if (pairing.depth() == 0) {
    store_constant(sink, size, job.missing, call);
    return {{}, pairing.arithmetic, false};
  }
  InfinityDetector detector(sink);
  Outcome outcome = run_with_metric(
      job, call, [&] { return backend.distances(job.for_columns(columns), detector, call); });
  outcome.warns |= detector.found() && has_no_infinity(job.pairing, call);
  return outcome;
}

Outcome compute_product(Backend& backend, Pairing job, double missing, MemorySink& sink,
                        const Call& call) {
  const std::int64_t size = job.cells().size();
  if (size == 0) return {{}, job.arithmetic, false};
  if (job.depth() == 0) {
    store_constant(sink, size, 0, call);
    return {{}, job.arithmetic, false};
  }
  if (job.arithmetic == Element::float32 && !largest_if_floats_fit(job, 2, call)) {
    job.arithmetic = Element::float64;
  }
  const Report report = backend.product(job, sink, call);
  complete(job, report, sink.values(), call);
  if (report.saw_non_finite != 0) mark_missing(sink.values(), job, missing, call);
  return {report, job.arithmetic, false};
}

}  // namespace gpustats
