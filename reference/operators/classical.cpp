// Lookup tables and decision trees, from the domain ai.onnx.ml.

#include <algorithm>
#include <array>
#include <bit>
#include <unordered_map>
#include <utility>

#include "reference/accumulation.h"
#include "reference/apply.h"

namespace plumb::reference {
namespace {

using enum ElementType;

// Whichever of the attributes ROLE_tensor, ROLE_strings, ROLE_int64s and ROLE_floats is given.
Value listed(const Node& node, const std::string& role) {
  if (node.has(role + "_tensor")) return Value::of(node.tensor(role + "_tensor"));
  if (node.has(role + "_strings")) {
    const auto& words = node.words(role + "_strings");
    return Value::of(Tensor::from_strings({std::ssize(words)}, words));
  }
  if (node.has(role + "_int64s"))
    return {.type = i64, .integers = node.integers(role + "_int64s"), .verbatim = true};
  const auto& floats = node.reals(role + "_floats");
  return {.type = f32, .reals = {floats.begin(), floats.end()}, .verbatim = true};
}

// Equal for equal numbers, and for all NaNs.
std::int64_t key_at(const Value& value, std::size_t i) {
  if (value.reals.empty()) return value.integers[i];
  return std::bit_cast<std::int64_t>(value.is_nan(i) ? not_a_number : value.reals[i] + 0.0);
}

// Exact.
Outputs label_encoder(const Call& call) {
  const Node& node = call.node;
  const Value& x = call.input(0);
  call.needs_exact(x);
  const Value keys = listed(node, "keys");
  Value values = listed(node, "values");
  if (keys.type != x.type)
    fail("the keys are {}, but X is {}", name_of(keys.type), name_of(x.type));
  if (keys.size() != values.size()) fail("there must be one value for each key");

  // The default goes after the values.
  if (node.has("default_tensor")) {
    const Value fallback = Value::of(node.tensor("default_tensor"));
    if (fallback.type != values.type || fallback.size() != 1)
      fail("default_tensor does not suit the values");
    values.reals.append_range(fallback.reals);
    values.integers.append_range(fallback.integers);
  } else if (is_real(values.type)) {
    values.reals.push_back(node.real("default_float"));
  } else {
    values.integers.push_back(values.type == string ? intern(node.word("default_string"))
                                                    : node.integer("default_int64"));
  }
  std::unordered_map<std::int64_t, std::int64_t> places;
  for (std::size_t i = 0; i < keys.size(); ++i) places[key_at(keys, i)] = i;
  Integers positions(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) {
    const auto found = places.find(key_at(x, i));
    positions[i] = found == places.end() ? keys.size() : found->second;
  }
  return only(values.gather(positions, x.shape));
}

struct Branch {
  enum class Mode : std::uint8_t { at_most, below, at_least, above, equal, unequal, member };
  struct Target {
    std::int64_t index;
    bool leaf;
  };

  Mode mode;
  std::int64_t feature;
  double split;
  Reals members;
  bool missing_is_true;
  Target if_true;
  Target if_false;

  [[nodiscard]] bool holds(double x) const {
    if (std::isnan(x)) return missing_is_true;
    switch (mode) {
      case Mode::at_most: return x <= split;
      case Mode::below: return x < split;
      case Mode::at_least: return x >= split;
      case Mode::above: return x > split;
      case Mode::equal: return x == split;
      case Mode::unequal: return x != split;
      case Mode::member: return std::ranges::contains(members, x);
    }
    fail("there is no mode {}", std::to_underlying(mode));
  }
};

std::int64_t index_among(std::int64_t index, std::size_t count) {
  if (index < 0 || std::cmp_greater_equal(index, count))
    fail("the index {} is out of range", index);
  return index;
}

std::vector<Branch> read_branches(const Node& node, std::size_t features, std::size_t leaves) {
  const Integers modes = node.tensor("nodes_modes").integers();
  const Reals splits = node.tensor("nodes_splits").reals();
  const Reals members =
      node.has("membership_values") ? node.tensor("membership_values").reals() : Reals();
  const auto entry = [&](std::string_view list, std::size_t i) {
    if (!node.has(list)) return std::int64_t{0};
    return node.integers(list)[index_among(i, node.integers(list).size())];
  };
  const auto target = [&](std::string_view indices, std::string_view are_leaves, std::size_t i) {
    const bool leaf = entry(are_leaves, i) != 0;
    return Branch::Target{index_among(entry(indices, i), leaf ? leaves : modes.size()), leaf};
  };
  std::vector<Branch> branches;
  auto member = members.begin();
  for (std::size_t i = 0; i < modes.size(); ++i) {
    Branch& branch = branches.emplace_back(
        Branch{.mode = static_cast<Branch::Mode>(modes[i]),
               .feature = index_among(entry("nodes_featureids", i), features),
               .split = splits[index_among(i, splits.size())],
               .missing_is_true = entry("nodes_missing_value_tracks_true", i) != 0,
               .if_true = target("nodes_truenodeids", "nodes_trueleafs", i),
               .if_false = target("nodes_falsenodeids", "nodes_falseleafs", i)});
    if (branch.mode != Branch::Mode::member) continue;
    const auto end = std::find_if(member, members.end(), [](double x) { return std::isnan(x); });
    branch.members.assign(member, end);
    member = end == members.end() ? end : end + 1;
  }
  return branches;
}

std::int64_t leaf_for(std::span<const Branch> branches, std::int64_t root, const double* features) {
  Branch::Target at{index_among(root, branches.size()), false};
  for (std::size_t depth = 0; !at.leaf; ++depth) {
    if (depth == branches.size()) fail("a tree has a cycle");
    const Branch& branch = branches[at.index];
    at = branch.holds(features[branch.feature]) ? branch.if_true : branch.if_false;
  }
  return at.index;
}

// A sum over the trees in any order; the smallest and the largest are exact.
Outputs tree_ensemble(const Call& call) {
  enum class Aggregate : std::uint8_t { average, sum, min, max };
  const Node& node = call.node;
  const Value& x = call.input(0);
  if (x.shape.size() != 2) fail("X must have two axes");
  call.needs_exact(x);
  const Reals weights = node.tensor("leaf_weights").reals();
  const Integers& targets = node.integers("leaf_targetids");
  const Integers& roots = node.integers("tree_roots");
  const auto branches = read_branches(node, x.shape[1], std::min(weights.size(), targets.size()));
  const auto aggregate = static_cast<Aggregate>(index_among(node.integer("aggregate_function"), 4));
  const double scale =
      aggregate == Aggregate::average ? 1.0 / static_cast<double>(roots.size()) : 1;
  const double error = worst_case_error(info(x.type).format.unit_roundoff(), 2 * std::ssize(roots));

  Value y = Value::zeros(x.type, {x.shape[0], node.integer("n_targets")});
  std::vector<bool> reached(y.size());
  for (std::int64_t row = 0; row < x.shape[0]; ++row) {
    for (const std::int64_t root : roots) {
      const std::int64_t leaf = leaf_for(branches, root, &x.reals[row * x.shape[1]]);
      const std::size_t at = row * y.shape[1] + index_among(targets[leaf], y.shape[1]);
      if (aggregate <= Aggregate::sum) {
        y.reals[at] += scale * weights[leaf];
        y.widen_bound(at, error * std::abs(scale * weights[leaf]));
      } else if (!reached[at] || (weights[leaf] < y.reals[at]) == (aggregate == Aggregate::min)) {
        y.reals[at] = weights[leaf];
      }
      reached[at] = true;
    }
  }
  for (std::size_t i = 0; i < y.size() && aggregate > Aggregate::sum; ++i) {
    if (!reached[i]) y.leave_undefined(i);
  }
  switch (node.integer("post_transform")) {
    case 0: return only(std::move(y));
    case 1: return apply(call, "Softmax", {&y});
    case 2: return apply(call, "Sigmoid", {&y});
    default: fail<Unsupported>("the standard gives no formula for SOFTMAX_ZERO and PROBIT");
  }
}

}  // namespace

std::span<const Operator> classical_operators() {
  static constexpr std::array table{
      Operator{"ai.onnx.ml.LabelEncoder", 2, label_encoder},
      Operator{"ai.onnx.ml.TreeEnsemble", 5, tree_ensemble},
  };
  return table;
}

}  // namespace plumb::reference
