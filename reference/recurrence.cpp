#include "reference/recurrence.h"

#include <algorithm>
#include <array>

#include "reference/accumulation.h"
#include "reference/copying.h"

namespace plumb::reference {
namespace {

struct ActivationName {
  std::string_view name;
  int parameters;
  Parameters defaults;
};

constexpr std::array<ActivationName, 11> activation_names{{{"Relu", 0, {}},
                                                           {"Tanh", 0, {}},
                                                           {"Sigmoid", 0, {}},
                                                           {"Affine", 2, {1, 0}},
                                                           {"LeakyRelu", 1, {0.01F}},
                                                           {"ThresholdedRelu", 1, {1}},
                                                           {"ScaledTanh", 2, {1, 1}},
                                                           {"HardSigmoid", 2, {0.2F, 0.5}},
                                                           {"Elu", 1, {1}},
                                                           {"Softsign", 0, {}},
                                                           {"Softplus", 0, {}}}};

// For all directions. Each function consumes the parameters that it has, while they last.
std::vector<Activation> activations_of(const Call& call, const Cell& cell, std::size_t directions) {
  std::vector<std::string> names = cell.activations;
  names.append_range(cell.activations);
  if (call.node.has("activations")) names = call.node.words("activations");
  if (names.size() < directions * cell.activations.size()) fail("there are too few activations");
  const auto list = [&](std::string_view name) {
    return call.node.has(name) ? std::span(call.node.reals(name)) : std::span<const float>();
  };
  std::span<const float> alphas = list("activation_alpha");
  std::span<const float> betas = list("activation_beta");
  const auto consume = [](std::span<const float>& given, double& parameter) {
    if (given.empty()) return;
    parameter = given.front();
    given = given.subspan(1);
  };
  std::vector<Activation> activations;
  for (const std::string& name : names) {
    const auto* known = std::ranges::find_if(activation_names, [&](const ActivationName& entry) {
      return lower_case(entry.name) == lower_case(name);
    });
    if (known == activation_names.end()) fail("there is no activation '{}'", name);
    Parameters parameters = known->defaults;
    if (known->parameters > 0) consume(alphas, parameters.alpha);
    if (known->parameters > 1) consume(betas, parameters.beta);
    activations.emplace_back(call.profile(), call.input(0).type, function_named(known->name),
                             parameters);
  }
  return activations;
}

// A gate's input is one sum, in any order, of both products, both biases and a peephole.
double sum_error(const Call& call) {
  const Value& w = call.streamed(1);
  const bool cut = call.profile().tf32_operands && w.type == ElementType::f32;
  return accumulation_error(call, w.type, w.shape[2] + call.streamed(2).shape[2] + 4) +
         (cut ? 0x1p-9 : 0);
}

// The extents of a layer, and where its layout puts things.
struct Layer {
  bool batch_first;
  std::int64_t steps;
  std::int64_t batch;
  std::int64_t directions;
  std::int64_t hidden;
  Integers lengths;

  [[nodiscard]] Shape state_shape() const {
    return batch_first ? Shape{batch, directions, hidden} : Shape{directions, batch, hidden};
  }
  [[nodiscard]] std::int64_t state_at(std::int64_t direction, std::int64_t item) const {
    return (batch_first ? item * directions + direction : direction * batch + item) * hidden;
  }
  [[nodiscard]] std::int64_t input_row(std::int64_t time, std::int64_t item) const {
    return batch_first ? item * steps + time : time * batch + item;
  }
  [[nodiscard]] std::int64_t output_at(std::int64_t time, std::int64_t direction,
                                       std::int64_t item) const {
    return batch_first ? (input_row(time, item) * directions + direction) * hidden
                       : time * directions * batch * hidden + state_at(direction, item);
  }
};

Layer layer_of(const Call& call, const Cell& cell) {
  const Shape& x = call.input(0).shape;
  const Shape& r = call.streamed(2).shape;
  const std::string& direction = call.node.word("direction");
  if (direction != "forward" && direction != "reverse" && direction != "bidirectional") {
    fail("there is no direction '{}'", direction);
  }
  if (x.size() != 3 || r.size() != 3) fail("X and R must have rank 3");
  const bool batch_first = call.node.integer_or("layout", 0) != 0;
  Layer layer{batch_first, x[batch_first ? 1 : 0], x[batch_first ? 0 : 1],
              direction == "bidirectional" ? 2 : 1, r[2]};
  if (call.node.integer_or("hidden_size", r[2]) != r[2]) fail("hidden_size differs from R's");
  const std::int64_t rows = cell.gates * layer.hidden;
  check_shape(&call.streamed(1), "W", {layer.directions, rows, x[2]});
  check_shape(&call.streamed(2), "R", {layer.directions, rows, layer.hidden});
  check_shape(call.optional_input(3), "B", {layer.directions, 2 * rows});
  check_shape(call.optional_input(4), "sequence_lens", {layer.batch});
  check_shape(call.optional_input(5), "initial_h", layer.state_shape());
  check_shape(call.optional_input(6), "initial_c", layer.state_shape());
  check_shape(call.optional_input(7), "P", {layer.directions, 3 * layer.hidden});
  layer.lengths = call.optional_input(4) == nullptr ? Integers(layer.batch, layer.steps)
                                                    : exact_integers(call, 4);
  for (const std::int64_t length : layer.lengths) {
    if (length < 0 || length > layer.steps) fail("the length {} is out of range", length);
  }
  return layer;
}

// Past the end of its sequence an item's output is zero, and its states stay as they were.
void run_direction(const Layer& layer, const Direction& direction, const Cell& cell,
                   const Rectangle& x, Outputs& outputs) {
  const Call& call = direction.call;
  const std::int64_t d = direction.index;
  const std::int64_t rows = cell.gates * layer.hidden;
  const Rectangle projected =
      Projection(call.streamed(1), d * rows, rows, call.optional_input(3), 2 * d * rows,
                 sum_error(call))(x, layer.steps * layer.batch);
  std::vector states(cell.states, Rectangle::zeros(layer.batch, layer.hidden));
  for (std::size_t s = 0; s < states.size(); ++s) {
    const Value* initial = call.optional_input(5 + s);
    for (std::int64_t item = 0; item < layer.batch; ++item) {
      for (std::int64_t j = 0; j < layer.hidden; ++j) {
        const std::int64_t at = layer.state_at(d, item) + j;
        if (initial != nullptr) states[s].set(item, j, estimate_at(*initial, at));
        // After no step at all, some give the initial state and some zero.
        if (initial != nullptr && layer.lengths[item] == 0) outputs[1 + s].leave_undefined(at);
      }
    }
  }
  const Step step = cell.prepare(direction);
  const bool reverse = d == 1 || call.node.word("direction") == "reverse";
  Rectangle inputs = Rectangle::zeros(layer.batch, rows);
  for (std::int64_t t = 0; t < layer.steps; ++t) {
    const auto time_of = [&](std::int64_t item) {
      return reverse ? layer.lengths[item] - 1 - t : t;
    };
    for (std::int64_t item = 0; item < layer.batch; ++item) {
      if (t >= layer.lengths[item]) continue;
      const std::int64_t from = layer.input_row(time_of(item), item) * rows;
      std::copy_n(&projected.values[from], rows, &inputs.values[item * rows]);
      std::copy_n(&projected.bounds[from], rows, &inputs.bounds[item * rows]);
    }
    step(inputs, states);
    for (std::int64_t item = 0; item < layer.batch; ++item) {
      for (std::int64_t j = 0; j < layer.hidden && t < layer.lengths[item]; ++j) {
        store(outputs[0], layer.output_at(time_of(item), d, item) + j, states[0].at(item, j));
        for (std::size_t s = 0; s < states.size() && t + 1 == layer.lengths[item]; ++s) {
          store(outputs[1 + s], layer.state_at(d, item) + j, states[s].at(item, j));
        }
      }
    }
  }
}

}  // namespace

Rectangle Rectangle::zeros(std::int64_t rows, std::int64_t columns) {
  const std::int64_t count = element_count(Shape{rows, columns});
  return {columns, Reals(count), Reals(count)};
}

Projection::Projection(const Value& weights, std::int64_t first_row, std::int64_t rows,
                       const Value* bias, std::int64_t first_bias, double relative)
    : type_(weights.type), relative_(relative), bias_(Rectangle::zeros(1, rows)) {
  const auto prepared = [&, inputs = weights.shape[2]](Factor::Part part) {
    return PreparedMatrix({{weights, part}, first_row * inputs, inputs, rows, true});
  };
  weights_ = prepared(Factor::Part::value);
  reaches_ = prepared(Factor::Part::reach);
  if (!weights.bound.empty()) bounds_ = prepared(Factor::Part::bound);
  const double floor = 2 * flush_limit(type_) * static_cast<double>(weights.shape[2] + 1);
  for (std::int64_t j = 0; j < rows; ++j) {
    const Estimate b = bias == nullptr ? Estimate() : estimate_at(*bias, first_bias + j);
    // The two biases may be added first, and stored.
    const double stored = 2 * storing_error(info(type_).format, b);
    bias_.set(0, j, {b.value, b.bound + relative * std::abs(b.value) + stored + floor});
  }
}

Rectangle Projection::operator()(const Rectangle& x, std::int64_t rows) const {
  Rectangle y{bias_.columns, room_for(rows * bias_.columns), room_for(rows * bias_.columns)};
  for (std::int64_t row = 0; row < rows; ++row) {
    y.values.append_range(bias_.values);
    y.bounds.append_range(bias_.bounds);
  }
  const auto add_product = [&](const Reals& a, const PreparedMatrix& b, Reals& sums) {
    b.multiply_add({a.data(), rows, x.columns}, {sums.data(), rows, y.columns});
  };
  add_product(x.values, weights_, y.values);
  Reals errors(x.values.size());
  in_lanes(errors.size(), [to = errors.data(), values = x.values.data(), bounds = x.bounds.data(),
                           relative = relative_](std::size_t i) {
    to[i] = bounds[i] + relative * (std::abs(values[i]) + bounds[i]);
  });
  add_product(errors, reaches_, y.bounds);
  if (!bounds_.empty()) {
    std::ranges::transform(x.values, errors.begin(), [](double a) { return std::abs(a); });
    add_product(errors, bounds_, y.bounds);
  }
  in_lanes(y.bounds.size(), [values = y.values.data(), bounds = y.bounds.data(),
                             format = info(type_).format](std::size_t i) {
    const double bound = bounds[i] + 2 * storing_error(format, {values[i], bounds[i]});
    bounds[i] = std::isnan(bound) ? infinity : bound;
  });
  return y;
}

Projection Direction::recurrence(std::int64_t first_gate, std::int64_t count) const {
  return {call.streamed(2),       (index * gates + first_gate) * hidden,           count * hidden,
          call.optional_input(3), ((2 * index + 1) * gates + first_gate) * hidden, sum_error(call)};
}

void Direction::activate(std::size_t function, Rectangle& x, std::int64_t first_gate,
                         std::int64_t count, bool clips) const {
  const bool whole = count * hidden == x.columns;
  for (std::int64_t item = 0; item < (whole ? 1 : batch); ++item) {
    const std::int64_t start = item * x.columns + first_gate * hidden;
    for_each_strip(
        whole ? x.values.size() : count * hidden, [&](std::size_t first, std::size_t size) {
          double* values = &x.values[start + first];
          double* bounds = &x.bounds[start + first];
          const auto change = [=](auto map) {
            write_estimates(
                size, [=](std::size_t i) { return map(Estimate{values[i], bounds[i]}); }, values,
                bounds);
          };
          if (clips && clip < infinity) {
            change([limit = clip](Estimate y) { return minimum(maximum(y, {-limit}), {limit}); });
          }
          activations[function](size, {values, bounds}, values, bounds);
          change(stored);
        });
  }
}

void Direction::add_inputs(Rectangle& sums, const Rectangle& x, std::int64_t first_gate) const {
  for (std::int64_t item = 0; item < batch; ++item) {
    const std::int64_t from = item * x.columns + first_gate * hidden;
    double* values = &sums.values[item * sums.columns];
    double* bounds = &sums.bounds[item * sums.columns];
    const auto sum = [=, keep = stored, given = Strip{&x.values[from], &x.bounds[from]}](
                         std::size_t i) { return keep(given[i] + Estimate{values[i], bounds[i]}); };
    write_estimates(sums.columns, sum, values, bounds);
  }
}

Outputs run_layer(const Call& call, const Cell& cell) {
  const Layer layer = layer_of(call, cell);
  const Value& input = call.input(0);
  Outputs outputs(1 + cell.states, Value::zeros(input.type, layer.state_shape()));
  Shape shape = layer.state_shape();
  shape.insert(shape.begin() + (layer.batch_first ? 1 : 0), layer.steps);
  outputs[0] = Value::zeros(input.type, shape);
  if (outputs[1].size() == 0) return outputs;

  Rectangle x{input.shape[2], input.reals, input.bound};
  x.bounds.resize(input.size());
  const std::vector<Activation> activations = activations_of(call, cell, layer.directions);
  const std::int64_t count = std::ssize(cell.activations);
  for (std::int64_t d = 0; d < layer.directions; ++d) {
    const Direction direction{
        call,
        d,
        cell.gates,
        layer.batch,
        layer.hidden,
        {{call.profile(), input.type}, info(input.type).format},
        {activations.begin() + d * count, activations.begin() + (d + 1) * count},
        call.node.has("clip") ? call.node.real("clip") : infinity};
    run_direction(layer, direction, cell, x, outputs);
  }
  return outputs;
}

}  // namespace plumb::reference
