#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

namespace gpustats {

// A union-find structure on the points. The root of a set is its first point.
class DisjointSets {
 public:
  explicit DisjointSets(std::int64_t points) : parents_(points) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  std::int32_t find(std::int32_t point) {
    while (parents_[point] != point) {
      parents_[point] = parents_[parents_[point]];
      point = parents_[point];
    }
    return point;
  }

  // Returns false if the points were in one set already.
  bool unite(std::int32_t a, std::int32_t b) {
    a = find(a);
    b = find(b);
    parents_[std::max(a, b)] = std::min(a, b);
    return a != b;
  }

 private:
  std::vector<std::int32_t> parents_;
};

}  // namespace gpustats
