#include "distance/transform_rows.h"

#include <vector>

#include "distance/metrics.h"
#include "runtime/task_group.h"

namespace gpustats {
namespace {

// A task takes rows in blocks of whole cache lines, and about this many values.
constexpr std::int64_t kRewrittenPerTask = 32 * kKiB;
constexpr std::int64_t kLineValues = 8;

std::vector<Row> read_rows(const Operand& block, std::int64_t length, Team& team) {
  std::vector<Row> rows(block.rows);
  for (Row& row : rows) row.reserve(length);
  with_values(block, [&](const auto* values) {
    for (std::int64_t column = 0; column < block.columns; ++column) {
      for (std::int64_t i = 0; i < block.rows; ++i) {
        rows[i].push_back(to_real<double>(values[column * block.stride + i]));
      }
      if ((column + 1) % kRewrittenPerTask == 0) team.advance(0);
    }
  });
  return rows;
}

void write_rows(const std::vector<Row>& rows, double* corner, std::int64_t stride, Team& team) {
  for (std::size_t column = 0; column < rows.front().size(); ++column) {
    for (std::size_t i = 0; i < rows.size(); ++i) corner[column * stride + i] = rows[i][column];
    if ((column + 1) % kRewrittenPerTask == 0) team.advance(0);
  }
}

}  // namespace

std::int64_t rewritten_length(std::string_view metric, std::int64_t columns) {
  std::int64_t length = 0;
  Metrics::for_each([&](auto one) {
    if (metric == one.kName && one.kPreparation == Preparation::rewrite)
      length = columns + one.kSummaries;
  });
  return length;
}

std::vector<RowVerdict> prepare_rows(std::string_view metric, const Operand& points,
                                     double* rewritten, const Call& call) {
  RowVerdict (*prepare)(Row&, Team&) = nullptr;
  bool rewrites = false;
  std::int64_t length = 0;
  Metrics::with(metric, [&](auto found) {
    prepare = found.prepare;
    rewrites = found.kPreparation == Preparation::rewrite;
    length = points.columns + found.kSummaries;
  });

  std::vector<RowVerdict> verdicts(points.rows);
  const Pieces pieces(points.rows, round_up(ceil_div(kRewrittenPerTask, length + 1), kLineValues));
  Team team(call);
  team.run(pieces.count(), [&](std::int64_t piece, int /*worker*/) {
    const Range range = pieces.at(piece);
    std::vector<Row> rows = read_rows(points.block(range, {0, points.columns}), length, team);
    for (std::int64_t i = 0; i < range.count; ++i) {
      const RowVerdict verdict = verdicts[range.first + i] = prepare(rows[i], team);
      if (length > kRewrittenPerTask) team.advance(0);
      if (verdict != RowVerdict::fine) rows[i].assign(length, kNotANumber<double>);
    }
    if (rewrites) write_rows(rows, rewritten + range.first, points.rows, team);
  });
  return verdicts;
}

}  // namespace gpustats
