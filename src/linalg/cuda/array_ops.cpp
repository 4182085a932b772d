#include "linalg/cuda/array_ops.h"

#include <algorithm>
#include <iterator>
#include <string>
#include <string_view>

#include "base/error.h"
#include "linalg/cuda/op_context.h"
#include "linalg/cuda/solver.h"
#include "pairwise/cuda/launch.h"
#include "runtime/cuda/launch_queue.h"

namespace gpustats::cuda {
namespace {

template <class Table, class NameOf>
auto find_named(const Table& table, std::string_view name, NameOf name_of) {
  const auto* found = std::find_if(std::begin(table), std::end(table),
                                   [&](const auto& entry) { return name == name_of(entry); });
  if (found == std::end(table)) {
    throw Error(Failure::argument, "The GPU has no operation `" + std::string(name) + "`.");
  }
  return found;
}

constexpr auto kItsName = [](const auto& entry) { return entry.name; };

std::int32_t map(StepContext& in) {
  const auto& [to, x, y, unused] = in.step.arrays;
  const auto* name = find_named(kOperatorNames, in.step.variant, [](const char* s) { return s; });
  std::int32_t* warns = in.cleared_word();
  in.each(Map{to, x, y, static_cast<Operator>(name - kOperatorNames), warns}, to.size());
  return in.read(warns);
}

struct Statistic {
  const char* name;
  Term term;
  Fold fold;
};

constexpr Statistic kStatistics[] = {
    {"sum", Term::value, Fold::sum},
    {"mean", Term::value, Fold::mean},
    {"sum_of_sizes", Term::size, Fold::sum},
    {"dot", Term::product, Fold::sum},
    {"norm", Term::size, Fold::norm},
    {"least", Term::value, Fold::least},
    {"greatest", Term::value, Fold::greatest},
    {"least_size", Term::size, Fold::least},
    {"least_nonzero_size", Term::nonzero_size, Fold::least},
    {"greatest_size", Term::size, Fold::greatest},
};

void fold_lines(StepContext& in, bool by_row) {
  const auto& [to, from, factors, starts] = in.step.arrays;
  const Statistic& statistic = *find_named(kStatistics, in.step.variant, kItsName);
  const std::int64_t stride =
      std::max<std::int64_t>(ceil_div(by_row ? from.columns : from.rows, kFoldWidth), 1);
  auto* tallies = in.scratch<Tally>(stride * to.rows);
  in.each(TallyCells{from, factors.values, starts.values, tallies, stride, by_row, statistic.term,
                     statistic.fold},
          stride * to.rows);
  for (std::int64_t parts = stride; parts > 1; parts = ceil_div(parts, kFoldWidth)) {
    const std::int64_t fewer = ceil_div(parts, kFoldWidth);
    in.each(MergeTallies{tallies, stride, parts, fewer, statistic.fold}, fewer * to.rows);
  }
  in.each(ReportTallies{to, tallies, stride, statistic.fold}, to.rows);
}

// Each launch adds some of the terms to every cell.
std::int32_t multiply(StepContext& in) {
  constexpr std::int64_t kRoundDepth = 256;
  const auto& [to, a, b, unused] = in.step.arrays;
  const std::string_view form = in.step.variant;
  const Operand left = form == "crossprod" ? in.stage(a).transposed() : in.stage(a);
  const Operand right = form == "tcrossprod" ? in.stage(b) : in.stage(b).transposed();
  const Operand result = in.stage(to);
  const Blas& blas = in.session.blas();
  std::int32_t* has_nan = in.cleared_word();

  const double terms = in.session.instruction_rate(in.step.arithmetic) * kLaunchSeconds;
  const std::int64_t most = 1 + static_cast<std::int64_t>(terms) / to.size();
  const Pieces depths(left.columns, most < kRoundDepth ? most : round_up(most, kRoundDepth));
  Team team(in.call, static_cast<double>(depths.count()));
  LaunchQueue queue(in.session.compute_stream(), team);
  for (std::int64_t i = 0; i < depths.count(); ++i) {
    queue.submit(1, [&] {
      blas.multiply(left.block({0, left.rows}, depths.at(i)),
                    right.block({0, right.rows}, depths.at(i)), i > 0,
                    const_cast<void*>(result.data));
    });
  }
  in.unstage(result, to);
  in.each(FindNan{to, has_nan}, to.rows + to.columns);
  return in.read(has_nan);
}

// Applies as many reflectors as `tau` has rows, a panel at a time. A panel's product is
// I - V T V', and the inverse of T is the upper triangle of V'V with 1 / tau on its diagonal.
// cuSOLVER's ormqr counts its workspace in an int, which ten million rows overflow.
void rotate(StepContext& in) {
  const auto& [y, factors, tau, unused] = in.step.arrays;
  const bool transposed = std::string_view(in.step.variant) == "Q'";
  const std::int64_t width = std::min(std::clamp<std::int64_t>(y.columns, 64, 256), tau.rows);
  auto* vectors = in.scratch<double>(y.rows * width);
  auto* triangle = in.scratch<double>(width * width);
  auto* weights = in.scratch<double>(width * y.columns);
  const Blas& blas = in.session.blas();

  const Pieces panels(tau.rows, width);
  Team team(in.call);
  LaunchQueue queue(in.session.compute_stream(), team);
  for (std::int64_t i = 0; i < panels.count(); ++i) {
    const Range panel = panels.at(transposed ? i : panels.count() - 1 - i);
    const Array v{vectors, y.rows - panel.first, panel.count};
    const Array inverse{triangle, panel.count, panel.count};
    const Operand w = Array{weights, panel.count, y.columns}.operand();
    const Operand rest = y.operand().block({panel.first, v.rows}, {0, y.columns});
    queue.submit(0, [&, all = factors, scales = tau.values] {
      in.each(Reflectors{v, all, scales, panel.first}, v.size());
      blas.multiply(v.operand().transposed(), v.operand().transposed(), false, triangle);
      in.each(InvertTau{inverse, scales + panel.first}, panel.count);
      blas.multiply(v.operand().transposed(), rest.transposed(), false, weights);
      blas.backsolve(transposed ? inverse.operand().transposed() : inverse.operand(), w);
      blas.subtract_product(v.operand(), w.transposed(), rest);
    });
  }
}

// Of a task that takes the first of the step's arrays, in order.
template <class Task, int... kArray>
void each_cell(StepContext& in) {
  in.each(Task{in.step.arrays[kArray]...}, in.step.arrays[0].size());
}

void transpose(StepContext& in) {
  launch_transpose(in.step.arrays[1].operand(), in.step.arrays[0].values,
                   in.session.compute_stream());
}

void mirror(StepContext& in) {
  launch_mirror(in.step.arrays[0].values, in.step.arrays[0].rows, in.session.compute_stream());
}

void backsolve(StepContext& in) {
  const Operand triangle = in.step.arrays[1].operand();
  const bool transposed = std::string_view(in.step.variant) == "R'";
  in.solve_in_pieces(in.step.arrays[0].operand(), [&](const Operand& piece) {
    in.session.blas().backsolve(transposed ? triangle.transposed() : triangle, piece);
  });
}

void start(StepContext& in) {
  if (std::string_view(in.step.variant) == "cuSOLVER") in.session.solver();
  in.session.blas();
}

void fold_rows(StepContext& in) { fold_lines(in, true); }
void fold_columns(StepContext& in) { fold_lines(in, false); }

template <void (*kRoutine)(StepContext&)>
std::int32_t with_no_answer(StepContext& in) {
  kRoutine(in);
  return 0;
}

struct Routine {
  const char* name;
  std::int32_t (*run)(StepContext&);
};

constexpr Routine kRoutines[] = {
    {"start", with_no_answer<start>},
    {"map", map},
    {"pick", with_no_answer<each_cell<Pick, 0, 1, 2, 3>>},
    {"pad", with_no_answer<each_cell<Pad, 0, 1>>},
    {"unpack", with_no_answer<each_cell<Unpack, 0, 1>>},
    {"triangles", with_no_answer<each_cell<ScaleTriangles, 0, 1, 2>>},
    {"transpose", with_no_answer<transpose>},
    {"mirror", with_no_answer<mirror>},
    {"fold_rows", with_no_answer<fold_rows>},
    {"fold_columns", with_no_answer<fold_columns>},
    {"product", multiply},
    {"rotate", with_no_answer<rotate>},
    {"backsolve", with_no_answer<backsolve>},
};

}  // namespace

std::int32_t perform(const Step& step, Session& session, const Call& call) {
  StepContext context(step, session, call);
  const std::int32_t answer = std::string_view(step.routine) == "solver"
                                  ? session.solver().run(context)
                                  : find_named(kRoutines, step.routine, kItsName)->run(context);
  check(cudaStreamSynchronize(session.compute_stream()), "compute on the GPU");
  return answer;
}

}  // namespace gpustats::cuda
