#include <bit>
#include <numbers>
#include <random>

#include "plugins/sdk/operators/tables.h"

namespace plumb::sdk {
namespace {

using enum ElementType;

std::uint64_t first_counter(const Node& node) {
  if (!node.has("seed")) return std::uint64_t{std::random_device()()} << 32;
  const std::uint64_t seed =
      node.op == "Dropout" ? node.integer("seed") : std::bit_cast<std::uint32_t>(node.real("seed"));
  return std::rotl(seed, 32);
}

// SplitMix64 of a counter, which goes on from one run to the next. The lowest bits are poor.
Expression random_bits(Call& call, const Shape& shape) {
  using Counter = std::shared_ptr<std::uint64_t>;
  if (!call.state.has_value())
    call.state = std::make_shared<std::uint64_t>(first_counter(call.node) + 1);
  const Expression first =
      call.backend.advance(std::any_cast<const Counter&>(call.state), element_count(shape));
  Expression bits = (position(Value{i64, shape}) + first) * 0x9e3779b97f4a7c15U;
  for (const auto& [shift, factor] :
       {std::pair{30, 0xbf58476d1ce4e5b9U}, {27, 0x94d049bb133111ebU}}) {
    bits = operate(op_bit_xor, {bits, operate(op_shift_right, {bits, shift})}) * factor;
  }
  return bits;
}

// Uniform in (0, 1), from the top 23 bits.
Expression fraction(const Expression& bits) {
  return (operate(op_shift_right, {bits, 41}) + 0.5) * 0x1p-23;
}

Expression noise(Call& call, const Shape& shape) { return fraction(random_bits(call, shape)); }

template <Expression (*draw)(Call&, const Shape&)>
void random_tensor(Call& call) {
  const bool like = call.has_input(0);
  emit(call, 0, type_or(call.node, "dtype", like ? call.type(0) : f32),
       draw(call, like ? call.input(0).shape : call.node.integers("shape")));
}

Expression uniform(Call& call, const Shape& shape) {
  const double low = call.node.real("low");
  const double high = call.node.real("high");
  return min(low + (high - low) * noise(call, shape), high);
}

// Box and Muller's transform.
Expression normal(Call& call, const Shape& shape) {
  const Expression bits = random_bits(call, shape);
  const double scale = call.node.real("scale");
  const Expression radius = sqrt(log(fraction(bits)) * -2) * scale;
  const Expression angle =
      operate(op_bit_and, {bits, (std::int64_t{1} << 41) - 1}) * (std::numbers::pi * 0x1p-40);
  return radius * cos(angle) + call.node.real("mean");
}

Expression bernoulli(Call& call, const Shape& shape) { return noise(call, shape) < call.input(0); }

// A binary search of the running sum of each row's probabilities.
void multinomial(Call& call) {
  const Value& x = call.input(0);
  const auto [batch, classes] = extents<2>(x);
  const Value sums = running(call, op_add, exp(x - reduce(call, op_maximum, x, {1})), 1);
  const Shape shape{batch, call.node.integer("sample_size")};
  const Value target = compute(call, noise(call, shape) * View(sums).sliced(1, classes - 1, 1));
  Expression found = Expression(0).expanded(shape);
  for (auto step = std::bit_floor<std::uint64_t>(classes); step > 0; step /= 2) {
    const Expression next = found + step;
    found = where(next < classes && fetch(sums, coordinate(shape, 0) * classes + next - 1) < target,
                  next, found);
  }
  emit(call, 0, type_or(call.node, "dtype", i32), found);
}

void dropout(Call& call) {
  const Expression x = call.operand(0);
  const ElementType mask_type = call.node.version() < 10 ? call.type(0) : boolean;
  if (integer_input(call, 2, 0) == 0) {
    emit(call, x);
    return emit(call, 1, mask_type, Expression(1).expanded(x.shape()));
  }
  const Expression ratio = scalar_or(call, 1, 0.5).as(x.domain());
  const Expression kept = noise(call, x.shape()) >= ratio;
  emit(call, where(kept, x / (1 - ratio), 0));
  emit(call, 1, mask_type, kept);
}

constexpr std::array table{
    Operator{"Bernoulli", random_tensor<bernoulli>},
    Operator{"Dropout", dropout, 6, true},
    Operator{"Multinomial", multinomial},
    Operator{"RandomNormal", random_tensor<normal>},
    Operator{"RandomNormalLike", random_tensor<normal>},
    Operator{"RandomUniform", random_tensor<uniform>},
    Operator{"RandomUniformLike", random_tensor<uniform>},
};

}  // namespace

Operators random_operators() { return table; }

}  // namespace plumb::sdk
