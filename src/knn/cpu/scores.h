#pragma once

#include <cstdint>

#include "base/matrix_view.h"
#include "platform/instruction_set.h"

// The kernels that compute the scores of knn/prefilter_bound.h on the CPU, in floats: for a group
// of queries, with panels of references.

namespace gpustats::cpu {

constexpr int kPanelPoints = 48;
constexpr int kGroupPoints = 8;

// One value of each of a panel's points. A panel is a line of their -h, and then a line for each
// column. A place that has no point has -h = -Inf.
struct alignas(64) PanelLine {
  float values[kPanelPoints];
};

// One value of each of a group's points. A group is a line for each column.
struct GroupLine {
  float values[kGroupPoints];
};

struct Panels {
  const PanelLine* lines;
  std::int32_t columns;

  [[nodiscard]] const PanelLine* at(std::int64_t panel) const {
    return lines + panel * (columns + 1);
  }
};

// For each of a group's points, its scores with one panel, and a bit for each that has passed.
struct PanelScores {
  PanelLine scores[kGroupPoints];
  std::uint64_t passed[kGroupPoints];
};

struct ScoreKernels {
  // Returns the first panel of `range` in which a score reaches its query's threshold, with its
  // scores in `found`; or the end of the range.
  std::int64_t (*next_passing)(Panels panels, Range range, const GroupLine* group,
                               const float* thresholds, PanelScores& found);
  // Writes the scores with the first `count` panels: that many lines for each of the group's
  // points.
  void (*all_scores)(Panels panels, std::int64_t count, const GroupLine* group, PanelLine* scores);
  // The index of the first of the highest scores in `count` lines.
  std::int32_t (*highest)(const PanelLine* scores, std::int64_t count);
  // Raises each of the `maxima` to at least its score plus `offset`.
  void (*raise)(PanelLine* maxima, const PanelLine* scores, std::int64_t count, float offset);
};

const ScoreKernels& score_kernels(InstructionSet instruction_set);

extern const ScoreKernels kScoreKernelsPortable, kScoreKernelsAvx2, kScoreKernelsAvx512;

}  // namespace gpustats::cpu
