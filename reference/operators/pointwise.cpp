// The operators of one tensor. Most are rows of reference/functions.cpp.

#include "reference/arithmetic.h"
#include "reference/functions.h"
#include "reference/operator.h"

namespace plumb::reference {
namespace {

constexpr Reading narrow_attributes{
    "attributes may be rounded to the data's type, as in the standard's function bodies", true};

Outputs apply_function(const Call& call) {
  const Node& node = call.node;
  const Function& function = function_named(node.full_op());
  const Value& x = call.streamed(0);
  const auto attribute = [&](std::size_t i) -> double {
    if (function.attributes[i].empty()) return 0;
    const double given = node.real(function.attributes[i]);
    const double narrow = is_real(x.type) ? info(x.type).format.round(given) : given;
    return narrow != given && call.follows(narrow_attributes) ? narrow : given;
  };
  Parameters parameters{attribute(0), attribute(1)};
  if (node.op == "Gelu") {
    const std::string& form = node.word("approximate");
    if (form != "none" && form != "tanh") fail("approximate cannot be '{}'", form);
    parameters.alpha = form == "tanh" ? 1 : 0;
  }
  return only(Activation(call.profile(), x.type, function, parameters)(x));
}

// Exact. An error within a finite bound does not turn a number into NaN or infinity.
template <class Test>
Outputs classify(const Value& x, Test test) {
  return only(map_reals(x, ElementType::boolean, [test](Estimate number) {
    return Estimate{test(number.value) ? 1.0 : 0.0, number.bound == infinity ? infinity : 0};
  }));
}

Outputs is_nan(const Call& call) {
  return classify(call.streamed(0), [](double x) { return std::isnan(x); });
}

Outputs is_inf(const Call& call) {
  const bool positive = call.node.integer("detect_positive") != 0;
  const bool negative = call.node.integer("detect_negative") != 0;
  return classify(call.streamed(0), [high = positive ? infinity : not_a_number,
                                     low = negative ? -infinity : not_a_number](double x) {
    return x == (x > 0 ? high : low);
  });
}

// Not and BitwiseNot. Exact.
Outputs invert(const Call& call) {
  Value x = widened_copy(call.unwidened(0));
  Value y{.type = x.type, .shape = x.shape, .integers = std::move(x.integers), .bound = x.bound};
  const std::int64_t ones = x.type == ElementType::boolean ? 1 : wrap_to(x.type, -1);
  for (std::int64_t& bits : y.integers) bits ^= ones;
  return only(std::move(y));
}

// An attribute before version 11, and an input since.
std::optional<Value> clip_limit(const Call& call, std::string_view name, std::size_t index) {
  if (call.node.has(name)) return Value{call.unwidened(0).type, {}, {call.node.real(name)}};
  const Value* given = call.optional_input(index);
  if (given == nullptr) return std::nullopt;
  if (given->size() != 1) fail("{} must be one number, not {}", name, to_string(given->shape));
  Value limit = *given;
  limit.shape.clear();
  return limit;
}

// Exact: Min(max, Max(x, min)). An absent limit is the type's largest number in the text, and
// no limit at all in most implementations.
Outputs clip(const Call& call) {
  const Value& x = call.streamed(0);
  const std::optional<Value> low = clip_limit(call, "min", 1);
  const std::optional<Value> high = clip_limit(call, "max", 2);
  Value y = maximum(x, low ? *low : x);
  if (high) y = minimum(y, *high);
  if (!is_real(x.type) || (low && high)) return only(std::move(y));
  const double largest = info(call.node.version() < 11 ? ElementType::f32 : x.type).format.max;
  const auto is_beyond = [largest, at = y.reals.data()](std::size_t i) {
    return std::abs(at[i]) > largest;
  };
  if (!any_lane(y.size(), is_beyond)) return only(std::move(y));
  for (std::size_t i = 0; i < y.reals.size(); ++i) {
    if ((!low && y.reals[i] < -largest) || (!high && y.reals[i] > largest)) y.leave_undefined(i);
  }
  return only(std::move(y));
}

}  // namespace

std::span<const Operator> pointwise_operators() {
  static const std::vector<Operator> table = [] {
    std::vector<Operator> rows{{"IsNaN", 9, is_nan},
                               {"IsInf", 10, is_inf},
                               {"Not", 1, invert},
                               {"BitwiseNot", 18, invert},
                               {"Clip", 1, clip}};
    for (const Function& function : functions()) rows.push_back({function.op, 1, apply_function});
    return rows;
  }();
  return table;
}

}  // namespace plumb::reference
