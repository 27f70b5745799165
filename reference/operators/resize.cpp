#include <array>

#include "reference/accumulation.h"
#include "reference/alternatives.h"
#include "reference/indexing.h"
#include "reference/interpolation.h"
#include "reference/resize_axes.h"
#include "reference/strips.h"

namespace plumb::reference {
namespace {

using Axes = std::vector<ResizeAxis>;
using Place = SourceCoordinate::Place;

constexpr Reading shrinks_by_floor{
    "before opset 11, nearest may round down when it shrinks an axis, too", true};

Shape resized_shape(const Axes& axes) {
  Shape shape;
  shape.reserve(axes.size());
  for (const ResizeAxis& axis : axes) shape.push_back(axis.resized);
  return shape;
}

// A number for each output element, built up axis by axis.
template <class Extend>
Integers over_output(const Axes& axes, Extend extend) {
  Integers table{0};
  for (std::size_t a = 0; a < axes.size(); ++a) {
    Integers longer(table.size() * axes[a].resized);
    auto next = longer.begin();
    for (const std::int64_t outer : table) {
      for (std::int64_t i = 0; i < axes[a].resized; ++i) *next++ = extend(outer, a, i);
    }
    table = std::move(longer);
  }
  return table;
}

// The Place of each output element. Empty when all are inside.
Integers places_of(const Axes& axes) {
  const auto leaves = [](const ResizeAxis& axis) {
    return std::ranges::any_of(axis.sources,
                               [](const auto& s) { return s.place != Place::inside; });
  };
  if (std::ranges::none_of(axes, leaves)) return {};
  return over_output(axes, [&](std::int64_t outer, std::size_t a, std::int64_t i) {
    const Place place = axes[a].sources.empty() ? Place::inside : axes[a].sources[i].place;
    return std::max(outer, static_cast<std::int64_t>(place));
  });
}

void extrapolate(const Call& call, const Integers& places, Value& y, Alternatives& others) {
  if (places.empty()) return;
  const double number = call.node.real("extrapolation_value");
  Value filler{ElementType::f32, {1}, {number}};
  if (!is_real(y.type)) {
    filler = Alternatives().to_integers(filler, is_integer(y.type) ? y.type : ElementType::boolean);
    if (number != std::trunc(number) || y.type == ElementType::string) filler.leave_undefined(0);
  }
  others.withdraw([&](std::size_t i) { return static_cast<Place>(places[i]) == Place::outside; });
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (static_cast<Place>(places[i]) == Place::on_the_edge) others.allow(i, filler, 0);
    if (static_cast<Place>(places[i]) != Place::outside) continue;
    if (is_real(y.type)) y.reals[i] = number;
    if (!is_real(y.type)) y.integers[i] = filler.integers[0];
    if (!y.bound.empty()) y.bound[i] = 0;
    y.widen_bound(i, filler.bound_at(0));
  }
}

std::string rounding_of(const Call& call, const ResizeAxis& axis) {
  if (call.node.version() >= 11) return call.node.word("nearest_mode");
  if (call.follows(nearest_centre)) return "round_prefer_floor";
  return axis.scale() < 1 && !call.follows(shrinks_by_floor) ? "ceil" : "floor";
}

// For each output along an axis, its source; and the neighbour that rounding could select instead.
std::array<Integers, 2> nearest_sources(const Call& call, const ResizeAxis& axis) {
  std::array<Integers, 2> picks{Integers(axis.resized), Integers(axis.resized)};
  const std::string mode = rounding_of(call, axis);
  const bool up = mode == "ceil" || mode == "round_prefer_floor";
  if (!up && mode != "floor" && mode != "round_prefer_ceil")
    fail("nearest_mode cannot be '{}'", mode);
  const double half = mode.starts_with("round") ? 0.5 : 0;
  const auto pick = [&](double x) {
    const auto index = static_cast<std::int64_t>(up ? std::ceil(x - half) : std::floor(x + half));
    return std::clamp<std::int64_t>(index, 0, axis.length - 1);
  };
  for (std::int64_t i = 0; i < axis.resized; ++i) {
    picks[0][i] = picks[1][i] = axis.sources.empty() ? i : pick(axis.sources[i].at.value);
    if (axis.sources.empty() || axis.sources[i].exact) continue;
    const auto [x, error] = axis.sources[i].at;
    picks[1][i] = pick(x - error) != picks[0][i] ? pick(x - error) : pick(x + error);
  }
  return picks;
}

// Exact. Where the rounding of the scale decides between two sources, either is right.
Value nearest(const Call& call, const Axes& axes, Alternatives& others) {
  const Value& x = call.input(0);
  std::vector<std::array<Integers, 2>> picks;
  picks.reserve(axes.size());
  std::vector<unsigned> bit_of(axes.size());
  unsigned choices = 1;
  for (std::size_t a = 0; a < axes.size(); ++a) {
    picks.push_back(nearest_sources(call, axes[a]));
    if (picks[a][0] == picks[a][1]) continue;
    bit_of[a] = choices;
    choices *= 2;
  }
  const auto positions = [&](unsigned choice) {
    return over_output(axes, [&](std::int64_t outer, std::size_t a, std::int64_t i) {
      return outer * axes[a].length + picks[a][(choice & bit_of[a]) != 0 ? 1 : 0][i];
    });
  };
  const Integers own = positions(0);
  for (unsigned choice = 1; choice < choices; ++choice) {
    const Integers other = positions(choice);
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (other[i] != own[i]) others.allow(i, x, other[i]);
    }
  }
  return x.gather(own, resized_shape(axes));
}

std::vector<Contributions> weights_of(const Call& call, const ResizeAxis& axis, bool cubic) {
  // Image libraries give 8-bit data fixed-point weights, of 10 bits or more.
  const double roundoff = info(call.input(0).type).bits == 8 ? 0x1p-12 : resize_roundoff;
  Interpolant interpolant{.roundoff = roundoff};
  if (cubic) interpolant.cubic_a = call.node.real("cubic_coeff_a");
  if (call.node.integer_or("antialias", 0) != 0) interpolant.scale = std::min(axis.scale(), 1.0);
  const bool exclude_outside = call.node.integer_or("exclude_outside", 0) != 0;
  std::vector<Contributions> weights(axis.resized);
  for (std::int64_t i = 0; i < axis.resized; ++i) {
    Contributions& shares = weights[i];
    interpolant.contributions(axis.sources[i].at, shares);
    const auto excluded = [&](const Contribution& share) {
      return exclude_outside && (share.index < 0 || share.index >= axis.length);
    };
    if (std::erase_if(shares, excluded) > 0 || interpolant.scale < 1) {
      normalize_weights(shares, resize_roundoff);
    }
    for (Contribution& share : shares) {
      share.index = std::clamp<std::int64_t>(share.index, 0, axis.length - 1);
    }
  }
  return weights;
}

Value interpolate_axis(const Value& x, std::size_t axis,
                       const std::vector<Contributions>& weights) {
  const auto from = Lines::along(x.shape, axis, axis + 1);
  Shape shape = x.shape;
  shape[axis] = std::ssize(weights);
  const std::size_t size = size_of_result(shape);
  Value y{.type = x.type, .shape = shape, .reals = room_for(size), .bound = room_for(size)};
  for (std::size_t block = 0; block < x.size(); block += from.length * from.step) {
    const Strip source{&x.reals[block], &x.bound[block]};
    if (from.step == 1) {
      std::size_t to = y.size();
      y.reals.resize(to + weights.size());
      y.bound.resize(to + weights.size());
      double* values = y.reals.data();
      double* bounds = y.bound.data();
      for (const Contributions& shares : weights) {
        Estimate sum;
        for (const Contribution& share : shares) sum = sum + share.of(source[share.index]);
        values[to] = sum.value;
        bounds[to++] = sum.bound;
      }
      continue;
    }
    for (const Contributions& shares : weights) {
      const std::size_t to = y.size();
      y.reals.resize(to + from.step);
      y.bound.resize(to + from.step);
      for (const Contribution share : shares) {
        in_lanes(from.step, [=, values = &y.reals[to], bounds = &y.bound[to]](std::size_t i) {
          const Estimate term = share.of(source[share.index * from.step + i]);
          values[i] += term.value;
          bounds[i] += term.bound;
        });
      }
    }
  }
  return y;
}

// The errors of the weights, and one sum over the whole neighbourhood. Axis by axis, the result
// in between may be stored in a 16-bit type. A value that is not finite spoils all that it touches.
Value interpolate(const Call& call, const Axes& axes, Value y, bool cubic) {
  std::vector<std::pair<std::size_t, std::vector<Contributions>>> passes;
  std::int64_t terms = 1;
  for (std::size_t a = axes.size(); a-- > 0;) {
    if (axes[a].sources.empty()) continue;
    const auto& weights = passes.emplace_back(a, weights_of(call, axes[a], cubic)).second;
    terms *= std::ssize(*std::ranges::max_element(weights, {}, &Contributions::size));
  }
  if (passes.empty()) return y;
  // Shrinking first keeps the results in between small.
  std::ranges::stable_sort(passes, {}, [&](const auto& pass) { return axes[pass.first].scale(); });
  const Precision precision(call.profile(), y.type);
  const double relative =
      accumulation_error(call, y.type, terms + 2 * std::ssize(passes)) + precision.function_error +
      (info(y.type).bits == 16
           ? info(y.type).format.unit_roundoff() * static_cast<double>(passes.size() - 1)
           : 0);
  const double floor =
      precision.floor * static_cast<double>(terms) + info(y.type).format.half_ulp(0);
  y.verbatim = false;
  map_bounds(y, [=](Estimate x) { return x.bound + (relative * std::abs(x.value) + floor); });
  for (const auto& [axis, weights] : passes) y = interpolate_axis(y, axis, weights);
  map_bounds(y, [](Estimate x) { return std::isnan(x.bound) ? infinity : x.bound; });
  return y;
}

Outputs resize(const Call& call) {
  const Value& x = call.input(0);
  const Axes axes = resize_axes(call);
  const std::string& mode = call.node.word("mode");
  const bool cubic = mode == "cubic" && call.node.version() >= 11;
  if (mode != "nearest" && mode != "linear" && !cubic) fail("mode cannot be '{}'", mode);
  if (element_count(resized_shape(axes)) == 0) {
    return only(Value::zeros(x.type, resized_shape(axes)));
  }
  Alternatives others;
  Value y = mode == "nearest" ? nearest(call, axes, others)
            : is_real(x.type)
                ? interpolate(call, axes, x, cubic)
                : others.to_integers(interpolate(call, axes, as_f32_arithmetic(x), cubic), x.type);
  extrapolate(call, places_of(axes), y, others);
  return std::move(others).offered_with(std::move(y));
}

}  // namespace

std::span<const Operator> resize_operators() {
  static constexpr std::array table{
      Operator{"Resize", 10, resize},
      Operator{"Upsample", 7, resize},
  };
  return table;
}

}  // namespace plumb::reference
