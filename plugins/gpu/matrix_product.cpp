#include "plugins/gpu/product.h"

namespace plumb::gpu {

void matrix_product(Call& call) {
  const sdk::MatrixProduct product(call);
  const sdk::Epilogue epilogue = product.absorb_followers(call);
  const Value& y = call.output(0, product.a.type, product.output_shape);
  if (y.size() == 0) return;

  const MatrixParameters parameters{pack(product.batch),
                                    to_int(product.a_strides.row),
                                    to_int(product.a_strides.column),
                                    to_int(product.b_strides.row),
                                    to_int(product.b_strides.column),
                                    to_int(product.c_strides.row),
                                    to_int(product.c_strides.column),
                                    product.alpha,
                                    product.beta};
  std::string defines = define_type(y.type) + " -DSUM=float -DSCALE=float";
  if (y.type == ElementType::f64) defines = define_type(y.type) + " -DSUM=double -DSCALE=double";
  if (!epilogue.is_empty()) defines += " -DEPILOGUE";
  if (!is_real(y.type)) {
    defines = info(y.type).bits == 32 ? "-DT=u32 -DSUM=uint -DSCALE=long"
                                      : "-DT=u64 -DSUM=ulong -DSCALE=long";
  }
  // Matrices that all meet the same B are one tall matrix.
  const std::int64_t count = element_count(product.batch.shape);
  const std::int64_t stacked = product.b.rank() <= 2 ? count : 1;
  const Activation activation = pack(epilogue);
  const Product work{
      "matrix_product",
      {.files = {"common/broadcast.cl", "common/epilogue.cl", "common/window.cl",
                 "matrix/matrix_product.cl"},
       .defines = defines},
      {to_int(product.rows * stacked), to_int(product.inner), to_int(product.columns)},
      count / stacked,
      {parameters, product.a, product.b, product.c, y, activation, epilogue.scale, epilogue.shift,
       epilogue.residual}};
  if (!has_tensor_cores_for(call, y.type)) return launch_tiled(call, work);

  // B's rows are the channels of a window of one tap.
  sdk::Window window{.rank = 1};
  window.axes.back() = {.input = (product.columns - 1) * product.b_strides.column + 1,
                        .output = product.columns,
                        .stride = product.b_strides.column};
  launch_on_tensor_cores(call, work,
                         {"matrix/tensor.cl", product.a, window, product.inner,
                          product.b_strides.row, 0, product.columns, product.batch.shape});
}

}  // namespace plumb::gpu
