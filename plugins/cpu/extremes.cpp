// ArgMax and ArgMin along contiguous lines, in one pass where the shared form takes three.

#include <algorithm>
#include <bit>
#include <cmath>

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

// The index of the extreme, or of a NaN if there is any. No branch depends on other data.
template <bool largest, class T>
INLINE inline int64_t best_of(const T* x, int64_t count, bool last) {
  T best = x[0];
  bool has_nan = false;
  for (int64_t i = 0; i < count; ++i) {
    best = largest ? std::max(best, x[i]) : std::min(best, x[i]);
    has_nan |= std::isnan(x[i]);
  }
  // Bit i tells whether element i qualifies.
  std::uint64_t hits = 0;
  if (has_nan) {
    for (int64_t i = count; i-- > 0;) hits = 2 * hits + (std::isnan(x[i]) ? 1 : 0);
  } else {
    for (int64_t i = count; i-- > 0;)
      hits = 2 * hits + ((largest ? x[i] >= best : x[i] <= best) ? 1 : 0);
  }
  return last ? std::bit_width(hits) - 1 : std::countr_zero(hits);
}

// Vector instructions find the best piece of a long line.
template <bool largest, class T>
int64_t search_line(const Search& search, ElementType type, const T* x, int64_t length) {
  constexpr int64_t most = 64;
  if (length <= most) return best_of<largest>(x, length, search.last);
  const int64_t piece = ((length - 1) / most / most + 1) * most;
  std::array<T, most> extremes;
  int64_t count = 0;
  for (int64_t start = 0; start < length; start += piece) {
    accumulate_row(search.extreme, type, false, std::min(piece, length - start), x + start,
                   &extremes[count++]);
  }
  const int64_t start = piece * best_of<largest>(extremes.data(), count, search.last);
  return start + search_line<largest>(search, type, x + start, std::min(piece, length - start));
}

template <class T, bool largest>
void search_lines(const Search& search, const Value& x, const Value& y) {
  const T* in = data<T>(x);
  auto* out = data<int64_t>(y);
  share_out(y.size(), x.size(), [&](int64_t first, int64_t end) {
    for (int64_t i = first; i < end; ++i)
      out[i] = search_line<largest>(search, x.type, in + i * search.length, search.length);
  });
}

void search_all(const Search& search, const Value& x, const Value& y) {
  visit_domain(x.type, [&]<class T>(T) {
    (search.extreme == sdk::op_maximum ? search_lines<T, true> : search_lines<T, false>)(search, x,
                                                                                         y);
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
