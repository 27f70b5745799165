#pragma once

// Loops that the compiler vectorises once for each instruction set. Contraction is off, and every
// fused product and order of summation is spelled out, so all of them give the same bits.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "reference/gemm/gemm.h"

namespace plumb::reference {

template <class Work>
[[gnu::target("avx512f,avx512dq,avx512bw,avx512vl,fma"), gnu::flatten]] auto with_avx512(
    const Work& work) {
  const Work own = work;
  return own();
}

template <class Work>
[[gnu::target("avx2,fma"), gnu::flatten]] auto with_avx2(const Work& work) {
  const Work own = work;
  return own();
}

// Few processors come here, so it is compiled for size, which takes the least time.
template <class Work>
[[gnu::cold, gnu::noinline]] auto with_baseline(const Work& work) {
  return work();
}

// Runs the work with the instruction set that the loader chose for the matrix product. It should
// capture by value: a loop that reads through a reference under a condition stays scalar.
template <class Work>
auto vectorized(const Work& work) {
  if (vector_bytes == 64) return with_avx512(work);
  return vector_bytes == 32 ? with_avx2(work) : with_baseline(work);
}

// No step may read what another writes.
template <class Step>
void independently(std::size_t count, Step step) {
#pragma GCC ivdep
  for (std::size_t i = 0; i < count; ++i) step(i);
}

template <class Step>
void in_lanes(std::size_t count, const Step& step) {
  vectorized([count, &step] { independently(count, step); });
}

// Tests every i, even after one that passes.
template <class Test>
bool any_lane(std::size_t count, const Test& given) {
  return vectorized([count, &given] {
    const Test test = given;
    std::uint64_t passed = 0;
    for (std::size_t i = 0; i < count; ++i) passed |= test(i) ? ~std::uint64_t{0} : 0;
    return passed != 0;
  });
}

// Folds `given(i)`, an array of numbers, over i. Each of 16 lanes takes every 16th term, and the
// lanes are then joined pairwise.
template <std::size_t N, class Term, class Join>
std::array<double, N> fold_lanes(std::size_t count, double start, const Term& given, Join join) {
  return vectorized([=, &given] {
    const Term term = given;
    constexpr std::size_t width = 16;
    std::array<double, N> result;
    result.fill(start);
    const std::size_t whole = count / width * width;
    if (whole > 0) {
      std::array<std::array<double, width>, N> lanes;
      for (auto& own : lanes) own.fill(start);
      for (std::size_t first = 0; first < whole; first += width) {
        // A half is one vector, which can then stay in a register.
#pragma GCC unroll 2
        for (std::size_t half = 0; half < width; half += width / 2) {
          independently(width / 2, [&](std::size_t i) {
            const std::size_t lane = half + i;
            const std::array<double, N> terms = term(first + lane);
#pragma GCC unroll 8
            for (std::size_t k = 0; k < N; ++k) lanes[k][lane] = join(lanes[k][lane], terms[k]);
          });
        }
      }
#pragma GCC unroll 8
      for (std::size_t k = 0; k < N; ++k) {
        auto& own = lanes[k];
        independently(8, [&](std::size_t i) { own[i] = join(own[i], own[i + 8]); });
        independently(4, [&](std::size_t i) { own[i] = join(own[i], own[i + 4]); });
        result[k] = join(join(own[0], own[2]), join(own[1], own[3]));
      }
    }
#pragma GCC novector
    for (std::size_t i = whole; i < count; ++i) {
      const std::array<double, N> terms = term(i);
#pragma GCC unroll 8
      for (std::size_t k = 0; k < N; ++k) result[k] = join(result[k], terms[k]);
    }
    return result;
  });
}

template <std::size_t N, class Term>
std::array<double, N> sum_lanes(std::size_t count, const Term& term) {
  return fold_lanes<N>(count, 0, term, [](double a, double b) { return a + b; });
}

// A NaN is passed over.
template <std::size_t N, class Term>
std::array<double, N> max_lanes(std::size_t count, const Term& term) {
  return fold_lanes<N>(count, -__builtin_inf(), term,
                       [](double a, double b) { return b > a ? b : a; });
}

}  // namespace plumb::reference
