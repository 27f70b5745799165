#include "plugins/cpu/tiling.h"

#include <algorithm>

namespace plumb::cpu {
namespace {

constexpr std::int64_t shortest_row = 8;

std::int64_t parts_of(std::int64_t whole, std::int64_t part) { return (whole + part - 1) / part; }

}  // namespace

void Tiling::arrange(const sdk::Formula& formula) {
  walks_.clear();
  for (int i = 0; i < std::ssize(formula.code); ++i) {
    if (!formula.code[i].walk.axes.empty()) walks_.push_back(i);
  }
  split_walks(formula);
  if (formula.code.back().operation == sdk::op_store && axes_.size() > 1) {
    const auto reach = [&](const Axis& axis) { return std::abs(axis.strides[walks_.back()]); };
    if (!std::ranges::is_sorted(axes_, {}, reach)) std::ranges::sort(axes_, {}, reach);
    merge_axes();
  }
  while (axes_.size() < 2) axes_.emplace_back();
  choose_axes(formula);
}

// Each walk has merged the formula's axes in its own way. This undoes that as far as any differ.
void Tiling::split_walks(const sdk::Formula& formula) {
  axes_.clear();
  for (std::int64_t unit = 1; unit < formula.count; unit *= axes_.back().extent) {
    Axis& axis = axes_.emplace_back();
    std::int64_t end = formula.count;
    for (const int i : walks_) {
      std::int64_t start = 1;
      for (const auto& [extent, stride] : formula.code[i].walk.axes) {
        if (unit < start * extent) {
          axis.strides[i] = unit / start * stride;
          end = std::min(end, start * extent);
          break;
        }
        start *= extent;
      }
    }
    axis.extent = end / unit;
  }
}

void Tiling::merge_axes() {
  for (std::size_t outer = axes_.size(); outer-- > 1;) {
    Axis& inner = axes_[outer - 1];
    if (std::ranges::all_of(walks_, [&](int i) {
          return axes_[outer].strides[i] == inner.strides[i] * inner.extent;
        })) {
      inner.extent *= axes_[outer].extent;
      axes_.erase(axes_.begin() + outer);
    }
  }
}

void Tiling::choose_axes(const sdk::Formula& formula) {
  const auto first = [&](auto suits, std::size_t otherwise) -> std::size_t {
    const auto found = std::ranges::find_if(axes_, suits);
    return found == axes_.end() ? otherwise : found - axes_.begin();
  };
  across_ = first([](const Axis& axis) { return axis.extent >= shortest_row; }, 0);
  down_ = across_ == 0 ? 1 : 0;
  // An operand that is read against its grain gets rows that share its cache lines.
  for (const int i : walks_) {
    if (formula.code[i].operation != sdk::op_load || std::abs(across().strides[i]) < 16) continue;
    const std::size_t grain = first([&](const Axis& x) { return x.strides[i] == 1; }, across_);
    transposes_ = grain != across_ && axes_[grain].extent >= shortest_row;
    if (transposes_) return void(down_ = grain);
  }
  transposes_ = false;
  for (std::size_t i = 0; i < axes_.size() && across().extent * down().extent < 256; ++i) {
    if (i != across_ && axes_[i].extent > down().extent) down_ = i;
  }
}

void Tiling::cut(std::int64_t width) {
  constexpr std::int64_t most_rows = block_bytes / sizeof(std::int64_t);
  const std::int64_t capacity = block_bytes / width;
  const std::int64_t longest = transposes_ ? 64 : capacity;
  Axis& columns = axes_[across_];
  columns.step =
      columns.extent <= longest
          ? columns.extent
          : parts_of(parts_of(columns.extent, parts_of(columns.extent, longest)), 64) * 64;
  axes_[down_].step = std::min({down().extent, capacity / columns.step, most_rows});
  tiles_ = 1;
  for (Axis& axis : axes_) tiles_ *= axis.tiles = parts_of(axis.extent, axis.step);
}

void Tiling::seek(Cursor& cursor, std::int64_t tile) const {
  for (std::size_t i = 0; i < axes_.size(); tile /= axes_[i++].tiles)
    cursor[i] = tile % axes_[i].tiles;
}

void Tiling::advance(Cursor& cursor) const {
  for (std::size_t i = 0; i < axes_.size() && ++cursor[i] == axes_[i].tiles; ++i) cursor[i] = 0;
}

Tile Tiling::tile_at(const Cursor& cursor) const {
  return {std::min(down().step, down().extent - cursor[down_] * down().step),
          std::min(across().step, across().extent - cursor[across_] * across().step)};
}

std::int64_t Tiling::distance(const Cursor& cursor, int instruction) const {
  std::int64_t sum = 0;
  for (std::size_t i = 0; i < axes_.size(); ++i)
    sum += cursor[i] * axes_[i].step * axes_[i].strides[instruction];
  return sum;
}

bool Tiling::is_dense(int instruction) const {
  return (across().extent == 1 || across().strides[instruction] == 1) &&
         (down().step == 1 ||
          (across().tiles == 1 && down().strides[instruction] == across().extent));
}

bool Tiling::is_invariant(int instruction) const {
  // A narrower tile at the end of the rows would find them at other places in the block.
  if (across().tiles > 1 && down().step > 1 && down().strides[instruction] != 0) return false;
  return std::ranges::all_of(
      axes_, [&](const Axis& axis) { return axis.tiles == 1 || axis.strides[instruction] == 0; });
}

}  // namespace plumb::cpu
