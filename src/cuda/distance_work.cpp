#include "cuda/distance_work.h"

#include <atomic>
#include <mutex>

#include "core/metrics.h"
#include "core/stopwatch.h"
#include "cuda/upload.h"

namespace gpustats::cuda {
namespace {

constexpr std::int64_t kSampledValues = 61;
constexpr std::int64_t kSurveyedPerTask = 64 * kKiB;
// The instructions for a word of each row, on a card with none that suit.
constexpr double kWordCost = 8;

Survey survey_sample(const Pairing& job) {
  Survey survey;
  for (std::int64_t i = 0; i < kSampledValues && survey.whole; ++i) {
    const Operand& x = i % 2 == 0 ? job.left : job.right;
    const std::int64_t row = i * 37 % kSampledValues * x.rows / kSampledValues;
    survey.add(value_at(x, row, i * x.columns / kSampledValues));
  }
  return survey;
}

Survey survey_all(const Pairing& job, Team& team) {
  Survey all;
  std::mutex mutex;
  std::atomic<bool> whole{true};
  const auto add = [&](const Operand& x) {
    const Blocks blocks(x.rows, x.columns, kSurveyedPerTask, kSurveyedPerTask);
    team.run(blocks.count(), [&](std::int64_t block, int /*worker*/) {
      if (!whole) return;
      Survey own;
      own.add(x.block(blocks.rows(block), blocks.columns(block)));
      const std::lock_guard lock(mutex);
      all.add(own);
      whole = all.whole;
    });
  };
  add(job.left);
  if (!job.right.same_as(job.left)) add(job.right);
  return all;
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

void launch_on_codes(const DistanceJob& job, Reduction reduction, const Coding& coding,
                     Launch launch, int multiprocessors) {
  if (reduction == Reduction::squared_gaps && coding.packing == Packing::bytes) {
    launch_squared_gaps(coding.planes, launch);
  } else {
    launch_reduction(reduction, coding.packing, launch);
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
  pairing_.arithmetic = stored_for_distances(job.pairing.arithmetic);
  Reduction reduction = Reduction::none;
  Metrics::with_kernel(job.metric, job.p, [&](auto metric) {
    const auto launch = [&job, multiprocessors = session.multiprocessors()](const Launch& part) {
      launch_distances(job, part, multiprocessors);
    };
    operation_ = {launch, metric.kCost, (metric.kSums + 1) * kBytes<double>, kDistanceBlockEdge};
    reduction = metric.kReduction;
  });
  if (pairing_.left.place != Place::host || pairing_.right.place != Place::host) return;

  // A sample mostly shows the coding, and the upload then checks it on every value.
  const Stopwatch stopwatch;
  Team team(call);
  const auto guess = choose_coding(reduction, survey_sample(job.pairing));
  if (try_coding(guess, reduction, team) == Attempt::wrong_coding) {
    const bool is_binary = reduction == Reduction::presences;
    try_coding(is_binary ? Coding{Packing::bits_with_gaps}
                         : choose_coding(reduction, survey_all(job.pairing, team)),
               reduction, team);
  }
  report_.upload = stopwatch.seconds();
}

DistanceWork::Attempt DistanceWork::try_coding(const std::optional<Coding>& coding,
                                               Reduction reduction, Team& team) {
  if (!coding) return Attempt::impossible;
  const Pairing& job = job_.pairing;
  const bool shared = job.right.same_as(job.left);
  Operand left = words_for(job.left, *coding, nullptr);
  Operand right = words_for(job.right, *coding, nullptr);
  if (left.stride * kBytes < std::uint32_t >> kMostLineBytes ||
      right.stride * kBytes < std::uint32_t >> kMostLineBytes) {
    return Attempt::impossible;
  }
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
  operation_.launch = [this, reduction, coding = *coding](const Launch& part) {
    launch_on_codes(job_, reduction, coding, part, session_.multiprocessors());
  };
  operation_.instructions_per_term = kWordCost * coding->planes * coding->planes;
  operation_.most_depth = kMostLaunchWords;
  report_.saw_non_finite = found.gaps ? 1 : 0;
  report_.detour = Detour::integers;
  return Attempt::done;
}

}  // namespace gpustats::cuda
