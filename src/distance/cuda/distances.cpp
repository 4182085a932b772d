#include "distance/cuda/distances.h"

#include <algorithm>

#include "base/stopwatch.h"
#include "distance/metrics.h"
#include "runtime/cuda/upload.h"

namespace gpustats::cuda {
namespace {

constexpr std::int64_t kSampledValues = 61;
// Floats have large blocks, and a tile needs several for each multiprocessor to keep all at work.
constexpr std::int64_t kFloatCellsEach = std::int64_t{12} * 128 * 128;
// The instructions for a word of each row, on a card with none that suit.
constexpr double kWordCost = 8;

Survey survey_sample(const Pairing& job) {
  Survey survey;
  survey.is_sample = true;
  for (std::int64_t i = 0; i < kSampledValues && survey.whole; ++i) {
    const Operand& x = i % 2 == 0 ? job.left : job.right;
    const std::int64_t row = i * 37 % kSampledValues * x.rows / kSampledValues;
    survey.add(value_at(x, row, i * x.columns / kSampledValues));
  }
  return survey;
}

// One that every value fits, where some did not fit the guess.
std::optional<Coding> find_coding(const Pairing& job, Reduction reduction, Team& team) {
  if (reduction == Reduction::presences) return Coding{Packing::bits_with_gaps};
  return choose_coding(reduction, survey_all(job, team));
}

Operand words_for(const Operand& x, const Coding& coding, const void* memory) {
  return {memory,
          x.rows,
          ceil_div(x.columns, coding.columns_per_word()),
          coding.planes * x.rows,
          Element::int32,
          Order::by_column,
          Place::device};
}

std::int64_t bytes_of(const Operand& words) {
  return words.columns * words.stride * kBytes<std::uint32_t>;
}

void launch_on_codes(const DistanceJob& job, const Reducing& reducing, int planes, Launch launch,
                     int multiprocessors) {
  if (reducing.reduction == Reduction::squared_gaps && reducing.packing == Packing::bytes) {
    launch_squared_gaps(planes, launch);
  } else {
    launch_reduction(reducing, launch);
  }
  if (!launch.last) return;
  // With no more columns to add, the kernel of doubles only finishes the sums.
  launch.first = false;
  launch.left.columns = launch.right.columns = 0;
  launch.left.element = launch.right.element = Element::float64;
  launch_distances(job, launch, multiprocessors);
}

}  // namespace

DistanceWork::DistanceWork(Session& session, const DistanceJob& job, const Call& call)
    : session_(session), job_(job), memory_(session, call.resources), pairing_(job.pairing) {
  Reduction reduction = Reduction::none;
  Metrics::with_kernel(job.metric, job.p, [&](auto metric) {
    const auto launch = [&job, multiprocessors = session.multiprocessors()](const Launch& part) {
      launch_distances(job, part, multiprocessors);
    };
    operation_ = {launch, metric.kCost, (metric.kSums + 1) * kBytes<double>, kDistanceBlockEdge};
    reduction = metric.kReduction;
  });
  if (job.pairing.left.place == Place::host && job.pairing.right.place == Place::host) {
    // A sample mostly shows the coding, and the upload then checks it on every value.
    const Stopwatch stopwatch;
    Team team(call);
    const auto guess = choose_coding(reduction, survey_sample(job.pairing));
    if (try_coding(guess, reduction, team) == Attempt::wrong_coding) {
      try_coding(find_coding(job.pairing, reduction, team), reduction, team);
    }
    report_.upload = stopwatch.seconds();
  }
  if (pairing_.arithmetic == Element::float32) {
    pairing_.arithmetic = stored_for_distances(Element::float32);
    operation_.carry_bytes /= 2;
    operation_.most_cells = std::max(kMostTileCells, session.multiprocessors() * kFloatCellsEach);
  }
}

DistanceWork::Attempt DistanceWork::try_coding(const std::optional<Coding>& coding,
                                               Reduction reduction, Team& team) {
  if (!coding) return Attempt::impossible;
  const Pairing& job = job_.pairing;
  const bool shared = job.right.same_as(job.left);
  Operand left = words_for(job.left, *coding, nullptr);
  Operand right = words_for(job.right, *coding, nullptr);
  const std::int64_t line_bytes = std::max(left.stride, right.stride) * kBytes<std::uint32_t>;
  if (line_bytes > kMostLineBytes) return Attempt::impossible;
  left.data = memory_.borrow(bytes_of(left) + (shared ? 0 : bytes_of(right)));
  if (left.data == nullptr) return Attempt::impossible;
  right.data = static_cast<const char*>(left.data) + (shared ? 0 : bytes_of(left));

  Uploader uploader(session_, team);
  Findings found = uploader.copy_coded(job.left, *coding, left);
  if (!shared && found.fits) found.add(uploader.copy_coded(job.right, *coding, right));
  if (!found.fits || !found.is_exact(reduction)) {
    memory_.give_back();
    return found.fits ? Attempt::impossible : Attempt::wrong_coding;
  }

  pairing_ = {left, right, job.layout, Element::int32};
  const Reducing reducing{reduction, coding->packing, !found.gaps && found.most_gaps < 0x1p32};
  operation_.launch = [this, reducing, planes = coding->planes](const Launch& part) {
    launch_on_codes(job_, reducing, planes, part, session_.multiprocessors());
  };
  operation_.instructions_per_term = kWordCost * coding->planes * coding->planes;
  operation_.most_depth = kMostLaunchWords;
  report_.saw_non_finite = found.gaps ? 1 : 0;
  report_.detour = Detour::integers;
  return Attempt::done;
}

}  // namespace gpustats::cuda
