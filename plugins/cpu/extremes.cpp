// ArgMax and ArgMin along contiguous lines, in one pass where the shared form takes three.

#include <algorithm>

#include "plugins/cpu/blocks.h"
#include "plugins/cpu/domains.h"
#include "plugins/cpu/recording.h"
#include "plugins/cpu/threads.h"
#include "plugins/sdk/operands.h"

namespace plumb::cpu {
namespace {

using std::int64_t;

struct Search {
  sdk::Operation extreme;
  bool last;
  int64_t length;
};

// Whether x takes the place of the best so far. A NaN beats every number.
template <bool largest, bool last, class T>
INLINE inline bool beats(T x, T best) {
  if constexpr (last) return (largest ? x >= best : x <= best) | (x != x);
  return (largest ? x > best : x < best) | ((x != x) & (best == best));
}

// The index of the best of item(0), ..., item(count - 1).
template <bool largest, bool last, class Item>
INLINE inline int64_t best_of(int64_t count, Item item) {
  auto best = item(0);
  int64_t found = 0;
  for (int64_t i = 1; i < count; ++i) {
    const auto x = item(i);
    const bool wins = beats<largest, last>(x, best);
    found += (i - found) * wins;
    best = std::array{best, x}[wins];
  }
  return found;
}

// Vector instructions find the best piece of a long line.
template <class T, bool largest, bool last>
void search_lines(const Search& search, const Value& x, const Value& y) {
  const int64_t length = search.length;
  const int64_t piece = length < 128 ? length : length < 4096 ? 64 : 256;
  const T* in = data<T>(x);
  auto* out = data<int64_t>(y);
  share_out(y.size(), x.size(), [&](int64_t first, int64_t end) {
    for (int64_t i = first; i < end; ++i) {
      const T* line = in + i * length;
      const auto extreme_of = [&](int64_t index) {
        T found;
        accumulate_row(search.extreme, x.type, false, std::min(piece, length - index * piece),
                       line + index * piece, &found);
        return found;
      };
      const int64_t start =
          piece == length ? 0
                          : piece * best_of<largest, last>((length - 1) / piece + 1, extreme_of);
      out[i] = start + best_of<largest, last>(std::min(piece, length - start),
                                              [&](int64_t at) { return line[start + at]; });
    }
  });
}

void search_all(const Search& search, const Value& x, const Value& y) {
  visit_domain(x.type, [&]<class T>(T) {
    if (search.extreme == sdk::op_maximum)
      return (search.last ? search_lines<T, true, true> : search_lines<T, true, false>)(search, x,
                                                                                        y);
    (search.last ? search_lines<T, false, true> : search_lines<T, false, false>)(search, x, y);
  });
}

}  // namespace

void arg_extreme(Call& call) {
  const Node& node = call.node;
  const Value& x = call.input(0);
  const std::size_t axis = sdk::axis_in(x.rank(), node.integer("axis"));
  if (x.size() == 0 || sdk::size_between(x.shape, axis + 1) > 1) return sdk::run_shared(call);
  Shape shape = x.shape;
  shape[axis] = 1;
  if (node.integer("keepdims") == 0) shape.erase(shape.begin() + axis);
  const Search search{node.op == "ArgMax" ? sdk::op_maximum : sdk::op_minimum,
                      node.integer_or("select_last_index", 0) != 0, x.shape[axis]};
  call.name_kernel("line_search");
  launch(std::bind_front(search_all, search), sdk::compute(call, x),
         call.output(0, ElementType::i64, shape));
}

}  // namespace plumb::cpu
