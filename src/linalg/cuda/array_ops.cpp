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

constexpr auto kNameOf = [](const auto& entry) { return entry.name; };

std::int32_t map(OpContext& op) {
  const auto& [to, x, y, unused] = op.job.arrays;
  const auto* name = find_named(kOperatorNames, op.job.variant, [](const char* s) { return s; });
  const auto code = static_cast<Operator>(name - kOperatorNames);
  // The operators before `whole` never warn, so their status need not be waited for.
  std::int32_t* warns = code < Operator::whole ? nullptr : op.cleared_status_flag();
  op.for_each(Map{to, x, y, op.job.scalar, code, warns}, to.size());
  return warns == nullptr ? 0 : op.read(warns);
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

// Reduces each row or column: first to `stride` accumulators, and then by merging those in rounds.
void reduce_lines(OpContext& op, bool by_row) {
  const auto& [to, from, factors, starts] = op.job.arrays;
  const Reduction& reduction = *find_named(kReductions, op.job.variant, kNameOf);
  const std::int64_t width = from.size() < kMiB ? kSmallReduceWidth : kReduceWidth;
  const std::int64_t stride =
      std::max<std::int64_t>(ceil_div(by_row ? from.columns : from.rows, width), 1);
  auto* accumulators = op.scratch<Accumulator>(stride * to.rows);
  op.for_each(AccumulateElements{from, factors.values, starts.values, accumulators, stride, by_row,
                                 reduction.term, reduction.op},
              stride * to.rows);
  for (std::int64_t count = stride; count > 1; count = ceil_div(count, width)) {
    const std::int64_t merged_count = ceil_div(count, width);
    op.for_each(MergeAccumulators{accumulators, stride, count, merged_count, reduction.op},
                merged_count * to.rows);
  }
  op.for_each(WriteAccumulators{to, accumulators, stride, reduction.op}, to.rows);
}

// A matrix product, in chunks of the inner dimension so that each launch is short. With `kAdds`
// it is added to the result.
template <bool kAdds>
std::int32_t multiply(OpContext& op) {
  constexpr std::int64_t kInnerMultiple = 256;
  const auto& [to, a, b, unused] = op.job.arrays;
  const std::string_view form = op.job.variant;
  const MatrixView left = form == "crossprod" ? op.stage(a).transposed() : op.stage(a);
  const MatrixView right = form == "tcrossprod" ? op.stage(b) : op.stage(b).transposed();
  const MatrixView result = op.stage(to);
  const Blas& blas = op.context.library<Blas>();
  std::int32_t* has_nan = op.cleared_status_flag();

  const double terms = op.context.instruction_rate(op.job.arithmetic) * kLaunchSeconds;
  const std::int64_t max_terms = 1 + static_cast<std::int64_t>(terms) / to.size();
  const Chunks inner_chunks(
      left.columns, max_terms < kInnerMultiple ? max_terms : round_up(max_terms, kInnerMultiple));
  TaskGroup tasks(op.call, static_cast<double>(inner_chunks.count()));
  LaunchQueue queue(op.context.compute_stream(), tasks);
  for (std::int64_t i = 0; i < inner_chunks.count(); ++i) {
    queue.submit(1, [&] {
      blas.multiply(left.block({0, left.rows}, inner_chunks.at(i)),
                    right.block({0, right.rows}, inner_chunks.at(i)), kAdds || i > 0,
                    const_cast<void*>(result.data));
    });
  }
  op.unstage(result, to);
  op.for_each(FindNan{to, has_nan}, to.rows + to.columns);
  return op.read(has_nan);
}

void multiply_small(OpContext& op) {
  const auto& [to, a, b, unused] = op.job.arrays;
  op.context.library<Blas>().multiply(a.view(), b.view().transposed(), false, to.values);
  op.for_each(MarkMissingProducts{to, a, b}, to.size());
}

// Multiplies `y` by the Q of a QR factorisation, or by Q'. It applies as many Householder
// reflectors as `tau` has rows, a panel at a time. A panel's product is I - V T V', and the inverse
// of T is the upper triangle of V'V with 1 / tau on its diagonal. cuSOLVER's ormqr is not used,
// since it counts its workspace in an int, which ten million rows overflow.
void rotate(OpContext& op) {
  const auto& [y, factors, tau, unused] = op.job.arrays;
  const bool transposed = std::string_view(op.job.variant) == "Q'";
  const std::int64_t width = std::min(std::clamp<std::int64_t>(y.columns, 64, 256), tau.rows);
  auto* vectors = op.scratch<double>(y.rows * width);
  auto* triangle = op.scratch<double>(width * width);
  auto* weights = op.scratch<double>(width * y.columns);
  const Blas& blas = op.context.library<Blas>();

  const Chunks panels(tau.rows, width);
  TaskGroup tasks(op.call);
  LaunchQueue queue(op.context.compute_stream(), tasks);
  for (std::int64_t i = 0; i < panels.count(); ++i) {
    const Range panel = panels.at(transposed ? i : panels.count() - 1 - i);
    const Array v{vectors, y.rows - panel.first, panel.count};
    const Array inverse{triangle, panel.count, panel.count};
    const MatrixView w = Array{weights, panel.count, y.columns}.view();
    const MatrixView rest = y.view().block({panel.first, v.rows}, {0, y.columns});
    queue.submit(0, [&, all = factors, scales = tau.values] {
      op.for_each(Reflectors{v, all, scales, panel.first}, v.size());
      blas.multiply(v.view().transposed(), v.view().transposed(), false, triangle);
      op.for_each(InvertTau{inverse, scales + panel.first}, panel.count);
      blas.multiply(v.view().transposed(), rest.transposed(), false, weights);
      blas.backsolve(transposed ? inverse.view().transposed() : inverse.view(), w);
      blas.add_product(-1, v.view(), w.transposed(), rest);
    });
  }
}

// Runs a functor, whose members are the job's arrays with these indices, on each element of the
// first array.
template <class Functor, int... kArray>
void each_element(OpContext& op) {
  op.for_each(Functor{op.job.arrays[kArray]...}, op.job.arrays[0].size());
}

void zero(OpContext& op) {
  const Array& to = op.job.arrays[0];
  check(cudaMemsetAsync(to.values, 0, to.size() * kBytes<double>, op.context.compute_stream()),
        "clear GPU memory");
}

void set_block(OpContext& op) {
  const Array& to = op.job.arrays[0];
  const Array& from = op.job.arrays[1];
  const std::int64_t offset = std::stoll(op.job.variant);
  require_invariant(offset >= 0 && offset + (from.columns - 1) * to.rows + from.rows <= to.size(),
                    "a block lies within its matrix");
  op.for_each(SetBlock{to, from, offset}, from.size());
}

void transpose(OpContext& op) {
  launch_transpose(op.job.arrays[1].view(), op.job.arrays[0].values, op.context.compute_stream());
}

void mirror(OpContext& op) {
  launch_mirror(op.job.arrays[0].values, op.job.arrays[0].rows, op.context.compute_stream());
}

void backsolve(OpContext& op) {
  const MatrixView triangle = op.job.arrays[1].view();
  const bool transposed = std::string_view(op.job.variant) == "R'";
  op.solve_in_chunks(op.job.arrays[0].view(), [&](const MatrixView& chunk) {
    op.context.library<Blas>().backsolve(transposed ? triangle.transposed() : triangle, chunk);
  });
}

void start(OpContext& op) {
  if (std::string_view(op.job.variant) == "cuSOLVER") op.context.library<Solver>();
  op.context.library<Blas>();
}

void reduce_rows(OpContext& op) { reduce_lines(op, true); }
void reduce_columns(OpContext& op) { reduce_lines(op, false); }

template <void (*kRoutine)(OpContext&)>
std::int32_t with_no_status(OpContext& op) {
  kRoutine(op);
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
    {"zero", with_no_status<zero>},
    {"set_block", with_no_status<set_block>},
    {"unpack", with_no_status<each_element<Unpack, 0, 1>>},
    {"triangles", with_no_status<each_element<ScaleTriangles, 0, 1, 2>>},
    {"transpose", with_no_status<transpose>},
    {"mirror", with_no_status<mirror>},
    {"reduce_rows", with_no_status<reduce_rows>},
    {"reduce_columns", with_no_status<reduce_columns>},
    {"product", multiply<false>},
    {"small_product", with_no_status<multiply_small>},
    {"add_product", multiply<true>},
    {"rotate", with_no_status<rotate>},
    {"backsolve", with_no_status<backsolve>},
};

}  // namespace

RunStats run(const ArrayOpJob& job, DeviceContext& context, Sink& /*sink*/,
             const CallContext& call) {
  const Stopwatch stopwatch;
  OpContext op(job, context, call);
  job.status[0] = std::string_view(job.routine) == "solver"
                      ? context.library<Solver>().run(op)
                      : find_named(kRoutines, job.routine, kNameOf)->run(op);
  if (job.host_copy.size > 0) {
    read_back(context, job.arrays[0].values, job.host_copy.size, job.host_copy.data);
  } else if (job.may_defer == 0 || !context.defer()) {
    context.wait_for_compute();
  }
  return {0, 0, stopwatch.seconds()};
}

}  // namespace gpustats::cuda
