#include "pairwise/cpu/product.h"

#include "pairwise/cpu/matrix_vector.h"
#include "pairwise/job.h"

namespace gpustats {

bool cpu::product_tile(const PairwiseProblem& problem, const TileWork& work) {
#ifdef GPUSTATS_X86_KERNELS
  if (work.instruction_set == InstructionSet::avx512) return kProductTileAvx512(problem, work);
  if (work.instruction_set == InstructionSet::avx2) return kProductTileAvx2(problem, work);
#endif
  return kProductTilePortable(problem, work);
}

void cpu::visit_product(const MatrixView& left, const MatrixView& right, const TileWork& work,
                        const ColumnVisitor& visit) {
  struct VisitingSink final : UnpagedSink {
    explicit VisitingSink(const ColumnVisitor& each) : visitor(each) {}
    void store(Range run, const double* values) override { visitor(run.first / run.count, values); }
    const ColumnVisitor& visitor;
  } sink(visit);
  const PairwiseProblem problem{left, right, Layout::dense, DType::float64};
  TileWork whole = work.with_sink(sink);
  whole.tile = {problem.shape(), problem.shape(), 0, 0};
  product_tile(problem, whole);
}

RunStats run_on_cpu(const ProductJob& job, Sink& sink, const CallContext& call) {
  if (cpu::is_matrix_vector(job.problem))
    return cpu::multiply_matrix_vector(job.problem, sink, call);
  return cpu::run_tiles(
      job.problem, cpu::kTileLoopEdges, sink, call,
      [&](const cpu::TileWork& work) { return cpu::product_tile(job.problem, work); });
}

}  // namespace gpustats
