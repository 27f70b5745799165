#include "conformance/extension_cases.h"

#include <algorithm>

#include "models/error.h"
#include "models/schema.h"

namespace plumb {
namespace {

using enum ElementType;

class ExtensionCases {
 public:
  ExtensionCases(SharedOperator op, Cases& cases) : cases_(cases), op_(std::move(op)) {}

  void generate() {
    if (op_->cases) {
      // The author chose these, so the smoke level keeps them all.
      for (const CaseOutline& outline : op_->cases())
        add({outline.inputs}, outline.attributes, true);
      return;
    }
    const std::vector<ElementType> usual{f32, f16, bf16, i32, i64, i8, u8};
    int types_so_far = 0;
    for (const ElementType type : op_->types.empty() ? usual : op_->types) {
      if (add_elementwise(type, types_so_far < 2)) ++types_so_far;
    }
  }

 private:
  using Inputs = std::vector<TensorType>;

  // A real that six decimals do not hold shows a kernel that ignores or rounds it.
  [[nodiscard]] Attributes attributes(Random& random, bool varied) const {
    const auto vary = [&](float real) {
      return static_cast<float>((real == 0 ? 1 : real) * random.uniform(0.5, 1));
    };
    Attributes chosen;
    for (const auto& [name, value, required] : op_->attributes) {
      const auto* real = std::get_if<float>(&value);
      const auto* reals = std::get_if<std::vector<float>>(&value);
      if (real != nullptr && varied) {
        chosen[name] = vary(*real);
      } else if (reals != nullptr && !reals->empty() && varied) {
        std::vector<float> list = *reals;
        for (float& item : list) item = vary(item);
        chosen[name] = std::move(list);
      } else if (required) {
        chosen[name] = value;
      }
    }
    return chosen;
  }

  // For a kernel that has an integer's default or a real's sign built in. 0 and 1 may be a flag, so
  // they swap.
  void add_other_values(ElementType type, Random& random, bool sharp) {
    const Inputs inputs(op_->inputs.size(), TensorType{type, {2, 3, 5, 7}});
    for (const auto& [name, value, required] : op_->attributes) {
      const auto* integer = std::get_if<std::int64_t>(&value);
      const auto* real = std::get_if<float>(&value);
      Attributes given = attributes(random, false);
      if (integer != nullptr) {
        given[name] = *integer > 0 ? *integer - 1 : *integer + 1;
      } else if (real != nullptr) {
        given[name] = *real == 0 ? -1.0F : -*real;
      } else {
        continue;
      }
      if (is_valid(inputs, given)) add({inputs}, given, sharp);
    }
  }

  [[nodiscard]] bool is_valid(const Inputs& inputs, const Attributes& given) const try {
    Node node{.outputs = op_->outputs, .attributes = given};
    std::vector<ValueInfo> operands;
    for (const auto& [type, shape] : inputs) {
      operands.push_back(ValueInfo::of(node.inputs.emplace_back("input"), type, shape));
    }
    bind_node(node, op_);
    return !infer_outputs(node, operands).empty();
  } catch (const std::exception&) {
    return false;
  }

  // Shapes and types that the operator's own inference refuses are left out.
  bool add_elementwise(ElementType type, bool sharp) {
    Random random = cases_.section(name_of(type));
    bool any = false;
    const auto offer = [&](const std::vector<Shape>& shapes, bool varied, bool always) {
      const Attributes given = attributes(random, varied);
      std::vector<Inputs> sets;
      sets.reserve(shapes.size());
      for (const Shape& shape : shapes)
        sets.emplace_back(op_->inputs.size(), TensorType{type, shape});
      if (!std::ranges::all_of(sets, [&](const Inputs& set) { return is_valid(set, given); }))
        return;
      add(sets, given, always);
      any = true;
    };
    offer({{2, 3, 5, 37}}, false, sharp);
    offer({{2, 67}}, true, sharp);
    offer({{17, 17}}, true, !any);
    offer({{}}, false, false);
    offer({{3, 0}}, false, false);
    offer({{2, 3}, {5, 33}, {33, 5}, {2, 3}}, true, false);
    offer({{long_axis}}, true, false);
    for (const std::int64_t size : tail_sizes) offer({{1, 2, 3, size}}, true, false);
    for (int round = 0; round < cases_.rounds(10); ++round) {
      offer({small_shape(random, 1 + round % 5)}, true, false);
    }
    add_other_values(type, random, sharp);
    return any;
  }

  // One set of inputs for all data sets, or one for each.
  void add(const std::vector<Inputs>& sets, const Attributes& given, bool sharp) {
    if (sets[0].size() != op_->inputs.size()) {
      fail("a case of {} has {} inputs, not {}", op_->type, sets[0].size(), op_->inputs.size());
    }
    CaseSpec spec{.opset = 1, .attributes = given};
    const Schema& schema = schema_of(cases_.op, spec.opset);
    for (std::size_t i = 0; i < sets[0].size(); ++i) {
      Operand& operand = spec.operands.emplace_back(schema.inputs[i].name, sets[0][i].type);
      for (const Inputs& set : sets) operand.shapes.push_back(set[i].shape);
    }
    const auto add_with = [&](std::vector<Fill> fills) {
      spec.fills = std::move(fills);
      sharp ? cases_.add_sharp(spec) : cases_.add(spec);
    };
    // Integers of any size would overflow in most operators, and the author's evaluation with them.
    if (!is_real(spec.type())) return add_with({Fill::ints, Fill::ties, Fill::ints, Fill::ints});
    if (op_->reference && op_->accuracy.kind == Accuracy::Class::accumulation) {
      return add_with({Fill::ints, Fill::random, Fill::positive, Fill::ties});
    }
    add_with({Fill::random, Fill::ints, Fill::ties, Fill::wide});
    if (sharp) add_with({Fill::negative, Fill::extremes});
  }

  Cases& cases_;
  SharedOperator op_;
};

}  // namespace

void generate_extension_cases(SharedOperator op, Cases& cases) {
  ExtensionCases(std::move(op), cases).generate();
}

}  // namespace plumb
