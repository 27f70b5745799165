#include "plugins/faulty/kernels.h"

#include <pmmintrin.h>

#include <algorithm>
#include <array>
#include <numbers>

#include "reference/convolve.h"
#include "reference/copying.h"
#include "reference/indexing.h"
#include "reference/rows.h"

namespace plumb::faulty {
namespace {

using reference::Rows;

Floats floats(std::span<const double> reals) { return {reals.begin(), reals.end()}; }

// An operand in the shape of a result, or `absent` everywhere.
Floats spread(const Step& s, std::size_t input, const Shape& shape, float absent) {
  if (!s.has(input)) return Floats(element_count(shape), absent);
  const Value& x = s.x(input);
  return floats(x.gather(reference::broadcast_positions(x.shape, shape), shape).reals);
}

// By tap, and then by element of a plane of the output: the position in the input's plane, or a
// negative number for none.
Integers sources_of(const reference::Windows& windows, bool transposed) {
  const std::int64_t count = windows.count();
  Integers table = count == 0 ? Integers() : windows.positions(0, count);
  if (!transposed) return table;
  Integers sources(windows.taps() * windows.plane(), reference::Windows::in_padding);
  for (std::int64_t i = 0; i < std::ssize(table); ++i) {
    if (table[i] >= 0) sources[i / count * windows.plane() + table[i]] = i % count;
  }
  return sources;
}

// A row for each output channel: its bias, and then its weights by input channel and tap.
Floats filters_of(const Step& s, const reference::Convolution& c, bool transposed) {
  const std::int64_t taps = c.windows.taps();
  const std::int64_t inputs = c.inputs_per_group;
  const std::int64_t outputs = c.outputs_per_group;
  Floats rows;
  rows.reserve(c.outputs() * (1 + c.terms()));
  for (std::int64_t channel = 0; channel < c.outputs(); ++channel) {
    rows.push_back(s.has(2) ? static_cast<float>(s.x(2).reals[channel]) : 0);
    for (std::int64_t k = 0; k < inputs; ++k) {
      const std::int64_t filter =
          transposed ? (channel / outputs * inputs + k) * outputs + channel % outputs
                     : channel * inputs + k;
      std::copy_n(&s.x(1).reals[filter * taps], taps, std::back_inserter(rows));
    }
  }
  return rows;
}

void convolution(Step& s, const Arithmetic& arithmetic) {
  using reference::Convolution;
  const bool transposed = s.node.op == "ConvTranspose";
  const Convolution c = (transposed ? Convolution::transposed : Convolution::forward)(
      s.call, s.x().shape, s.x(1).shape);
  const Integers sources = sources_of(c.windows, transposed);
  const Floats filters = filters_of(s, c, transposed);
  const Floats x = floats(s.x().reals);
  const std::int64_t plane = element_count(reference::spatial(s.x().shape));
  const std::int64_t places = element_count(reference::spatial(c.output_shape));
  const std::int64_t taps = c.windows.taps();
  const std::int64_t width = std::tuple_size_v<Batch>;
  // Folded, the bias is the first term of the sum.
  const std::size_t first_term = arithmetic.folds ? 0 : 1;
  Value y = Value::zeros(s.x().type, c.output_shape);
  std::vector<Batch> data(1 + c.terms());
  data[0].fill(1);
  for (std::int64_t item = 0; item < c.batch * c.groups; ++item) {
    for (std::int64_t place = 0; place < places; place += width) {
      const std::int64_t count = std::min(width, places - place);
      for (std::int64_t term = 0; term < c.terms(); ++term) {
        const std::int64_t start = (item * c.inputs_per_group + term / taps) * plane;
        const std::int64_t* source = &sources[term % taps * places + place];
        for (std::int64_t k = 0; k < count; ++k) {
          data[1 + term][k] = source[k] < 0 ? 0 : x[start + source[k]];
        }
      }
      for (std::int64_t output = 0; output < c.outputs_per_group; ++output) {
        const std::int64_t channel = item * c.outputs_per_group + output;
        const auto filter =
            std::span(filters).subspan(channel % c.outputs() * data.size(), data.size());
        const Batch sums =
            arithmetic.dots(filter.subspan(first_term), std::span(data).subspan(first_term));
        for (std::int64_t k = 0; k < count; ++k) {
          y.reals[channel * places + place + k] = sums[k] + (arithmetic.folds ? 0 : filter[0]);
        }
      }
    }
  }
  s.give(std::move(y));
}

void average_pool(Step& s, const Arithmetic& arithmetic) {
  const reference::Windows windows{s.windows()};
  const Integers sources = sources_of(windows, false);
  const std::size_t places = windows.count();
  const bool counts_padding = s.node.integer_or("count_include_pad", 0) != 0;
  const std::int64_t plane = windows.plane();
  Value y = Value::zeros(s.x().type, reference::with_spatial(s.x().shape[0], s.x().shape[1],
                                                             windows.shape_of(&WindowAxis::count)));
  Floats data;
  Floats shares;
  for (std::size_t i = 0; i < y.size(); ++i) {
    data.clear();
    for (std::size_t tap = i % places; tap < sources.size(); tap += places) {
      const std::int64_t position = sources[tap];
      if (position >= 0) data.push_back(s.x().reals[i / places * plane + position]);
      if (position == reference::Windows::in_padding && counts_padding) data.push_back(0);
    }
    shares.assign(data.size(), 1 / static_cast<float>(data.size()));
    y.reals[i] = arithmetic.folds ? arithmetic.dot(data, shares) : arithmetic.mean(data);
  }
  s.give(std::move(y));
}

void matrix_product(Step& s, const Arithmetic& arithmetic) {
  // Both become stacks of rows along the inner axis.
  const auto rows_of = [&](std::size_t input, bool turn) {
    const Value& x = s.x(input);
    if (x.shape.size() == 1 || !turn) return x;
    Integers order = reference::axes_between(0, x.shape.size());
    std::swap(order.back(), order[order.size() - 2]);
    return reference::transposed(x, x.shape, order);
  };
  const Value a = rows_of(0, s.node.integer_or("transA", 0) != 0);
  const Value b = rows_of(1, s.node.integer_or("transB", 0) == 0);
  const std::int64_t inner = a.shape.back();
  Shape a_rows(a.shape.begin(), a.shape.end() - 1);
  Shape b_rows(b.shape.begin(), b.shape.end() - 1);
  if (!a_rows.empty() && !b_rows.empty()) {
    a_rows.push_back(1);
    b_rows.insert(b_rows.end() - 1, 1);
  }
  Value y = Value::zeros(a.type, reference::broadcast(a_rows, b_rows));
  const Integers left = reference::broadcast_positions(a_rows, y.shape);
  const Integers right = reference::broadcast_positions(b_rows, y.shape);
  const Floats addend = spread(s, 2, y.shape, 0);
  const Floats a_data = floats(a.reals);
  const Floats b_data = floats(b.reals);
  const float alpha = s.node.real_or("alpha", 1);
  const float beta = s.node.real_or("beta", 1);
  for (std::size_t i = 0; i < y.size(); ++i) {
    const float sum = arithmetic.dot(std::span(a_data).subspan(left[i] * inner, inner),
                                     std::span(b_data).subspan(right[i] * inner, inner));
    y.reals[i] = arithmetic.multiply_add(alpha, sum, beta * addend[i]);
  }
  s.give(std::move(y));
}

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
