#pragma once

#include <algorithm>
#include <cstdint>

#include "base/matrix_view.h"
#include "base/numeric.h"
#include "base/portability.h"

namespace gpustats {

// Which cells of a result are wanted, and where they lie. All are stored column by column.
enum class Layout : std::int32_t {
  dense,      // every cell
  symmetric,  // stored as dense, but cells above the diagonal may be left unwritten
  packed,     // only the cells below the diagonal, with no gaps: R's `dist`
};

// A block of cells, as a backend holds it: column by column, with no gaps. A packed one starts
// on the diagonal and keeps only the cells below it. The whole result is a TileShape too.
struct TileShape {
  std::int64_t rows;
  std::int64_t columns;
  bool packed;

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

// The unit of work: a block of the result.
struct Tile {
  TileShape whole;
  TileShape shape;
  std::int64_t first_row;
  std::int64_t first_column;

  [[nodiscard]] Range rows() const { return {first_row, shape.rows}; }
  [[nodiscard]] Range columns() const { return {first_column, shape.columns}; }

  // Where the first kept cell of one of the tile's columns lies in the whole result.
  [[nodiscard]] std::int64_t destination(std::int64_t column) const {
    return whole.offset(first_row + shape.top(column), first_column + column);
  }

  // Splits a range of the tile's cells into runs that are unbroken in the whole result too, and
  // calls `visit(offset in the result, range in the tile)` for each.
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

  // The cells in all tiles together.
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
