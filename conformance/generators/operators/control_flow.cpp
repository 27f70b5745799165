// An id names each subgraph by a word, and the functions here build it from the operands.

#include <algorithm>

#include "conformance/cases/case.h"
#include "conformance/generators/generator.h"
#include "conformance/generators/pairs.h"
#include "conformance/generators/reading.h"
#include "models/builder.h"
#include "models/error.h"
#include "models/schema.h"

namespace plumb {
namespace {

using enum ElementType;

constexpr std::array computed_types{f32, f16, bf16, f64, i32, i64};

const std::string& word_of(const CaseSpec& spec, const std::string& attribute) {
  return std::get<std::string>(spec.attributes.at(attribute));
}

const Operand& operand_named(const CaseSpec& spec, std::string_view name) {
  const Operand* found = find_operand(spec, name);
  if (found == nullptr || found->shapes.empty()) fail("{} is missing", name);
  return *found;
}

// Extents that change between the data sets are left open.
Shape declared_shape(const Operand& operand) { return common_shape(operand.shapes); }

// The element types that the latest version can pass through.
std::vector<ElementType> passed_types(const Cases& cases) {
  std::vector<ElementType> types = schema_of(cases.op, cases.versions().back()).outputs[0].types;
  std::erase_if(types, is_container);
  return types;
}

// A version of the operator in which its body's arithmetic takes the type too.
int opset_with_arithmetic(const Cases& cases, Random& random, ElementType type, int oldest) {
  std::vector<int> opsets = cases.versions();
  std::erase_if(opsets, [&](int opset) { return opset < (type == bf16 ? 16 : oldest); });
  return random.pick(opsets);
}

// The branches take their operands from the outer graph, and may give different shapes.
void if_then_else(Cases& cases) {
  Random random = cases.section("branches", /*sharp=*/3);
  const std::array<std::string, 3> branches{"Add", "Relu", "Identity"};
  const std::vector<std::vector<Integers>> conditions{
      {{1}, {0}, {1}}, {{0}, {1}, {0}}, {{1}}, {{0}}};
  for (const auto& [then_op, else_op, type, condition, condition_shape, same_shapes] :
       all_pairs(random, cases.rounds(8), branches, branches, computed_types, conditions,
                 std::array{Shape{}, Shape{1}}, std::array{false, true})) {
    if (then_op == else_op) continue;
    const Shape shape = small_shape(random, 2);
    const int opset = opset_with_arithmetic(cases, random, type, is_real(type) ? 7 : 14);
    // The first version wants one shape from both branches.
    cases.add({.opset = opset,
               .operands = {{"cond", boolean, {condition_shape}, condition.size() == 1, condition},
                            {"A", type, {same_shapes || opset < 11 ? shape : Shape{1, shape[1]}}},
                            {"B", type, {shape}, random.one_in(3)}},
               .attributes = {{"then_branch", then_op}, {"else_branch", else_op}},
               .fills = {Fill::ints, Fill::ints, Fill::ints}});
  }
  random = cases.section("types");
  for (const ElementType type : passed_types(cases)) {
    cases.add({.opset = cases.versions().back(),
               .operands = {{"cond", boolean, {{}}, false, {{1}, {0}}},
                            {"A", type, {small_shape(random, 2)}}},
               .attributes = {{"then_branch", "Identity"}, {"else_branch", "Transpose"}},
               .fills = {Fill::random, Fill::extremes}});
  }
}

// The word is the branch's one operator.
std::shared_ptr<const Graph> branch(const CaseSpec& spec, const std::string& attribute) {
  const std::string& op = word_of(spec, attribute);
  std::vector<std::string> operands{"A", "B"};
  operands.resize(schema_of(op, spec.opset).required_inputs);
  GraphBuilder graph(spec.opset, attribute);
  graph.output(graph.node(op, operands));
  return graph.subgraph();
}

// sum: adds the captured B, and keeps each sum and iteration number.
// until: the same, but it yields false in the third iteration.
// swap: exchanges its two carried values, which fails where one is overwritten in place.
// grow: appends B, so that the carried value changes its shape.
std::shared_ptr<const Graph> loop_body(const CaseSpec& spec, const std::string& attribute) {
  const std::string& kind = word_of(spec, attribute);
  const Operand& initial = operand_named(spec, "v_initial.0");
  Shape shape = declared_shape(initial);
  if (kind == "grow") shape.at(0) = Dimension::dynamic;
  GraphBuilder body(spec.opset, attribute);
  const auto give = [&](const std::string& value, ElementType type, const Shape& extents) {
    body.output(ValueInfo::of(body.node("Identity", {value}), type, extents));
  };
  const std::string iteration = body.input("iteration", i64, {});
  std::string condition = body.input("condition", boolean, {});
  const std::string carried = body.input("carried", initial.type, shape);
  if (kind == "until") {
    condition = body.node(
        "Less", {iteration, body.constant("last", Tensor::from_integers(i64, {}, Integers{2}))});
  }
  give(condition, boolean, {});
  if (kind == "swap") {
    give(body.input("other", initial.type, shape), initial.type, shape);
    give(carried, initial.type, shape);
  } else if (kind == "grow") {
    give(body.node("Concat", {carried, "B"}, {{"axis", 0}}), initial.type, shape);
  } else if (kind == "sum" || kind == "until") {
    const std::string sum = body.node("Add", {carried, "B"});
    give(sum, initial.type, shape);
    give(sum, initial.type, shape);
    give(iteration, i64, {});
  } else {
    fail("there is no body '{}'", kind);
  }
  return body.subgraph();
}

void loop(Cases& cases) {
  Random random = cases.section("bodies", /*sharp=*/5);
  const std::vector<std::vector<Integers>> trip_counts{{{3}, {1}, {5}}, {{2}, {0}, {4}}, {{4}},
                                                       {{0}},           {{33}},          {}};
  const std::vector<std::vector<Integers>> conditions{{}, {{1}}, {{1}, {0}, {1}}, {{0}}};
  for (const auto& [kind, type, trips, condition, rank, dynamic] :
       all_pairs(random, cases.rounds(12),
                 std::array<std::string, 4>{"sum", "until", "swap", "grow"}, computed_types,
                 trip_counts, conditions, std::array{0, 1, 3}, std::array{false, false, true})) {
    // Something must end the loop, and the standard is of two minds without the condition input.
    if (kind == "until" ? condition.empty() : trips.empty()) continue;
    std::vector<Shape> shapes{small_shape(random, std::max(rank, kind == "grow" ? 1 : 0))};
    // A loop that never runs cannot tell the open extents of its scan outputs.
    if (dynamic && (kind == "swap" || kind == "grow") && !shapes[0].empty()) {
      shapes.append_range(std::array{small_shape(random, std::ssize(shapes[0])), shapes[0]});
    }
    CaseSpec spec{.opset = opset_with_arithmetic(cases, random, type, kind == "until" ? 9 : 7),
                  .attributes = {{"body", kind}},
                  .fills = {Fill::ints, Fill::ints, Fill::ints},
                  .outputs = kind == "grow"   ? 1
                             : kind == "swap" ? 2
                                              : 3};
    if (!trips.empty())
      spec.operands.push_back({"M", i64, {{}}, trips.size() == 1 && random.one_in(2), trips});
    if (!condition.empty())
      spec.operands.push_back({"cond", boolean, {{}}, condition.size() == 1, condition});
    spec.operands.push_back({"v_initial.0", type, shapes});
    spec.operands.push_back({kind == "swap" ? "v_initial.1" : "B", type, shapes});
    cases.add(spec);
  }
  random = cases.section("types");
  for (const ElementType type : passed_types(cases)) {
    const Shape shape = small_shape(random, 2);
    cases.add({.opset = cases.versions().back(),
               .operands = {{"M", i64, {{}}, false, {{3}, {2}}},
                            {"v_initial.0", type, {shape}},
                            {"v_initial.1", type, {shape}}},
               .attributes = {{"body", "swap"}},
               .fills = {Fill::random, Fill::extremes},
               .outputs = 2});
  }
}

constexpr std::string_view scan_operands = "initial_state_and_scan_inputs";

// The state takes in each scanned layer by the word's operator. Both old and new state are kept.
std::shared_ptr<const Graph> scan_body(const CaseSpec& spec, const std::string& attribute) {
  const Operand& initial = operand_named(spec, text("{}.0", scan_operands));
  Shape shape = declared_shape(initial);
  if (spec.opset == 8 && !shape.empty()) shape.erase(shape.begin());
  GraphBuilder body(spec.opset, attribute);
  const std::string old = body.input("state", initial.type, shape);
  std::string state = old;
  for (std::int64_t i = 0;
       i < Node{.attributes = spec.attributes}.integer("num_scan_inputs") && i < 8; ++i) {
    const std::string layer = body.input(text("layer_{}", i), initial.type, shape);
    const std::string& op = word_of(spec, attribute);
    state = op == "Identity" ? layer : body.node(op, {state, layer});
  }
  for (const std::string& value : {state, state, old}) {
    body.output(ValueInfo::of(body.node("Identity", {value}), initial.type, shape));
  }
  return body.subgraph();
}

// Adds a state, and scan inputs that have one more axis.
CaseSpec scan_case(ElementType type, const Shape& state, const Integers& axes,
                   const Integers& lengths) {
  CaseSpec spec{.operands = {{text("{}.0", scan_operands), type, {state}}},
                .attributes = {{"body", axes.size() == 1 ? "Add" : "Sub"},
                               {"num_scan_inputs", std::ssize(axes)}},
                .fills = {Fill::ints, Fill::ints},
                .outputs = 3};
  for (const std::int64_t axis : axes) {
    Operand input{text("{}.{}", scan_operands, spec.operands.size()), type};
    for (const std::int64_t length : lengths) {
      Shape& shape = input.shapes.emplace_back(state);
      shape.insert(axis < 0 ? shape.end() + (axis + 1) : shape.begin() + axis, length);
    }
    spec.operands.push_back(input);
  }
  return spec;
}

Integers drawn_list(Random& random, std::int64_t count, std::int64_t low, std::int64_t high) {
  Integers list(count);
  for (std::int64_t& number : list) number = random.between(low, high);
  return list;
}

void scan(Cases& cases) {
  Random random = cases.section("axes and directions", /*sharp=*/5);
  constexpr std::array flags{false, true};
  for (const auto& [type, rank, inputs, lengths, input_axes, output_axes, input_directions,
                    output_directions] :
       all_pairs(random, cases.rounds(16), computed_types, std::array{0, 1, 2, 3}, std::array{1, 2},
                 std::vector<Integers>{{3}, {1}, {9}, {4, 2}}, flags, flags, flags, flags)) {
    const int opset = opset_with_arithmetic(cases, random, type, 9);
    const std::int64_t lowest_axis = opset < 11 ? 0 : -rank - 1;
    const Integers axes =
        input_axes ? drawn_list(random, inputs, lowest_axis, rank) : Integers(inputs);
    CaseSpec spec = scan_case(type, small_shape(random, rank), axes, lengths);
    spec.opset = opset;
    if (input_axes) spec.attributes["scan_input_axes"] = axes;
    if (output_axes) spec.attributes["scan_output_axes"] = drawn_list(random, 2, lowest_axis, rank);
    if (input_directions)
      spec.attributes["scan_input_directions"] = drawn_list(random, inputs, 0, 1);
    if (output_directions) spec.attributes["scan_output_directions"] = drawn_list(random, 2, 0, 1);
    cases.add(spec);
  }
  random = cases.section("types");
  for (const ElementType type : passed_types(cases)) {
    const Integers axes{random.between(-3, 2)};
    CaseSpec spec = scan_case(type, small_shape(random, 2), axes, {3});
    spec.opset = cases.versions().back();
    spec.attributes["body"] = "Identity";
    spec.attributes["scan_input_axes"] = axes;
    spec.fills = {Fill::random, Fill::extremes};
    cases.add(spec);
  }
  random = cases.section("batches");
  for (const auto& [type, rank, inputs, directions, ragged] :
       all_pairs(random, cases.rounds(4), std::array{f32, f16, i64}, std::array{1, 2, 3},
                 std::array{1, 2}, flags, flags)) {
    const Shape state = small_shape(random, rank);
    CaseSpec spec = scan_case(type, state, Integers(inputs, 1), {5});
    spec.opset = 8;
    if (directions) spec.attributes["directions"] = drawn_list(random, inputs, 0, 1);
    if (ragged)
      spec.operands.push_back(
          {"sequence_lens", i64, {{state[0]}}, false, {drawn_list(random, state[0], 3, 5)}});
    cases.add(spec);
  }
}

// The word is the body's one operator, and the type of its inputs: Add.f32
std::shared_ptr<const Graph> map_body(const CaseSpec& spec, const std::string& attribute) {
  const auto parts = split(word_of(spec, attribute), '.');
  if (parts.size() != 2) fail("the body should read like Add.f32");
  GraphBuilder body(spec.opset, attribute);
  std::vector<std::string> inputs;
  inputs.reserve(spec.operands.size());
  for (std::size_t i = 0; i < spec.operands.size(); ++i) {
    inputs.push_back(body.input({text("sample_{}", i), type_from_name(parts[1])}));
  }
  body.output({body.node(std::string(parts[0]), inputs), type_from_name(parts[1])});
  return body.subgraph();
}

void sequence_map(Cases& cases) {
  Random random = cases.section("bodies", /*sharp=*/2);
  enum class Second : std::uint8_t { none, tensor, sequence };
  for (const auto& [type, second, length] :
       all_pairs(random, cases.rounds(4), std::array{f32, f16, f64, i32, i64},
                 std::array{Second::none, Second::tensor, Second::sequence}, std::array{1, 2, 5})) {
    CaseSpec spec{.op = "SequenceConstruct", .opset = 17, .fills = {Fill::ints, Fill::ties}};
    for (int i = 0; i < length; ++i)
      spec.operands.push_back({text("inputs.{}", i), type, {{random.between(1, 9), 3}}});
    CaseSpec map{.op = cases.op,
                 .operands = {Operand::from("input_sequence", "0")},
                 .attributes = {{"body", text("{}.{}", second == Second::none ? "Neg" : "Mul",
                                              name_of(type))}}};
    if (second == Second::tensor) map.operands.push_back({"additional_inputs.0", type, {{3}}});
    if (second == Second::sequence)
      map.operands.push_back(Operand::from("additional_inputs.0", "0"));
    spec.then = {map};
    cases.add(spec);
  }
}

}  // namespace

std::span<const Generator> control_flow_generators() {
  static constexpr std::array table{
      Generator{"If", "ControlFlow", "", if_then_else, nullptr, false, branch},
      Generator{"Loop", "ControlFlow", "", loop, nullptr, false, loop_body},
      Generator{"Scan", "ControlFlow", "TensorIterator", scan, nullptr, false, scan_body},
      Generator{"SequenceMap", "ControlFlow", "", sequence_map, nullptr, false, map_body},
  };
  return table;
}

}  // namespace plumb
