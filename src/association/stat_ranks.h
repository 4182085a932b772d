#pragma once

#include <cmath>
#include <cstdint>

#include "association/statistic.h"
#include "base/numeric.h"
#include "base/portability.h"
#include "base/simd.h"

// Rank correlations over a pair's complete rows, in which both variables are present. Each variable
// is sorted once. A pair then marks its rows' positions in that order in a bit set, and counts
// marks.
//
// A prepared column ends in two tables, each with an IntPair for every observation. The first gives
// each row's tie range: the first sorted position of its value, and the position after the last.
// Both are 0 for a missing value. Each statistic describes its own second table.

namespace gpustats {

// The base of the rank correlations, whose scratch holds bit sets.
struct PairOfRanks : ColumnPair<std::uint32_t> {
  // Fills the unused entries of the second table.
  static constexpr std::int32_t kNoRow = INT32_MAX;

  // The words of a bit set with a bit for each position, and for the one after the last.
  GPUSTATS_INLINE static int words(const StatParams& params) {
    return params.observations / 32 + 1;
  }
  GPUSTATS_INLINE static void mark(Strided<Scratch> bits, int position) {
    bits[position >> 5] |= 1U << (position & 31);
  }
  GPUSTATS_INLINE static std::uint32_t marks_in_word_before(Strided<Scratch> bits, int position) {
    return count_bits(bits[position >> 5] & ((1U << (position & 31)) - 1));
  }
  GPUSTATS_INLINE static IntPair int_pair(PreparedColumn prepared_column, std::int64_t i) {
    return bit_cast<IntPair>(prepared_column[i]);
  }

  GPUSTATS_INLINE void clear(std::int64_t elements) const {
    for (std::int64_t i = 0; i < elements; ++i) scratch[i] = 0;
  }
  [[nodiscard]] GPUSTATS_INLINE double correlation(int rows, double products, double x_squares,
                                                   double y_squares) const {
    if (rows < params.min_rows) return params.missing;
    if (x_squares == 0 || y_squares == 0) return kNoDeviationFound;
    return clamp_correlation(products / std::sqrt(x_squares * y_squares));
  }
};

// Tau-b = (concordant - discordant) / sqrt((pairs not tied in x) (pairs not tied in y)).
//
// The second table is a schedule: the order in which a pair visits the rows, by increasing value.
// Rows that tie must not be compared with each other. So each value's rows are first all listed, to
// be compared with the rows marked so far, and then listed again as ~row (the bitwise complement),
// to be marked. A pair follows the schedule of y, and marks positions in the order of x. A binary
// tree over the words counts the marks before a position.
struct Kendall : PairOfRanks {
  static constexpr bool kNeedsProduct = false;

  struct State {
    std::int64_t balance;  // concordant - discordant
    std::int64_t tied_in_x;
    std::int64_t untied_in_y;
    std::int32_t rows;
    std::int32_t leaves;
  } state;

  GPUSTATS_INLINE static int leaves(const StatParams& params) {
    int count = 1;
    while (count < words(params)) count *= 2;
    return count;
  }
  GPUSTATS_INLINE static std::int64_t scratch_size(const StatParams& params) {
    return leaves(params) + words(params);
  }
  GPUSTATS_INLINE static std::int64_t step_cost(const StatParams& /*params*/) { return 64; }

  GPUSTATS_INLINE int start(double /*product*/) {
    state = {0, 0, 0, 0, leaves(params)};
    clear(scratch_size(params));
    return 0;
  }
  [[nodiscard]] GPUSTATS_INLINE int steps(int /*pass*/) const { return params.observations; }
  GPUSTATS_INLINE static int next_pass(int /*pass*/) { return kDone; }

  GPUSTATS_INLINE void run_steps(int /*pass*/, int from, int to) {
    for (int i = from; i < to; ++i) {
      const IntPair entries = int_pair(y + params.observations, i);
      if (entries.first == kNoRow) return;
      if (entries.first == ~entries.second) {
        visit_row<true, true>(entries.first);
        continue;
      }
      for (int half = 0; half < 2; ++half) {
        const int entry = half == 0 ? entries.first : entries.second;
        entry < 0 ? visit_row<false, true>(~entry) : visit_row<true, false>(entry);
      }
    }
  }

  [[nodiscard]] GPUSTATS_INLINE double value() const {
    const auto balance = static_cast<double>(state.balance);
    if (params.covariance != 0) return state.rows < 2 ? params.missing : 2 * balance;
    const std::int64_t pairs = std::int64_t{state.rows} * (state.rows - 1) / 2;
    return correlation(state.rows, balance, static_cast<double>(pairs - state.tied_in_x),
                       static_cast<double>(state.untied_in_y));
  }

 private:
  [[nodiscard]] GPUSTATS_INLINE Strided<Scratch> bits() const { return scratch + state.leaves; }

  // Node i of the tree has the children 2 i and 2 i + 1, and counts the marks under the first.
  template <bool kAddsOne>
  GPUSTATS_INLINE int marks_before(int position) const {
    std::uint32_t count = marks_in_word_before(bits(), position);
    for (int node = state.leaves + (position >> 5); node > 1; node >>= 1) {
      const std::uint32_t second = node & 1;
      const std::uint32_t under_first = scratch[node >> 1];
      count += second * under_first;
      if constexpr (kAddsOne) scratch[node >> 1] = under_first + 1 - second;
    }
    if constexpr (kAddsOne) mark(bits(), position);
    return static_cast<int>(count);
  }

  template <bool kCompares, bool kMarks>
  GPUSTATS_INLINE void visit_row(int row) {
    const IntPair ties = int_pair(x, row);
    if (ties.second == 0) return;
    int below = 0;
    int equal = 0;
    if (ties.second - ties.first == 1) {
      below = marks_before<kMarks>(ties.first);
    } else {
      below = marks_before<false>(ties.first);
      equal = marks_before<false>(ties.second) - below;
      if constexpr (kMarks) marks_before<true>(ties.first + equal);
    }
    if constexpr (kCompares) {
      state.balance += below - (state.rows - below - equal);
      state.untied_in_y += state.rows;
    }
    if constexpr (kMarks) {
      state.tied_in_x += equal;
      ++state.rows;
    }
  }
};

// The base of the statistics that need the order of a pair's complete rows. Their first three
// passes mark the positions of the rows in which the other variable is missing, and count the
// marks.
//
// In entry i of the second table, `first` is a sorted position in row i's tie range that no other
// row has, and `second` is the row of the i-th missing value. Before the two tables come values of
// norm 1, whose products serve if they are not NaN, and the number of missing values.
struct MarkedPair : PairOfRanks {
  static constexpr bool kNeedsProduct = true;
  enum Pass { kMarkX, kMarkY, kCount, kMultiply };

  // The scratch has, for x and then y, the words and the number of marks before each word.
  GPUSTATS_INLINE static std::int64_t scratch_size(const StatParams& params) {
    return 4 * std::int64_t{words(params)};
  }
  GPUSTATS_INLINE static std::int64_t step_cost(const StatParams& /*params*/) { return 10; }

  [[nodiscard]] GPUSTATS_INLINE int steps(int pass) const {
    if (pass == kMarkX || pass == kMarkY) return missing_count(pass == kMarkX ? y : x);
    return pass == kCount ? words(params) - 1 : params.observations;
  }

 protected:
  // Returns the number of rows in which x is present.
  [[nodiscard]] GPUSTATS_INLINE int start_marking() const {
    clear(scratch_size(params));
    return params.observations - missing_count(x);
  }

  // Runs steps of a pass before kMultiply. Returns the number of x's rows that y was found to lack.
  [[nodiscard]] GPUSTATS_INLINE int run_marking(int pass, int from, int to) const {
    if (pass == kMarkX) return mark_missing(x_bits(), x, y, from, to);
    if (pass == kMarkY) mark_missing(y_bits(), y, x, from, to);
    if (pass != kCount) return 0;
    const int count = words(params);
    for (int word = from; word < to; ++word) {
      x_bits()[count + word + 1] = x_bits()[count + word] + count_bits(x_bits()[word]);
      y_bits()[count + word + 1] = y_bits()[count + word] + count_bits(y_bits()[word]);
    }
    return 0;
  }

  [[nodiscard]] GPUSTATS_INLINE Strided<Scratch> x_bits() const { return scratch; }
  [[nodiscard]] GPUSTATS_INLINE Strided<Scratch> y_bits() const {
    return scratch + 2 * words(params);
  }
  [[nodiscard]] GPUSTATS_INLINE int missing_count(PreparedColumn prepared_column) const {
    return static_cast<int>(prepared_column[params.observations]);
  }
  [[nodiscard]] GPUSTATS_INLINE PreparedColumn tie_ranges(PreparedColumn prepared_column) const {
    return prepared_column + params.observations + 1;
  }

  // The number of complete rows before a sorted position.
  [[nodiscard]] GPUSTATS_INLINE int rows_before(Strided<Scratch> bits, int position) const {
    return position - static_cast<int>(bits[words(params) + (position >> 5)] +
                                       marks_in_word_before(bits, position));
  }

 private:
  // Marks in the order of `own` the rows in which `other` is missing. Returns the number of marks.
  GPUSTATS_INLINE int mark_missing(Strided<Scratch> bits, PreparedColumn own, PreparedColumn other,
                                   int from, int to) const {
    int marks = 0;
    for (int i = from; i < to; ++i) {
      const int row = int_pair(tie_ranges(other) + params.observations, i).second;
      const int position = int_pair(tie_ranges(own) + params.observations, row).first;
      if (position == kNoRow) continue;
      mark(bits, position);
      ++marks;
    }
    return marks;
  }
};

// Pearson's correlation of the average ranks within the complete rows.
struct PairwiseSpearman : MarkedPair {
  struct Sums {
    double products;
    double x_squares;
    double y_squares;
  };
  struct State {
    Sums sums;
    std::int32_t rows;
  } state;

  GPUSTATS_INLINE int start(double product) {
    if (is_number(product)) {
      state = {{product, 1, 1}, params.observations};
      return kDone;
    }
    state = {{}, start_marking()};
    return kMarkX;
  }
  GPUSTATS_INLINE static int next_pass(int pass) { return pass == kMultiply ? kDone : pass + 1; }

  GPUSTATS_INLINE void run_steps(int pass, int from, int to) {
    if (pass != kMultiply) {
      state.rows -= run_marking(pass, from, to);
      return;
    }
    Sums slice{};
    for (int row = from; row < to; ++row) {
      const IntPair x_ties = int_pair(tie_ranges(x), row);
      const IntPair y_ties = int_pair(tie_ranges(y), row);
      const int present = x_ties.second != 0 && y_ties.second != 0 ? 1 : 0;
      const double a = present * twice_centred_rank(x_bits(), x_ties);
      const double b = present * twice_centred_rank(y_bits(), y_ties);
      slice = {slice.products + a * b, slice.x_squares + a * a, slice.y_squares + b * b};
    }
    const Sums& all = state.sums;
    state.sums = {all.products + slice.products, all.x_squares + slice.x_squares,
                  all.y_squares + slice.y_squares};
  }

  [[nodiscard]] GPUSTATS_INLINE double value() const {
    return correlation(state.rows, state.sums.products, state.sums.x_squares, state.sums.y_squares);
  }

 private:
  // The number of complete rows below a tie range, less the number above it.
  [[nodiscard]] GPUSTATS_INLINE int twice_centred_rank(Strided<Scratch> bits, IntPair ties) const {
    const int below = rows_before(bits, ties.first);
    const int through = ties.second - ties.first <= 1 ? below + 1 : rows_before(bits, ties.second);
    return below - (state.rows - through);
  }
};

}  // namespace gpustats
