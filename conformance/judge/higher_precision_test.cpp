// Inside a graph, an operand stands for any number within its bound: a device may have kept more
// bits than the type has, or rounded another way. So each operator is also evaluated in fp64 on
// such numbers, and the judge must accept the result.

#include <set>

#include "conformance/cases/build.h"
#include "conformance/cases/testing.h"
#include "conformance/judge/compare.h"
#include "reference/interception.h"

namespace plumb {
namespace {

using reference::Call;
using reference::Evaluation;
using reference::find_operator;
using reference::Value;

// Far above an operator's own error in f32, which would hide a bound that is not passed on.
constexpr double doubt = 0x1p-9;

// With one of its operands replaced.
Evaluation evaluated(const Call& call, std::size_t index, const Value& operand) {
  Evaluation result;
  Call other{call.node, call.options, result, call.scope, call.inputs};
  other.inputs[index] = &operand;
  result.outputs = find_operator(call.node)->evaluate(other);
  std::erase_if(result.outputs, [](const Value& y) { return y.type == ElementType::undefined; });
  return result;
}

// Gives `known` wider bounds, and returns exact numbers near their ends.
Value drawn_within(Value& known, Random& random) {
  known.verbatim = false;
  Value precise = known;
  precise.bound.clear();
  // Errors of one sign add up in a sum, and those of either sign in a difference.
  const std::int64_t shared_side = random.between(-1, 1);
  const auto side = [&] { return shared_side != 0 ? shared_side : random.sign(); };
  for (std::size_t i = 0; i < known.reals.size(); ++i) {
    const double size = std::abs(known.reals[i]);
    if (size == 0 || !(size * (1 + doubt) < info(known.type).format.max)) continue;
    known.widen_bound(i, doubt * size);
    precise.reals[i] += 0.99 * doubt * size * static_cast<double>(side());
  }
  // An integer is in doubt where it was rounded from near a tie.
  for (std::size_t i = 0; i < known.integers.size() && is_integer(known.type); ++i) {
    const WideInteger number = number_of(known.type, known.integers[i]);
    if (number == range_of(known.type).min || number == range_of(known.type).max) continue;
    known.widen_bound(i, 1);
    precise.integers[i] = static_cast<std::int64_t>(number + side());
  }
  return precise;
}

// Nothing if the reference says that it cannot tell.
std::optional<Verdict> verdict_on_more_bits(const Call& call, std::size_t index, Random& random) {
  Value known = call.input(index);
  const Value precise = drawn_within(known, random);
  if (known.bound.empty()) return std::nullopt;
  const Evaluation expected = evaluated(call, index, known);
  if (!expected.undecidable.empty()) return std::nullopt;
  const Evaluation result = evaluated(call, index, precise);
  if (!result.undecidable.empty()) return std::nullopt;
  std::vector<Tensor> actual(result.outputs.size());
  std::ranges::transform(result.outputs, actual.begin(), &Value::rounded);
  return Comparison{expected.outputs, actual}.verdict();
}

TEST(HigherPrecision, EachOperatorsBoundsCoverOperandsWithMoreBits) {
  std::set<std::string> shown;
  for (const CaseSpec& spec : sample(40)) {
    SCOPED_TRACE(spec.id());
    Random random(stable_hash(spec.id()) ^ seed());
    const reference::Intercept check = [&](const Call& call) {
      // The nodes of a subgraph come here themselves.
      for (std::size_t i = 0; i < call.inputs.size() && subgraphs(call.node).empty(); ++i) {
        if (call.inputs[i] == nullptr) continue;
        try {
          const std::optional<Verdict> verdict = verdict_on_more_bits(call, i, random);
          if (!verdict) continue;
          EXPECT_TRUE(verdict->passed())
              << call.node.op << " input " << i << ": " << verdict->reason;
          if (verdict->meaningful) shown.insert(call.node.op);
        } catch (const Error& error) {
          ADD_FAILURE() << call.node.op << " input " << i << ": " << error.what();
        }
      }
      return find_operator(call.node)->evaluate(call);
    };
    const Case test = build_case(spec, seed());
    for (const DataSet& data : test.data_sets) {
      evaluate_through(check, test.model.graph, data.inputs,
                       {.independent_data = data.independent});
    }
  }
  EXPECT_GT(shown.size(), 170) << "operators whose bounds were narrow enough to mean something";
}

}  // namespace
}  // namespace plumb
