#include <algorithm>

#include "plugins/cpu/layers.h"
#include "plugins/cpu/threads.h"
#include "plugins/sdk/operands.h"

namespace plumb::cpu {
namespace {

using enum ElementType;
using Names = std::vector<std::string>;

// Which of ONNX's gates each of oneDNN's is.
Integers gate_order(const Node& node) {
  return node.op == "LSTM" ? Integers{0, 2, 3, 1} : sdk::axes_between(0, node.op == "GRU" ? 3 : 1);
}

// Only a plain RNN has a choice of activation. Undefined where oneDNN has no such cell.
dnnl::algorithm activation_of(const Node& node, std::int64_t directions) {
  using enum dnnl::algorithm;
  if (node.has("clip") || node.integer_or("input_forget", 0) != 0) return undef;
  if (!node.has("activations")) return eltwise_tanh;
  const auto& given = std::get<Names>(node.attributes.find("activations")->second);
  const auto each_has = [&](const Names& names) {
    const std::size_t count = names.size() * directions;
    bool same = given.size() >= count;
    for (std::size_t i = 0; same && i < count; ++i) same = given[i] == names[i % names.size()];
    return same;
  };
  if (node.op == "LSTM") return each_has({"Sigmoid", "Tanh", "Tanh"}) ? eltwise_tanh : undef;
  if (node.op == "GRU") return each_has({"Sigmoid", "Tanh"}) ? eltwise_tanh : undef;
  if (each_has({"Relu"})) return eltwise_relu;
  if (each_has({"Sigmoid"})) return eltwise_logistic;
  return each_has({"Tanh"}) ? eltwise_tanh : undef;
}

// All that a primitive depends on.
struct Form {
  std::int64_t gates, steps, batch, width, size;
  dnnl::rnn_direction direction;
  dnnl::algorithm activation;
  bool resets_late, has_peepholes;

  bool operator==(const Form&) const = default;
};

Descriptor describe(const Form& form) {
  const auto& [gates, steps, batch, width, size, direction, activation, resets_late,
               has_peepholes] = form;
  const std::int64_t directions = direction == dnnl::rnn_direction::bidirectional_concat ? 2 : 1;
  const auto plain = [](const Shape& shape, bool present = true) {
    return present ? described({f32, shape}) : dnnl::memory::desc();
  };
  const auto x = plain({steps, batch, width});
  const auto y = plain({steps, batch, directions * size});
  const auto state = plain({1, directions, batch, size});
  const auto bias = plain({1, directions, resets_late ? 4 : gates, size});
  const auto w = any_layout(f32, {1, directions, width, gates, size});
  const auto r = any_layout(f32, {1, directions, size, gates, size});
  if (gates == 4) {
    return dnnl::lstm_forward::primitive_desc(engine(), inference, direction, x, state, state, w, r,
                                              plain({1, directions, 3, size}, has_peepholes), bias,
                                              y, state, state, {}, or_empty);
  }
  if (gates == 1) {
    return dnnl::vanilla_rnn_forward::primitive_desc(engine(), inference, activation, direction, x,
                                                     state, w, r, bias, y, state,
                                                     dnnl::primitive_attr(), or_empty);
  }
  if (resets_late) {
    return dnnl::lbr_gru_forward::primitive_desc(engine(), inference, direction, x, state, w, r,
                                                 bias, y, state, {}, or_empty);
  }
  return dnnl::gru_forward::primitive_desc(engine(), inference, direction, x, state, w, r, bias, y,
                                           state, {}, or_empty);
}

// Constant weights in the layout that the primitive last asked for, by input.
using PackedWeights = std::map<int, std::pair<dnnl::memory::desc, Value>>;

// A node in oneDNN's terms. Its tensors are f32, have time first, and an axis for the one layer.
class Layer {
 public:
  explicit Layer(Call& call)
      : call_(call),
        order_(gate_order(call.node)),
        gates_(std::ssize(order_)),
        batch_first_(call.node.integer_or("layout", 0) != 0),
        resets_late_(call.node.integer_or("linear_before_reset", 0) != 0),
        directions_(call.node.word("direction") == "bidirectional" ? 2 : 1),
        steps_(sdk::extents<3>(call.input(0))[batch_first_ ? 1 : 0]),
        batch_(call.input(0).shape[batch_first_ ? 0 : 1]),
        width_(call.input(0).shape[2]),
        size_(sdk::extents<3>(call.input(2))[2]),
        activation_(activation_of(call.node, directions_)) {}

  // The shared form reports operands of the wrong shape.
  [[nodiscard]] bool suits() const {
    const Shape state =
        batch_first_ ? Shape{batch_, directions_, size_} : Shape{directions_, batch_, size_};
    const std::vector<Shape> shapes{call_.input(0).shape,
                                    {directions_, gates_ * size_, width_},
                                    {directions_, gates_ * size_, size_},
                                    {directions_, 2 * gates_ * size_},
                                    {batch_},
                                    state,
                                    state,
                                    {directions_, 3 * size_}};
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      if (call_.has_input(i) && call_.input(i).shape != shapes[i]) return false;
    }
    return activation_ != dnnl::algorithm::undef &&
           (!call_.has_input(4) || call_.host_input(4).integers() == Integers(batch_, steps_));
  }

  bool run() {
    const Value x = sdk::compute(call_, f32, time_first(call_.input(0)));
    const Value y = temporary(f32, Shape{steps_, batch_, directions_ * size_});
    const Value bias = biases();
    const Value first_hidden = initial(5);
    const Value first_cell = gates_ == 4 ? initial(6) : Value{};
    const Value hidden = temporary(f32, first_hidden.shape);
    const Value cell = gates_ == 4 ? temporary(f32, first_hidden.shape) : Value{};
    const Value peepholes = call_.has_input(7) ? in_order(7, {0, 2, 1}) : Value{};
    using enum dnnl::rnn_direction;
    const auto direction = directions_ == 2                            ? bidirectional_concat
                           : call_.node.word("direction") == "reverse" ? unidirectional_right2left
                                                                       : unidirectional_left2right;
    // Threads meet several times in each step.
    const std::int64_t factors = gates_ * size_ * (size_ + width_);
    const ThreadsFor threads(work_of_products(static_cast<double>(factors * batch_), factors) / 2);
    Primitive& primitive = prepared(
        &call_, [](const Form& form) { return describe(form); },
        Form{gates_, steps_, batch_, width_, size_, direction, activation_, resets_late_,
             call_.has_input(7)});
    if (!primitive) return false;
    const Value w = weights(1, primitive.descriptor().weights_desc(0));
    const Value r = weights(2, primitive.descriptor().weights_desc(1));
    Arguments arguments{{DNNL_ARG_SRC_LAYER, x},     {DNNL_ARG_SRC_ITER, first_hidden},
                        {DNNL_ARG_WEIGHTS_LAYER, w}, {DNNL_ARG_WEIGHTS_ITER, r},
                        {DNNL_ARG_BIAS, bias},       {DNNL_ARG_DST_LAYER, y},
                        {DNNL_ARG_DST_ITER, hidden}};
    if (gates_ == 4) {
      arguments.emplace_back(DNNL_ARG_SRC_ITER_C, first_cell);
      arguments.emplace_back(DNNL_ARG_DST_ITER_C, cell);
    }
    if (peepholes.buffer) arguments.emplace_back(DNNL_ARG_WEIGHTS_PEEPHOLE, peepholes);
    call_.name_kernel(primitive.name());
    primitive.run(arguments);
    emit(0, View(y.reshaped({steps_, batch_, directions_, size_})).transposed({0, 2, 1, 3}));
    if (call_.node.has_output(1)) emit(1, View(hidden).at(0, 0));
    if (call_.node.has_output(2)) emit(2, View(cell).at(0, 0));
    return true;
  }

 private:
  [[nodiscard]] View time_first(const Value& value) const {
    return batch_first_ ? View(value).transposed({1, 0, 2}) : value;
  }

  [[nodiscard]] Value initial(std::size_t index) const {
    const Shape shape{1, directions_, batch_, size_};
    if (!call_.has_input(index)) return zeros(shape);
    return sdk::compute(call_, f32, time_first(call_.input(index))).reshaped(shape);
  }

  static Value zeros(const Shape& shape) { return filled(f32, shape, 0); }

  // Some gates of an input, as [directions, gates, size, the rest].
  [[nodiscard]] Value in_order(std::size_t index, const Integers& gates) const {
    const Value& input = call_.input(index);
    const View from = input.reshaped({directions_, -1, size_, sdk::size_between(input.shape, 2)});
    Value to = temporary(f32, Shape{directions_, std::ssize(gates), size_, from.shape[3]});
    for (std::size_t i = 0; i < gates.size(); ++i)
      sdk::assign(call_, View(to).at(1, i), from.at(1, gates[i]));
    return to;
  }

  // ONNX's two biases are summed, except where a GRU's reset comes between them.
  [[nodiscard]] Value biases() const {
    Value all = zeros({1, directions_, resets_late_ ? 4 : gates_, size_});
    if (!call_.has_input(3)) return all;
    const View given = call_.input(3).reshaped({directions_, 2 * gates_, size_});
    for (std::int64_t i = 0; i < all.shape[2]; ++i) {
      sdk::assign(call_, View(all).at(0, 0).at(1, i),
                  resets_late_ && i >= 2
                      ? sdk::Expression(given.at(1, i == 2 ? 2 : 5))
                      : given.at(1, order_[i]) + given.at(1, gates_ + order_[i]));
    }
    return all;
  }

  [[nodiscard]] Value weights(int index, const dnnl::memory::desc& layout) const {
    if (!call_.state.has_value()) call_.state = PackedWeights{};
    auto& kept = std::any_cast<PackedWeights&>(call_.state)[index];
    if (kept.second.buffer && kept.first == layout) return kept.second;
    const Value& input = call_.input(index);
    const Value given = gates_ == 4 ? in_order(index, order_) : as_type(input, f32);
    Value result = packed(call_,
                          View(given.reshaped({1, directions_, gates_, size_, input.shape[2]}))
                              .transposed({0, 1, 4, 2, 3}),
                          input.constant, layout);
    if (input.constant) kept = {layout, result};
    return result;
  }

  void emit(std::size_t index, const View& result) const {
    const std::size_t rank = result.shape.size();
    sdk::emit(call_, index, call_.type(0),
              batch_first_ ? result.transposed(sdk::moving_axis(rank, rank - 2, 0)) : result);
  }

  Call& call_;
  Integers order_;
  std::int64_t gates_;
  bool batch_first_;
  bool resets_late_;
  std::int64_t directions_;
  std::int64_t steps_;
  std::int64_t batch_;
  std::int64_t width_;
  std::int64_t size_;
  dnnl::algorithm activation_;
};

}  // namespace

void recurrent(Call& call) {
  Layer layer(call);
  if (!suits_primitive(call.input(0)) || !suits_primitive(call.input(2)) || !layer.suits() ||
      !layer.run())
    sdk::run_shared(call);
}

}  // namespace plumb::cpu
