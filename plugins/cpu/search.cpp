// oneDNN has no primitive for this.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <numeric>

#include "plugins/cpu/memory.h"
#include "plugins/cpu/recording.h"
#include "plugins/cpu/threads.h"
#include "plugins/sdk/shapes.h"

namespace plumb::cpu {
namespace {

// A number that rises as x comes later in the result. NaN counts as the largest, and both zeros
// as equal.
template <class T>
std::uint64_t rank_of(T x, bool largest) {
  constexpr std::uint64_t top_bit = std::uint64_t{1} << 63;
  std::uint64_t rank = 0;
  if constexpr (std::is_floating_point_v<T>) {
    const auto bits = std::bit_cast<std::uint64_t>(static_cast<double>(x) + 0.0);
    rank = std::isnan(x) ? UINT64_MAX : bits >= top_bit ? 0 - bits : bits | top_bit;
  } else {
    rank = static_cast<std::uint64_t>(x) ^ (std::is_signed_v<T> ? top_bit : 0);
  }
  return largest ? ~rank : rank;
}

using Ranked = std::vector<std::pair<std::uint64_t, std::int64_t>>;

// Leaves the first `count`, with the last of them at the back.
void thin_out(Ranked& candidates, std::int64_t count) {
  std::ranges::nth_element(candidates, candidates.begin() + count - 1);
  candidates.resize(count);
}

// A stable radix sort, with a pass for each byte in which the ranks differ.
void sort_by_bytes(Ranked& all) {
  const std::uint64_t least = std::ranges::min(all, {}, &Ranked::value_type::first).first;
  std::uint64_t varying = 0;
  for (auto& [rank, index] : all) varying |= rank -= least;
  const std::size_t count = all.size();
  all.resize(2 * count);
  std::span from = std::span(all).first(count);
  std::span to = std::span(all).last(count);
  while (varying != 0) {
    const int shift = std::countr_zero(varying);
    varying &= ~(std::uint64_t{0xff} << shift);
    std::array<std::size_t, 256> places{};
    for (const auto& [rank, index] : from) ++places[rank >> shift & 0xff];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), std::size_t{0});
    for (const auto& item : from) to[places[item.first >> shift & 0xff]++] = item;
    std::swap(from, to);
  }
  if (from.data() != all.data()) std::ranges::copy(from, all.begin());
  all.resize(count);
}

// The first element from `i` on that may be better than the worst, or else the line's length.
template <class T>
std::int64_t next_better(const sdk::TopK& top, const T* x, std::int64_t i, T worst) {
  constexpr std::int64_t lanes = 16;
  const auto search = [&](auto is_no_better) {
    for (; top.inner == 1 && i + lanes <= top.length; i += lanes) {
      int better = 0;
#pragma omp simd reduction(| : better)
      for (std::int64_t j = 0; j < lanes; ++j) better |= is_no_better(x[i + j], worst) ? 0 : 1;
      if (better != 0) break;
    }
    while (i < top.length && is_no_better(x[i * top.inner], worst)) ++i;
    return i;
  };
  return top.largest ? search(std::less_equal()) : search(std::greater_equal());
}

// Once there are enough candidates, one comparison with the worst rules out most elements.
template <class T>
void select_line(const sdk::TopK& top, const T* x, Ranked& candidates) {
  const std::int64_t stride = top.inner;
  candidates.clear();
  for (std::int64_t i = 0; i < top.count; ++i)
    candidates.emplace_back(rank_of(x[i * stride], top.largest), i);
  if (top.count == top.length && top.count >= 128) return sort_by_bytes(candidates);
  T worst = x[std::ranges::max(candidates).second * stride];
  for (std::int64_t i = top.count; (i = next_better(top, x, i, worst)) < top.length; ++i) {
    candidates.emplace_back(rank_of(x[i * stride], top.largest), i);
    if (std::ssize(candidates) < 2 * top.count + 4) continue;
    thin_out(candidates, top.count);
    worst = x[candidates.back().second * stride];
  }
  thin_out(candidates, top.count);
  std::ranges::sort(candidates);
}

// A few are kept in order as they come.
template <class T>
void select_few(const sdk::TopK& top, const T* x, Ranked& best) {
  best.resize(top.count);
  const auto insert = [&](std::int64_t place, std::int64_t i) {
    const std::uint64_t rank = rank_of(x[i * top.inner], top.largest);
    if (place < i && rank >= best[place].first) return;
    for (; place > 0 && rank < best[place - 1].first; --place) best[place] = best[place - 1];
    best[place] = {rank, i};
  };
  for (std::int64_t i = 0; i < top.count; ++i) insert(i, i);
  for (std::int64_t i = top.count;
       (i = next_better(top, x, i, x[best.back().second * top.inner])) < top.length; ++i)
    insert(top.count - 1, i);
}

template <class T>
void select_top(const sdk::TopK& top, const T* x, T* values, std::int64_t* indices) {
  const std::int64_t lines = top.count == 0 ? 0 : top.outer * top.inner;
  share_out(lines, 4 * lines * top.length, [&](std::int64_t first, std::int64_t end) {
    Ranked candidates;
    candidates.reserve(2 * top.count + 4);
    for (std::int64_t line = first; line < end; ++line) {
      const auto [outer, inner] = std::div(line, top.inner);
      const T* in = x + outer * top.length * top.inner + inner;
      top.count <= 16 ? select_few(top, in, candidates) : select_line(top, in, candidates);
      for (std::int64_t k = 0; k < top.count; ++k) {
        const std::int64_t at = (outer * top.count + k) * top.inner + inner;
        indices[at] = candidates[k].second;
        values[at] = in[indices[at] * top.inner];
      }
    }
  });
}

}  // namespace

void top_k(Call& call) {
  const sdk::TopK top(call);
  call.name_kernel("selection");
  const Value x = as_type(call.input(0), working_type(call.input(0).type));
  const Value& values = call.output(0, call.input(0).type, top.output_shape);
  const Value& indices = call.output(1, ElementType::i64, top.output_shape);
  const auto kernel = [top](const Value& from, const Value& y, const Value& places) {
    visit_type(from.type, [&]<class T>(T) {
      select_top(top, data<T>(from), data<T>(y), data<std::int64_t>(places));
    });
  };
  compute_as(x.type, values, [&](const Value& y) { launch(kernel, x, y, indices); });
}

}  // namespace plumb::cpu
