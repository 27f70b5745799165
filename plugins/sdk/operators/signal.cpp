#include <algorithm>
#include <numbers>
#include <ranges>
#include <utility>

#include "plugins/sdk/operators/tables.h"

namespace plumb::sdk {
namespace {

using enum ElementType;
using std::numbers::pi;

// Gives make(), which depends on the key alone. The node keeps its latest tables for later runs.
template <class Make>
Value table_for(const Call& call, const Integers& key, Make make) {
  using Tables = std::map<Integers, Value>;
  constexpr std::int64_t most_elements = 1 << 22;
  constexpr std::size_t most_tables = 16;
  if (!call.state.has_value()) call.state = Tables{};
  auto& tables = std::any_cast<Tables&>(call.state);
  if (const auto known = tables.find(key); known != tables.end()) return known->second;
  Value made = make();
  std::int64_t elements = made.size();
  for (const Value& kept : tables | std::views::values) elements += kept.size();
  if (elements > most_elements || tables.size() == most_tables) tables.clear();
  if (made.size() <= most_elements) tables[key] = made;
  return made;
}

// The cosine and sine of each n-th of a turn.
Value unit_roots(const Call& call, ElementType type, std::int64_t n) {
  return table_for(call, {std::to_underlying(type), n}, [&] {
    const Shape shape{n, 2};
    const Expression k = coordinate(shape, 0);
    const Expression angle = 2 * pi * k.as(widest_real(call)) / n;
    const Expression root = where(coordinate(shape, 1) == 0, cos(angle), sin(angle));
    // Quarter turns are exact.
    return compute(call, domain_of(type), where(4 * k % n == 0, rint(root), root));
  });
}

void transform(const Call& call, const Expression& signals, std::int64_t n, bool inverse,
               const View& y);

// Cooley and Tukey's step: transforms of the length n1, a turn of each result, and transforms of
// the length n2. The signals are [rows, samples, 1 or 2].
void transform_in_two(const Call& call, const Value& signals, std::int64_t n1, std::int64_t n2,
                      bool inverse, const View& y) {
  const auto [rows, samples, parts] = extents<3>(signals);
  const std::int64_t n = n1 * n2;
  const Shape given{rows, n2, n1, parts};
  const Expression place = coordinate(given, 2) * n2 + coordinate(given, 1);
  const Expression part = coordinate(given, 3);
  const Expression mirrored = y.shape.back() == 1 ? 2 * place > n : place < 0;
  const Expression sample = where(mirrored, n - place, place);
  const Expression at = (coordinate(given, 0) * samples + sample) * parts + part;
  const Value half_done = allocate(call, signals.type, {rows, n2, n1, 2});
  transform(call,
            fetch(signals, where(sample < samples, at, -1)) * where(mirrored && part == 1, -1, 1),
            n1, inverse, half_done);

  const Integers exchange{0, 2, 1, 3};
  const View z = View(half_done).transposed(exchange);
  const Value roots = unit_roots(call, signals.type, n);
  const Expression turn = 2 * coordinate(z.shape, 1) * coordinate(z.shape, 2);
  const Expression sign = where(coordinate(z.shape, 3) == (inverse ? 0 : 1), -1, 1);
  const Value done = allocate(call, signals.type, half_done.shape);
  transform(call, z * fetch(roots, turn) + z.sliced(3, 1, 2, -1) * fetch(roots, turn + 1) * sign,
            n2, inverse, View(done).transposed(exchange));

  const std::size_t last = y.shape.size() - 1;
  Shape whole = y.shape;
  whole[last - 1] = n;
  whole[last] = 2;
  assign(call, y,
         View(done.reshaped(whole))
             .sliced(last - 1, 0, y.shape[last - 1])
             .sliced(last, 0, y.shape[last]));
}

// The largest factor up to the square root, or 1 where splitting would not pay.
std::int64_t first_length(std::int64_t n) {
  constexpr std::int64_t longest_direct = 128;
  for (auto factor = static_cast<std::int64_t>(std::sqrt(n)); n > longest_direct && factor > 2;
       --factor) {
    if (n % factor == 0) return factor;
  }
  return 1;
}

// Transforms [..., samples, 1 or 2] to [..., bins, 1 or 2] by matrix products. Samples that are
// missing count as 0. Where the result is real, the samples are half of a symmetric spectrum.
void transform(const Call& call, const Expression& signals, std::int64_t n, bool inverse,
               const View& y) {
  const std::size_t last = y.shape.size() - 1;
  const std::int64_t samples = signals.shape()[last - 1];
  const std::int64_t parts = signals.shape()[last];
  if (parts != 1 && parts != 2) fail("the last axis must have the length 1 or 2");
  const Value rows =
      compute(call, signals).reshaped({size_between(y.shape, 0, last - 1), samples * parts});
  if (const std::int64_t n1 = first_length(n); n1 > 1) {
    return transform_in_two(call, rows.reshaped({rows.shape[0], samples, parts}), n1, n / n1,
                            inverse, y);
  }
  constexpr std::int64_t most_factors = 1 << 20;
  const std::int64_t step = std::max<std::int64_t>(most_factors / (samples + 1), 1);
  for (std::int64_t first = 0; first < y.shape[last - 1]; first += step) {
    const View bins = y.sliced(last - 1, first, std::min(step, y.shape[last - 1] - first));
    const Shape shape{samples, parts, bins.shape[last - 1], bins.shape[last]};
    Integers key{std::to_underlying(rows.type), n, first, inverse ? 1 : 0};
    key.append_range(shape);
    const Value factors = table_for(call, key, [&] {
      const Value roots = unit_roots(call, rows.type, n);
      const Expression sample = coordinate(shape, 0);
      const Expression turn = sample * (coordinate(shape, 2) + first) % n;
      const Expression crossing = coordinate(shape, 3) - coordinate(shape, 1);
      Expression factor =
          fetch(roots, 2 * turn + abs(crossing)) * where(crossing == (inverse ? -1 : 1), -1, 1);
      if (shape[3] == 1) factor = factor * where(sample == 0 || 2 * sample == n, 1, 2);
      return compute(call, factor).reshaped({samples * parts, shape[2] * shape[3]});
    });
    const Value sums = product(call, rows, factors).reshaped(bins.shape);
    assign(call, bins, inverse ? sums / n : sums);
  }
}

void fourier_transform(Call& call) {
  const Value& x = call.input(0);
  expect_rank(x, 2);
  const std::size_t axis = axis_in(
      x.rank(), call.node.version() < 20 ? call.node.integer("axis") : integer_input(call, 2, -2));
  if (axis == x.rank() - 1) fail("the last axis holds no signal");
  const bool inverse = call.node.integer("inverse") != 0;
  const bool one_sided = call.node.integer("onesided") != 0;
  const bool to_real = inverse && one_sided;
  const std::int64_t n = integer_input(call, 1, to_real ? 2 * (x.shape[axis] - 1) : x.shape[axis]);
  expect_positive("dft_length", n);
  Shape shape = x.shape;
  shape[axis] = one_sided && !inverse ? n / 2 + 1 : n;
  shape.back() = to_real ? 1 : 2;
  const Integers order = moving_axis(x.rank(), axis, x.rank() - 2);
  const View used = View(x).sliced(axis, 0, std::min(x.shape[axis], to_real ? n / 2 + 1 : n));
  transform(call, used.transposed(order), n, inverse,
            View(call.output(0, x.type, shape)).transposed(order));
}

void short_time_transform(Call& call) {
  const auto [batch, length, parts] = extents<3>(call.input(0));
  const std::int64_t step = integer_input(call, 1);
  const std::int64_t n = integer_input(call, 3, call.has_input(2) ? call.input(2).size() : length);
  expect_positive("frame_step", step);
  expect_positive("frame_length", n);
  const std::int64_t count = (length - n) / step + 1;
  View frames = View(call.input(0)).sliced(1, 0, n).repeated(1, count);
  frames.strides[1] = count > 1 ? step * parts : 0;
  const std::int64_t bins = call.node.integer("onesided") != 0 ? n / 2 + 1 : n;
  transform(call, call.has_input(2) ? frames * call.input(2).reshaped({n, 1}) : frames, n, false,
            call.output(0, call.type(0), {batch, count, bins, 2}));
}

// a0 - a1 cos(t) + a2 cos(2t)
void emit_window(Call& call, double a0, double a1, double a2) {
  const std::int64_t size = integer_input(call, 0);
  const std::int64_t period = call.node.integer("periodic") != 0 ? size : size - 1;
  const ElementType type = type_or(call.node, "output_datatype", f32);
  const Value roots =
      unit_roots(call, is_real(type) ? type : widest_real(call), std::max<std::int64_t>(period, 1));
  const auto cosine = [&](int multiple) {
    return fetch(roots, coordinate({size}, 0) * multiple % period * 2);
  };
  emit(call, 0, type, a0 - a1 * cosine(1) + a2 * cosine(2));
}

void hann_window(Call& call) { emit_window(call, 0.5, 0.5, 0); }
void hamming_window(Call& call) { emit_window(call, 25.0 / 46, 21.0 / 46, 0); }
void blackman_window(Call& call) { emit_window(call, 0.42, 0.5, 0.08); }

void mel_weights(Call& call) {
  const std::int64_t bands = integer_input(call, 0);
  const std::int64_t length = integer_input(call, 1);
  const std::int64_t rate = integer_input(call, 2);
  expect_positive("sample_rate", rate);
  const auto mel = [&](std::size_t index) {
    return log1p(Expression(call.input(index).reshaped({})).as(widest_real(call)) / 700);
  };
  const Expression place = coordinate({element_count(Shape{bands}) + 2}, 0);
  const Expression hertz = 700 * expm1(mel(3) + (mel(4) - mel(3)) / (bands + 2) * place);
  const ElementType type = type_or(call.node, "output_datatype", f32);
  const View table = compute(call, i64, floor((length + 1) * hertz / rate));
  const auto corner = [&](int i) {
    return Expression(table.sliced(0, i, bands)).as(type == f64 ? f64 : f32);
  };
  const Expression bin = coordinate({length / 2 + 1, bands}, 0);
  const Expression foot = where(bin < corner(1), corner(0), corner(2));
  emit(call, 0, type,
       where(bin == corner(1), 1,
             where(bin > corner(0) && bin < corner(2), (bin - foot) / (corner(1) - foot), 0)));
}

constexpr std::array table{
    Operator{"BlackmanWindow", blackman_window}, Operator{"DFT", fourier_transform},
    Operator{"HammingWindow", hamming_window},   Operator{"HannWindow", hann_window},
    Operator{"MelWeightMatrix", mel_weights},    Operator{"STFT", short_time_transform},
};

}  // namespace

Operators signal_operators() { return table; }

}  // namespace plumb::sdk
