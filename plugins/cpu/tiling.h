#pragma once

// Cuts the elements of a formula into tiles, in the order in which its target lies in memory.

#include "plugins/cpu/transfers.h"

namespace plumb::cpu {

class Tiling {
 public:
  // An axis along which every walk has one stride.
  struct Axis {
    std::int64_t extent = 1;
    std::int64_t step = 1;  // The extent of a tile.
    std::int64_t tiles = 1;
    std::array<std::int64_t, MAX_INSTRUCTIONS> strides;  // By instruction.
  };

  // The index of a tile along each axis. None is shorter than 2, but those that fill up to two.
  using Cursor = std::array<std::int64_t, 64>;

  // Chooses the axes of a tile's columns and rows.
  void arrange(const sdk::Formula& formula);

  // Then its size, for elements of so many bytes.
  void cut(std::int64_t width);

  [[nodiscard]] const Axis& across() const { return axes_[across_]; }
  [[nodiscard]] const Axis& down() const { return axes_[down_]; }
  [[nodiscard]] std::int64_t tiles() const { return tiles_; }

  void seek(Cursor& cursor, std::int64_t tile) const;
  void advance(Cursor& cursor) const;
  [[nodiscard]] Tile tile_at(const Cursor& cursor) const;

  // These three concern the walk of an instruction. How far into it a tile starts.
  [[nodiscard]] std::int64_t distance(const Cursor& cursor, int instruction) const;

  // Whether each tile lies in memory as it would in a block.
  [[nodiscard]] bool is_dense(int instruction) const;

  // Whether every tile can use the first one's block.
  [[nodiscard]] bool is_invariant(int instruction) const;

 private:
  void split_walks(const sdk::Formula& formula);
  void merge_axes();
  void choose_axes(const sdk::Formula& formula);

  std::vector<int> walks_;  // The instructions that have one.
  std::vector<Axis> axes_;  // Innermost first.
  std::size_t across_ = 0;
  std::size_t down_ = 1;
  bool transposes_ = false;
  std::int64_t tiles_ = 1;
};

}  // namespace plumb::cpu
