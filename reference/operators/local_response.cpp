#include <array>

#include "reference/powers.h"
#include "reference/rows.h"

namespace plumb::reference {
namespace {

// The Terms of a strip's windows, in an item whose channels have `plane` elements each.
struct ChannelWindows {
  StripBuffer sums;
  StripBuffer magnitudes;
  StripBuffer inherited;

  ChannelWindows(const Row& item, std::int64_t plane, std::int64_t size, std::int64_t first,
                 std::int64_t count) {
    for (StripBuffer* own : {&sums, &magnitudes, &inherited}) std::fill_n(own->begin(), count, 0);
    const std::int64_t length = std::ssize(item.reals);
    const std::int64_t channels = length / plane;
    for (std::int64_t tap = -std::min((size - 1) / 2, channels);
         tap <= std::min(size / 2, channels); ++tap) {
      const std::int64_t source = first + tap * plane;
      const std::int64_t from = std::max<std::int64_t>(-source, 0);
      const std::int64_t to = std::min(count, length - source);
      if (from >= to) continue;
      in_lanes(to - from, [this, from, x = item.strip(source + from)](std::size_t i) {
        sums[from + i] += x.values[i];
        magnitudes[from + i] += finite_size(x.values[i]);
        inherited[from + i] += x.bounds[i];
      });
    }
  }

  Terms operator[](std::size_t i) const { return {sums[i], magnitudes[i], inherited[i]}; }
};

// The sum of squares may slide along the channels, adding one and taking one away, so it keeps the
// rounding errors of all the channels before.
Outputs lrn(const Call& call) {
  const Value& x = call.streamed(0);
  if (x.shape.size() < 2) fail("the shape {} has no channel axis", to_string(x.shape));
  const std::int64_t size = call.node.integer("size");
  if (size < 1) fail("size must be positive, not {}", size);
  const Summation summation(call, x.type, std::min(size, x.shape[1]));
  const Precision precision = summation.precision;
  // The attributes are f32, and so may their quotient be.
  const double alpha = call.node.real("alpha") / static_cast<double>(size);
  const Estimate weight{alpha, 0x1p-23 * std::abs(alpha)};
  const double bias = call.node.real("bias");
  const double beta = call.node.real("beta");
  const Value squares = map_reals(x, x.type, [=](Estimate a) { return precision.multiply(a, a); });
  const Rows items(squares, 1, x.shape.size());
  const std::int64_t plane = element_count(std::span(x.shape).subspan(2));
  StripReader data(x);
  StripWriter y(x.type, x.shape);
  for (std::int64_t item = 0; item < items.count() && y.size() > 0; ++item) {
    Reals drifts(plane);
    std::int64_t place = 0;
    for_each_strip(items.length(), [&](std::size_t first, std::size_t count) {
      const ChannelWindows windows(items[item], plane, size, first, count);
      StripScratch bases;
      bases.fill(count, [=, terms = &windows](std::size_t i) {
        return precision.add({bias}, precision.multiply(weight, summation.total((*terms)[i])));
      });
      for (std::size_t i = 0; i < count; ++i) {
        bases.bounds[i] += drifts[place] += 2 * precision.roundoff * finite_size(bases.values[i]);
        if (++place == plane) place = 0;
      }
      StripScratch room;
      const Strip factors = powers_of(precision, count, bases.strip(), -beta, room);
      y.append(count, [=, own = data.next(count)](std::size_t i) {
        return precision.multiply(own[i], factors[i]);
      });
    });
  }
  return only(y.finish());
}

}  // namespace

std::span<const Operator> local_response_operators() {
  static constexpr std::array table{Operator{"LRN", 1, lrn}};
  return table;
}

}  // namespace plumb::reference
