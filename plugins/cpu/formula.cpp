// A formula is interpreted a tile at a time, so that choosing the step costs little and the
// intermediate results stay in the cache.

#include <algorithm>

#include "plugins/cpu/memory.h"
#include "plugins/cpu/recording.h"
#include "plugins/cpu/routine.h"
#include "plugins/cpu/threads.h"

namespace plumb::cpu {
namespace {

using Action = Step::Action;
using Operands = std::array<Places, MAX_OPERANDS>;

class Interpreter {
 public:
  Interpreter(const sdk::Formula& formula, const Routine& routine, const Operands& operands)
      : code_(formula.code), tiling_(routine.tiling), steps_(routine.steps), operands_(operands) {
    // A step that gives nothing still names the first.
    thread_local std::vector<Block> blocks(1);
    if (std::ssize(blocks) < routine.blocks) blocks.resize(routine.blocks);
    blocks_ = blocks;
  }

  void run(std::int64_t first, std::int64_t end) {
    if (tiling_.tiles() > 1) {
      tiling_.seek(cursor_, 0);
      run_steps(true);
    }
    tiling_.seek(cursor_, first);
    for (; first < end; ++first, tiling_.advance(cursor_)) run_steps(false);
  }

 private:
  void run_steps(bool invariant) {
    tile_ = tiling_.tile_at(cursor_);
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      if (steps_[i].invariant == invariant) results_[i] = run(steps_[i]);
    }
  }

  [[nodiscard]] std::int64_t start_of(int instruction) const {
    return code_[instruction].walk.offset + tiling_.distance(cursor_, instruction);
  }

  [[nodiscard]] std::byte* address_of(int instruction) const {
    const Places& operand = operands_[code_[instruction].operand];
    return operand.data + start_of(instruction) * operand.width;
  }

  [[nodiscard]] Places walked(int instruction) const {
    Places places = operands_[code_[instruction].operand];
    places.stride = tiling_.across().strides[instruction];
    places.first = start_of(instruction);
    places.pitch = tiling_.down().strides[instruction];
    return places;
  }

  // Calls move(places, tile) for the positions that a step has computed.
  template <class Move>
  void move_listed(const Step& step, int positions, Move move) const {
    Places places = operands_[code_[step.instruction].operand];
    places.starts = static_cast<const std::int64_t*>(results_[positions]);
    places.stride = steps_[positions].slope;
    move(places, step.brief                ? Tile{tile_.rows, 1}
                 : steps_[positions].brief ? tile_
                                           : Tile{tile_.size(), 1});
  }

  const void* run(const Step& step) {
    if (step.in_place && step.action == Action::store) return nullptr;
    if (step.in_place && step.action == Action::load) return address_of(step.instruction);
    void* y =
        step.in_place ? address_of(steps_.back().instruction) : blocks_[step.block].bytes.data();
    const auto argument = [&](int i) {
      return results_[step.arguments[step.arguments[i] < 0 ? 0 : i]];
    };
    const std::int64_t count = step.brief ? tile_.rows : tile_.size();
    switch (step.action) {
      case Action::idle: break;
      case Action::constant: {
        std::uint64_t bits = code_[step.instruction].bits;
        load({reinterpret_cast<std::byte*>(&bits), step.width, 1}, {1, count}, y);
        break;
      }
      case Action::position: {
        const std::int64_t start = start_of(step.instruction);
        count_up(&start, tiling_.down().strides[step.instruction], {1, count},
                 static_cast<std::int64_t*>(y));
        break;
      }
      case Action::load: {
        Places places = walked(step.instruction);
        if (step.brief) places.stride = places.pitch;
        load(places, step.brief ? Tile{1, count} : tile_, y);
        break;
      }
      case Action::fetch:
        move_listed(step, step.arguments[0],
                    [&](const Places& at, Tile tile) { load(at, tile, y); });
        break;
      case Action::spread: spread(steps_[step.arguments[0]], argument(0), y); break;
      case Action::convert: convert_block(step.source, step.type, count, argument(0), y); break;
      case Action::apply:
        if (step.first) {
          apply_pair(*step.first, code_[step.instruction].operation, count,
                     {argument(0), argument(1), argument(2)}, y);
          break;
        }
        apply(code_[step.instruction].operation, step.type, count,
              {argument(0), argument(1), argument(2)}, y);
        break;
      case Action::quantize: quantize_block(step.type, count, argument(0), argument(1), y); break;
      case Action::store: store(walked(step.instruction), tile_, argument(0)); break;
      case Action::scatter:
        move_listed(step, step.arguments[1],
                    [&](const Places& at, Tile tile) { store(at, tile, argument(0)); });
    }
    return y;
  }

  void spread(const Step& brief, const void* numbers, void* y) const {
    if (brief.slope != 0) {
      return count_up(static_cast<const std::int64_t*>(numbers), brief.slope, tile_,
                      static_cast<std::int64_t*>(y));
    }
    load({.data = static_cast<std::byte*>(const_cast<void*>(numbers)),
          .width = brief.width,
          .size = tile_.rows,
          .pitch = 1},
         tile_, y);
  }

  std::span<const sdk::Instruction> code_;
  const Tiling& tiling_;
  std::span<const Step> steps_;
  const Operands& operands_;
  std::span<Block> blocks_;
  Tiling::Cursor cursor_;
  Tile tile_{};
  std::array<const void*, Routine::most_steps> results_;
};

void run_tiles(const sdk::Formula& formula, const Routine& routine, const Operands& operands) {
  share_out(routine.tiling.tiles(), formula.count * routine.cost / 2,
            [&](std::int64_t first, std::int64_t end) {
              Interpreter(formula, routine, operands).run(first, end);
            });
}

Operands operands_of(const sdk::Formula& formula) {
  Operands operands;
  for (std::size_t i = 0; i < formula.operands.size(); ++i) {
    const Value& value = formula.operands[i];
    operands.at(i) = {data(value), width_of(value.type), value.size()};
  }
  return operands;
}

}  // namespace

void interpret(const sdk::Formula& formula) {
  if (formula.count == 0) return;
  if (Recording::active() != nullptr) {
    Routine own;
    own.compile(formula);
    return launch([routine = std::move(own)](
                      const sdk::Formula& kept) { run_tiles(kept, routine, operands_of(kept)); },
                  formula);
  }
  // Asking for an operand's data may run a formula, so it comes before the routine is touched.
  const Operands operands = operands_of(formula);
  thread_local Routine routine;
  routine.compile(formula);
  run_tiles(formula, routine, operands);
}

}  // namespace plumb::cpu
