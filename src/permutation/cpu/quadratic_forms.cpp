#include <algorithm>
#include <vector>

#include "distance/cpu/for_each_tile.h"
#include "pairwise/cpu/product.h"
#include "permutation/cpu/thread_sums.h"
#include "permutation/job.h"

// Quadratic forms on the CPU. A block A of coefficients adds u'Av to a form, where u and v are the
// vector at the block's rows and at its columns. The Av of many vectors are one matrix product.
namespace gpustats {
namespace {

// One thread's working memory, for one block and some of the vectors.
struct FormBuffers {
  std::vector<double> coefficients;
  std::vector<double> at_columns;  // v, with a row for each vector
  std::vector<double> at_row;      // one element of each u
  std::vector<double> forms;
};

// to[i] = vectors.at(some.first + i, point), without a division for each.
void gather_weights(const PermutedVectors& vectors, Range some, std::int64_t point, double* to) {
  const std::int64_t count = vectors.rows.count;
  const std::int32_t* rows = vectors.rows.of_point(point);
  for (std::int64_t k = some.first / count; k * count < some.end(); ++k) {
    const double* column = vectors.basis + k * vectors.rows.points;
    const std::int64_t end = std::min(count, some.end() - k * count);
    for (std::int64_t b = std::max<std::int64_t>(some.first - k * count, 0); b < end; ++b) {
      *to++ = column[rows[b]];
    }
  }
}

// The block as a dense matrix, with zeros on and above the diagonal.
MatrixView expand_coefficients(FormCoefficients coefficients, const TileShape& shape,
                               const double* distances, std::vector<double>& to) {
  to.assign(shape.rows * shape.columns, 0);
  for (std::int64_t j = 0; j < shape.columns; ++j) {
    for (std::int64_t i = shape.top(j); i < shape.rows; ++i) {
      to[j * shape.rows + i] = coefficients.of(*distances++);
    }
  }
  return host_matrix(to.data(), shape.rows, shape.columns);
}

void add_block_to_forms(const QuadraticFormsJob& job, const cpu::TileWork& work,
                        const double* distances, FormBuffers& own, cpu::ThreadSums& sums) {
  const Tile& block = work.tile;
  const MatrixView coefficients =
      expand_coefficients(job.coefficients, block.shape, distances, own.coefficients);
  // The product is to fit in the block's scratch memory.
  const std::int64_t edge = std::max(block.shape.rows, block.shape.columns);
  const Chunks chunks(job.forms.size, round_up(edge, cpu::kEdgeStep));
  for (std::int64_t chunk = 0; chunk < chunks.count(); ++chunk) {
    const Range some = chunks.at(chunk);
    own.at_columns.resize(some.count * block.shape.columns);
    own.at_row.resize(some.count);
    own.forms.assign(some.count, 0);
    for (std::int64_t j = 0; j < block.shape.columns; ++j) {
      gather_weights(job.vectors, some, block.first_column + j, &own.at_columns[j * some.count]);
    }
    const auto add_row = [&](std::int64_t row, const double* products) {
      gather_weights(job.vectors, some, block.first_row + row, own.at_row.data());
      for (std::int64_t i = 0; i < some.count; ++i) own.forms[i] += own.at_row[i] * products[i];
    };
    cpu::visit_product(host_matrix(own.at_columns.data(), some.count, block.shape.columns),
                       coefficients, work, add_row);
    for (std::int64_t i = 0; i < some.count; ++i) {
      sums.add(work.thread, some.first + i, own.forms[i]);
    }
  }
}

}  // namespace

RunStats run_on_cpu(const QuadraticFormsJob& job, Sink& /*sink*/, const CallContext& call) {
  cpu::ThreadSums sums(call.resources.threads, job.forms.size);
  std::vector<FormBuffers> buffers(call.resources.threads);
  const auto add = [&](const cpu::TileWork& work, const double* distances) {
    add_block_to_forms(job, work, distances, buffers[work.thread], sums);
  };
  const RunStats stats = cpu::for_each_block(job.distances, add, call);
  sums.write(job.forms);
  return stats;
}

}  // namespace gpustats
