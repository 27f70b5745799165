#include "conformance/generators/sweep.h"

#include <algorithm>

#include "models/schema.h"

namespace plumb {
namespace {

using enum ElementType;

enum class Change : std::uint8_t { data, values, shapes };

// Those that the schema allows, unless libonnx then refuses the model.
std::vector<ElementType> checkable_types(const Cases& cases) {
  // Its function body adds an f32 epsilon to data of any type.
  return cases.op == "MeanVarianceNormalization" ? std::vector{f32} : cases.all_types();
}

bool same_model(const CaseSpec& a, const CaseSpec& b) {
  const auto same_operand = [](const Operand& x, const Operand& y) {
    return x.name == y.name && x.type == y.type && x.shape().size() == y.shape().size();
  };
  const auto same_entry = [](const auto& x, const auto& y) {
    return x.first == y.first && same_attribute(x.second, y.second);
  };
  return a.outputs == b.outputs && a.omitted_outputs == b.omitted_outputs &&
         std::ranges::equal(a.operands, b.operands, same_operand) &&
         std::ranges::equal(a.attributes, b.attributes, same_entry);
}

// The first drawing, the second, and the first again, as the data sets of one case.
void join_drawings(CaseSpec& first, const CaseSpec& second) {
  bool dynamic = false;
  const auto alternate = [](auto& own, const auto& other) {
    if (own == other) return false;
    own = {own[0], other[0], own[0]};
    return true;
  };
  for (std::size_t i = 0; i < first.operands.size(); ++i) {
    dynamic |= alternate(first.operands[i].shapes, second.operands[i].shapes);
  }
  for (std::size_t i = 0; i < first.operands.size(); ++i) {
    Operand& operand = first.operands[i];
    const bool changes = alternate(operand.values, second.operands[i].values) ||
                         alternate(operand.reals, second.operands[i].reals);
    // Drawn indices suit only the shape that they were drawn for.
    const bool drawn = operand.values.empty() && !is_real(operand.type);
    if (changes || operand.shapes.size() > 1 || (dynamic && drawn)) operand.constant = false;
  }
  while (first.fills.size() < 3) first.fills.push_back(first.fills.front());
  first.fills.resize(3);
}

class Sweeper {
 public:
  Sweeper(const Sweep& sweep, Cases& cases) : sweep_(sweep), op_(cases.op) {
    for (const int opset : cases.versions()) {
      const Schema& schema = schema_of(cases.op, opset);
      const bool output = sweep.typed_input == Sweep::output;
      for (const ElementType type :
           (output ? schema.outputs[0] : schema.inputs[sweep.typed_input]).types) {
        if (!std::ranges::contains(sweep.left_out, type)) opsets[type].push_back(opset);
      }
    }
  }

  // The preferred type if the operator allows it.
  [[nodiscard]] ElementType allowed(ElementType preferred) const {
    return opsets.contains(preferred) ? preferred : f32;
  }

  // Takes one number from `section`, so that more rounds only add cases.
  CaseSpec draw(Random& section, ElementType type, int opset, std::optional<Extents> extents,
                std::size_t turn) const {
    Random random(section.bits());
    const Change change = extents ? Change::data
                                  : random.pick({Change::data, Change::data, Change::data,
                                                 Change::data, Change::values, Change::shapes});
    using enum Extents;
    if (opset == 0) opset = random.pick(opsets.at(type));
    const Extents usual = random.pick(
        {small, small, small, small, equal, ones, ones, tail, tail, tail, tiles, empty});
    const bool constant = change != Change::values && random.one_in(2);
    const Random form(random.bits());
    const Random sizes(random.bits());
    const Random values(random.bits());
    const auto drawn = [&](Extents own_extents, Random own_sizes, Random own_values) {
      Random numbers = form;
      Draft draft{.random = numbers,
                  .type = type,
                  .spec = {.op = op_, .opset = opset},
                  .turn = turn,
                  .extents = own_extents,
                  .constant = constant,
                  .sizes = own_sizes,
                  .values = own_values};
      sweep_.draw(draft);
      return std::move(draft.spec);
    };
    CaseSpec spec = drawn(extents.value_or(usual), sizes, values);
    if (spec.fills.empty()) {
      spec.fills = {Fill::random, is_real(type)
                                      ? random.pick({Fill::extremes, Fill::special, Fill::wide})
                                      : Fill::extremes};
    }
    if (change == Change::data) {
      // Constant folding has kernels of its own.
      if (!extents && constant && random.one_in(10)) spec.operands.front().constant = true;
      if (std::ranges::all_of(spec.operands, &Operand::constant)) spec.fills.resize(1);
      return spec;
    }
    const bool reshapes = change == Change::shapes;
    const Random other_values = constant ? values : Random(random.bits());
    const Random other_sizes = reshapes ? Random(random.bits()) : sizes;
    const CaseSpec second = drawn(reshapes ? random.pick({small, tail, tail, usual}) : usual,
                                  other_sizes, other_values);
    if (same_model(spec, second)) join_drawings(spec, second);
    return spec;
  }

  std::map<ElementType, std::vector<int>> opsets;

 private:
  const Sweep& sweep_;
  std::string op_;
};

}  // namespace

void Sweep::add_to(Cases& cases) const {
  const Sweeper sweeper(*this, cases);
  std::size_t turn = 0;
  Random random = cases.section("sharp");
  for (const ElementType preferred : {f32, f32, f32, f32, f32, f16, bf16, i64}) {
    const ElementType type = sweeper.allowed(preferred);
    // Old runtimes lack the newest versions, and new ones seldom the middle ones.
    const std::vector<int>& opsets = sweeper.opsets.at(type);
    const int opset = turn == 3 ? opsets[opsets.size() / 2] : opsets.back();
    cases.add_sharp(sweeper.draw(random, type, opset, Extents::tail, turn++));
  }
  for (const auto& [type, opsets] : sweeper.opsets) {
    random = cases.section(name_of(type));
    turn = static_cast<std::size_t>(type);
    for (int round = 0; round < cases.rounds(1); ++round) {
      for (const int opset : opsets) cases.add(sweeper.draw(random, type, opset, {}, turn++));
    }
  }
  random = cases.section("forms");
  // Eleven, a prime, so that each type meets each form.
  constexpr std::array common{f32, f16, bf16, f32, i64, f32, f16, u8, f32, i32, bf16};
  for (int i = 0; i < cases.rounds(count); ++i) {
    cases.add(sweeper.draw(random, sweeper.allowed(common[i % common.size()]), 0, {}, i));
  }
  random = cases.section("long");
  for (int i = 0; i < cases.rounds(2); ++i) {
    cases.add(
        sweeper.draw(random, sweeper.allowed(common[i % common.size()]), 0, Extents::long_one, i));
  }
}

void Sweep::add_whole_to(Cases& cases) const {
  const auto drawn = [&](Draft& draft) {
    draw(draft);
    if (draft.dropped) return false;
    std::vector<Fill>& fills = draft.spec.fills;
    for (const Operand& operand : draft.spec.operands) {
      for (std::size_t i = 0; fills.size() < operand.shapes.size(); ++i) fills.push_back(fills[i]);
    }
    return true;
  };
  const std::vector<ElementType> all = checkable_types(cases);
  const auto allowed = [&](std::vector<ElementType> types) {
    std::erase_if(types, [&](ElementType type) { return !std::ranges::contains(all, type); });
    return types;
  };

  Random random = cases.section("sharp");
  std::size_t turn = 0;
  for (const ElementType type : allowed({f32, f32, f32, f32, f16, bf16, i64})) {
    for (bool added = false; !added;) {
      Draft draft = Draft::sharp_one(cases, random, type, turn);
      added = drawn(draft);
      if (added) cases.add_sharp(std::move(draft.spec));
    }
    ++turn;
  }

  std::vector<ElementType> types = all;
  for (std::size_t i = 0; i <= all.size() / 6; ++i) {
    types.append_range(allowed({f32, f32, f32, f16, bf16}));
  }
  random = cases.section("sweep");
  for (int i = 0; i < cases.rounds(count);) {
    const ElementType type = types[i % types.size()];
    Draft draft{random, type, {.op = cases.op, .opset = cases.opset_for(random, type)}};
    if (!drawn(draft)) continue;
    cases.add(std::move(draft.spec));
    ++i;
  }
}

void for_common_reals(Cases& cases, const std::function<void(ElementType, int)>& add) {
  cases.section("sizes");
  const int opset = cases.versions().back();
  for (const ElementType type : {f32, f16, bf16}) {
    if (std::ranges::contains(checkable_types(cases), type)) add(type, opset);
  }
}

}  // namespace plumb
