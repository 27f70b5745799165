#include "plugins/sdk/epilogue.h"

#include <algorithm>
#include <utility>

namespace plumb::sdk {
namespace {

using enum ElementType;

constexpr std::array curves{"", "Sigmoid", "Tanh", "HardSwish", "Gelu"};

Epilogue::Curve curve_of(const Node& node) {
  const auto* found = std::ranges::find(curves, node.op);
  if (found == curves.end() || node.word_or("approximate", "none") != "none") return {};
  return static_cast<Epilogue::Curve>(found - curves.begin());
}

// A follower's constants as the epilogue wants them, kept from run to run.
struct Factors {
  std::int64_t channels;
  Value scale;
  Value shift;
};

class Absorber {
 public:
  Absorber(const Call& call, ElementType type, const Shape& shape, std::size_t channel_axis)
      : epilogue{channel_axis}, call_(call), type_(type), shape_(shape) {}

  // Changes nothing unless it takes the node.
  bool take(const Follower& next) {
    const Node& node = *next.node;
    if (epilogue.activates()) return false;
    epilogue.curve = curve_of(node);
    if (epilogue.activates()) return true;
    if (node.op == "Relu") {
      epilogue.lowest = 0;
      return true;
    }
    if (node.op == "LeakyRelu") {
      epilogue.slope = node.real("alpha");
      return true;
    }
    if (node.op == "Clip") return take_clip(next);
    if (epilogue.residual.buffer) return false;
    return node.op == "BatchNormalization" ? take_normalization(next) : take_arithmetic(next);
  }

  Epilogue epilogue;

 private:
  [[nodiscard]] std::int64_t channels() const { return shape_[epilogue.channel_axis]; }
  [[nodiscard]] bool is_affine() const { return epilogue.scale.buffer || epilogue.shift.buffer; }

  [[nodiscard]] bool is_per_channel(const Value& operand) const {
    if (operand.rank() > shape_.size()) return false;
    Shape padded(shape_.size() - operand.rank(), 1);
    padded.append_range(operand.shape);
    return operand.size() == 1 ||
           (operand.size() == channels() && padded[epilogue.channel_axis] == channels());
  }

  [[nodiscard]] Value for_each_channel(const Expression& values) const {
    return compute(call_, f32, values.expanded({channels()}));
  }

  template <class Make>
  [[nodiscard]] const Factors& factors(const Follower& next, Make make) const {
    const auto* known = std::any_cast<Factors>(next.state);
    if (known != nullptr && known->channels == channels()) return *known;
    return next.state->emplace<Factors>(make());
  }

  static bool has_constant_operands(const Follower& next) {
    return next.chained == 0 &&
           std::ranges::all_of(std::span(next.inputs).subspan(1),
                               [](const Value* x) { return x == nullptr || x->constant; });
  }

  bool take_clip(const Follower& next) {
    if (!has_constant_operands(next)) return false;
    const auto limit = [&](std::size_t index, const char* name, float absent) {
      if (next.node->version() < 11) return next.node->real(name);
      if (index >= next.inputs.size() || next.inputs[index] == nullptr) return absent;
      return static_cast<float>(call_.backend.read(*next.inputs[index]).reals().at(0));
    };
    const auto largest = static_cast<float>(info(type_).format.max);
    const float lowest = limit(1, "min", -largest);
    const float highest = limit(2, "max", largest);
    if (!(lowest <= highest) || std::isinf(lowest) || std::isinf(highest)) return false;
    epilogue.lowest = lowest;
    epilogue.highest = highest;
    return true;
  }

  bool take_normalization(const Follower& next) {
    const auto operands = std::span(next.inputs).subspan(1);
    if (is_affine() || epilogue.channel_axis != 1 || !has_constant_operands(next) ||
        !std::ranges::all_of(operands, [&](const Value* x) {
          return x->shape == Shape{channels()} && x->type != f64;
        })) {
      return false;
    }
    const Factors& made = factors(next, [&] {
      const Value scale =
          for_each_channel(*operands[0] / sqrt(*operands[3] + next.node->real("epsilon")));
      return Factors{channels(), scale, for_each_channel(*operands[1] - *operands[2] * scale)};
    });
    epilogue.scale = made.scale;
    epilogue.shift = made.shift;
    return true;
  }

  bool take_arithmetic(const Follower& next) {
    Value& other = *next.inputs[1 - next.chained];
    const bool adds = next.node->op != "Mul";
    if (other.type != type_) return false;
    if (other.constant && is_per_channel(other)) {
      const Factors& made = factors(next, [&] {
        const Expression x = other.reshaped({-1});
        const Value& scale = epilogue.scale;
        const Value& shift = epilogue.shift;
        if (adds) return Factors{channels(), scale, for_each_channel(shift.buffer ? shift + x : x)};
        return Factors{channels(), for_each_channel(scale.buffer ? scale * x : x),
                       shift.buffer ? for_each_channel(shift * x) : shift};
      });
      epilogue.scale = made.scale;
      epilogue.shift = made.shift;
      return true;
    }
    if (!adds || other.shape != shape_) return false;
    if (dynamic_cast<const DeferredBuffer*>(other.buffer.get()) != nullptr)
      other = held(call_, type_, other);
    const View* view = other.buffer->view();
    epilogue.residual_is_spare = next.reads_last && other.buffer.use_count() == 1 &&
                                 (view == nullptr || view->value.buffer.use_count() == 1);
    epilogue.residual = other;
    return true;
  }

  const Call& call_;
  ElementType type_;
  const Shape& shape_;
};

}  // namespace

Expression Epilogue::applied_to(const Call& call, Expression y) const {
  const std::size_t rank = y.shape().size();
  if (scale.buffer) y = y * scale.along(channel_axis, rank);
  if (shift.buffer) y = y + shift.along(channel_axis, rank);
  if (residual.buffer) y = y + residual;
  if (curve != Curve::none)
    return invoke(call, curves.at(std::to_underlying(curve)), {deferred(f32, y)})[0];
  if (slope != 1) y = where(y < 0, y * slope, y);
  if (std::isfinite(lowest)) y = max(y, lowest);
  return std::isfinite(highest) ? min(y, highest) : y;
}

bool may_be_absorbed(const Node& node) {
  if (node.op == "BatchNormalization") {
    return node.outputs.size() == 1 && node.version() >= 7 &&
           node.integer_or("training_mode", 0) == 0;
  }
  if (node.op == "Add" || node.op == "Mul" || node.op == "Sum") {
    return node.inputs.size() == 2 && node.version() >= 7;
  }
  return curve_of(node) != Epilogue::Curve::none || node.op == "Relu" || node.op == "LeakyRelu" ||
         (node.op == "Clip" && node.version() >= 6);
}

Epilogue absorb_followers(Call& call, ElementType type, const Shape& shape,
                          std::size_t channel_axis) {
  if (!is_real(type) || type == f64 || channel_axis >= shape.size() || element_count(shape) == 0)
    return {};
  Absorber absorber(call, type, shape, channel_axis);
  for (const Follower& next : call.followers) {
    if (!absorber.take(next)) break;
    ++call.absorbed;
    call.may_defer = false;
    call.graph_outputs = next.graph_outputs;
  }
  return absorber.epilogue;
}

}  // namespace plumb::sdk
