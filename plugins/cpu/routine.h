#pragma once

// A formula as steps on the blocks of one tile.

#include "plugins/cpu/ranges.h"
#include "plugins/cpu/tiling.h"

namespace plumb::cpu {

struct Step {
  enum class Action : std::uint8_t {
    idle,
    constant,
    position,
    load,
    fetch,
    spread,
    convert,
    apply,
    quantize,
    store,
    scatter
  };

  Action action;
  ElementType type;  // Of the result.
  int instruction;   // That it comes from.
  std::array<int, 3> arguments{-1, -1, -1};

  // A brief result has one number for each row. Along the row it grows by the slope.
  bool brief = false;
  std::int64_t slope = 0;

  std::optional<sdk::Operation> first;  // That is applied ahead of the instruction's own.

  ElementType source = ElementType::undefined;  // That is converted.

  std::int64_t width = 0;  // Of the type.
  bool invariant = false;  // The same for every tile.
  bool in_place =
      false;  // A load that needs no block, or a result that goes straight to the target.
  int block = 0;
};

// Arguments come before their steps, and the write is last. One routine is compiled again and
// again, so that a small formula allocates nothing.
class Routine {
 public:
  // An instruction can become two steps, each with a conversion and a spread for its arguments.
  static constexpr std::size_t most_steps = 12 * MAX_INSTRUCTIONS;

  void compile(const sdk::Formula& formula);

  Tiling tiling;
  std::vector<Step> steps;
  int blocks = 0;
  std::int64_t cost = 0;  // Of an element, in cheap steps.

 private:
  // A result is in its domain, in the target's own bits, or in the type of its range.
  enum class Form : std::uint8_t { wide, raw, narrow };

  int add(const Step& step);
  int stored(int instruction);
  std::optional<int> quantized(int instruction);
  int translated(int instruction, Form form);
  int translation_of(int instruction, Form form);
  int narrowed(int instruction, ElementType type);
  int read(int instruction);
  int applied(int instruction, Form form);
  int converted(int argument, ElementType from, ElementType to);
  int whole(int argument);
  void find_raw_instructions();
  void join_pairs();
  void place_steps();
  [[nodiscard]] std::int64_t cost_of(const Step& step) const;

  const sdk::Formula* formula_ = nullptr;
  ElementType target_ = ElementType::undefined;

  // By instruction: whether it can be done on the target's own bits, and its steps so far.
  std::array<bool, MAX_INSTRUCTIONS> may_be_raw_{};
  std::array<std::array<int, 3>, MAX_INSTRUCTIONS> translations_{};
  std::array<Range, MAX_INSTRUCTIONS> ranges_{};
};

}  // namespace plumb::cpu
