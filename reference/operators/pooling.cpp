#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "reference/accumulation.h"
#include "reference/indexing.h"
#include "reference/strips.h"
#include "reference/summation.h"
#include "reference/windows.h"

namespace plumb::reference {
namespace {

constexpr Reading overhang_counts{
    "AveragePool divides by the whole kernel where a window overhangs the padding", false};

struct Pool {
  const Value& x;
  Windows windows;
  Shape output_shape;
  std::int64_t count;  // Of the windows on one plane.
  std::int64_t planes;

  explicit Pool(const Call& call)
      : x(call.input(0)),
        windows(Windows::over_input(call, spatial(x.shape), call.node.integers("kernel_shape"))),
        output_shape(with_spatial(x.shape[0], x.shape[1], windows.shape_of(&WindowAxis::count))),
        count(windows.count()),
        planes(x.shape[0] * x.shape[1]) {}

  // Calls visit(first, width, table) for blocks of windows. See Windows::positions.
  void for_each_block(
      const std::function<void(std::int64_t, std::int64_t, const Integers&)>& visit) const {
    const std::int64_t block = 1 + 8192 / windows.taps();
    for (std::int64_t first = 0; first < count && planes > 0; first += block) {
      const std::int64_t width = std::min(block, count - first);
      visit(first, width, windows.positions(first, width));
    }
  }

  // Takes the numbers under a block of windows into their results, tap by tap. The padding holds
  // a number that changes nothing.
  template <class Join>
  void fold(std::int64_t first, std::int64_t width, const Integers& table, const Reals& numbers,
            double padding, Reals& results, Join join) const {
    vectorized([=, data = numbers.data(), y = results.data() + first, taps = std::span(table),
                plane = windows.plane(), pitch = count, all = planes] {
      for (std::int64_t p = 0; p < all; ++p) {
        for (std::size_t tap = 0; tap < taps.size(); tap += width) {
          independently(width, [=, from = data + p * plane, to = y + p * pitch,
                                at = &taps[tap]](std::size_t w) {
            to[w] = join(to[w], at[w] < 0 ? padding : from[at[w]]);
          });
        }
      }
    });
  }

  // Calls visit(position in the output) for a window on each plane.
  template <class Visit>
  void on_each_plane(std::int64_t window, Visit visit) const {
    for (std::int64_t p = 0; p < planes; ++p) visit(p * count + window);
  }
};

// How many taps of a window lie at this position or above.
std::int64_t taps_from(std::int64_t least, const Integers& table, std::int64_t width,
                       std::int64_t window) {
  std::int64_t taps = 0;
  for (std::size_t entry = window; entry < table.size(); entry += width) {
    taps += table[entry] >= least ? 1 : 0;
  }
  return taps;
}

bool covers_nothing(const Integers& table, std::int64_t width, std::int64_t window) {
  return table[window] < 0 && taps_from(0, table, width, window) == 0;
}

// Indices run over the whole input; storage_order reverses only the spatial axes.
std::int64_t column_major(std::int64_t position, const Shape& shape) {
  const Integers index = unravel(position, shape);
  std::int64_t result = index[0] * shape[1] + index[1];
  for (std::size_t axis = shape.size(); axis-- > 2;) result = result * shape[axis] + index[axis];
  return result;
}

// NaN for a window that holds one, or nothing.
Value maxima(const Pool& pool, const Reals& numbers) {
  Value y{pool.x.type, pool.output_shape, Reals(size_of_result(pool.output_shape), -infinity)};
  if (!pool.x.bound.empty()) y.bound.resize(y.size());
  const auto larger = [](double a, double b) { return std::isnan(b) ? b : b > a ? b : a; };
  pool.for_each_block([&](std::int64_t first, std::int64_t width, const Integers& table) {
    pool.fold(first, width, table, numbers, -infinity, y.reals, larger);
    if (!y.bound.empty()) pool.fold(first, width, table, pool.x.bound, 0, y.bound, larger);
    for (std::int64_t w = 0; w < width; ++w) {
      if (!covers_nothing(table, width, w)) continue;
      pool.on_each_plane(first + w, [&](std::size_t o) { y.reals[o] = not_a_number; });
    }
  });
  return y;
}

// No rule breaks ties, so any maximal index is right.
void add_indices(const Call& call, const Pool& pool, const Reals& numbers, Outputs& outputs) {
  call.needs_exact(pool.x);
  Value& indices = outputs.emplace_back(Value::zeros(ElementType::i64, pool.output_shape));
  const Reals& largest = outputs[0].reals;
  const bool reversed = call.node.integer_or("storage_order", 0) != 0;
  const std::int64_t plane = pool.windows.plane();
  std::map<std::size_t, Integers> ties;
  pool.for_each_block([&](std::int64_t first, std::int64_t width, const Integers& table) {
    for (std::int64_t p = 0; p < pool.planes; ++p) {
      for (std::int64_t w = 0; w < width; ++w) {
        const std::size_t o = p * pool.count + first + w;
        bool found = false;
        for (std::size_t entry = w; entry < table.size(); entry += width) {
          const std::int64_t at = p * plane + table[entry];
          if (table[entry] < 0 || numbers[at] != largest[o]) continue;
          (std::exchange(found, true) ? ties[o].emplace_back() : indices.integers[o]) =
              reversed ? column_major(at, pool.x.shape) : at;
        }
        if (!found) indices.leave_undefined(o);
      }
    }
  });
  if (ties.empty()) return;
  offer_choice(outputs, {1}, [ties, own = indices.integers](auto answers) {
    for (const auto& [o, others] : ties) {
      std::int64_t& answer = answers[1]->integers[o];
      if (std::ranges::contains(others, answer)) answer = own[o];
    }
  });
}

// Exact: the result is one of the inputs. Its integers have 8 bits, and so fit a double.
Outputs max_pool(const Call& call) {
  const Pool pool(call);
  const bool real = is_real(pool.x.type);
  const Reals converted = real ? Reals() : numbers_of(pool.x);
  const Reals& numbers = real ? pool.x.reals : converted;
  Outputs outputs = only(maxima(pool, numbers));
  if (call.node.has_output(1)) add_indices(call, pool, numbers, outputs);
  outputs[0] = map_reals(outputs[0], pool.x.type, [](Estimate y) {
    return Estimate{std::isnan(y.value) ? 0 : y.value, std::isnan(y.value) ? infinity : y.bound};
  });
  return outputs;
}

// A sum, then a division that may be off by 2.5 units in the last place, as OpenCL's may.
Outputs average_pool(const Call& call) {
  const Pool pool(call);
  const Value& x = pool.x;
  Value y = bounded_zeros(x.type, pool.output_shape);
  const bool count_padding = call.node.integer_or("count_include_pad", 0) != 0;
  const std::int64_t taps = pool.windows.taps();
  const Precision precision(call.profile(), x.type);
  const double relative = accumulation_error(call, x.type, taps) + precision.division_error();

  pool.for_each_block([&](std::int64_t first, std::int64_t width, const Integers& table) {
    pool.fold(first, width, table, x.reals, 0, y.reals, std::plus());
    pool.fold(first, width, table, x.reals, 0, y.bound,
              [relative](double sum, double term) { return sum + relative * finite_size(term); });
    if (!x.bound.empty()) pool.fold(first, width, table, x.bound, 0, y.bound, std::plus());
    for (std::int64_t w = 0; w < width; ++w) {
      std::int64_t counted = taps_from(count_padding ? Windows::in_padding : 0, table, width, w);
      if (count_padding && counted < taps && call.follows(overhang_counts)) counted = taps;
      const bool empty = covers_nothing(table, width, w);
      const auto divisor = static_cast<double>(empty ? 1 : counted);
      pool.on_each_plane(first + w, [&](std::size_t o) {
        y.reals[o] /= divisor;
        y.bound[o] = empty ? infinity : y.bound[o] / divisor + precision.floor;
      });
    }
  });
  return only(std::move(y));
}

// A sum of powers, then a root. Padding adds nothing.
Outputs lp_pool(const Call& call) {
  const Pool pool(call);
  const std::int64_t p = norm_order(call.node);
  const Summation summation(call, pool.x.type, pool.windows.taps());
  Value powers = bounded_zeros(pool.x.type, pool.x.shape);
  for (std::size_t i = 0; i < powers.size(); ++i) {
    store(powers, i, power_of_size(summation.precision, estimate_at(pool.x, i), p));
  }
  Value y = bounded_zeros(pool.x.type, pool.output_shape);
  Reals magnitudes(y.size());
  pool.for_each_block([&](std::int64_t first, std::int64_t width, const Integers& table) {
    pool.fold(first, width, table, powers.reals, 0, y.reals, std::plus());
    pool.fold(first, width, table, powers.bound, 0, y.bound, std::plus());
    pool.fold(first, width, table, powers.reals, 0, magnitudes,
              [](double sum, double term) { return sum + finite_size(term); });
    for (std::int64_t w = 0; w < width; ++w) {
      if (!covers_nothing(table, width, w)) continue;
      pool.on_each_plane(first + w, [&](std::size_t o) { y.bound[o] = infinity; });
    }
  });
  for (std::size_t o = 0; o < y.size(); ++o) {
    const Estimate sum = summation.total({y.reals[o], magnitudes[o], std::exchange(y.bound[o], 0)});
    store(y, o, summation.precision.power(sum, 1 / static_cast<double>(p)));
  }
  return only(std::move(y));
}

}  // namespace

std::span<const Operator> pooling_operators() {
  static constexpr std::array table{
      Operator{"MaxPool", 1, max_pool},
      Operator{"AveragePool", 1, average_pool},
      Operator{"LpPool", 2, lp_pool},
  };
  return table;
}

}  // namespace plumb::reference
