#pragma once

#include <cmath>
#include <cstdint>

#include "association/statistic.h"
#include "base/numeric.h"
#include "base/portability.h"
#include "base/simd.h"

// Rank correlations over the rows in which both variables are present. Each variable is sorted
// once. A pair then marks its rows' places in that order, a bit for each, and counts marks.
//
// A record ends in two parts, each a IntPair for every observation. The first gives a row's span:
// the first place of its value and the place after the last, which are both 0 for a gap.

namespace gpustats {

struct PairOfRanks : ColumnPair<std::uint32_t> {
  // Fills what gaps leave unused of a record's second part.
  static constexpr std::int32_t kNoRow = INT32_MAX;

  // They hold a bit for each place, and for the one after the last.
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
  [[nodiscard]] GPUSTATS_INLINE double quotient(int rows, double products, double x_squares,
                                                double y_squares) const {
    if (rows < params.fewest_rows) return params.missing;
    if (x_squares == 0 || y_squares == 0) return kNoDeviationFound;
    return clamp_correlation(products / std::sqrt(x_squares * y_squares));
  }
};

// Tau-b = (concordant - discordant) / sqrt((pairs not tied in x) (pairs not tied in y)).
//
// The record's second part is a schedule that goes up through the values. For each value it names
// every row that has it, to be compared with the rows marked so far, and then each again as ~row,
// to be marked. A binary tree over the words counts the marks before a place.
struct Kendall : PairOfRanks {
  static constexpr bool kNeedsProduct = false;

  struct State {
    std::int64_t balance;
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
  GPUSTATS_INLINE static int after(int /*pass*/) { return kDone; }

  GPUSTATS_INLINE void take(int /*pass*/, int from, int to) {
    for (int i = from; i < to; ++i) {
      const IntPair entries = int_pair(y + params.observations, i);
      if (entries.first == kNoRow) return;
      if (entries.first == ~entries.second) {
        follow<true, true>(entries.first);
        continue;
      }
      for (int half = 0; half < 2; ++half) {
        const int entry = half == 0 ? entries.first : entries.second;
        entry < 0 ? follow<false, true>(~entry) : follow<true, false>(entry);
      }
    }
  }

  [[nodiscard]] GPUSTATS_INLINE double value() const {
    const auto balance = static_cast<double>(state.balance);
    if (params.covariance != 0) return state.rows < 2 ? params.missing : 2 * balance;
    const std::int64_t pairs = std::int64_t{state.rows} * (state.rows - 1) / 2;
    return quotient(state.rows, balance, static_cast<double>(pairs - state.tied_in_x),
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
  GPUSTATS_INLINE void follow(int row) {
    const IntPair span = int_pair(x, row);
    if (span.second == 0) return;
    int below = 0;
    int equal = 0;
    if (span.second - span.first == 1) {
      below = marks_before<kMarks>(span.first);
    } else {
      below = marks_before<false>(span.first);
      equal = marks_before<false>(span.second) - below;
      if constexpr (kMarks) marks_before<true>(span.first + equal);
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

// Pearson's correlation of the average ranks within the pair's rows. Here the marks are on the
// places that the other variable's gaps take away.
//
// Entry i of the record's second part gives row i a place of its own within its span, and then
// names the row of gap i. Before the two parts come the standardised ranks, which are NaN if there
// is a gap, and the number of gaps.
struct PairwiseSpearman : PairOfRanks {
  static constexpr bool kNeedsProduct = true;
  enum Pass { kMarkX, kMarkY, kCount, kMultiply };

  struct Sums {
    double products;
    double x_squares;
    double y_squares;
  };
  struct State {
    Sums sums;
    std::int32_t rows;
  } state;

  // For x and then y: the words, and the number of marks before each.
  GPUSTATS_INLINE static std::int64_t scratch_size(const StatParams& params) {
    return 4 * std::int64_t{words(params)};
  }
  GPUSTATS_INLINE static std::int64_t step_cost(const StatParams& /*params*/) { return 10; }

  GPUSTATS_INLINE int start(double product) {
    if (is_number(product)) {
      state = {{product, 1, 1}, params.observations};
      return kDone;
    }
    state = {{}, params.observations - missing_count(x)};
    clear(scratch_size(params));
    return kMarkX;
  }
  [[nodiscard]] GPUSTATS_INLINE int steps(int pass) const {
    if (pass == kMarkX || pass == kMarkY) return missing_count(pass == kMarkX ? y : x);
    return pass == kCount ? words(params) - 1 : params.observations;
  }
  GPUSTATS_INLINE static int after(int pass) { return pass == kMultiply ? kDone : pass + 1; }

  GPUSTATS_INLINE void take(int pass, int from, int to) {
    const int count = words(params);
    const Strided<Scratch> x_bits = scratch;
    const Strided<Scratch> y_bits = scratch + 2 * count;
    if (pass == kMarkX) {
      state.rows -= mark_missing(x_bits, x, y, from, to);
    } else if (pass == kMarkY) {
      mark_missing(y_bits, y, x, from, to);
    } else if (pass == kCount) {
      for (int word = from; word < to; ++word) {
        x_bits[count + word + 1] = x_bits[count + word] + count_bits(x_bits[word]);
        y_bits[count + word + 1] = y_bits[count + word] + count_bits(y_bits[word]);
      }
    } else {
      Sums slice{};
      for (int row = from; row < to; ++row) {
        const IntPair x_span = int_pair(spans(x), row);
        const IntPair y_span = int_pair(spans(y), row);
        const int present = x_span.second != 0 && y_span.second != 0 ? 1 : 0;
        const double a = present * twice_centred_rank(x_bits, x_span);
        const double b = present * twice_centred_rank(y_bits, y_span);
        slice = {slice.products + a * b, slice.x_squares + a * a, slice.y_squares + b * b};
      }
      const Sums& all = state.sums;
      state.sums = {all.products + slice.products, all.x_squares + slice.x_squares,
                    all.y_squares + slice.y_squares};
    }
  }

  [[nodiscard]] GPUSTATS_INLINE double value() const {
    return quotient(state.rows, state.sums.products, state.sums.x_squares, state.sums.y_squares);
  }

 private:
  [[nodiscard]] GPUSTATS_INLINE int missing_count(PreparedColumn prepared_column) const {
    return static_cast<int>(prepared_column[params.observations]);
  }
  [[nodiscard]] GPUSTATS_INLINE PreparedColumn spans(PreparedColumn prepared_column) const {
    return prepared_column + params.observations + 1;
  }

  // Returns the number of marks made.
  GPUSTATS_INLINE int mark_missing(Strided<Scratch> bits, PreparedColumn own, PreparedColumn other,
                                   int from, int to) const {
    int marks = 0;
    for (int i = from; i < to; ++i) {
      const int row = int_pair(spans(other) + params.observations, i).second;
      const int position = int_pair(spans(own) + params.observations, row).first;
      if (position == kNoRow) continue;
      mark(bits, position);
      ++marks;
    }
    return marks;
  }

  [[nodiscard]] GPUSTATS_INLINE int rows_before(Strided<Scratch> bits, int position) const {
    return position - static_cast<int>(bits[words(params) + (position >> 5)] +
                                       marks_in_word_before(bits, position));
  }

  // The rows below it, less the rows above it.
  [[nodiscard]] GPUSTATS_INLINE int twice_centred_rank(Strided<Scratch> bits, IntPair span) const {
    const int below = rows_before(bits, span.first);
    const int through = span.second - span.first <= 1 ? below + 1 : rows_before(bits, span.second);
    return below - (state.rows - through);
  }
};

}  // namespace gpustats
