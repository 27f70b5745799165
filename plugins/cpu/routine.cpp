#include "plugins/cpu/routine.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace plumb::cpu {
namespace {

using enum ElementType;
using enum sdk::Operation;
using Action = Step::Action;

// Whether the operation gives the same result on the type's own bits as in its domain.
bool works_on_bits(sdk::Operation operation, ElementType type) {
  constexpr std::array logical{op_minimum, op_maximum, op_equal, op_not_equal};
  constexpr std::array wrapping{op_add,    op_subtract, op_multiply, op_bit_and,
                                op_bit_or, op_bit_xor,  op_negate};
  if (type == boolean) return std::ranges::contains(logical, operation);
  return !is_real(type) && std::ranges::contains(wrapping, operation);
}

ElementType bits_of(ElementType type) {
  return width_of(type) == 1 ? u8 : width_of(type) == 2 ? u16 : u32;
}

}  // namespace

void Routine::compile(const sdk::Formula& formula) {
  formula_ = &formula;
  tiling.arrange(formula);
  steps.clear();
  std::fill_n(translations_.begin(), formula.code.size(), std::array{-1, -1, -1});
  const sdk::Instruction& write = formula.code.back();
  target_ = write.type;
  find_raw_instructions();
  find_ranges(formula, ranges_);

  const int values = whole(stored(write.arguments[0]));
  Step step{Action::store, target_, static_cast<int>(formula.code.size()) - 1, {values, -1, -1}};
  if (write.operation == op_scatter) {
    step.action = Action::scatter;
    step.arguments[1] = translated(write.arguments[1], Form::wide);
  }
  add(step);
  join_pairs();
  place_steps();
  cost = 0;
  for (const Step& each : steps) cost += cost_of(each);
}

std::int64_t Routine::cost_of(const Step& step) const {
  if (step.action == Action::idle || step.brief) return 0;
  if (step.action == Action::fetch || step.action == Action::scatter) return 4;
  if (step.action == Action::load || step.action == Action::store)
    return std::abs(tiling.across().strides[step.instruction]) > 1 ? 6 : 1;
  const sdk::Operation operation = formula_->code[step.instruction].operation;
  if (step.action != Action::apply) return 1;
  if (operation >= FIRST_LIBRARY_FUNCTION) return step.type == f32 ? 6 : 64;
  return !is_real(step.type) && (operation == op_divide || operation == op_remainder) ? 24 : 1;
}

// Copies, logic and wrapping arithmetic on a narrow type need not be widened to its domain.
void Routine::find_raw_instructions() {
  const auto& code = formula_->code;
  for (std::size_t i = 0; i < code.size(); ++i) {
    const sdk::Instruction& it = code[i];
    if (target_ == sdk::domain_of(target_) || it.domain != sdk::domain_of(target_)) {
      may_be_raw_[i] = false;
    } else if (it.operation == op_load || it.operation == op_fetch) {
      may_be_raw_[i] = it.type == target_;
    } else if (it.operation == op_constant) {
      may_be_raw_[i] = it.domain == i64 || it.bits == 0;
    } else {
      may_be_raw_[i] = works_on_bits(it.operation, target_) && may_be_raw_[it.arguments[0]] &&
                       (it.operation == op_negate || may_be_raw_[it.arguments[1]]);
    }
  }
}

int Routine::add(const Step& step) {
  steps.push_back(step);
  steps.back().width = width_of(step.type);
  return static_cast<int>(steps.size()) - 1;
}

// The instruction's result in the target's type.
int Routine::stored(int instruction) {
  const sdk::Instruction& it = formula_->code[instruction];
  if (may_be_raw_[instruction]) return translated(instruction, Form::raw);
  if (const Range& range = ranges_[instruction]; range.is_known() && !is_real(target_))
    return narrowed(instruction,
                    target_ == boolean && range.low >= 0 && range.high <= 1 ? u8 : target_);
  if (it.operation != op_convert || it.type != f32 || !fits_i32(target_))
    return converted(translated(instruction, Form::wide), it.domain, target_);
  if (const std::optional<int> step = quantized(it.arguments[0])) return *step;
  return converted(translated(it.arguments[0], Form::wide), f32, target_);
}

// rint(a) + b, clamped to the range of an 8-bit target, is one step in place of four.
std::optional<int> Routine::quantized(int instruction) {
  const auto& code = formula_->code;
  if (width_of(target_) != 1) return std::nullopt;
  const auto is_limit = [&](const sdk::Instruction& it, sdk::Operation operation, float limit) {
    const sdk::Instruction& second = code[it.arguments[1]];
    return it.operation == operation && second.operation == op_constant &&
           second.bits == std::bit_cast<std::uint32_t>(limit);
  };
  const sdk::Instruction& lowered = code[instruction];
  const sdk::Instruction& raised = code[lowered.arguments[0]];
  const sdk::Instruction& sum = code[raised.arguments[0]];
  const sdk::Instruction& rounded = code[sum.arguments[0]];
  const IntegerRange range = range_of(target_);
  if (!is_limit(lowered, op_minimum, static_cast<float>(range.max)) ||
      !is_limit(raised, op_maximum, static_cast<float>(range.min)) || sum.operation != op_add ||
      rounded.operation != op_rint)
    return std::nullopt;
  return add({Action::quantize,
              target_,
              instruction,
              {whole(translated(rounded.arguments[0], Form::wide)),
               whole(translated(sum.arguments[1], Form::wide)), -1}});
}

int Routine::translated(int instruction, Form form) {
  int& known = translations_[instruction][std::to_underlying(form)];
  if (known < 0) known = translation_of(instruction, form);
  return known;
}

int Routine::translation_of(int instruction, Form form) {
  const sdk::Instruction& it = formula_->code[instruction];
  switch (it.operation) {
    case op_constant:
      return add({.action = Action::constant,
                  .type = form == Form::raw ? target_ : it.domain,
                  .instruction = instruction,
                  .brief = true});
    case op_position:
      return add({.action = Action::position,
                  .type = i64,
                  .instruction = instruction,
                  .brief = true,
                  .slope = tiling.across().strides[instruction]});
    case op_load:
    case op_fetch:
      if (form != Form::wide) return read(instruction);
      return converted(translated(instruction, Form::narrow), it.type, it.domain);
    case op_convert:
      if (form == Form::narrow) return translated(it.arguments[0], form);
      if (ranges_[it.arguments[0]].is_known() && (it.domain == f32 || it.domain == i64))
        return narrowed(it.arguments[0], it.domain);
      return converted(translated(it.arguments[0], Form::wide), it.type, it.domain);
    default:
      if (form == Form::wide && ranges_[instruction].is_known())
        return narrowed(instruction, it.domain);
      return applied(instruction, form);
  }
}

// For an instruction whose range is known.
int Routine::narrowed(int instruction, ElementType type) {
  return converted(translated(instruction, Form::narrow), ranges_[instruction].type, type);
}

int Routine::read(int instruction) {
  const sdk::Instruction& it = formula_->code[instruction];
  Step step{Action::load, it.type, instruction};
  if (it.operation == op_load) {
    step.brief = tiling.across().strides[instruction] == 0;
  } else {
    step.action = Action::fetch;
    step.arguments[0] = translated(it.arguments[0], Form::wide);
    step.brief = steps[step.arguments[0]].brief && steps[step.arguments[0]].slope == 0;
  }
  return add(step);
}

// Positions that rise evenly along a row stay brief, so that whole rows can be fetched.
int Routine::applied(int instruction, Form form) {
  const sdk::Instruction& it = formula_->code[instruction];
  Step step{Action::apply,
            form == Form::raw      ? bits_of(target_)
            : form == Form::narrow ? ranges_[instruction].type
                                   : it.domain,
            instruction};
  const auto arguments = std::span(step.arguments).first(arity(it.operation));
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    arguments[i] = form == Form::narrow ? narrowed(it.arguments[i], step.type)
                                        : translated(it.arguments[i], form);
  }
  step.brief = std::ranges::all_of(arguments, [&](int i) { return steps[i].brief; });
  if (step.brief && std::ranges::any_of(arguments, [&](int i) { return steps[i].slope != 0; })) {
    const Step& a = steps[arguments.front()];
    const Step& b = steps[arguments.back()];
    // No position within a row may overflow.
    constexpr std::int64_t steepest = 1 << 30;
    const auto factor = static_cast<std::int64_t>(formula_->code[b.instruction].bits);
    if (it.operation == op_add || it.operation == op_subtract) {
      step.slope = it.operation == op_add ? a.slope + b.slope : a.slope - b.slope;
    } else {
      step.brief = it.operation == op_multiply && b.action == Action::constant &&
                   !__builtin_mul_overflow(a.slope, factor, &step.slope);
    }
    step.brief = step.brief && step.slope > -steepest && step.slope < steepest;
  }
  if (!step.brief) {
    step.slope = 0;
    for (int& argument : arguments) argument = whole(argument);
  }
  return add(step);
}

int Routine::converted(int argument, ElementType from, ElementType to) {
  const bool keeps_bits =
      width_of(from) == width_of(to) && !is_real(from) && !is_real(to) && to != boolean;
  if (from == to || keeps_bits) return argument;
  if (steps[argument].slope != 0) argument = whole(argument);
  const auto known = std::ranges::find_if(steps, [&](const Step& step) {
    return step.arguments[0] == argument && step.source == from && step.type == to;
  });
  if (known != steps.end()) return static_cast<int>(known - steps.begin());
  return add({.action = Action::convert,
              .type = to,
              .instruction = steps[argument].instruction,
              .arguments = {argument, -1, -1},
              .brief = steps[argument].brief,
              .source = from});
}

int Routine::whole(int argument) {
  if (!steps[argument].brief) return argument;
  const auto known = std::ranges::find_if(steps, [&](const Step& step) {
    return step.action == Action::spread && step.arguments[0] == argument;
  });
  if (known != steps.end()) return static_cast<int>(known - steps.begin());
  return add(
      {Action::spread, steps[argument].type, steps[argument].instruction, {argument, -1, -1}});
}

// A cheap operation costs less than storing and loading its block, so two become one step. The
// first stays in the list, but is idle.
void Routine::join_pairs() {
  const auto operation_of = [&](const Step& step) {
    return formula_->code[step.instruction].operation;
  };
  const auto is_cheap = [&](const Step& step) {
    return step.action == Action::apply && step.type == f32 && !step.brief && !step.first &&
           operation_of(step) >= op_add && operation_of(step) <= op_maximum;
  };
  std::array<int, most_steps> readers;
  std::fill_n(readers.begin(), steps.size(), 0);
  for (const Step& step : steps) {
    for (const int argument : step.arguments) {
      if (argument >= 0) ++readers[argument];
    }
  }
  for (Step& step : steps) {
    if (!is_cheap(step)) continue;
    const int inner = step.arguments[0];
    if (readers[inner] != 1 || !is_cheap(steps[inner])) continue;
    step.first = operation_of(steps[inner]);
    step.arguments = {steps[inner].arguments[0], steps[inner].arguments[1], step.arguments[1]};
    steps[inner] = {Action::idle, f32, 0};
  }
}

// A block is used again after its last reader, which keeps a long formula in the first cache.
void Routine::place_steps() {
  std::int64_t widest = 1;
  std::array<int, most_steps> last_readers;
  for (int i = 0; i < std::ssize(steps); ++i) {
    if (!steps[i].brief) widest = std::max(widest, steps[i].width);
    for (const int argument : steps[i].arguments) {
      if (argument >= 0) last_readers[argument] = i;
    }
  }
  tiling.cut(widest);

  std::array<int, most_steps> idle;
  std::size_t idle_count = 0;
  blocks = 0;
  for (int i = 0; i + 1 < std::ssize(steps); ++i) {
    Step& step = steps[i];
    if (step.action == Action::idle) continue;
    const bool walks = step.action == Action::load || step.action == Action::position;
    step.invariant =
        tiling.tiles() > 1 && (!walks || tiling.is_invariant(step.instruction)) &&
        std::ranges::all_of(step.arguments, [&](int x) { return x < 0 || steps[x].invariant; });
    step.in_place = step.action == Action::load && !step.brief && tiling.is_dense(step.instruction);
    if (step.in_place) continue;
    step.block = step.invariant || idle_count == 0 ? blocks++ : idle[--idle_count];
    for (const int x : step.arguments) {
      if (x < 0 || last_readers[x] != i || steps[x].invariant || steps[x].in_place) continue;
      idle[idle_count++] = steps[x].block;
      last_readers[x] = -1;
    }
  }
  Step& write = steps.back();
  Step& source = steps[write.arguments[0]];
  if (write.action == Action::store && tiling.is_dense(write.instruction) && !source.invariant &&
      source.action != Action::load) {
    source.in_place = write.in_place = true;
  }
}

}  // namespace plumb::cpu
