#include <array>
#include <bit>
#include <numbers>

#include "reference/accumulation.h"
#include "reference/arithmetic.h"
#include "reference/copying.h"
#include "reference/fourier.h"
#include "reference/indexing.h"

namespace plumb::reference {
namespace {

struct Transform {
  std::size_t axis;
  std::int64_t length;
  bool inverse;
  bool onesided;

  // Of the spectrum that is kept or given.
  [[nodiscard]] std::int64_t bins() const { return onesided ? length / 2 + 1 : length; }
  [[nodiscard]] bool to_reals() const { return inverse && onesided; }
};

// One bound for a whole line, relative to its norm. Times sqrt(n), that is at least the sum of its
// magnitudes, on which a direct sum of 2n terms errs, or an FFT with 8 roundings in each level.
double line_error(const Call& call, ElementType type, std::int64_t length) {
  const auto n = static_cast<double>(length);
  const double roundoff = call.profile().roundoff(type);
  const double sums =
      accumulation_error(call, type, 2 * length + 2) + 8 * std::log2(4 * n) * roundoff;
  return std::sqrt(n) * sums;
}

Value transformed(const Call& call, const Value& x, const Transform& transform) {
  const auto [axis, length, inverse, onesided] = transform;
  const std::int64_t parts = x.shape.back();
  if (parts != 1 && parts != 2) fail("the last extent must be 1 or 2, not {}", parts);
  if (onesided && parts != (inverse ? 2 : 1)) fail("a one-sided transform is of a real signal");
  if (length < 1 || length > 1 << 28) fail("the length {} is out of range", length);
  Shape shape = x.shape;
  shape[axis] = inverse ? length : transform.bins();
  shape.back() = transform.to_reals() ? 1 : 2;
  Value y = Value::zeros(x.type, shape);
  if (y.size() == 0) return y;
  y.bound.resize(y.size());

  const auto points = std::span(x.shape).first(x.shape.size() - 1);
  const Lines from = Lines::along({points.begin(), points.end()}, axis, axis + 1);
  const Lines to{from.count, shape[axis], from.step};
  const std::int64_t used = std::min(from.length, inverse ? transform.bins() : length);
  const auto n = static_cast<double>(length);
  const double scale = inverse ? 1 / n : 1;
  const double relative = line_error(call, x.type, length);
  const double floor = 8 * n * flush_limit(x.type);
  const double largest = call.profile().accumulator(x.type).max;
  Fourier fourier(length);
  Complexes line;
  for (std::int64_t l = 0; l < from.count; ++l) {
    line.assign(length, 0);
    double inherited = 0;
    // The inverse is the conjugate of the transform of the conjugate.
    const double sign = inverse ? -1 : 1;
    for (std::int64_t i = 0, at = from.position(l, 0) * parts; i < used;
         ++i, at += from.step * parts) {
      line[i] = {x.reals[at], parts == 2 ? sign * x.reals[at + 1] : 0};
      if (!x.bound.empty()) inherited += x.bound_at(at) + (parts == 2 ? x.bound_at(at + 1) : 0);
      if (transform.to_reals() && i > 0 && 2 * i < length) line[length - i] = std::conj(line[i]);
    }
    if (transform.to_reals()) inherited *= 2;
    const auto [squares] =
        sum_lanes<1>(2 * length, [at = reinterpret_cast<const double*>(line.data())](
                                     std::size_t i) { return std::array{at[i] * at[i]}; });
    const double norm = std::sqrt(squares) + inherited;
    // Where an infinity or an overflow leaves NaN depends on the algorithm.
    const double bound =
        norm * std::sqrt(n) < largest ? scale * (relative * norm + inherited) + floor : infinity;
    fourier(line);
    for (std::int64_t i = 0, at = to.position(l, 0) * shape.back(); i < to.length;
         ++i, at += to.step * shape.back()) {
      y.reals[at + shape.back() - 1] = sign * scale * line[i].imag();
      y.reals[at] = scale * line[i].real();
      y.bound[at] = y.bound[at + shape.back() - 1] = bound;
    }
  }
  return y;
}

Outputs dft(const Call& call) {
  const Value& x = call.input(0);
  const std::size_t axis = normalize_axis(
      call.optional_input(2) != nullptr ? exact_integer(call, 2) : call.node.integer_or("axis", -2),
      x.shape.size());
  if (axis + 1 == x.shape.size()) fail("the last axis holds the parts of complex numbers");
  Transform transform{axis, x.shape[axis], call.node.integer("inverse") != 0,
                      call.node.integer("onesided") != 0};
  if (transform.to_reals()) transform.length = 2 * (x.shape[axis] - 1);
  if (call.optional_input(1) != nullptr) transform.length = exact_integer(call, 1);
  return only(transformed(call, x, transform));
}

// The windowed frames may be stored in the type before they are transformed.
Outputs stft(const Call& call) {
  const Value& x = call.input(0);
  if (x.shape.size() != 3) fail("the signal must have rank 3");
  const Value* window = call.optional_input(2);
  const std::int64_t step = exact_integer(call, 1);
  const std::int64_t length = call.optional_input(3) != nullptr ? exact_integer(call, 3)
                              : window != nullptr               ? std::ssize(window->reals)
                                                                : x.shape[1];
  check_shape(window, "the window", {length});
  if (step < 1 || length < 1 || length > x.shape[1]) {
    fail("frames of {} at steps of {} do not fit a signal of {}", length, step, x.shape[1]);
  }
  std::vector<Walk> walks = whole_walks(x.shape);
  walks[1].runs = {{0, length}};
  walks.insert(walks.begin() + 1,
               {x.shape[2], {{0, 1 + (x.shape[1] - length) / step, std::min(step, x.shape[1])}}});
  Value frames = walked(x, std::move(walks));
  if (window != nullptr) {
    Value column = *window;
    column.shape = {length, 1};
    frames = multiply(frames, column);
    frames.allow_storing();
  }
  return only(transformed(call, frames, {2, length, false, call.node.integer("onesided") != 0}));
}

// In the node's output type. A cast to integers truncates, so it is open near a whole number.
Outputs in_output_type(const Call& call, Value numbers) {
  const ElementType type = type_from_onnx(call.node.integer("output_datatype"));
  if (is_real(type)) {
    numbers.type = type;
    return only(std::move(numbers));
  }
  if (!is_integer(type)) fail("the output cannot be {}", name_of(type));
  Value y = Value::zeros(type, numbers.shape);
  for (std::size_t i = 0; i < y.size(); ++i) {
    const Estimate x = estimate_at(numbers, i);
    if (std::isfinite(x.value)) y.integers[i] = static_cast<std::int64_t>(x.value);
    if (std::trunc(x.low()) != std::trunc(x.high())) y.leave_undefined(i);
  }
  return only(std::move(y));
}

// The standard's own formula works in f32 whatever the output type: a division and two products
// for the angle, 4 units for each cosine, and the sum.
Outputs cosine_window(const Call& call, double a0, double a1, double a2, double constants_error) {
  Value y = Value::zeros(ElementType::f32, {exact_integer(call, 0)});
  const auto period =
      static_cast<double>(y.shape[0] - (call.node.integer("periodic") != 0 ? 0 : 1));
  const double roundoff = call.profile().roundoff(y.type);
  for (std::size_t i = 0; i < y.size(); ++i) {
    const double angle = 2 * std::numbers::pi * static_cast<double>(i) / period;
    const double cosine = std::cos(angle);
    const double slope = std::abs(std::sin(angle)) * (a1 + 4 * a2);
    store(y, i,
          {a0 - a1 * cosine + a2 * (2 * cosine * cosine - 1),
           roundoff * (8 * angle * slope + 8) + call.profile().function_error + constants_error});
  }
  return in_output_type(call, std::move(y));
}

Outputs hann(const Call& call) { return cosine_window(call, 0.5, 0.5, 0, 0); }
Outputs blackman(const Call& call) { return cosine_window(call, 0.42, 0.5, 0.08, 0); }

// The standard's formula gives these two constants to six digits.
Outputs hamming(const Call& call) { return cosine_window(call, 25.0 / 46, 21.0 / 46, 0, 6e-7); }

// The text gives no construction, so this is the one behind the standard's test: triangles whose
// corners are rounded down to whole bins. A band is open if f32 arithmetic could move a corner.
Outputs mel_weight_matrix(const Call& call) {
  const std::int64_t bands = exact_integer(call, 0);
  const std::int64_t length = exact_integer(call, 1);
  const std::int64_t rate = exact_integer(call, 2);
  const Value& lower = call.input(3);
  const Value& upper = call.input(4);
  call.needs_exact(lower);
  call.needs_exact(upper);
  if (length < 1 || rate < 1 || lower.size() != 1 || upper.size() != 1 ||
      !(0 <= lower.reals[0] && lower.reals[0] <= upper.reals[0])) {
    fail("the length and the rate must be positive, and the edges two ascending frequencies");
  }
  if (2 * upper.reals[0] > static_cast<double>(rate))
    fail("the upper edge lies above half the sample rate");
  Value y = Value::zeros(ElementType::f32, {length / 2 + 1, bands});
  const double bins_per_hertz = (static_cast<double>(length) + 1) / static_cast<double>(rate);
  // Equal steps in mel are equal ratios of the frequency plus 700.
  const double ratio = (upper.reals[0] + 700) / (lower.reals[0] + 700);
  const double roundoff = call.profile().roundoff(y.type);
  Integers corners(bands + 2);
  std::vector<bool> open(bands + 2);
  for (std::int64_t i = 0; i < bands + 2; ++i) {
    const double shifted = (lower.reals[0] + 700) *
                           std::pow(ratio, static_cast<double>(i) / static_cast<double>(bands + 2));
    const double bin = (shifted - 700) * bins_per_hertz;
    const double error = 64 * roundoff * shifted * bins_per_hertz;
    if (!(bin < static_cast<double>(y.shape[0]))) fail("a band lies above the spectrum");
    corners[i] = static_cast<std::int64_t>(bin);
    open[i] = std::trunc(std::max(bin - error, 0.0)) != std::trunc(bin + error);
  }
  const double division = Precision(call.profile(), y.type).division_error();
  for (std::int64_t band = 0; band < bands; ++band) {
    const std::int64_t peak = corners[band + 1];
    for (std::int64_t bin = corners[band]; bin <= corners[band + 2]; ++bin) {
      const std::int64_t foot = corners[bin < peak ? band : band + 2];
      const double weight =
          bin == peak
              ? 1
              : std::abs(static_cast<double>(bin - foot) / static_cast<double>(peak - foot));
      store(y, bin * bands + band, {weight, bin == peak ? 0 : division * weight});
    }
    if (!open[band] && !open[band + 1] && !open[band + 2]) continue;
    for (std::int64_t bin = std::max<std::int64_t>(corners[band] - 1, 0);
         bin < std::min(corners[band + 2] + 2, y.shape[0]); ++bin) {
      y.leave_undefined(bin * bands + band);
    }
  }
  return in_output_type(call, std::move(y));
}

}  // namespace

std::span<const Operator> signal_operators() {
  static constexpr std::array table{
      Operator{"DFT", 17, dft},
      Operator{"STFT", 17, stft},
      Operator{"HannWindow", 17, hann},
      Operator{"HammingWindow", 17, hamming},
      Operator{"BlackmanWindow", 17, blackman},
      Operator{"MelWeightMatrix", 17, mel_weight_matrix},
  };
  return table;
}

}  // namespace plumb::reference
