#include "matrix/integer_range.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <vector>

#include "base/chunks.h"
#include "base/numeric.h"

namespace gpustats {
namespace {

constexpr std::int64_t kSurveyedPerTask = 64 * kKiB;

Survey survey_operand(const Operand& x, Team& team) {
  const Blocks blocks(x.rows, x.columns, kSurveyedPerTask, kSurveyedPerTask);
  std::vector<Survey> parts(team.size());
  std::atomic<bool> whole{true};
  team.run(blocks.count(), [&](std::int64_t block, int worker) {
    if (whole) parts[worker].add(x.block(blocks.rows(block), blocks.columns(block)));
    if (!parts[worker].whole) whole = false;
  });
  Survey all;
  for (const Survey& part : parts) all.add(part);
  return all;
}

}  // namespace

void Survey::add(double value) {
  if (std::isnan(value)) {
    gaps = true;
  } else if (std::fabs(value) <= kLargestInteger && static_cast<std::int32_t>(value) == value) {
    lowest = std::min(lowest, static_cast<std::int64_t>(value));
    highest = std::max(highest, static_cast<std::int64_t>(value));
  } else {
    whole = false;
  }
}

void Survey::add(const Survey& other) {
  lowest = std::min(lowest, other.lowest);
  highest = std::max(highest, other.highest);
  gaps |= other.gaps;
  whole &= other.whole;
}

void Survey::add(const Operand& host) {
  Survey own;
  with_values(host, [&](const auto* values) {
    for (std::int64_t j = 0; j < host.lines() && own.whole; ++j) {
      for (std::int64_t i = 0; i < host.line_length(); ++i) {
        own.add(to_real<double>(values[j * host.stride + i]));
      }
    }
  });
  add(own);
}

Survey survey_all(const Pairing& job, Team& team) {
  // A search's queries or a clustering's centres, which come right, are the fewer.
  Survey survey = survey_operand(job.right, team);
  if (survey.whole && !job.left.same_as(job.right)) survey.add(survey_operand(job.left, team));
  return survey;
}

}  // namespace gpustats
