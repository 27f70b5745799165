#include <algorithm>

#include "plugins/cpu/direct_algebra.h"
#include "plugins/cpu/post_ops.h"
#include "plugins/cpu/threads.h"
#include "plugins/sdk/layouts.h"

namespace plumb::cpu {
namespace {

using enum ElementType;
using sdk::MatrixProduct;

// A constant right factor, in the layout that the primitive last asked for.
struct PackedFactor {
  Descriptor wanted_by;
  Value weights;
};

// Whether oneDNN's kernels take the view: its matrices transposed, or its heads as Attention has
// them.
bool is_known_order(const View& view) {
  const std::size_t rank = view.shape.size();
  const auto has_order = [&](const Integers& order) {
    return order.size() == rank && sdk::has_strides(view, sdk::strides_in_order(view.shape, order));
  };
  return std::ranges::min(std::span(view.shape).subspan(rank > 2 ? 1 : 0)) > 1 &&
         (has_order({1, 0}) || has_order({0, 2, 1}) || has_order({0, 1, 3, 2}) ||
          has_order({0, 2, 1, 3}) || has_order({0, 3, 1, 2}));
}

// The factors in f32 and of equal rank, which oneDNN needs to broadcast their batch axes.
struct Factors {
  explicit Factors(const MatrixProduct& product) : a(as_type(product.a, f32)), b(product.b) {
    Shape a_shape{product.rows, product.inner};
    Shape b_shape{product.inner, product.columns};
    y = {product.rows, product.columns};
    if (product.b.rank() <= 2 && product.a.rank() > 2) {
      // With one right factor for all, the batch is more rows.
      a_shape[0] = y[0] = product.a.size() / product.inner;
    } else if (product.b.rank() > 2 && product.b.rank() <= 4 &&
               product.a.rank() == product.b.rank() &&
               std::equal(a.shape.begin(), a.shape.end() - 2, b.shape.begin())) {
      a_shape = a.shape;
      b_shape = b.shape;
      y = product.output_shape;
    } else if (product.b.rank() > 2) {
      for (const auto& axis : product.batch.axes) {
        a_shape.insert(a_shape.begin(), axis.a_stride == 0 ? 1 : axis.extent);
        b_shape.insert(b_shape.begin(), axis.b_stride == 0 ? 1 : axis.extent);
        y.insert(y.begin(), axis.extent);
      }
    }
    arrange(a, std::move(a_shape), product.a_strides);
    arrange(b, std::move(b_shape), product.b_strides);
  }

  static void arrange(View& factor, Shape shape, MatrixProduct::Strides matrix) {
    factor.strides = sdk::row_major_strides(shape);
    // A transposed vector has the same layout either way.
    if (shape[shape.size() - 2] > 1 && shape.back() > 1) {
      factor.strides[shape.size() - 2] = matrix.row;
      factor.strides.back() = matrix.column;
    }
    factor.shape = std::move(shape);
    if (factor.value.type != f32 || factor.value.buffer->view() == nullptr) return;
    if (View stored = sdk::in_memory(factor); is_known_order(stored)) {
      // oneDNN reads the stride of a batch of one too.
      if (stored.shape[0] == 1) stored.strides[0] = element_count(stored.shape);
      factor = std::move(stored);
    }
  }

  View a;
  View b;  // Still of its own type.
  Shape y;
};

bool has_plain_bias(const MatrixProduct& product) {
  return product.c == nullptr ||
         (product.beta == 1 && product.c_strides.row == 0 && product.c->size() == product.columns);
}

Descriptor describe(const Layout& a, const Layout& b, const Shape& y, bool packs, bool has_bias,
                    const PostOps& post_ops) {
  Shape bias(y.size(), 1);
  bias.back() = y.back();
  const dnnl::matmul::primitive_desc descriptor(
      engine(), described(a), packs ? any_layout(f32, b.shape) : described(b),
      has_bias ? described({f32, bias}) : dnnl::memory::desc(), described({f32, y}),
      post_ops.attributes({f32, y}, y.size() - 1), or_empty);
  return has_bias || post_ops != PostOps() ? optimized(descriptor) : Descriptor(descriptor);
}

View widened(View factor) {
  factor.value = as_type(factor.value, f32);
  return factor;
}

Address packed_factor(const Call& call, const View& b, const Descriptor& descriptor) {
  const auto* known = std::any_cast<PackedFactor>(&call.state);
  if (known == nullptr || known->wanted_by != descriptor) {
    const dnnl::memory::desc layout = descriptor.weights_desc(0);
    PackedFactor factor{descriptor};
    if (known != nullptr && known->wanted_by.weights_desc(0) == layout) {
      factor.weights = known->weights;
    } else if (b.value.type != f32 || described(Layout(b)) != layout) {
      factor.weights = packed(call, widened(b), true, layout);
    }
    known = &call.state.emplace<PackedFactor>(std::move(factor));
  }
  return known->weights.buffer ? Address(known->weights) : address_of(b);
}

// Returns whether C and the epilogue are dealt with too.
bool multiply_reals(const Call& call, const MatrixProduct& product, const sdk::Epilogue& epilogue,
                    const Value& y) {
  const Factors factors(product);
  const bool packs = product.b.constant && product.b.rank() <= 2;
  const auto primitive_for = [&](bool has_bias, const PostOps& post_ops) {
    const ThreadsFor threads(
        work_of_products(static_cast<double>(y.size()) * static_cast<double>(product.inner),
                         product.a.size() + product.b.size() + y.size()));
    return &prepared(
        &call, [](const auto&... parts) { return describe(parts...); }, Layout(factors.a),
        Layout(f32, factors.b.shape, factors.b.strides), factors.y, packs, has_bias, post_ops);
  };
  PostOps post_ops(epilogue);
  const Value* bias = product.c;
  if (bias == nullptr && post_ops.shifts && !post_ops.scales) {
    bias = &epilogue.shift;
    post_ops.shifts = false;
  }
  Primitive* primitive = nullptr;
  if (product.alpha == 1 && has_plain_bias(product) && post_ops.is_possible())
    primitive = primitive_for(bias != nullptr, post_ops);
  const bool finishes = primitive != nullptr && *primitive;
  if (!finishes) {
    bias = nullptr;
    post_ops = {};
    primitive = primitive_for(false, post_ops);
    if (!*primitive)
      fail("oneDNN has no product of {} and {}", to_string(product.a.shape),
           to_string(product.b.shape));
  }
  const View b = packs ? factors.b : widened(factors.b);
  const Value shift = bias == nullptr ? Value{} : as_type(*bias, f32);
  const Value residual =
      post_ops.residual == PostOps::Residual::none ? Value{} : as_type(epilogue.residual, f32);
  Arguments arguments{
      {DNNL_ARG_SRC, address_of(factors.a)},
      {DNNL_ARG_WEIGHTS, packs ? packed_factor(call, b, primitive->descriptor()) : address_of(b)},
      {DNNL_ARG_DST, y}};
  if (shift.buffer) arguments.emplace_back(DNNL_ARG_BIAS, shift);
  post_ops.add_operands(epilogue, residual.buffer ? std::optional<Address>(residual) : std::nullopt,
                        arguments);
  call.name_kernel(primitive->descriptor().impl_info_str());
  primitive->run(arguments);
  return finishes;
}

// A row times a small matrix, as in a recurrent step, is done in less time than a primitive takes
// to start.
bool is_slight(const MatrixProduct& product) {
  return product.a.type == f32 && product.a.size() == product.inner && product.columns >= 8 &&
         product.b.size() <= 16384 && product.b_strides.column == 1 &&
         product.b.buffer->view() == nullptr;
}

sdk::Expression scaled(const sdk::Expression& x, float factor) {
  if (factor == 1) return x;
  return is_real(x.domain()) ? x * factor : x * static_cast<std::int64_t>(factor);
}

}  // namespace

void matrix_product(Call& call) {
  const MatrixProduct product(call);
  const sdk::Epilogue epilogue = product.absorb_followers(call);
  const Value& output = call.output(0, product.a.type, product.output_shape);
  if (output.size() == 0) return;
  const ElementType type = working_type(output.type);
  const Value y = output.type == type ? output : temporary(type, output.shape);
  bool finished = product.c == nullptr && product.alpha == 1 && epilogue.is_empty();
  if (product.inner == 0) {
    assign(call, y, 0);
  } else if (type == f32 && !(finished && is_slight(product))) {
    finished |= multiply_reals(call, product, epilogue, y);
  } else {
    call.name_kernel("direct_product");
    multiply_directly(call, product, y);
  }
  if (!finished) {
    const sdk::Expression sum = scaled(y, product.alpha);
    assign(call, output,
           epilogue.applied_to(
               call, product.c == nullptr ? sum : sum + scaled(*product.c, product.beta)));
  } else if (output.type != type) {
    convert(y, output);
  }
}

}  // namespace plumb::cpu
