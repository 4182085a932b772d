#include "linalg/cuda/array_ops.h"

#include <algorithm>
#include <iterator>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/stopwatch.h"
#include "linalg/cuda/op_context.h"
#include "linalg/cuda/solver.h"
#include "runtime/cuda/blas.h"
#include "runtime/cuda/copies.h"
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

std::int32_t map(OpContext& in) {
  const auto& [to, x, y, unused] = in.job.arrays;
  const auto* name = find_named(kOperatorNames, in.job.variant, [](const char* s) { return s; });
  std::int32_t* warns = in.cleared_status_flag();
  in.each(Map{to, x, y, static_cast<Operator>(name - kOperatorNames), warns}, to.size());
  return in.read(warns);
}

struct Reduction {
  const char* name;
  Term term;
  ReduceOp op;
};

constexpr Reduction kReductions[] = {
    {"sum", Term::value, ReduceOp::sum},
    {"mean", Term::value, ReduceOp::mean},
    {"sum_abs", Term::abs, ReduceOp::sum},
    {"dot", Term::product, ReduceOp::sum},
    {"norm", Term::abs, ReduceOp::norm},
    {"min", Term::value, ReduceOp::min},
    {"max", Term::value, ReduceOp::max},
    {"min_abs", Term::abs, ReduceOp::min},
    {"min_nonzero_abs", Term::nonzero_abs, ReduceOp::min},
    {"max_abs", Term::abs, ReduceOp::max},
};

void reduce_lines(OpContext& in, bool by_row) {
  const auto& [to, from, factors, starts] = in.job.arrays;
  const Reduction& reduction = *find_named(kReductions, in.job.variant, kItsName);
  const std::int64_t stride =
      std::max<std::int64_t>(ceil_div(by_row ? from.columns : from.rows, kReduceWidth), 1);
  auto* accumulators = in.scratch<Accumulator>(stride * to.rows);
  in.each(AccumulateElements{from, factors.values, starts.values, accumulators, stride, by_row,
                             reduction.term, reduction.op},
          stride * to.rows);
  for (std::int64_t parts = stride; parts > 1; parts = ceil_div(parts, kReduceWidth)) {
    const std::int64_t fewer = ceil_div(parts, kReduceWidth);
    in.each(MergeAccumulators{accumulators, stride, parts, fewer, reduction.op}, fewer * to.rows);
  }
  in.each(WriteAccumulators{to, accumulators, stride, reduction.op}, to.rows);
}

// Each launch adds some of the terms to every cell.
std::int32_t multiply(OpContext& in) {
  constexpr std::int64_t kInnerMultiple = 256;
  const auto& [to, a, b, unused] = in.job.arrays;
  const std::string_view form = in.job.variant;
  const MatrixView left = form == "crossprod" ? in.stage(a).transposed() : in.stage(a);
  const MatrixView right = form == "tcrossprod" ? in.stage(b) : in.stage(b).transposed();
  const MatrixView result = in.stage(to);
  const Blas& blas = in.context.library<Blas>();
  std::int32_t* has_nan = in.cleared_status_flag();

  const double terms = in.context.instruction_rate(in.job.arithmetic) * kLaunchSeconds;
  const std::int64_t most = 1 + static_cast<std::int64_t>(terms) / to.size();
  const Chunks inner_chunks(left.columns,
                            most < kInnerMultiple ? most : round_up(most, kInnerMultiple));
  TaskGroup tasks(in.call, static_cast<double>(inner_chunks.count()));
  LaunchQueue queue(in.context.compute_stream(), tasks);
  for (std::int64_t i = 0; i < inner_chunks.count(); ++i) {
    queue.submit(1, [&] {
      blas.multiply(left.block({0, left.rows}, inner_chunks.at(i)),
                    right.block({0, right.rows}, inner_chunks.at(i)), i > 0,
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
void rotate(OpContext& in) {
  const auto& [y, factors, tau, unused] = in.job.arrays;
  const bool transposed = std::string_view(in.job.variant) == "Q'";
  const std::int64_t width = std::min(std::clamp<std::int64_t>(y.columns, 64, 256), tau.rows);
  auto* vectors = in.scratch<double>(y.rows * width);
  auto* triangle = in.scratch<double>(width * width);
  auto* weights = in.scratch<double>(width * y.columns);
  const Blas& blas = in.context.library<Blas>();

  const Chunks panels(tau.rows, width);
  TaskGroup tasks(in.call);
  LaunchQueue queue(in.context.compute_stream(), tasks);
  for (std::int64_t i = 0; i < panels.count(); ++i) {
    const Range panel = panels.at(transposed ? i : panels.count() - 1 - i);
    const Array v{vectors, y.rows - panel.first, panel.count};
    const Array inverse{triangle, panel.count, panel.count};
    const MatrixView w = Array{weights, panel.count, y.columns}.view();
    const MatrixView rest = y.view().block({panel.first, v.rows}, {0, y.columns});
    queue.submit(0, [&, all = factors, scales = tau.values] {
      in.each(Reflectors{v, all, scales, panel.first}, v.size());
      blas.multiply(v.view().transposed(), v.view().transposed(), false, triangle);
      in.each(InvertTau{inverse, scales + panel.first}, panel.count);
      blas.multiply(v.view().transposed(), rest.transposed(), false, weights);
      blas.backsolve(transposed ? inverse.view().transposed() : inverse.view(), w);
      blas.subtract_product(v.view(), w.transposed(), rest);
    });
  }
}

// Of a task that takes the first of the step's arrays, in order.
template <class Functor, int... kArray>
void each_element(OpContext& in) {
  in.each(Functor{in.job.arrays[kArray]...}, in.job.arrays[0].size());
}

void transpose(OpContext& in) {
  launch_transpose(in.job.arrays[1].view(), in.job.arrays[0].values, in.context.compute_stream());
}

void mirror(OpContext& in) {
  launch_mirror(in.job.arrays[0].values, in.job.arrays[0].rows, in.context.compute_stream());
}

void backsolve(OpContext& in) {
  const MatrixView triangle = in.job.arrays[1].view();
  const bool transposed = std::string_view(in.job.variant) == "R'";
  in.solve_in_chunks(in.job.arrays[0].view(), [&](const MatrixView& chunk) {
    in.context.library<Blas>().backsolve(transposed ? triangle.transposed() : triangle, chunk);
  });
}

void start(OpContext& in) {
  if (std::string_view(in.job.variant) == "cuSOLVER") in.context.library<Solver>();
  in.context.library<Blas>();
}

void reduce_rows(OpContext& in) { reduce_lines(in, true); }
void reduce_columns(OpContext& in) { reduce_lines(in, false); }

template <void (*kRoutine)(OpContext&)>
std::int32_t with_no_status(OpContext& in) {
  kRoutine(in);
  return 0;
}

struct Routine {
  const char* name;
  std::int32_t (*run)(OpContext&);
};

constexpr Routine kRoutines[] = {
    {"start", with_no_status<start>},
    {"map", map},
    {"subset", with_no_status<each_element<Subset, 0, 1, 2, 3>>},
    {"pad", with_no_status<each_element<Pad, 0, 1>>},
    {"unpack", with_no_status<each_element<Unpack, 0, 1>>},
    {"triangles", with_no_status<each_element<ScaleTriangles, 0, 1, 2>>},
    {"transpose", with_no_status<transpose>},
    {"mirror", with_no_status<mirror>},
    {"reduce_rows", with_no_status<reduce_rows>},
    {"reduce_columns", with_no_status<reduce_columns>},
    {"product", multiply},
    {"rotate", with_no_status<rotate>},
    {"backsolve", with_no_status<backsolve>},
};

}  // namespace

RunStats run(const ArrayOpJob& job, DeviceContext& context, Sink& /*sink*/,
             const CallContext& call) {
  const Stopwatch stopwatch;
  OpContext in(job, context, call);
  job.status[0] = std::string_view(job.routine) == "solver"
                      ? context.library<Solver>().run(in)
                      : find_named(kRoutines, job.routine, kItsName)->run(in);
  check(cudaStreamSynchronize(context.compute_stream()), "compute on the GPU");
  return {0, 0, stopwatch.seconds()};
}

}  // namespace gpustats::cuda
