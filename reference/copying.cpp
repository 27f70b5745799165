#include "reference/copying.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "reference/indexing.h"
#include "reference/turning.h"
#include "reference/widening.h"

namespace plumb::reference {
namespace {

// Appends what some walks visit, where each of their places is a block of adjacent elements.
template <class From, class T>
struct Walker {
  std::span<const Walk> walks;
  const Integers& slabs;  // The result's elements in one place of each walk.
  T filler;
  std::vector<T>& y;

  static bool is_plain(const Walk& walk) {
    return walk.runs.size() == 1 && walk.runs[0].first != Run::outside;
  }

  // Makes rows of adjacent columns, a cache line of them at a time.
  void turn_last(const From* x, std::int64_t rows) const {
    const auto [first, count, step] = walks.back().runs[0];
    const std::int64_t stride = walks.back().stride;
    const std::int64_t band = std::max<std::int64_t>(16, 2048 / count / 16 * 16);
    for (std::int64_t top = 0; top < rows; top += band) {
      const std::int64_t height = std::min(band, rows - top);
      y.resize(y.size() + height * count);
      turn<From>({x + first * stride + top, count, height, step * stride},
                 &y.back() + 1 - height * count, count);
    }
  }

  void visit(const From* x, std::size_t axis) const {
    const std::int64_t slab = slabs[axis];
    for (const Run& run : walks[axis].runs) {
      if (run.first == Run::outside) {
        y.insert(y.end(), run.count * slab, filler);
        continue;
      }
      const From* from = x + run.first * walks[axis].stride;
      const std::int64_t step = run.step * walks[axis].stride;
      if (axis + 2 == walks.size() && step == 1 && slabs[axis + 1] == 1 && is_plain(walks.back())) {
        turn_last(from, run.count);
      } else if (axis + 1 < walks.size()) {
        for (std::int64_t i = 0; i < run.count; ++i) visit(from + i * step, axis + 1);
      } else if (run.count * slab == 1) {
        y.push_back(*from);
      } else if (step == slab) {
        y.insert(y.end(), from, from + run.count * slab);
      } else if (slab == 1) {
        y.resize(y.size() + run.count);
        T* to = &y.back() + 1 - run.count;
        for (std::int64_t i = 0; i < run.count; ++i) to[i] = from[i * step];
      } else {
        for (std::int64_t i = 0; i < run.count; ++i) {
          y.insert(y.end(), from + i * step, from + i * step + slab);
        }
      }
    }
  }
};

// Whether the walk only joins adjacent blocks of this size into a larger one.
bool continues(const Walk& walk, std::int64_t block) {
  if (walk.runs.size() != 1 || walk.runs[0].first != 0) return false;
  return walk.runs[0].count == 1 || walk.runs[0].step * walk.stride == block;
}

// Makes the inner walk take the outer one's steps too, if all lie evenly apart.
bool merge(const Walk& outer, Walk& inner) {
  if (outer.runs.size() != 1 || inner.runs.size() != 1) return false;
  const Run& slow = outer.runs[0];
  Run& fast = inner.runs[0];
  if (slow.first != 0 || fast.first != 0) return false;
  if (slow.count > 1 && slow.step * outer.stride != fast.count * fast.step * inner.stride) {
    return false;
  }
  fast.count *= slow.count;
  return true;
}

// A slice whose elements are adjacent.
Value stretch_of(const Value& x, std::size_t axis, Run run) {
  Value y{.type = x.type, .shape = x.shape, .verbatim = x.verbatim};
  y.shape[axis] = run.count;
  const std::size_t layer = x.size() / x.shape[axis];
  const std::size_t first = run.first * layer;
  const std::size_t count = run.count * layer;
  const auto copy = [&](const auto& from, auto& to) {
    if (!from.empty()) to.assign(from.begin() + first, from.begin() + first + count);
  };
  copy(x.reals, y.reals);
  copy(x.integers, y.integers);
  copy(x.bound, y.bound);
  if (const float* floats = floats_of(x)) {
    y.reals.assign(floats + first, floats + first + count);
  } else if (x.stored != nullptr) {
    y.reals.resize(count);
    read_numbers(x, first, count, y.reals.data());
  }
  return y;
}

}  // namespace

Integers strides_of(const Shape& shape) {
  Integers strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), std::int64_t{1},
                      std::multiplies());
  return strides;
}

std::vector<Walk> whole_walks(const Shape& shape) {
  const Integers strides = strides_of(shape);
  std::vector<Walk> walks;
  walks.reserve(shape.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    walks.push_back({strides[axis], {{0, shape[axis]}}});
  }
  return walks;
}

Value walked(const Value& x, std::vector<Walk> walks, const Value* filler) {
  Value y{.type = x.type, .verbatim = x.verbatim && (filler == nullptr || filler->verbatim)};
  for (Walk& walk : walks) {
    std::erase_if(walk.runs, [](const Run& run) { return run.count == 0; });
    y.shape.push_back(0);
    for (const Run& run : walk.runs) y.shape.back() += run.count;
  }
  const std::size_t count = size_of_result(y.shape);
  if (count == 0) return y;

  Integers slabs = strides_of(y.shape);
  if (walks.empty()) {
    walks = whole_walks({1});
    slabs = {1};
  }
  while (walks.size() > 1 && continues(walks.back(), slabs[walks.size() - 1])) walks.pop_back();
  for (std::size_t axis = walks.size() - 1; axis-- > 0;) {
    if (!merge(walks[axis], walks[axis + 1])) continue;
    walks.erase(walks.begin() + axis);
    slabs.erase(slabs.begin() + axis);
  }

  const auto copy = [&]<class From, class T>(const From* from, T fill, std::vector<T>& to) {
    to.reserve(count);
    Walker<From, T>{walks, slabs, fill, to}.visit(from, 0);
  };
  if (is_real(x.type)) {
    const double fill = filler == nullptr ? 0 : filler->reals[0];
    y.reals = room_for(count);
    if (floats_of(x) != nullptr) {
      copy(floats_of(x), fill, y.reals);
    } else {
      const Reals wide = doubles_of(x) == nullptr ? numbers_of(x) : Reals();
      copy(wide.empty() ? doubles_of(x) : wide.data(), fill, y.reals);
    }
  } else {
    copy(x.integers.data(), filler == nullptr ? 0 : filler->integers[0], y.integers);
  }
  const double filler_bound = filler == nullptr ? 0 : filler->bound_at(0);
  if (!x.bound.empty()) {
    copy(x.bound.data(), filler_bound, y.bound);
  } else if (filler_bound != 0) {
    copy(Reals(x.size()).data(), filler_bound, y.bound);
  }
  return y;
}

Value transposed(const Value& x, const Shape& view, const Integers& order) {
  std::vector<Walk> whole = whole_walks(view);
  std::vector<Walk> walks;
  walks.reserve(order.size());
  for (const std::int64_t axis : order) walks.push_back(std::move(whole[axis]));
  return walked(x, std::move(walks));
}

Value joined(const std::vector<const Value*>& parts, std::size_t axis) {
  const Value& first = *parts.front();
  Shape shape = first.shape;
  std::int64_t total = 0;
  for (const Value* x : parts) {
    if (x->shape.size() == shape.size() && axis < shape.size()) shape[axis] = x->shape[axis];
    if (x->shape != shape || x->type != first.type || axis >= shape.size()) {
      fail("cannot join {} {} and {} {}", name_of(first.type), to_string(first.shape),
           name_of(x->type), to_string(x->shape));
    }
    total += shape[axis];
  }
  shape[axis] = total;
  Value y = blank(first.type, shape);
  const std::int64_t inner = count_between(shape, axis + 1, shape.size());
  for (std::int64_t to = 0, outer = 0; std::cmp_less(to, y.size()); ++outer) {
    for (const Value* x : parts) {
      const std::int64_t count = x->shape[axis] * inner;
      copy_run(y, to, *x, outer * count, count);
      to += count;
    }
  }
  return y;
}

Value sliced(const Value& x, std::size_t axis, Run run) {
  if (run.step == 1 && run.count > 0 && x.size() > 0 && count_between(x.shape, 0, axis) == 1) {
    return stretch_of(x, axis, run);
  }
  std::vector<Walk> walks = whole_walks(x.shape);
  walks[axis].runs = {run};
  return walked(x, std::move(walks));
}

void check_shape(const Value* operand, std::string_view name, const Shape& shape) {
  if (operand != nullptr && operand->shape != shape) {
    fail("{} must have the shape {}, not {}", name, to_string(shape), to_string(operand->shape));
  }
}

Value blank(ElementType type, Shape shape) {
  Value y = Value::zeros(type, std::move(shape));
  y.verbatim = true;
  return y;
}

const Integers& exact_integers(const Call& call, std::size_t input) {
  call.needs_exact(call.input(input));
  return call.input(input).integers;
}

std::int64_t exact_integer(const Call& call, std::size_t input) {
  const Integers& numbers = exact_integers(call, input);
  if (numbers.size() != 1) fail("input {} must hold one integer", input);
  return numbers[0];
}

const Integers* given_list(const Call& call, std::string_view attribute, std::size_t input) {
  if (call.optional_input(input) != nullptr) return &exact_integers(call, input);
  return call.node.has(attribute) ? &call.node.integers(attribute) : nullptr;
}

std::vector<std::size_t> distinct_axes(const Integers* axes, std::size_t count, std::size_t rank) {
  if (axes != nullptr && axes->size() != count) {
    fail("{} axes are listed, but there are values for {}", axes->size(), count);
  }
  std::vector<std::size_t> distinct;
  distinct.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t axis =
        normalize_axis(axes == nullptr ? static_cast<std::int64_t>(i) : (*axes)[i], rank);
    if (std::ranges::contains(distinct, axis)) fail("axis {} is listed twice", axis);
    distinct.push_back(axis);
  }
  return distinct;
}

std::int64_t count_between(const Shape& shape, std::size_t first, std::size_t last) {
  return element_count(std::span(shape).subspan(first, last - first));
}

}  // namespace plumb::reference
