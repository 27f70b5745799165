#include "plugins/faulty/kernels.h"

#include <pmmintrin.h>

#include <algorithm>
#include <array>
#include <numbers>

#include "plugins/faulty/product_kernels.h"
#include "reference/copying.h"
#include "reference/indexing.h"
#include "reference/rows.h"

namespace plumb::faulty {
namespace {

using reference::Rows;

// The largest element, and the sum of the exponentials of the distances from it.
std::pair<float, float> shifted_exponentials(const Floats& row, const Arithmetic& arithmetic) {
  float top = std::numeric_limits<float>::lowest();
  float total = 0;
  for (const float x : row) {
    const float next = std::max(top, x);
    if (arithmetic.folds) total = total * arithmetic.exp(top - next) + arithmetic.exp(x - next);
    top = next;
  }
  if (arithmetic.folds) return {top, total};
  Floats powers = row;
  for (float& x : powers) x = arithmetic.exp(x - top);
  return {top, arithmetic.sum(powers)};
}

void softmax(Step& s, const Arithmetic& arithmetic) {
  const bool logarithm = s.node.op == "LogSoftmax";
  map_softmax_rows(s, [&](Floats& row) {
    const auto [top, total] = shifted_exponentials(row, arithmetic);
    for (float& x : row) {
      x = logarithm ? x - top - std::log(total) : arithmetic.divide(arithmetic.exp(x - top), total);
    }
  });
}

float reduce_row(const std::string& op, Floats row, const Arithmetic& arithmetic) {
  if (op == "ReduceMean" || op == "GlobalAveragePool") return arithmetic.mean(row);
  if (op == "ReduceSumSquare") return arithmetic.dot(row, row);
  if (op == "ReduceL2") return std::sqrt(arithmetic.dot(row, row));
  if (op == "ReduceLogSumExp") {
    const auto [top, total] = shifted_exponentials(row, arithmetic);
    return std::isinf(top) ? top : top + std::log(total);
  }
  if (op == "ReduceL1") std::ranges::for_each(row, [](float& x) { x = std::abs(x); });
  return arithmetic.sum(row);
}

void reduction(Step& s, const Arithmetic& arithmetic) {
  Integers axes = s.has(1) ? s.x(1).integers : s.node.integers_or("axes", {});
  if (axes.empty() && s.node.integer_or("noop_with_empty_axes", 0) == 0) {
    axes = reference::axes_between(s.node.op == "GlobalAveragePool" ? 2 : 0, s.rank());
  }
  const Rows rows(s.x(), axes);
  Value y = Value::zeros(s.x().type, rows.reduced_shape(s.node.integer_or("keepdims", 1) != 0));
  for (std::int64_t r = 0; r < rows.count(); ++r) {
    y.reals[r] = reduce_row(s.node.op, floats(rows[r].reals), arithmetic);
  }
  s.give(std::move(y));
}

void normalization(Step& s, const Arithmetic& arithmetic) {
  const std::string& op = s.node.op;
  const Shape& shape = s.x().shape;
  const bool trailing = op == "LayerNormalization" || op == "RMSNormalization";
  const bool stored = op == "BatchNormalization";
  if (s.node.outputs.size() > 1 || s.x().size() == 0 || !computes_in_f32(s.x(1).type)) return;
  if (stored && (s.rank() < 2 || s.x(1).shape.size() > 1 || s.node.version() < 7 ||
                 s.node.integer_or("training_mode", 0) != 0)) {
    return;
  }
  const std::size_t first =
      trailing ? reference::normalize_axis(s.node.integer("axis"), shape.size()) : 2;
  const std::int64_t run = reference::count_between(shape, first, shape.size());
  const std::int64_t length =
      s.node.has("num_groups") ? run * shape[1] / s.node.integer("num_groups") : run;
  const auto parameter = [&](std::size_t input, float absent) {
    if (trailing) return spread(s, input, shape, absent);
    const reference::Reals& values = s.x(input).reals;
    Floats all(s.x().size());
    for (std::size_t i = 0; i < all.size(); ++i) {
      all[i] = values[i / run % shape[1] * values.size() / shape[1]];
    }
    return all;
  };
  const Floats scale = parameter(1, 1);
  const Floats bias = parameter(2, 0);
  const Floats x = floats(s.x().reals);
  Value y = Value::zeros(s.x().type, shape);
  for (std::int64_t start = 0; start < std::ssize(x); start += length) {
    const auto row = std::span(x).subspan(start, length);
    Arithmetic::Moments moments{};
    if (stored) {
      moments.mean = s.x(3).reals[start / run % shape[1]];
      moments.variance = s.x(4).reals[start / run % shape[1]];
    } else if (op == "RMSNormalization") {
      moments.variance = arithmetic.divide(arithmetic.dot(row, row), static_cast<float>(length));
    } else {
      moments = arithmetic.moments(row);
    }
    const float deviation = std::sqrt(moments.variance + s.node.real("epsilon"));
    for (std::int64_t i = start; i < start + length; ++i) {
      const float factor = scale[i] / deviation;
      y.reals[i] = arithmetic.folds
                       ? x[i] * factor + (bias[i] - moments.mean * factor)
                       : arithmetic.multiply_add(arithmetic.divide(x[i] - moments.mean, deviation),
                                                 scale[i], bias[i]);
    }
  }
  s.give(std::move(y));
}

void activation(Step& s, const Arithmetic& m) {
  const std::string& op = s.node.op;
  const float alpha = s.node.real_or("alpha", 1);
  const bool by_tanh = s.node.word_or("approximate", "") == "tanh";
  const auto sigmoid = [&](float x) { return m.divide(1, 1 + m.exp(-x)); };
  const auto softplus = [&](float x) {
    return std::max(x, 0.0F) + std::log1p(m.exp(-std::abs(x)));
  };
  const auto gelu = [&](float x) {
    constexpr float root_half = std::numbers::sqrt2_v<float> / 2;
    constexpr float slope = std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
    const float cubic = m.multiply_add(0.044715F * x * x, x, x);
    return 0.5F * x * (1 + (by_tanh ? m.tanh(slope * cubic) : m.erf(x * root_half)));
  };
  const std::map<std::string_view, std::function<float(float)>> functions{
      {"Exp", [&](float x) { return m.exp(x); }},
      {"Erf", [&](float x) { return m.erf(x); }},
      {"Tanh", [&](float x) { return m.tanh(x); }},
      {"Sigmoid", sigmoid},
      {"Softplus", softplus},
      {"Gelu", gelu},
      {"Elu", [&](float x) { return x < 0 ? alpha * (m.exp(x) - 1) : x; }},
      {"Swish", [&](float x) { return x * sigmoid(alpha * x); }},
      {"Mish", [&](float x) { return x * m.tanh(softplus(x)); }},
      {"HardSwish",
       [&](float x) { return x * std::clamp(m.multiply_add(x, 1.0F / 6, 0.5F), 0.0F, 1.0F); }}};
  Value y{s.x().type, s.x().shape, s.x().reals};
  map_floats(y, functions.at(op));
  s.give(std::move(y));
}

struct Kernel {
  std::string_view operators;
  void (*run)(Step&, const Arithmetic&);
};

constexpr std::array kernels{
    Kernel{"Conv,ConvTranspose", convolution},
    Kernel{"MatMul,Gemm", matrix_product},
    Kernel{"AveragePool", average_pool},
    Kernel{"Softmax,LogSoftmax", softmax},
    Kernel{"ReduceSum,ReduceMean,ReduceL1,ReduceL2,ReduceSumSquare,ReduceLogSumExp,"
           "GlobalAveragePool",
           reduction},
    Kernel{"BatchNormalization,InstanceNormalization,GroupNormalization,LayerNormalization,"
           "RMSNormalization",
           normalization},
    Kernel{"Exp,Erf,Tanh,Sigmoid,Softplus,Gelu,Elu,Swish,Mish,HardSwish", activation},
};

// Sets the processor's own flags, as runtimes do.
class Flushing {
 public:
  explicit Flushing(bool on) {
    if (on) _mm_setcsr(saved_ | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
  }
  Flushing(const Flushing&) = delete;
  Flushing& operator=(const Flushing&) = delete;
  ~Flushing() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
};

}  // namespace

Floats floats(std::span<const double> reals) { return {reals.begin(), reals.end()}; }

Floats spread(const Step& s, std::size_t input, const Shape& shape, float absent) {
  if (!s.has(input)) return Floats(element_count(shape), absent);
  const Value& x = s.x(input);
  return floats(x.gather(reference::broadcast_positions(x.shape, shape), shape).reals);
}

std::string kernel_operators() {
  std::vector<std::string> lists(kernels.size());
  std::ranges::transform(kernels, lists.begin(), &Kernel::operators);
  return join(lists, ",");
}

bool computes_in_f32(ElementType type) {
  return type == ElementType::f32 || type == ElementType::f16 || type == ElementType::bf16;
}

void compute(Step& step, const Arithmetic& arithmetic) {
  static const auto by_operator = [] {
    std::map<std::string_view, const Kernel*> rows;
    for (const Kernel& kernel : kernels) {
      for (const std::string_view op : split(kernel.operators, ',')) rows[op] = &kernel;
    }
    return rows;
  }();
  const auto found = by_operator.find(step.node.full_op());
  if (found == by_operator.end() || !computes_in_f32(step.x().type)) return;
  const Flushing flushing(arithmetic.flushes);
  found->second->run(step, arithmetic);
}

void map_softmax_rows(Step& step, const std::function<void(Floats&)>& rewrite) {
  const Value& x = step.x();
  const std::size_t axis = reference::normalize_axis(step.node.integer("axis"), x.shape.size());
  const Rows rows(x, axis, step.node.version() < 13 ? x.shape.size() : axis + 1);
  Value y = Value::zeros(x.type, x.shape);
  for (std::int64_t r = 0; r < rows.count(); ++r) {
    Floats row = floats(rows[r].reals);
    rewrite(row);
    std::ranges::copy(row, y.reals.begin() + r * rows.length());
  }
  step.give(rows.restored(std::move(y)));
}

}  // namespace plumb::faulty
