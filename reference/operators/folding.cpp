#include <array>

#include "reference/accumulation.h"
#include "reference/copying.h"
#include "reference/windows.h"

namespace plumb::reference {
namespace {

// Calls add(position in the images, position in the columns) for each tap inside the image.
template <class Add>
void fold(const Windows& windows, std::int64_t planes, Add add) {
  const Integers positions = windows.positions(0, windows.count());
  const std::int64_t plane = windows.plane();
  std::int64_t from = 0;
  for (std::int64_t image = 0; image < planes * plane; image += plane) {
    for (const std::int64_t position : positions) {
      if (position >= 0) add(image + position, from);
      ++from;
    }
  }
}

// Each pixel is a sum of at most one term for each tap of the block.
Outputs col_to_im(const Call& call) {
  const Value& x = call.input(0);
  const Integers& image = exact_integers(call, 1);
  if (x.type == ElementType::string) fail<Unsupported>("the standard gives strings no sum");
  if (image.empty() || element_count(image) == 0) fail("the image is empty");
  const Windows windows = Windows::over_input(call, image, exact_integers(call, 2));
  if (x.shape.size() != 3 || x.shape[1] % windows.taps() != 0 || x.shape[2] != windows.count()) {
    fail("{} does not hold {} blocks of {}", to_string(x.shape), windows.count(), windows.taps());
  }
  const Shape shape = with_spatial(x.shape[0], x.shape[1] / windows.taps(), image);
  if (x.size() == 0) return only(Value::zeros(x.type, shape));
  const std::int64_t planes = shape[0] * shape[1];
  if (is_real(x.type)) {
    const auto add_sums = [&](const Factor& data, const Factor& factor, Reals& y) {
      const Reals columns = data.all();
      const Reals one = factor.all();
      fold(windows, planes, [&](auto to, auto from) { y[to] += columns[from] * one[0]; });
    };
    return only(accumulate(call, {x, {x.type, {}, {1}}, shape, windows.taps(), add_sums}));
  }
  // The standard does not say whether integers wrap or saturate.
  Value y = Value::zeros(x.type, shape);
  fold(windows, planes, [&](auto to, auto from) {
    const WideInteger sum = number_of(y.type, y.integers[to]) + number_of(x.type, x.integers[from]);
    y.integers[to] = wrap_to(y.type, static_cast<std::int64_t>(sum));
    if (number_of(y.type, y.integers[to]) != sum || x.bound_at(from) != 0) y.leave_undefined(to);
  });
  return only(std::move(y));
}

}  // namespace

std::span<const Operator> folding_operators() {
  static constexpr std::array table{Operator{"Col2Im", 18, col_to_im}};
  return table;
}

}  // namespace plumb::reference
