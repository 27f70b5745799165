#pragma once

// Matrix products that widen their factors block by block.

#include "reference/gemm/gemm.h"
#include "reference/value.h"

namespace plumb::reference {

// What one pass of a sum of products sees of an operand, which need not be widened.
struct Factor {
  enum class Part : std::uint8_t {
    value,
    magnitude,
    bound,      // Of an operand that has bounds.
    reach,      // The magnitude plus the bound.
    finite,     // The magnitude where that is finite, and otherwise zero.
    subnormal,  // The magnitude where that may be read as zero, and otherwise zero.
  };

  const Value& x;
  Part part = Part::value;
  bool single = false;  // Whether the products may be taken and summed in f32.

  [[nodiscard]] Reals all() const;
};

// Some of a factor's elements as a matrix.
struct Matrix {
  Factor factor;
  std::int64_t first;
  std::int64_t rows;
  std::int64_t columns;
  bool transposed = false;  // Then it lies column by column.
  std::int64_t pitch = transposed ? rows : columns;

  [[nodiscard]] Matrix block(std::int64_t row, std::int64_t column, std::int64_t most_rows,
                             std::int64_t most_columns) const;
};

// A block of the right factor has at most this size, and then fills half of a core's cache. The
// depth also fixes the order of summation, so it does not follow the processor.
inline constexpr std::int64_t block_depth = 256;
inline constexpr std::int64_t block_width = 5 * panel_width;

// This thread's room for the panels of one block.
template <class T>
T* panel_memory();

// c += a b, where b is one block.
template <class T>
void multiply_by_panels(const Matrix& a, const T* panels, MatrixView<double> c);

// c += a b
void multiply_add(const Matrix& a, const Matrix& b, MatrixView<double> c);

// A right factor that serves many products, and is cut into blocks of panels once.
class PreparedMatrix {
 public:
  PreparedMatrix() = default;
  explicit PreparedMatrix(const Matrix& b);

  [[nodiscard]] bool empty() const { return panels_.empty(); }

  // c += a b
  void multiply_add(MatrixView<const double> a, MatrixView<double> c) const;

 private:
  std::int64_t padded_columns_ = 0;
  Reals panels_;
};

}  // namespace plumb::reference
