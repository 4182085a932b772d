#include "knn/cpu/centres.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>

namespace gpustats::cpu {
namespace {

constexpr std::int64_t kRowsPerRead = 128;
constexpr std::int64_t kSampledPerCentre = 16;
constexpr int kLloydIterations = 2;
// Cells are made only if this share of the pairs of centres are far apart: by over twice the root
// mean square distance of a point from its centre.
constexpr double kMinFarShare = 0.25;

// K-means on a sample of the references, with the centres as means of its rows.
class SampleKmeans {
 public:
  SampleKmeans(const MatrixView& references, std::int64_t size, const PointMaker& maker,
               const CallContext& call)
      : maker_(maker),
        call_(call),
        tasks_(call),
        length_(maker.length()),
        values_(size * length_),
        sample_(host_matrix(values_.data(), length_, size).transposed()),
        nearest_(size, {0, 1}) {
    const std::int64_t step = golden_step(references.rows);
    const Chunks chunks(size, kRowsPerRead);
    tasks_.run(chunks.count(), [&](std::int64_t chunk, int /*thread*/) {
      const Range range = chunks.at(chunk);
      std::int32_t rows[kRowsPerRead];
      for (std::int64_t i = 0; i < range.count; ++i) {
        rows[i] = static_cast<std::int32_t>((range.first + i) * step % references.rows);
      }
      copy_rows(references, rows, range.count, &values_[range.first * length_]);
    });
  }

  // Adds `count` rows as centres. As in k-means++, the chance of each is in proportion to its
  // squared distance from the centres so far. The draws are evenly spaced, and so need no random
  // numbers.
  void add_centres(std::int64_t count) {
    const double spacing = total_squares() / static_cast<double>(count);
    double until_draw = spacing / 2;
    for (std::int64_t i = 0; i < sample_.rows; ++i) {
      until_draw -= nearest_[i].square;
      if (until_draw >= 0) continue;
      centres_.insert(centres_.end(), row(i), row(i + 1));
      until_draw = spacing + std::fmod(until_draw, spacing);
    }
    assign();
  }

  void move_centres() {
    const auto count = static_cast<std::int64_t>(centres_.size()) / length_;
    std::vector<double> sums(centres_.size());
    std::vector<double> sizes(count);
    for (std::int64_t i = 0; i < sample_.rows; ++i) {
      if (nearest_[i].square == 0) continue;
      double* sum = &sums[nearest_[i].centre * length_];
      std::transform(row(i), row(i + 1), sum, sum, std::plus<>());
      ++sizes[nearest_[i].centre];
    }
    // A centre that has no rows becomes NaN, and Centres leaves it out.
    for (std::int64_t i = 0; i < count * length_; ++i) centres_[i] = sums[i] / sizes[i / length_];
    assign();
  }

  [[nodiscard]] bool has_far_centres() {
    const Centres centres(centres_, maker_, call_);
    const double far = 2 * std::sqrt(total_squares() / static_cast<double>(sample_.rows));
    const std::int64_t checked = std::min<std::int64_t>(centres.count(), kPanelPoints);
    std::atomic<std::int64_t> far_pairs{0};
    tasks_.run(checked, [&](std::int64_t centre, int /*thread*/) {
      const std::vector<double> distances = centres.distances_from(centre);
      far_pairs += std::count_if(distances.begin(), distances.end(),
                                 [&](double distance) { return distance > far; });
    });
    return static_cast<double>(far_pairs) >
           kMinFarShare * static_cast<double>(checked * centres.count());
  }

  [[nodiscard]] const std::vector<double>& centres() const { return centres_; }

 private:
  [[nodiscard]] const double* row(std::int64_t i) const { return values_.data() + i * length_; }
  [[nodiscard]] double total_squares() const {
    return std::accumulate(nearest_.begin(), nearest_.end(), 0.0,
                           [](double sum, const auto& one) { return sum + one.square; });
  }
  void assign() { nearest_ = Centres(centres_, maker_, call_).assign(sample_, tasks_, {}); }

  const PointMaker& maker_;
  const CallContext& call_;
  TaskGroup tasks_;
  std::int64_t length_;
  std::vector<double> values_;
  MatrixView sample_;
  std::vector<Centres::Assignment> nearest_;
  std::vector<double> centres_;
};

}  // namespace

Centres::Centres(const std::vector<double>& rows, const PointMaker& maker, const CallContext& call)
    : maker_(maker),
      kernels_(score_kernels(call.instruction_set)),
      panels_(1 + (static_cast<std::int64_t>(rows.size()) - 1) / maker.length() / kPanelPoints,
              maker.frame().columns) {
  for (std::size_t first = 0; first < rows.size(); first += maker.length()) {
    panels_.set(count_, &rows[first], maker);
    if (panels_.slack(count_) > 0 && panels_.slack(count_) < kFloatInfinity) ++count_;
  }
  for (std::int64_t i = count_; i < lines() * kPanelPoints; ++i) panels_.clear(i);
}

std::vector<double> Centres::distances_from(std::int64_t centre) const {
  const Panels panels = panels_.get();
  const PanelLine* own = panels.at(centre / kPanelPoints);
  std::vector<double> distances;
  for (std::int64_t panel = 0; panel < lines(); ++panel) {
    double squares[kPanelPoints] = {};
    for (std::int32_t k = 1; k <= panels.columns; ++k) {
      const double value = own[k].values[centre % kPanelPoints];
      const float* others = panels.at(panel)[k].values;
      for (int i = 0; i < kPanelPoints; ++i)
        squares[i] += (others[i] - value) * (others[i] - value);
    }
    for (const double square : squares) distances.push_back(std::sqrt(square));
  }
  distances.resize(count_);
  return distances;
}

std::vector<Centres::Assignment> Centres::assign(const MatrixView& x, TaskGroup& tasks,
                                                 const Visit& visit) const {
  std::vector<Assignment> found(x.rows);
  std::vector<GroupArray> buffers(tasks.size());
  const std::unique_ptr<PanelLine[]> all_scores(
      new PanelLine[tasks.size() * lines() * kGroupPoints]);
  const Chunks chunks(x.rows, kRowsPerRead);
  tasks.run(chunks.count(), [&](std::int64_t chunk, int thread) {
    const Range range = chunks.at(chunk);
    std::int32_t rows[kRowsPerRead];
    std::iota(rows, rows + range.count, range.first);
    GroupArray& points = buffers[thread];
    points.read(x, rows, range.count, maker_);
    PanelLine* group_scores = &all_scores[thread * lines() * kGroupPoints];
    for (std::int64_t i = 0; i < range.count; ++i) {
      if (i % kGroupPoints == 0)
        kernels_.all_scores(panels_.get(), lines(), points.group_of(i), group_scores);
      const PanelLine* scores = group_scores + i % kGroupPoints * lines();
      const std::int32_t centre = kernels_.highest(scores, lines());
      const auto square = static_cast<float>(maker_.frame().radius_of(
          points.bound(i), least_score(score_at(scores, centre), panels_.slack(centre))));
      found[range.first + i] = {centre, square < kFloatInfinity ? square : 0};
      if (visit) visit(centre, points.bound(i).slack, scores);
    }
  });
  return found;
}

std::vector<double> find_centres(const MatrixView& references, std::int64_t count,
                                 const PointMaker& maker, const CallContext& call) {
  SampleKmeans kmeans(references, std::min(references.rows, count * kSampledPerCentre), maker,
                      call);
  for (const std::int64_t share : {4, 4, 4, 8, 8}) kmeans.add_centres(ceil_div(count, share));
  for (int i = 0; i < kLloydIterations; ++i) kmeans.move_centres();
  return kmeans.has_far_centres() ? kmeans.centres() : std::vector<double>();
}

}  // namespace gpustats::cpu
