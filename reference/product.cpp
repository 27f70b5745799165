#include "reference/product.h"

#include "reference/profile.h"
#include "reference/turning.h"
#include "reference/widening.h"

namespace plumb::reference {
namespace {

using Part = Factor::Part;

// So many rows of the left factor stay in the nearest cache while they meet all panels.
constexpr std::int64_t strip_rows = 8;

template <class T>
struct Scratch {
  alignas(64) std::array<T, block_depth * block_width> panels;
  alignas(64) std::array<T, block_depth * strip_rows> strip;
  alignas(64) std::array<T, block_depth * panel_width> unturned;

  static Scratch& own() {
    thread_local const auto scratch = std::make_unique<Scratch>();
    return *scratch;
  }
};

// Row by row, as the matrix lies in memory. The columns are cut into pieces of `width`, and each
// piece is written as a dense matrix.
template <class T>
void read_rows(const Matrix& m, T* to, std::int64_t width) {
  const auto for_each_run = [first = m.first, rows = m.rows, columns = m.columns, pitch = m.pitch,
                             to, width](auto visit) {
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t column = 0; column < columns; column += width) {
        visit(first + row * pitch + column, std::min(width, columns - column),
              to + column * rows + row * width);
      }
    }
  };
  const auto& [x, part, single] = m.factor;
  visit_reals(x, [&, signs = part == Part::value](auto from) {
    vectorized([=] {
      for_each_run([=](std::int64_t first, std::int64_t count, T* run) {
        independently(count, [=](std::size_t i) {
          const T number = from[first + i];
          run[i] = signs ? number : std::abs(number);
        });
      });
    });
  });
  if ((part == Part::reach || part == Part::bound) && !x.bound.empty()) {
    for_each_run([&](std::int64_t first, std::int64_t count, T* run) {
      for (std::int64_t i = 0; i < count; ++i)
        run[i] = (part == Part::reach ? run[i] : 0) + x.bound[first + i];
    });
  } else if (part == Part::finite || part == Part::subnormal) {
    const double limit = part == Part::finite ? infinity : flush_limit(x.type);
    for_each_run([&](std::int64_t, std::int64_t count, T* run) {
      for (std::int64_t i = 0; i < count; ++i) run[i] = run[i] < limit ? run[i] : 0;
    });
  }
}

// The same for a matrix that may be transposed. It is no deeper than a block.
template <class T>
void read(const Matrix& m, T* to, std::int64_t width) {
  if (!m.transposed) return read_rows(m, to, width);
  T* unturned = Scratch<T>::own().unturned.data();
  for (std::int64_t column = 0; column < m.columns; column += width) {
    const std::int64_t count = std::min(width, m.columns - column);
    read_rows({m.factor, m.first + column * m.pitch, count, m.rows, false, m.pitch}, unturned,
              m.rows);
    turn<T>({unturned, count, m.rows}, to + column * m.rows, width);
  }
}

template <class T>
void multiply_blocks(const Matrix& a, const Matrix& b, MatrixView<double> c) {
  T* panels = panel_memory<T>();
  for (std::int64_t column = 0; column < b.columns; column += block_width) {
    for (std::int64_t k = 0; k < b.rows; k += block_depth) {
      const Matrix block = b.block(k, column, block_depth, block_width);
      read(block, panels, panel_width);
      multiply_by_panels(a.block(0, k, a.rows, block_depth), panels,
                         {c.data + column, c.rows, block.columns, c.pitch});
    }
  }
}

}  // namespace

Reals Factor::all() const {
  Reals numbers = zeros(x.size());
  const std::int64_t count = std::ssize(numbers);
  read_rows({*this, 0, 1, count}, numbers.data(), count);
  return numbers;
}

Matrix Matrix::block(std::int64_t row, std::int64_t column, std::int64_t most_rows,
                     std::int64_t most_columns) const {
  return {factor,
          first + (transposed ? column * pitch + row : row * pitch + column),
          std::min(most_rows, rows - row),
          std::min(most_columns, columns - column),
          transposed,
          pitch};
}

template <class T>
T* panel_memory() {
  return Scratch<T>::own().panels.data();
}

template <class T>
void multiply_by_panels(const Matrix& a, const T* panels, MatrixView<double> c) {
  T* strip = Scratch<T>::own().strip.data();
  for (std::int64_t row = 0; row < a.rows; row += strip_rows) {
    const Matrix rows = a.block(row, 0, strip_rows, a.columns);
    read(rows, strip, a.columns);
    multiply_add(MatrixView<const T>{strip, rows.rows, a.columns}, panels,
                 {c.data + row * c.pitch, rows.rows, c.columns, c.pitch});
  }
}

template float* panel_memory();
template double* panel_memory();
template void multiply_by_panels(const Matrix&, const float*, MatrixView<double>);
template void multiply_by_panels(const Matrix&, const double*, MatrixView<double>);

void multiply_add(const Matrix& a, const Matrix& b, MatrixView<double> c) {
  a.factor.single ? multiply_blocks<float>(a, b, c) : multiply_blocks<double>(a, b, c);
}

PreparedMatrix::PreparedMatrix(const Matrix& b)
    : padded_columns_((b.columns + panel_width - 1) / panel_width * panel_width),
      panels_(zeros(b.rows * padded_columns_)) {
  for (std::int64_t k = 0; k < b.rows; k += block_depth) {
    read(b.block(k, 0, block_depth, b.columns), panels_.data() + k * padded_columns_, panel_width);
  }
}

void PreparedMatrix::multiply_add(MatrixView<const double> a, MatrixView<double> c) const {
  for (std::int64_t k = 0; k < a.columns; k += block_depth) {
    reference::multiply_add(
        MatrixView<const double>{a.data + k, a.rows, std::min(block_depth, a.columns - k), a.pitch},
        panels_.data() + k * padded_columns_, c);
  }
}

}  // namespace plumb::reference
