#include "hclust/cpu/agglomerate.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "base/stopwatch.h"
#include "hclust/linkage.h"
#include "runtime/memory_sink.h"
#include "runtime/task_group.h"

namespace gpustats::cpu {
namespace {

// A thread's least share of one merge, which pays for handing it over.
constexpr std::int64_t kLeastSlotsPerTask = 512;
// A merge reads down two columns, where every value is a cache miss. So it asks this far ahead.
constexpr std::int64_t kPrefetchSlots = 16;

class Agglomeration {
 public:
  Agglomeration(const LinkageJob& job, double* distances, Team& team)
      : job_(job),
        cells_(job.cells()),
        distances_(distances),
        team_(team),
        live_(job.points),
        slots_(job.points),
        sizes_(job.sizes, job.sizes + job.points) {
    std::iota(live_.begin(), live_.end(), 0);
  }

  void run(Sink& sink) {
    Link next = admit_all();
    for (std::int64_t step = 0;; ++step) {
      const Merge record = merge_of(next);
      store_records(sink, {step, 1}, &record);
      if (!next.is_finite() || live_.size() == 2) return;
      next = merge(next);
      team_.advance(static_cast<double>(live_.size()));
    }
  }

 private:
  // What one thread finds in its share of a merge.
  [[nodiscard]] double& between(std::int64_t lower, std::int64_t higher) const {
    return distances_[cells_.offset(higher, lower)];
  }
  [[nodiscard]] std::int64_t live_count() const { return static_cast<std::int64_t>(live_.size()); }

  Link admit_all() {
    const Pieces rows(job_.points, ceil_div(kPageValues, job_.points));
    team_.run(rows.count(), [&](std::int64_t piece, int /*worker*/) {
      const Range range = rows.at(piece);
      for (std::int64_t row = range.first; row < range.end(); ++row) admit_row(row);
    });
    Link nearest;
    for (const std::int32_t slot : live_) nearest.lower_to(slots_[slot].link(slot));
    return nearest;
  }

  void admit_row(std::int64_t row) {
    const Linkage linkage = job_.linkage;
    const std::int64_t first = cells_.column_start(row);
    const std::int64_t end = first + job_.points - row - 1;
    const auto admit = [&](const auto* from) {
      for (auto i = first; i < end; ++i) distances_[i] = linkage.admit(to_real<double>(from[i]));
    };
    if (job_.given.data == nullptr) {
      admit(distances_);
    } else {
      with_values(job_.given, admit);
    }
    scan(row);
  }

  // Finds the nearest slot after the one at this place in `live_`.
  void scan(std::int64_t place) {
    const std::int32_t slot = live_[place];
    const std::int64_t start = cells_.offset(0, slot);
    Link nearest;
    for (std::int64_t i = place + 1; i < live_count(); ++i) {
      const double distance = distances_[start + live_[i]];
      if (distance < nearest.distance) nearest = {distance, slot, live_[i]};
    }
    slots_[slot] = Slot(nearest);
    if (live_count() - place > kLeastSlotsPerTask) team_.advance(0);
  }

  // Returns the next link to merge.
  Link merge(const Link& link) {
    const Pieces shares(live_count(),
                        std::max(ceil_div(live_count(), team_.size()), kLeastSlotsPerTask));
    offers_.resize(shares.count());
    const auto take_share = [&](std::int64_t share, int /*worker*/) {
      Offer found = update(link, shares.at(share));
      refresh(link, shares.at(share), found.nearest);
      offers_[share] = found;
    };
    if (shares.count() == 1) {
      take_share(0, 0);
    } else {
      team_.run(shares.count(), take_share);
    }

    Offer all;
    for (const Offer& found : offers_) {
      all.nearest.lower_to(found.nearest);
      all.to_union.lower_to(found.to_union);
    }
    slots_[link.first] = Slot(all.to_union);
    sizes_[link.first] += sizes_[link.second];
    live_.erase(std::lower_bound(live_.begin(), live_.end(), link.second));
    all.nearest.lower_to(all.to_union);
    return all.nearest;
  }

  // Brings some slots up to date with a merge. `nearest` leaves out those that are stale.
  Offer update(const Link link, Range places) {
    const Linkage linkage = job_.linkage;
    const std::int32_t i = link.first;
    const std::int32_t j = link.second;
    const Union merged{link.distance, sizes_[i], sizes_[j]};
    Offer found;
    for (std::int64_t place = places.first; place < places.end(); ++place) {
      const std::int32_t ahead = live_[std::min(place + kPrefetchSlots, places.end() - 1)];
      if (ahead < i) __builtin_prefetch(&between(ahead, i));
      if (ahead < j) __builtin_prefetch(&between(ahead, j));

      const std::int32_t k = live_[place];
      if (k == i || k == j) continue;
      double& to_first = k < i ? between(k, i) : between(i, k);
      const double to_second = k < j ? between(k, j) : between(j, k);
      const double to_union = linkage.distance(merged, to_first, to_second, sizes_[k]);
      Slot& slot = slots_[k];
      if (k < i) {
        if (slot.needs_scan_before(to_union, to_first, to_second)) scan(place);
        slot.see_union(link, to_union);
      } else {
        slot.see_loss(link);
        found.to_union.lower_to({to_union, i, k});
      }
      to_first = to_union;
      if (!slot.link(k).is_stale()) found.nearest.lower_to(slot.link(k));
    }
    return found;
  }

  // Scans the stale rows that could hold a link before `nearest`.
  void refresh(const Link& link, Range places, Link& nearest) {
    for (std::int64_t place = places.first; place < places.end(); ++place) {
      const std::int32_t k = live_[place];
      const Link bound = slots_[k].link(k);
      if (!bound.is_stale() || k == link.second || !bound.before(nearest)) continue;
      if (k < link.second) between(k, link.second) = kInfinity;  // It is still in `live_`.
      scan(place);
      nearest.lower_to(slots_[k].link(k));
    }
  }

  const LinkageJob& job_;
  Cells cells_;
  double* distances_;
  Team& team_;
  std::vector<std::int32_t> live_;
  std::vector<Slot> slots_;
  std::vector<double> sizes_;
  std::vector<Offer> offers_;
};

}  // namespace

Report agglomerate(Backend& backend, const LinkageJob& job, Sink& sink, const Call& call) {
  Buffer<double> distances(job.cells().size());
  const double half_way = job.given.data == nullptr ? 0.5 : 0;
  Report report{};
  if (job.given.data == nullptr) {
    report = backend.distances(job.distances, distances.sink(), Stage(call, 0, half_way).call());
  }
  const Stopwatch stopwatch;
  Stage merging(call, half_way, 1);
  Team team(merging.call(), static_cast<double>(job.cells().size()));
  Agglomeration(job, distances.data(), team).run(sink);
  report.compute += stopwatch.seconds();
  return report;
}

}  // namespace gpustats::cpu
