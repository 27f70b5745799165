#include "conformance/model/inputs.h"

#include <algorithm>
#include <array>
#include <set>

#include "conformance/cases/fill.h"
#include "models/error.h"
#include "models/limits.h"
#include "models/npy.h"
#include "models/onnx_io.h"
#include "models/parse_number.h"
#include "models/state.h"

namespace plumb {
namespace {

using Extents = std::map<std::string, Shape>;  // By the name of a dimension or of an input.

Extents parse_dimensions(const Graph& graph, std::span<const std::string> settings) {
  std::vector<std::string> known;
  for (const ValueInfo& input : graph.inputs) {
    known.push_back(input.name);
    for (const Dimension& dimension : input.dimensions.value_or({})) {
      if (!dimension.symbol.empty() && !std::ranges::contains(known, dimension.symbol))
        known.push_back(dimension.symbol);
    }
  }
  Extents extents;
  for (const std::string& setting : settings) {
    const std::size_t equals = setting.rfind('=');
    if (equals == std::string::npos) fail("--dim takes NAME=8 or INPUT=1x8, not '{}'", setting);
    const std::string name = setting.substr(0, equals);
    if (!std::ranges::contains(known, name)) {
      fail("the model has no dimension or input '{}'; it has {}", name, join(known, ", "));
    }
    Shape shape;
    for (const std::string_view digits : split(std::string_view(setting).substr(equals + 1), 'x')) {
      shape.push_back(parse_number<std::int64_t>(digits).value_or(-1));
      if (shape.back() < 0) fail("'{}' in --dim is not an extent", digits);
    }
    if (shape.size() != 1 && !std::ranges::contains(graph.inputs, name, &ValueInfo::name)) {
      fail("the dimension '{}' takes one number", name);
    }
    if (extents.try_emplace(name, shape).first->second != shape) {
      fail("--dim gives '{}' twice, in different ways", name);
    }
  }
  return extents;
}

// An input's shape also settles the named dimensions that it shares with other inputs.
void settle(const ValueInfo& input, const Shape& shape, Extents& extents) {
  if (!input.dimensions || input.dimensions->size() != shape.size()) return;
  for (auto extent = shape.begin(); const Dimension& dimension : *input.dimensions) {
    extents.try_emplace(dimension.symbol, Shape{*extent++});
  }
  extents.erase("");
}

void expect_agreement(const ValueInfo& input, const Shape& shape, const Extents& given) {
  if (const auto whole = given.find(input.name); whole != given.end() && whole->second != shape) {
    fail("'{0}' has the shape {1}, against --dim {0}={2}", input.name, to_string(shape),
         join(whole->second, "x"));
  }
  if (!input.dimensions || input.dimensions->size() != shape.size()) return;
  for (auto extent = shape.begin(); const Dimension& dimension : *input.dimensions) {
    const auto named = given.find(dimension.symbol);
    if (named != given.end() && dimension.symbol != input.name && named->second != Shape{*extent}) {
      fail("'{}' has the shape {}, against --dim {}={}", input.name, to_string(shape),
           dimension.symbol, join(named->second, "x"));
    }
    ++extent;
  }
}

void read_files(const Graph& graph, std::span<const std::string> files, std::vector<Tensor>& inputs,
                const Extents& given, Extents& extents) {
  std::set<std::size_t> read;
  for (const std::string& setting : files) {
    const auto named = std::ranges::find_if(graph.inputs, [&](const ValueInfo& input) {
      return setting.starts_with(input.name + "=");
    });
    const std::size_t index =
        named != graph.inputs.end()
            ? named - graph.inputs.begin()
            : std::ranges::find(inputs, ElementType::undefined, &Tensor::type) - inputs.begin();
    if (index == inputs.size()) fail("the model has no input left for {}", setting);
    const ValueInfo& input = graph.inputs[index];
    if (!read.insert(index).second) fail("--input gives '{}' twice", input.name);
    const std::filesystem::path file =
        named == graph.inputs.end() ? setting : setting.substr(input.name.size() + 1);
    inputs[index] = lower_case(file.extension().string()) == ".npy"
                        ? read_npy(file)
                        : read_tensor(file, input.type).tensor;
    try {
      input.check(inputs[index]);
    } catch (const Error& error) {
      fail("{} does not suit the model: {}", file.string(), error.what());
    }
    try {
      expect_agreement(input, inputs[index].shape(), given);
    } catch (const Error& error) {
      fail("in {}, {}", file.string(), error.what());
    }
    settle(input, inputs[index].shape(), extents);
  }
}

// One item, an image of the usual size, or a short text with nothing before it.
std::int64_t default_extent(const ValueInfo& input, const std::string& symbol, std::size_t axis,
                            std::size_t rank) {
  if (axis == 0 && (rank > 1 || !lower_case(symbol).contains("seq"))) return 1;
  if (lower_case(symbol).starts_with("past") && !symbol.contains('+')) return 0;
  if (rank == 4 && !lower_case(input.name).contains("mask")) {
    const std::int64_t last = input.dimensions.value_or({}).at(3).extent;
    const bool channels_last = last >= 1 && last <= 4;
    return axis == 1 && !channels_last ? 3 : 224;
  }
  return 16;
}

Shape shape_of(const ValueInfo& input, Extents& extents) {
  if (const auto given = extents.find(input.name); given != extents.end()) return given->second;
  if (!input.dimensions)
    fail("the rank of '{0}' is unknown: give it with --dim {0}=1x8", input.name);
  Shape shape;
  for (const auto& [extent, symbol] : *input.dimensions) {
    const std::int64_t usual =
        default_extent(input, symbol, shape.size(), input.dimensions->size());
    shape.push_back(extent != Dimension::dynamic ? extent
                    : symbol.empty()
                        ? usual
                        : extents.try_emplace(symbol, Shape{usual}).first->second.at(0));
  }
  return shape;
}

// The rows of the smallest constant table that these numbers index. Nothing if there is none.
std::optional<std::int64_t> rows_indexed(const Graph& graph, const std::string& input) {
  constexpr std::array passing{"Cast",     "Reshape", "Squeeze", "Unsqueeze",
                               "Identity", "Flatten", "Expand",  "Slice"};
  std::set<std::string> same{input};
  std::optional<std::int64_t> rows;
  for (const Node& node : graph.nodes) {
    if (node.inputs.empty() || !node.domain.empty()) continue;
    if (std::ranges::contains(passing, node.op) && same.contains(node.inputs[0]))
      same.insert(node.outputs[0]);
    if (node.op != "Gather" || !same.contains(node.inputs[1]) || node.integer("axis") != 0)
      continue;
    const auto table = std::ranges::find(graph.initializers, node.inputs[0], &Initializer::name);
    const auto computed = std::ranges::find(graph.intermediates, node.inputs[0], &ValueInfo::name);
    std::int64_t own = 0;
    if (table != graph.initializers.end()) {
      own = table->tensor.shape().empty() ? 0 : table->tensor.shape().front();
    } else if (computed != graph.intermediates.end() &&
               !computed->dimensions.value_or({}).empty()) {
      own = computed->dimensions.value_or({}).front().extent;
    }
    if (own > 0) rows = std::min(rows.value_or(own), own);
  }
  return rows;
}

Tensor draw_input(const Graph& graph, const ValueInfo& input, const Shape& shape, Random& random) {
  const Draw draw{input.type, shape, Fill::random, random};
  const std::string name = lower_case(input.name);
  const std::int64_t length = shape.empty() ? 1 : shape.back();
  std::int64_t at = -1;
  if (name.contains("mask")) {
    // The last eighth of each row is padding.
    const auto kept = [&] { return ++at % length < length - length / 8 ? 1 : 0; };
    return is_real(input.type) ? draw.reals(kept) : draw.integers(kept);
  }
  if (input.type == ElementType::boolean) return draw.integers([] { return 0; });
  if (!is_integer(input.type) || info(input.type).bits <= 16) return draw.tensor();
  if (name.contains("position")) return draw.integers([&] { return ++at % length; });
  if (const auto rows = rows_indexed(graph, input.name))
    return draw.integers([&] { return random.between(0, *rows - 1); });
  // The one number that is a valid index, count and length alike.
  return draw.integers([] { return 1; });
}

}  // namespace

std::vector<Tensor> model_inputs(const Graph& graph, const InputOptions& options,
                                 std::uint64_t seed) {
  const Extents given = parse_dimensions(graph, options.dimensions);
  Extents extents = given;
  for (const ValueInfo& input : graph.inputs) {
    if (!given.contains(input.name)) continue;
    expect_agreement(input, given.at(input.name), given);
    settle(input, given.at(input.name), extents);
  }
  std::vector<Tensor> inputs(graph.inputs.size());
  State(graph.inputs, graph.outputs).feed(inputs);
  read_files(graph, options.files, inputs, given, extents);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const ValueInfo& input = graph.inputs[i];
    if (inputs[i].type() != ElementType::undefined) continue;
    if (is_container(input.type))
      fail("'{0}' is a {1}: give it with --input {0}=FILE.pb", input.name, name_of(input.type));
    Random random(stable_hash(input.name) ^ Random(seed).bits());
    const Shape shape = shape_of(input, extents);
    try {
      limits::check_shape(shape);
      inputs[i] = draw_input(graph, input, shape, random);
    } catch (const Error& error) {
      fail("cannot draw the input '{}': {}", input.name, error.what());
    } catch (const std::bad_alloc&) {
      fail("cannot draw the input '{}': there is not enough memory for {}", input.name,
           to_string(shape));
    }
    input.check(inputs[i]);
  }
  return inputs;
}

}  // namespace plumb
