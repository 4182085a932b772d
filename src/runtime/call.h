#pragma once

#include <cstdint>

#include "base/matrix_view.h"
#include "platform/instruction_set.h"

// The context of one call from R, which every job is given, and the statistics that a job returns.
// Resources and RunStats cross the C ABI of the CUDA library, so their fields have fixed widths.
namespace gpustats {

struct Resources {
  std::int64_t device_bytes;  // the budget of GPU memory
  std::int32_t device;        // CUDA's ordinal of the GPU
  std::int32_t threads;       // CPU threads, counting the calling thread
};

// The arithmetic actually used, if not the one requested. Both `doubles` and `integers` give the
// result of double precision.
enum class ComputePath : std::int32_t { as_requested, doubles, integers };

struct RunStats {
  // Seconds in each phase. On a GPU the phases overlap.
  double setup = 0;
  double upload = 0;
  double compute = 0;
  double download = 0;
  std::int32_t saw_non_finite = 0;  // whether an operand holds NA, NaN or an infinity
  std::int32_t prefiltered = 0;     // the number of queries that the kNN prefilter has answered
  std::int32_t in_halves = 0;       // how many of those it answered in half precision
  std::int32_t padding = 0;
  std::int32_t mirrored = 0;  // whether the upper half of a symmetric result was written too
  ComputePath path = ComputePath::as_requested;
  // The compute_*() functions set the last two, for the whole call.
  DType arithmetic = DType::float64;  // float64 even where float32 was requested, if data need it
  // Whether R is to give the metric's warning: binary distances treated an infinity as NA, a
  // pairwise correlation met a constant, or any other distance of finite values overflowed.
  std::int32_t warns = 0;

  void add(const RunStats& other) {
    setup += other.setup;
    upload += other.upload;
    compute += other.compute;
    download += other.download;
    saw_non_finite |= other.saw_non_finite;
    prefiltered += other.prefiltered;
    in_halves += other.in_halves;
    mirrored |= other.mirrored;
    if (other.path != ComputePath::as_requested) path = other.path;
  }
};

inline RunStats with_arithmetic(RunStats stats, DType arithmetic) {
  stats.arithmetic = arithmetic;
  return stats;
}

// The progress and interrupt callback. Only the calling thread (R's own) may poll it, since it
// calls R. It cancels the call by throwing.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  virtual ~Progress() = default;

  virtual void poll(double fraction_done) = 0;
};

// The settings of one call from R.
struct CallContext {
  Resources resources;
  Progress& progress;
  InstructionSet instruction_set = InstructionSet::portable;
};

// Maps the progress of one phase of a call, from 0 to 1, onto the range [from, to] of the whole
// call's progress.
class SubProgress final : public Progress {
 public:
  SubProgress(const CallContext& whole, double from, double to)
      : whole_(whole), from_(from), to_(to) {}
  SubProgress(const CallContext& whole, Range part, std::int64_t total)
      : SubProgress(whole, static_cast<double>(part.first) / static_cast<double>(total),
                    static_cast<double>(part.end()) / static_cast<double>(total)) {}

  [[nodiscard]] CallContext call() { return {whole_.resources, *this, whole_.instruction_set}; }
  void poll(double fraction_done) override {
    whole_.progress.poll(from_ + fraction_done * (to_ - from_));
  }

 private:
  CallContext whole_;
  double from_;
  double to_;
};

}  // namespace gpustats
