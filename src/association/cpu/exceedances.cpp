#include <algorithm>
#include <cmath>
#include <mutex>
#include <vector>

#include "association/job.h"
#include "pairwise/cpu/product.h"

// Runs an ExceedanceJob on the CPU, as one product whose column j * B + b is row j of the right
// operand under the b-th of the B permutations. A tile permutes only the rows that it reads.

namespace gpustats {
namespace {

// One thread's buffers and its work on a tile.
class TileScorer {
 public:
  explicit TileScorer(const ExceedanceJob& job) : job_(job) {}

  // Adds the tile's counts and maxima to the job's, under `mutex`.
  void run(const cpu::TileWork& work, std::mutex& mutex) {
    const Tile& tile = work.tile;
    const std::int64_t rows = tile.shape.rows;
    const std::int64_t permutations = job_.permutations.count;
    const std::int64_t first_j = tile.first_column / permutations;
    const std::int64_t last_j = (tile.columns().end() - 1) / permutations;
    const auto offset_of = [&](std::int64_t j) { return tile.first_row + j * job_.left.rows; };
    counts_.assign((last_j - first_j + 1) * rows, 0);
    maxima_.resize(tile.shape.columns);
    if (job_.is_ratio()) {
      divisors_.resize(tile.shape.size());
      multiply(work, job_.permutations.size, [&](std::int64_t column, const double* w) {
        std::copy_n(w, rows, divisors_.data() + column * rows);
      });
    }
    multiply(work, 0, [&](std::int64_t column, const double* s) {
      const std::int64_t j = (tile.first_column + column) / permutations;
      const double* w = job_.is_ratio() ? divisors_.data() + column * rows : nullptr;
      const auto tally_by = [&](auto score) {
        return tally(score, job_.thresholds + offset_of(j), rows, &counts_[(j - first_j) * rows]);
      };
      maxima_[column] = w == nullptr
                            ? tally_by([s](std::int64_t i) { return std::fabs(s[i]); })
                            : tally_by([s, w](std::int64_t i) { return s[i] * s[i] / w[i]; });
    });

    const std::lock_guard lock(mutex);
    for (std::int64_t j = first_j; j <= last_j; ++j) {
      double* totals = job_.counts.data + offset_of(j);
      for (std::int64_t i = 0; i < rows; ++i) totals[i] += counts_[(j - first_j) * rows + i];
    }
    for (std::int64_t column = 0; column < tile.shape.columns; ++column) {
      double& largest = job_.maxima[(tile.first_column + column) % permutations];
      largest = std::max(largest, maxima_[column]);
    }
  }

 private:
  // The observations that are permuted at a time.
  static constexpr std::int64_t kPanelLength = 2 * cpu::kKTileSize;

  // Counts the scores that reach their thresholds, and returns the largest score of a test.
  template <class Score>
  static double tally(Score score, const double* thresholds, std::int64_t rows,
                      std::int32_t* counts) {
    double largest = 0;
    for (std::int64_t i = 0; i < rows; ++i) {
      const double value = score(i);
      counts[i] += value >= thresholds[i] ? 1 : 0;
      if (value > largest && !std::isnan(thresholds[i])) largest = value;
    }
    return largest;
  }

  // The tile's rows of the permuted operand, for some observations. `first` is 0 for s, n for w.
  MatrixView permute(const Tile& tile, std::int64_t first, Range inner) {
    panel_.resize(tile.shape.columns * inner.count);
    for (std::int64_t column = 0; column < tile.shape.columns; ++column) {
      const std::int64_t j = (tile.first_column + column) / job_.permutations.count;
      const std::int64_t b = (tile.first_column + column) % job_.permutations.count;
      const double* from = static_cast<const double*>(job_.right.data) + j * job_.right.stride;
      const std::int32_t* order = job_.permutations.at(b) + inner.first;
      double* to = panel_.data() + column * inner.count;
      for (std::int64_t k = 0; k < inner.count; ++k) to[k] = from[first + order[k] - 1];
    }
    return host_matrix(panel_.data(), inner.count, tile.shape.columns).transposed();
  }

  // Gives `visit` each column of the tile's s or w, with `first` as for permute().
  void multiply(const cpu::TileWork& work, std::int64_t first, const cpu::ColumnVisitor& visit) {
    const TileShape shape = work.tile.shape;
    const Chunks panels(job_.permutations.size, kPanelLength);
    if (panels.count() > 1) sums_.assign(shape.size(), 0);
    const cpu::ColumnVisitor add = [&](std::int64_t column, const double* part) {
      for (std::int64_t i = 0; i < shape.rows; ++i) sums_[column * shape.rows + i] += part[i];
    };
    for (std::int64_t panel = 0; panel < panels.count(); ++panel) {
      const Range inner = panels.at(panel);
      const MatrixView left = job_.left.block(work.tile.rows(), {first + inner.first, inner.count});
      cpu::visit_product(left, permute(work.tile, first, inner), work,
                         panels.count() == 1 ? visit : add);
    }
    for (std::int64_t column = 0; panels.count() > 1 && column < shape.columns; ++column) {
      visit(column, sums_.data() + column * shape.rows);
    }
  }

  const ExceedanceJob& job_;
  std::vector<double> panel_;
  std::vector<double> sums_;
  std::vector<double> divisors_;
  std::vector<double> maxima_;
  std::vector<std::int32_t> counts_;
};

}  // namespace

RunStats run_on_cpu(const ExceedanceJob& job, Sink& /*sink*/, const CallContext& call) {
  // run_tiles() reads only the shape of this operand.
  const MatrixView permuted =
      host_matrix(nullptr, job.right.rows * job.permutations.count, job.right.columns);
  std::vector<TileScorer> scorers(call.resources.threads, TileScorer(job));
  std::mutex mutex;
  NoSink none;
  return cpu::run_tiles({job.left, permuted, Layout::dense, DType::float64}, cpu::kTileLoopEdges,
                        none, call, [&](const cpu::TileWork& work) {
                          scorers[work.thread].run(work, mutex);
                          return true;
                        });
}

}  // namespace gpustats
