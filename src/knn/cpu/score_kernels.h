#pragma once

#include <cstdint>

#include "base/simd.h"
#include "knn/cpu/scores.h"

// The ScoreKernels, compiled once for each instruction set.
namespace gpustats::cpu {

template <class Isa>
struct ScoreKernelsWith {
  using V = typename Isa::Floats;
  static constexpr int kLanes = sizeof(V) / sizeof(float);
  static constexpr int kLineVectors = kPanelPoints / kLanes;
  // The register block, whose sums fill three quarters of the registers.
  static constexpr int kVectors = 3;
  static constexpr int kQueries = Isa::kRegisters / 4;

  GPUSTATS_INLINE static const V* vectors(const PanelLine* lines) {
    return reinterpret_cast<const V*>(lines);
  }
  GPUSTATS_INLINE static V* vectors(PanelLine* lines) { return reinterpret_cast<V*>(lines); }

  // Writes a panel's scores for each of a group's points, to lines that are `stride` apart.
  GPUSTATS_INLINE static void multiply(const PanelLine* panel, std::int32_t columns,
                                       const GroupLine* group, PanelLine* to, std::int64_t stride) {
    for (int vector = 0; vector < kLineVectors; vector += kVectors) {
      for (int query = 0; query < kGroupPoints; query += kQueries) {
        V sums[kQueries * kVectors];
#pragma GCC unroll 32
        for (int i = 0; i < kQueries * kVectors; ++i)
          sums[i] = vectors(panel)[vector + i % kVectors];
        const V* a = vectors(panel + 1) + vector;
        for (const GroupLine* b = group; b < group + columns; ++b, a += kLineVectors) {
#pragma GCC unroll 32
          for (int i = 0; i < kQueries * kVectors; ++i) {
            sums[i] = Isa::multiply_add(a[i % kVectors], splat<V>(b->values[query + i / kVectors]),
                                        sums[i]);
          }
        }
#pragma GCC unroll 32
        for (int i = 0; i < kQueries * kVectors; ++i) {
          vectors(to + (query + i / kVectors) * stride)[vector + i % kVectors] = sums[i];
        }
      }
    }
  }

  // The maxima of a line's vectors, lane by lane.
  GPUSTATS_INLINE static V maxima_of(const PanelLine& line) {
    V maxima = vectors(&line)[0];
    GPUSTATS_UNROLL
    for (int i = 1; i < kLineVectors; ++i) maxima = larger(maxima, vectors(&line)[i]);
    return maxima;
  }

  // A bit for each value of the line that is at least `threshold`.
  GPUSTATS_INLINE static std::uint64_t reaching(const PanelLine& line, float threshold) {
    std::uint64_t bits = 0;
    GPUSTATS_UNROLL
    for (int i = 0; i < kLineVectors; ++i) {
      bits |= std::uint64_t{Isa::at_least(vectors(&line)[i], splat<V>(threshold))} << (i * kLanes);
    }
    return bits;
  }

  static std::int64_t next_passing(Panels panels, Range range, const GroupLine* group,
                                   const float* thresholds, PanelScores& found) {
    for (std::int64_t panel = range.first; panel < range.end(); ++panel) {
      multiply(panels.at(panel), panels.columns, group, found.scores, 1);
      unsigned any = 0;
      GPUSTATS_UNROLL
      for (int query = 0; query < kGroupPoints; ++query) {
        any |= Isa::at_least(maxima_of(found.scores[query]), splat<V>(thresholds[query]));
      }
      if (any == 0) continue;
      for (int query = 0; query < kGroupPoints; ++query) {
        found.passed[query] = reaching(found.scores[query], thresholds[query]);
      }
      return panel;
    }
    return range.end();
  }

  static void all_scores(Panels panels, std::int64_t count, const GroupLine* group,
                         PanelLine* scores) {
    for (std::int64_t panel = 0; panel < count; ++panel) {
      multiply(panels.at(panel), panels.columns, group, scores + panel, count);
    }
  }

  static std::int32_t highest(const PanelLine* scores, std::int64_t count) {
    V maxima = maxima_of(scores[0]);
    for (std::int64_t line = 1; line < count; ++line)
      maxima = larger(maxima, maxima_of(scores[line]));
    float maximum = maxima[0];
    for (int lane = 1; lane < kLanes; ++lane)
      maximum = maxima[lane] > maximum ? maxima[lane] : maximum;
    std::int32_t line = 0;
    while (Isa::at_least(maxima_of(scores[line]), splat<V>(maximum)) == 0) ++line;
    return line * kPanelPoints + __builtin_ctzll(reaching(scores[line], maximum));
  }

  static void raise(PanelLine* maxima, const PanelLine* scores, std::int64_t count, float offset) {
    for (std::int64_t line = 0; line < count; ++line) {
      V raised[kLineVectors];
      unsigned changes = 0;
      GPUSTATS_UNROLL
      for (int i = 0; i < kLineVectors; ++i) {
        const V before = vectors(maxima + line)[i];
        raised[i] = larger(vectors(scores + line)[i] + offset, before);
        changes |= ~Isa::at_least(before, raised[i]) & ((1U << kLanes) - 1);
      }
      // Threads share the maxima, and a line that is only read stays in all their caches.
      if (changes == 0) continue;
      GPUSTATS_UNROLL
      for (int i = 0; i < kLineVectors; ++i) vectors(maxima + line)[i] = raised[i];
    }
  }

  static constexpr ScoreKernels kKernels{next_passing, all_scores, highest, raise};
};

}  // namespace gpustats::cpu
