#include "plugins/sdk/grid_formulas.h"
#include "plugins/sdk/operators/tables.h"

namespace plumb::sdk {
namespace {

using enum ElementType;

// One input element that a sample takes, along one axis.
struct Tap {
  Expression index;
  Expression weight;
};

// Mirrors about the ends of [low, low + span].
Expression reflected(const Expression& at, double low, double span) {
  if (span == 0) return at * 0;
  return low + span - abs(abs(at - low) % (2 * span) - span);
}

std::vector<Tap> grid_taps(const Node& node, const Expression& normalized, std::int64_t length) {
  const bool align_corners = node.integer("align_corners") != 0;
  const std::string& mode = node.word("mode");
  const std::string& padding = node.word("padding_mode");
  const auto padded = [&](Expression at) {
    if (padding == "reflection")
      at = reflected(at, align_corners ? 0 : -0.5,
                     static_cast<double>(align_corners ? length - 1 : length));
    return padding == "zeros" ? clamp(at, -1, length) : clamp(at, 0, length - 1);
  };
  const Expression at = unnormalized(normalized, length, align_corners);
  if (mode == "nearest") return {{rint(padded(at)).as(i64), 1}};
  const bool cubic = mode.ends_with("cubic");
  const Expression below = floor(at);
  const Expression fraction = at - below;
  std::vector<Tap> taps;
  for (int step = cubic ? -1 : 0; step <= (cubic ? 2 : 1); ++step) {
    const Expression distance = abs(fraction - step);
    taps.emplace_back(padded(below + step).as(i64),
                      cubic       ? cubic_weight(distance, step == 0 || step == 1)
                      : step == 0 ? 1 - fraction
                                  : fraction);
  }
  return taps;
}

// The elements of all planes at one position within them, or 0 if that is `nowhere`.
using Planes = std::function<Expression(const Expression&)>;

// Interpolates along the last axis first. `start` counts blocks of the axes that are left. Weights
// and positions are kept apart from the plane, so that all channels share them.
Expression interpolated(const Value& x, std::span<const std::vector<Tap>> axes,
                        const Planes& planes, const Expression& start = 0) {
  if (axes.empty()) return planes(start);
  const std::int64_t length = x.shape[x.rank() - axes.size()];
  std::optional<Expression> sum;
  for (const Tap& tap : axes.front()) {
    const Expression inside = within(tap.index, length);
    const Expression next = where(inside && start >= 0, start * length + tap.index, nowhere);
    const Expression term =
        where(inside, tap.weight, 0) * interpolated(x, axes.subspan(1), planes, next);
    sum = sum ? *sum + term : term;
  }
  return sum.value_or(0);
}

void grid_sample(Call& call) {
  const Value& x = call.input(0);
  const Value& grid = call.input(1);
  expect_rank(x, 3);
  expect_rank(grid, x.rank(), x.rank());
  const auto axes = static_cast<std::int64_t>(x.rank() - 2);
  Shape shape(grid.shape.begin(), grid.shape.end() - 1);
  shape.insert(shape.begin() + 1, x.shape[1]);
  const View points = grid.reshaped({x.shape[0], 1, size_between(shape, 2), axes});
  std::vector<std::vector<Tap>> taps;
  taps.reserve(axes);
  for (std::int64_t axis = 0; axis < axes; ++axis) {
    taps.push_back(
        grid_taps(call.node, compute(call, points.at(3, axes - 1 - axis)), x.shape[2 + axis]));
    for (Tap& tap : taps.back()) tap.index = compute(call, tap.index);
  }
  const Expression first =
      position(Value{i64, {x.shape[0], x.shape[1], 1}}) * size_between(x.shape, 2);
  const Expression samples =
      interpolated(x, taps, [&](const Expression& at) { return fetch(x, first + at); });
  assign(call, call.output(0, x.type, shape).reshaped(samples.shape()), samples);
}

void affine_grid(Call& call) {
  const View theta = call.input(0);
  const Shape size = call.host_input(1).integers();
  if (size.size() < 3) fail("size has too few entries");
  const auto axes = std::ssize(size) - 2;
  expect_shape(call.input(0), {size[0], axes, axes + 1});
  Shape shape = size;
  shape.erase(shape.begin() + 1);
  shape.push_back(axes);
  const auto column = [&](std::int64_t index) {
    View view = theta.at(2, index);
    while (view.shape.size() < shape.size()) view = view.repeated(1);
    return view;
  };
  Expression sum = column(axes);
  for (std::int64_t axis = 1; axis <= axes; ++axis) {
    const std::int64_t length = shape[axis];
    const Expression twice = (2 * coordinate(shape, axis) + 1 - length).as(call.type(0));
    const Expression at = call.node.integer("align_corners") == 0 ? twice / length
                          : length > 1                            ? twice / (length - 1)
                                                                  : twice - 1;
    sum = sum + column(axes - axis) * at;
  }
  emit(call, sum);
}

std::int64_t largest(const Call& call, const Expression& counts) {
  const Value flat = compute(call, i64, counts).reshaped({-1});
  return std::max<std::int64_t>(read_integer(call, reduce(call, op_maximum, flat, {0})), 1);
}

// Regions are pooled over [sample, region, row, column, channel], one row of samples at a time.
Expression region_column(const Value& regions, std::int64_t index) {
  return View(regions.along(0, 5)).at(1, index);
}

// Of the bins along an axis of the output.
Expression bin_of(const Shape& output, std::size_t axis) {
  return coordinate({output[2], output[3], 1}, axis - 2);
}

// With the channels last, a sample of all of them lies in one piece.
Planes planes_of(const Call& call, const Expression& items) {
  const Value& x = call.input(0);
  const std::int64_t channels = x.shape[1];
  const Value pixels = compute(call, View(x).transposed({0, 2, 3, 1}));
  const Expression first = items * size_between(x.shape, 2);
  return [=](const Expression& at) {
    return fetch(pixels,
                 where(at < 0, nowhere, (first + at) * channels) + coordinate({channels}, 0));
  };
}

View by_sample(const Value& y) { return View(y).transposed({0, 2, 3, 1}).repeated(0); }

// One axis of RoiAlign's bins.
class AlignedBins {
 public:
  AlignedBins(const Call& call, const Shape& shape, std::size_t axis)
      : length_(call.input(0).shape[axis]), start_(0), size_(0), samples_(0) {
    const Node& node = call.node;
    const bool centred =
        node.version() >= 16 && node.word("coordinate_transformation_mode") == "half_pixel";
    const auto corner = [&](std::size_t index) {
      return region_column(call.input(1), static_cast<std::int64_t>(index)) *
                 node.real("spatial_scale") -
             (centred ? 0.5 : 0);
    };
    const Expression extent = corner(5 - axis) - corner(3 - axis);
    size_ = compute(call, (centred ? extent : max(extent, 1)) / shape[axis]);
    start_ = compute(call, corner(3 - axis) + bin_of(shape, axis) * size_);
    samples_ = node.integer("sampling_ratio") > 0 ? node.integer("sampling_ratio") : ceil(size_);
  }

  [[nodiscard]] const Expression& samples() const { return samples_; }

  // A sample more than one element outside takes nothing.
  [[nodiscard]] std::vector<Tap> taps(const Expression& sample) const {
    const Expression at = start_ + (sample.as(size_.domain()) + 0.5) * size_ / samples_;
    const Expression inside = clamp(at, 0, length_ - 1);
    const Expression below = floor(inside);
    const auto index = [&](const Expression& i) {
      return where(at >= -1 && at <= length_, i, -1).as(i64);
    };
    return {{index(below), 1 - (inside - below)},
            {index(min(below + 1, length_ - 1)), inside - below}};
  }

 private:
  std::int64_t length_;
  Expression start_;
  Expression size_;
  Expression samples_;
};

Expression largest_corner(const Value& x, const std::vector<std::vector<Tap>>& taps,
                          const Planes& planes) {
  Expression best = -infinity;
  for (const Tap& row : taps[0]) {
    for (const Tap& column : taps[1]) {
      best = max(best, interpolated(x, std::vector<std::vector<Tap>>{{row}, {column}}, planes));
    }
  }
  return best;
}

void align_regions(Call& call) {
  const Value& x = call.input(0);
  expect_rank(x, 4, 4);
  const Value& items = call.input(2);
  expect_shape(call.input(1), {items.size(), 4});
  const Shape shape{items.size(), x.shape[1], call.node.integer("output_height"),
                    call.node.integer("output_width")};
  const Value& y = call.output(0, x.type, shape);
  if (y.size() == 0) return;
  const AlignedBins rows(call, shape, 2);
  const AlignedBins columns(call, shape, 3);
  const Planes planes = planes_of(call, items.along(0, 4));
  const Expression column = coordinate({largest(call, columns.samples()), 1, 1, 1, 1}, 0);
  const bool averages = call.node.word("mode") == "avg";
  const Operation operation = averages ? op_add : op_maximum;
  const double nothing = averages ? 0 : -infinity;
  Expression total = nothing;
  for (std::int64_t row = 0, end = largest(call, rows.samples()); row < end; ++row) {
    const std::vector taps{rows.taps(row), columns.taps(column)};
    const Expression sample =
        where(row < rows.samples() && column < columns.samples(),
              averages ? interpolated(x, taps, planes) : largest_corner(x, taps, planes), nothing);
    total = compute(call, operate(operation, {total, reduce(call, operation, sample, {0})}));
  }
  assign(call, by_sample(y),
         where(rows.samples() > 0 && columns.samples() > 0,
               averages ? total / (rows.samples() * columns.samples()) : total, 0));
}

void pool_regions(Call& call) {
  const Value& x = call.input(0);
  expect_rank(x, 4, 4);
  const Value& regions = call.input(1);
  const Integers& bins = call.node.integers("pooled_shape");
  const Shape shape{extents<2>(regions)[0], x.shape[1], bins.at(0), bins.at(1)};
  const Value& y = call.output(0, x.type, shape);
  if (y.size() == 0) return;
  // Where each bin starts, and how long it is.
  const auto span = [&](std::int64_t axis) {
    const auto corner = [&](std::int64_t index) {
      const Expression at = region_column(regions, index) * call.node.real("spatial_scale");
      return copysign(floor(abs(at) + 0.5), at).as(i64);
    };
    const Expression extent = max(corner(6 - axis) - corner(4 - axis) + 1, 1);
    const auto edge = [&](const Expression& scaled) {
      return clamp(corner(4 - axis) + scaled / shape[axis], 0, x.shape[axis]);
    };
    const Expression bin = bin_of(shape, axis);
    const Value first = compute(call, edge(bin * extent));
    return std::pair{first, compute(call, edge((bin + 1) * extent + shape[axis] - 1) - first)};
  };
  const auto [top, height] = span(2);
  const auto [left, width] = span(3);
  const Planes planes = planes_of(call, region_column(regions, 0).as(i64));
  const Expression column = coordinate({largest(call, width), 1, 1, 1, 1}, 0);
  Expression best = -infinity;
  for (std::int64_t row = 0, end = largest(call, height); row < end; ++row) {
    const Expression element = planes((top + row) * x.shape[3] + left + column);
    best = compute(
        call, max(best, reduce(call, op_maximum,
                               where(row < height && column < width, element, -infinity), {0})));
  }
  assign(call, by_sample(y), where(height > 0 && width > 0, best, 0));
}

constexpr std::array table{
    Operator{"AffineGrid", affine_grid},
    Operator{"GridSample", grid_sample},
    Operator{"MaxRoiPool", pool_regions},
    Operator{"RoiAlign", align_regions},
};

}  // namespace

Operators sampling_operators() { return table; }

}  // namespace plumb::sdk
