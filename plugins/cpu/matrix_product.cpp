#include "plugins/cpu/onednn.h"
#include "plugins/sdk/shapes.h"

namespace plumb::cpu {
namespace {

using sdk::MatrixProduct;

void multiply_reals(const Call& call, const MatrixProduct& product, const Value& y) {
  const Value a = as_type(product.a, ElementType::f32);
  const Value b = as_type(product.b, ElementType::f32);
  // oneDNN broadcasts the batch axes of operands of equal rank.
  Shape a_shape{product.rows, product.inner};
  Shape b_shape{product.inner, product.columns};
  Shape y_shape{product.rows, product.columns};
  for (const auto& axis : product.batch.axes) {
    a_shape.insert(a_shape.begin(), axis.a_stride == 0 ? 1 : axis.extent);
    b_shape.insert(b_shape.begin(), axis.b_stride == 0 ? 1 : axis.extent);
    y_shape.insert(y_shape.begin(), axis.extent);
  }
  const auto operand = [](const Value& value, const Shape& shape, MatrixProduct::Strides matrix) {
    Shape strides = plain_layout(value.type, shape).get_strides();
    // A transposed vector has the same layout either way.
    if (shape[shape.size() - 2] > 1 && shape.back() > 1) {
      strides[shape.size() - 2] = matrix.row;
      strides.back() = matrix.column;
    }
    return plain(value, shape, strides);
  };
  const dnnl::memory left = operand(a, a_shape, product.a_strides);
  const dnnl::memory right = operand(b, b_shape, product.b_strides);
  const dnnl::memory result = plain(y, y_shape);
  execute<dnnl::matmul>(call, {engine(), left.get_desc(), right.get_desc(), result.get_desc()},
                        {{DNNL_ARG_SRC, left}, {DNNL_ARG_WEIGHTS, right}, {DNNL_ARG_DST, result}});
}

// oneDNN has no product of wide integers.
template <class T>
void multiply_integers(const MatrixProduct& product, const Value& y) {
  T* out = data<T>(y);
  for (std::int64_t matrix = 0; matrix < element_count(product.batch.shape); ++matrix) {
    const auto [a_matrix, b_matrix] = product.batch.locate(matrix);
    const T* a = data<T>(product.a) + a_matrix * product.rows * product.inner;
    const T* b = data<T>(product.b) + b_matrix * product.inner * product.columns;
    for (std::int64_t m = 0; m < product.rows; ++m, out += product.columns) {
      for (std::int64_t k = 0; k < product.inner; ++k) {
        const T factor = a[m * product.a_strides.row + k * product.a_strides.column];
        for (std::int64_t n = 0; n < product.columns; ++n) {
          out[n] += factor * b[k * product.b_strides.row + n * product.b_strides.column];
        }
      }
    }
  }
}

template <class T>
void scale_and_add(const MatrixProduct& product, T alpha, T beta, const Value& y) {
  if (product.c == nullptr && alpha == 1) return;
  const Value c = product.c == nullptr ? Value{} : as_type(*product.c, y.type);
  T* out = data<T>(y);
  for (std::int64_t m = 0; m < product.rows; ++m) {
    for (std::int64_t n = 0; n < product.columns; ++n, ++out) {
      *out *= alpha;
      if (product.c == nullptr) continue;
      *out += beta * data<T>(c)[m * product.c_strides.row + n * product.c_strides.column];
    }
  }
}

// Signed and unsigned integers wrap to the same bits.
template <class T>
void integer_product(const MatrixProduct& product, const Value& y) {
  multiply_integers<T>(product, y);
  scale_and_add<T>(product, static_cast<std::int64_t>(product.alpha),
                   static_cast<std::int64_t>(product.beta), y);
}

}  // namespace

void matrix_product(Call& call) {
  const MatrixProduct product(call);
  const Value& output = call.output(0, product.a.type, product.output_shape);
  if (output.size() == 0) return;
  compute_as(working_type(output.type), output, [&](const Value& y) {
    if (!is_real(y.type) || product.inner == 0) {
      std::fill_n(data(y), byte_size(y.type, y.shape), std::byte{0});
    }
    if (is_real(y.type)) {
      if (product.inner > 0) multiply_reals(call, product, y);
      scale_and_add(product, product.alpha, product.beta, y);
    } else if (info(y.type).bits == 32) {
      integer_product<std::uint32_t>(product, y);
    } else {
      integer_product<std::uint64_t>(product, y);
    }
  });
}

}  // namespace plumb::cpu
