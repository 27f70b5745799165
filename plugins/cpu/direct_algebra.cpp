// Linear algebra for which oneDNN has no primitive, or one that costs more to call than to run.

#include "plugins/cpu/direct_algebra.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "plugins/common/clones.h"
#include "plugins/cpu/recording.h"
#include "plugins/cpu/threads.h"
#include "plugins/sdk/operands.h"

namespace plumb::cpu {
namespace {

constexpr std::int64_t panel_rows = 4;

// Up to `panel_rows` rows of a product. The right factor is row-major.
struct Panel {
  const void* a;
  sdk::MatrixProduct::Strides a_strides;
  const void* b;
  void* y;
  std::int64_t rows;
  std::int64_t inner;
  std::int64_t columns;
};

// The sums of a tile stay in registers: `count` of type Lanes for each row. Returns the first
// column that is left.
template <class T, class Lanes, std::int64_t rows, std::int64_t count>
INLINE inline std::int64_t multiply_tiles(const Panel& panel, std::int64_t first) {
  constexpr std::int64_t width = count * sizeof(Lanes) / sizeof(T);
  const auto* a = static_cast<const T*>(panel.a);
  for (; first + width <= panel.columns; first += width) {
    std::array<Lanes, rows * count> sums{};
    for (std::int64_t k = 0; k < panel.inner; ++k) {
      const T* b = static_cast<const T*>(panel.b) + k * panel.columns + first;
#pragma GCC unroll 16
      for (std::int64_t i = 0; i < rows * count; ++i) {
        const std::int64_t row = i / count < panel.rows ? i / count : 0;
        Lanes numbers;
        std::memcpy(&numbers, b + i % count * (width / count), sizeof(Lanes));
        sums[i] += a[row * panel.a_strides.row + k * panel.a_strides.column] * numbers;
      }
    }
    const auto done = sums;
    for (std::int64_t row = 0; row < std::min(rows, panel.rows); ++row)
      std::memcpy(static_cast<T*>(panel.y) + row * panel.columns + first, &done[row * count],
                  width * sizeof(T));
  }
  return first;
}

template <class T, std::int64_t rows, std::int64_t... counts>
INLINE inline void multiply_as(const Panel& panel) {
  using Lanes [[gnu::vector_size(32)]] = T;
  constexpr std::int64_t lanes = sizeof(Lanes) / sizeof(T);
  if (panel.columns < lanes) return void(multiply_tiles<T, T, rows, 1>(panel, 0));
  std::int64_t done = 0;
  ((done = multiply_tiles<T, Lanes, rows, counts>(panel, done)), ...);
  // The last vector may overlap the one before.
  while (done < panel.columns)
    done = multiply_tiles<T, Lanes, rows, 1>(panel, std::min(done, panel.columns - lanes));
}

// Signed and unsigned wrap to the same bits.
CLONED void multiply(ElementType type, const Panel& panel) {
  if (type == ElementType::f32) return multiply_as<float, 1, 8, 4>(panel);
  if (type == ElementType::f64) return multiply_as<double, panel_rows, 3>(panel);
  if (type == ElementType::i32 || type == ElementType::u32)
    return multiply_as<std::uint32_t, panel_rows, 3>(panel);
  multiply_as<std::uint64_t, panel_rows, 3>(panel);
}

// Gaussian elimination with partial pivoting, in place.
template <class T>
T eliminate(T* matrix, std::int64_t n) {
  T result = 1;
  for (std::int64_t k = 0; k < n; ++k) {
    T* top = matrix + k * n;
    T* best = top;
    for (T* row = top + n; row < matrix + n * n; row += n) {
      if (std::abs(row[k]) > std::abs(best[k]) || std::isnan(row[k])) best = row;
    }
    if (best != top) std::swap_ranges(top + k, top + n, best + k);
    result *= best == top ? top[k] : -top[k];
    for (T* row = top + n; row < matrix + n * n; row += n) {
      const T factor = top[k] == 0 ? 0 : row[k] / top[k];
#pragma omp simd
      for (std::int64_t i = k + 1; i < n; ++i) row[i] -= factor * top[i];
    }
  }
  return result;
}

template <class T>
void eliminate_all(const Value& matrices, const Value& y) {
  const std::int64_t n = matrices.shape.back();
  T* in = data<T>(matrices);
  T* out = data<T>(y);
  share_out(y.size(), matrices.size() * n, [=](std::int64_t first, std::int64_t end) {
    for (std::int64_t i = first; i < end; ++i) out[i] = eliminate(in + i * n * n, n);
  });
}

}  // namespace

void multiply_directly(const Call& call, const sdk::MatrixProduct& product, const Value& y) {
  const bool transposed = product.b_strides.column != 1;
  const Value b = transposed ? fresh(call, y.type, View(product.b).transposed({1, 0})) : product.b;
  const std::int64_t width = info(y.type).bits / 8;
  const auto kernel = [width, batch = product.batch, strides = product.a_strides,
                       rows = product.rows, inner = product.inner, columns = product.columns](
                          const Value& first_factor, const Value& second_factor, const Value& to) {
    const std::byte* left = data(first_factor);
    const std::byte* right = data(second_factor);
    std::byte* result = data(to);
    const std::int64_t panels = (rows + panel_rows - 1) / panel_rows;
    share_out(to.size() / columns / rows * panels, to.size() * inner / 4,
              [&](std::int64_t first, std::int64_t end) {
                for (std::int64_t i = first; i < end; ++i) {
                  const auto [a_matrix, b_matrix] = batch.locate(i / panels);
                  const std::int64_t row = i % panels * panel_rows;
                  multiply(to.type, {left + (a_matrix * rows * inner + row * strides.row) * width,
                                     strides, right + b_matrix * inner * columns * width,
                                     result + (i / panels * rows + row) * columns * width,
                                     std::min(panel_rows, rows - row), inner, columns});
                }
              });
  };
  launch(kernel, product.a, b, y);
}

void determinant(Call& call) {
  const Value& x = call.input(0);
  sdk::expect_rank(x, 2);
  const Shape batch(x.shape.begin(), x.shape.end() - 2);
  const Value matrices = fresh(call, working_type(x.type), x)
                             .reshaped({element_count(batch), x.shape.back(), x.shape.back()});
  call.name_kernel("elimination");
  compute_as(matrices.type, call.output(0, x.type, batch), [&](const Value& y) {
    launch(y.type == ElementType::f64 ? eliminate_all<double> : eliminate_all<float>, matrices, y);
  });
}

}  // namespace plumb::cpu
