#include "matrix/cuda/upload_sparse.h"

#include "matrix/compress.h"

namespace gpustats::cuda {

void upload_columns(const MatrixView& x, const std::vector<std::int64_t>& starts,
                    const SparseArrays& to, Uploader& uploader, TaskGroup& tasks) {
  constexpr std::int64_t kConvertedEntries = 8 * kMiB;
  const std::vector<std::int32_t> narrow(starts.begin(), starts.end());
  uploader.copy_integers(narrow.data(), x.columns + 1, to.starts);
  const bool is_csc = x.is_sparse() && !SparseBlock(x).lines_are_rows;
  ColumnBuffer buffer;
  for (const Range columns :
       cut_lines(starts.data(), x.columns, is_csc ? INT64_MAX : kConvertedEntries)) {
    const SparseBlock block(buffer.by_column(x.some_columns(columns), tasks));
    require_invariant(block.positions.count >= block.matrix.positions, "whole lines are uploaded");
    const std::int64_t first = block.matrix.starts[block.lines.first];
    const std::int64_t offset = starts[columns.first];
    const std::int64_t count = starts[columns.end()] - offset;
    uploader.copy_integers(block.matrix.indices + first, count, to.indices + offset);
    uploader.copy(host_matrix(block.matrix.values + first, count, 1), to.values + offset);
  }
}

}  // namespace gpustats::cuda
