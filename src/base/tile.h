#pragma once

#include <algorithm>
#include <cstdint>

#include "base/matrix_view.h"
#include "base/numeric.h"
#include "base/portability.h"

// The layout of a pairwise result, and its division into tiles.
namespace gpustats {

// Which elements of a result are wanted, and where they lie. All layouts are stored by column.
enum class Layout : std::int32_t {
  dense,      // every element
  symmetric,  // stored as dense, but the elements above the diagonal may hold anything
  packed,     // only the elements below the diagonal, contiguously: R's `dist`
};

// The shape of a tile, and the offsets of its elements when it is stored contiguously by column. A
// packed tile starts on the diagonal and keeps only the elements below it. The whole result has a
// TileShape too.
struct TileShape {
  std::int64_t rows;
  std::int64_t columns;
  bool packed;

  // The first row that a column keeps.
  [[nodiscard]] GPUSTATS_INLINE std::int64_t top(std::int64_t column) const {
    return packed ? column + 1 : 0;
  }
  [[nodiscard]] GPUSTATS_INLINE std::int64_t column_start(std::int64_t column) const {
    return column * rows - (packed ? column * (column + 1) / 2 : 0);
  }
  [[nodiscard]] GPUSTATS_INLINE std::int64_t offset(std::int64_t row, std::int64_t column) const {
    return column_start(column) + row - top(column);
  }
  [[nodiscard]] GPUSTATS_INLINE std::int64_t size() const { return column_start(columns); }
};

// The unit of work: a block of the result. `whole` is the shape of the entire result.
struct Tile {
  TileShape whole;
  TileShape shape;
  std::int64_t first_row;
  std::int64_t first_column;

  [[nodiscard]] Range rows() const { return {first_row, shape.rows}; }
  [[nodiscard]] Range columns() const { return {first_column, shape.columns}; }

  // The offset, in the whole result, of the first element that one of the tile's columns keeps.
  [[nodiscard]] std::int64_t destination(std::int64_t column) const {
    return whole.offset(first_row + shape.top(column), first_column + column);
  }

  // Splits a range of the tile's elements into runs that are contiguous in the whole result too,
  // and calls `visit(offset in the result, range in the tile)` for each.
  template <class Visit>
  void for_each_run(Range range, Visit visit) const {
    const std::int64_t last = shape.columns - 1;
    if (destination(last) - destination(0) == shape.column_start(last)) {
      visit(destination(0) + range.first, range);
      return;
    }
    // No column is longer than `rows`, so the range starts in this column or a later one.
    for (std::int64_t column = range.first / shape.rows; column <= last; ++column) {
      const std::int64_t start = shape.column_start(column);
      if (start >= range.end()) return;
      const std::int64_t first = std::max(start, range.first);
      const std::int64_t end = std::min(shape.column_start(column + 1), range.end());
      if (first < end) visit(destination(column) + first - start, Range{first, end - first});
    }
  }
};

// Numbers the tiles of a result, down each strip of columns in turn. Unless the layout is dense,
// a strip starts on the diagonal, tile_rows >= tile_columns, and some numbers name empty tiles.
struct Tiling {
  std::int64_t rows;
  std::int64_t columns;
  Layout layout;
  std::int64_t tile_rows;
  std::int64_t tile_columns;

  [[nodiscard]] std::int64_t count() const {
    return ceil_div(rows, tile_rows) * ceil_div(columns, tile_columns);
  }

  [[nodiscard]] Tile at(std::int64_t index) const {
    const std::int64_t per_strip = ceil_div(rows, tile_rows);
    const std::int64_t column = index / per_strip * tile_columns;
    const std::int64_t row = index % per_strip * tile_rows + (layout == Layout::dense ? 0 : column);
    const bool packed = layout == Layout::packed;
    const TileShape shape{std::clamp<std::int64_t>(rows - row, 0, tile_rows),
                          std::min(tile_columns, columns - column), packed && row == column};
    return {{rows, columns, packed}, shape, row, column};
  }

  // The number of elements in all tiles together.
  [[nodiscard]] std::int64_t size() const {
    if (layout != Layout::symmetric)
      return TileShape{rows, columns, layout == Layout::packed}.size();
    std::int64_t total = 0;
    for (std::int64_t column = 0; column < columns; column += tile_columns) {
      total += (rows - column) * std::min(tile_columns, columns - column);
    }
    return total;
  }
};

}  // namespace gpustats
