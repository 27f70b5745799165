#include "plugins/faulty/product_kernels.h"

#include <algorithm>

#include "reference/convolve.h"
#include "reference/copying.h"
#include "reference/indexing.h"
#include "reference/rows.h"

namespace plumb::faulty {
namespace {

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

}  // namespace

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

}  // namespace plumb::faulty
