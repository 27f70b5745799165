#include "plugins/sdk/operators/tables.h"

namespace plumb::sdk {
namespace {

// Whichever of the attributes ROLE_tensor, ROLE_int64s and ROLE_floats is given.
Value listed(const Call& call, const std::string& role) {
  if (call.node.has(role + "_tensor"))
    return upload(call, call.node.tensor(role + "_tensor")).reshaped({-1});
  if (call.node.has(role + "_int64s")) return upload(call, call.node.integers(role + "_int64s"));
  return upload(call, call.node.reals(role + "_floats"));
}

void encode_labels(Call& call) {
  const Node& node = call.node;
  const Value x = call.input(0).reshaped({-1});
  const Value keys = listed(call, "keys").along(0, 2);
  const Value values = listed(call, "values");
  const Expression matches = is_real(x.type) ? x == keys || (is_nan(x) && is_nan(keys)) : x == keys;
  const Value last = reduce(call, op_maximum, where(matches, coordinate(keys.shape, 0), -1), {0})
                         .reshaped(call.input(0).shape);
  const Expression plain_default =
      is_real(values.type) ? Expression(node.real("default_float")) : node.integer("default_int64");
  emit(call, 0, values.type,
       where(last >= 0, fetch(values, last),
             node.has("default_tensor") ? listed(call, "default").reshaped({}) : plain_default));
}

// The branch that each of `members` belongs to. A NaN ends a set.
Integers owners_of(const Integers& modes, const std::vector<double>& members) {
  constexpr std::int64_t membership = 6;
  Integers owners;
  for (std::int64_t branch = 0; branch < std::ssize(modes); ++branch) {
    while (modes[branch] == membership && owners.size() < members.size()) {
      owners.push_back(branch);
      if (std::isnan(members[owners.size() - 1])) break;
    }
  }
  owners.resize(members.size(), -1);
  return owners;
}

// Takes each row one level down each tree. `at` holds the index of a branch, or -1 less a leaf's.
Value descended(const Call& call, const Value& at) {
  const Node& node = call.node;
  const auto entry = [&](const char* list) {
    return fetch(upload(call, node.integers_or(list, {})), at);
  };
  const Value& x = call.input(0);
  const Value feature =
      compute(call, fetch(x, coordinate(at.shape, 0) * x.shape[1] + entry("nodes_featureids")));
  const Expression split = fetch(upload(call, node.tensor("nodes_splits")), at);
  const Expression mode = fetch(upload(call, node.tensor("nodes_modes")), at);
  Expression holds = 0;
  if (node.has("membership_values")) {
    const Tensor& members = node.tensor("membership_values");
    const Value owners =
        upload(call, owners_of(node.tensor("nodes_modes").integers(), members.reals()));
    holds = reduce(call, op_add, at == owners && feature == upload(call, members), {2}) > 0;
  }
  const std::array tests{feature <= split, feature<split, feature >= split, feature> split,
                         feature == split, feature != split};
  for (std::size_t i = 0; i < tests.size(); ++i) holds = where(mode == i, tests.at(i), holds);
  holds = where(is_nan(feature), entry("nodes_missing_value_tracks_true") != 0, holds);
  const Expression next = where(holds, entry("nodes_truenodeids"), entry("nodes_falsenodeids"));
  const Expression is_leaf = where(holds, entry("nodes_trueleafs"), entry("nodes_falseleafs"));
  return compute(call, where(at < 0, at, where(is_leaf, -1 - next, next)));
}

void tree_ensemble(Call& call) {
  const Node& node = call.node;
  const Integers& roots = node.integers("tree_roots");
  const Shape shape{extents<2>(call.input(0))[0], std::ssize(roots), 1};
  Value at = compute(call, Expression(upload(call, roots).along(1, 3)).expanded(shape));
  for (std::int64_t depth = 0; read_integer(call, reduce(call, op_maximum, at, {0, 1})) >= 0;
       ++depth) {
    if (depth == node.tensor("nodes_modes").size()) fail("a tree has a cycle");
    at = descended(call, at);
  }
  const std::int64_t targets = node.integer("n_targets");
  const Expression reaches =
      fetch(upload(call, node.integers("leaf_targetids")), -1 - at) == coordinate({targets}, 0);
  const Expression weight = fetch(upload(call, node.tensor("leaf_weights")), -1 - at);
  const auto over_trees = [&](Operation operation, const Expression& x) {
    return reduce(call, operation, x, {1}).reshaped({shape[0], targets});
  };
  const std::int64_t aggregate = node.integer("aggregate_function");
  const Operation operation = std::array{op_add, op_add, op_minimum, op_maximum}.at(aggregate);
  const double nothing = std::array{0.0, 0.0, infinity, -infinity}.at(aggregate);
  const Expression total = where(over_trees(op_add, reaches) > 0,
                                 over_trees(operation, where(reaches, weight, nothing)), 0);
  const Value scores = compute(call, aggregate == 0 ? total / shape[1] : total);
  emit(call,
       invoke(call, std::array{"Identity", "Softmax", "Sigmoid"}.at(node.integer("post_transform")),
              {scores})[0]);
}

constexpr std::array table{
    Operator{"ai.onnx.ml.LabelEncoder", encode_labels, 2},
    Operator{"ai.onnx.ml.TreeEnsemble", tree_ensemble},
};

}  // namespace

Operators classical_operators() { return table; }

}  // namespace plumb::sdk
