#include "plugins/cpu/primitive.h"

#include <oneapi/dnnl/dnnl_debug.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "plugins/cpu/blocks.h"
#include "plugins/cpu/recording.h"
#include "plugins/cpu/threads.h"
#include "plugins/cpu/transfers.h"
#include "plugins/sdk/layouts.h"

namespace plumb::cpu {
namespace {

using enum ElementType;

constexpr int scales_role = DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC;

// A copy to a dense target from a dense source whose axes are in another order, as a view of it.
std::optional<Layout> transposition(const sdk::Formula& formula) {
  if (formula.code.size() != 2) return std::nullopt;
  const sdk::Instruction& from = formula.code[0];
  const sdk::Instruction& to = formula.code[1];
  if (from.operation != sdk::op_load || to.operation != sdk::op_store || from.type != to.type)
    return std::nullopt;
  Layout layout{from.type, {}};
  const bool gathers = to.walk.axes.size() == 1;
  const auto& dense = (gathers ? to : from).walk.axes;
  const auto& axes = (gathers ? from : to).walk.axes;
  if (dense.size() != 1 || dense[0].stride != 1 || axes.size() < 2 || axes.size() >= DNNL_MAX_NDIMS)
    return std::nullopt;
  const auto unit = std::ranges::find(axes, 1, &sdk::Walk::Axis::stride);
  if (unit == axes.end()) return std::nullopt;
  // Its kernels are slow at interleaving a few rows, and move narrow elements one at a time.
  const auto [shorter, longer] = std::minmax(unit->extent, axes[0].extent);
  if (unit != axes.begin() &&
      ((shorter <= 4 && longer >= 8) || (width_of(from.type) <= 2 && shorter >= square_bytes)))
    return std::nullopt;
  for (std::int64_t stride = 1; stride < formula.count;) {
    const auto next = std::ranges::find(axes, stride, &sdk::Walk::Axis::stride);
    if (next == axes.end()) return std::nullopt;
    stride *= next->extent;
  }
  for (const auto& [extent, stride] : axes | std::views::reverse) {
    layout.shape.push_back(extent);
    layout.strides.push_back(stride);
  }
  return layout;
}

// Elements are only moved, so any type of their width will do.
Descriptor describe_transposition(Layout layout, bool gathers) {
  const std::int64_t width = width_of(layout.type);
  if (width == 8) {
    for (std::int64_t& stride : layout.strides) stride *= 2;
    layout.shape.push_back(2);
    layout.strides.push_back(1);
  }
  if (layout.type != f32) layout.type = width == 1 ? u8 : width == 2 ? bf16 : i32;
  const dnnl::memory::desc strided = described(layout);
  const dnnl::memory::desc dense = described({layout.type, layout.shape});
  const dnnl::reorder::primitive_desc descriptor(engine(), gathers ? strided : dense, engine(),
                                                 gathers ? dense : strided, {}, or_empty);
  // Its "simple" reorders are scalar loops, and take 16-bit numbers through f32.
  const bool simple = descriptor && std::string_view(descriptor.impl_info_str()).contains("simple");
  return simple ? Descriptor() : optimized(descriptor);
}

// A reorder does not describe its scales. It reads no more of them than it has rows of weights.
dnnl::memory::desc scales_layout(const Descriptor& descriptor) {
  return described({f32, {element_count(descriptor.src_desc(0).get_dims())}});
}

}  // namespace

const dnnl::engine& engine() {
  static const dnnl::engine processor = [] {
    // A model keeps its own primitives. oneDNN's 1,024 would take more memory than all the rest.
    dnnl::set_primitive_cache_capacity(128);
    return dnnl::engine(dnnl::engine::kind::cpu, 0);
  }();
  return processor;
}

dnnl::memory::data_type data_type(ElementType type) {
  switch (type) {
    case f32: return dnnl::memory::data_type::f32;
    case f16: return dnnl::memory::data_type::f16;
    case bf16: return dnnl::memory::data_type::bf16;
    case i32: return dnnl::memory::data_type::s32;
    case i8: return dnnl::memory::data_type::s8;
    case u8: return dnnl::memory::data_type::u8;
    default: fail("oneDNN is not used for {}", name_of(type));
  }
}

dnnl::memory::desc described(const Layout& layout) {
  return {layout.shape, data_type(layout.type), layout.strides};
}

dnnl::memory::desc any_layout(ElementType type, const Shape& shape) {
  return {shape, data_type(type), dnnl::memory::format_tag::any};
}

Descriptor optimized(const Descriptor& descriptor) {
  const bool good = descriptor && !std::string_view(descriptor.impl_info_str()).contains("ref");
  return good ? descriptor : Descriptor();
}

Primitive::Primitive(const Descriptor& descriptor) : descriptor_(descriptor) {
  if (!descriptor) return;
  primitive_ = dnnl::primitive(descriptor.get());
  name_ = text("{}:{}", dnnl_prim_kind2str(dnnl::convert_to_c(descriptor.get_kind())),
               descriptor.impl_info_str());
  is_slight_ = omp_get_max_threads() == 1;
}

Primitive made(const std::function<Descriptor()>& describe) {
  const Descriptor descriptor = describe();
  // Sizes do not tell the work of products, so their callers decide.
  using enum dnnl::primitive::kind;
  if (!descriptor || omp_get_max_threads() == 1 ||
      std::ranges::contains(std::array{convolution, matmul, rnn}, descriptor.get_kind()))
    return Primitive(descriptor);
  const std::size_t bytes = descriptor.src_desc(0).get_size() + descriptor.dst_desc(0).get_size();
  const ThreadsFor threads(static_cast<std::int64_t>(bytes / 4));
  return Primitive(omp_get_max_threads() == 1 ? describe() : descriptor);
}

void Primitive::run(const Arguments& arguments) {
  if (Recording::active() == nullptr) return execute(arguments);
  // A copy with memories of its own, which then keep their addresses.
  Primitive own = *this;
  own.memories_.clear();
  own.bound_.clear();
  launch([primitive = std::move(own)](const Arguments& kept) mutable { primitive.execute(kept); },
         arguments);
}

void Primitive::execute(const Arguments& arguments) {
  thread_local dnnl::stream stream(engine());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const int role = arguments[i].first;
    void* address = arguments[i].second.get();
    if (i == bound_.size()) {
      const dnnl::memory::desc layout = role == scales_role
                                            ? scales_layout(descriptor_)
                                            : descriptor_.query_md(dnnl::query::exec_arg_md, role);
      memories_.emplace_back(address, dnnl::memory(layout, engine(), address));
      bound_.push_back({role, memories_.back().second.get()});
    } else if (std::exchange(memories_[i].first, address) != address) {
      memories_[i].second.set_data_handle(address);
    }
  }
  const ThreadsFor threads(is_slight_ ? 0 : least_for_threads);
  const dnnl_status_t status = dnnl_primitive_execute(
      primitive_.get(), stream.get(), static_cast<int>(bound_.size()), bound_.data());
  dnnl::error::wrap_c_api(status, "oneDNN could not run a primitive");
  stream.wait();
}

std::list<KeptPrimitive>& kept_primitives(const Call* call) {
  using List = std::list<KeptPrimitive>;
  thread_local List own;
  if (call == nullptr || call->memo == nullptr) return own;
  return call->memo->has_value() ? std::any_cast<List&>(*call->memo) : call->memo->emplace<List>();
}

Value packed(const Call& call, const View& weights, bool constant, const dnnl::memory::desc& layout,
             const Value& scales, int scaled_axes) {
  const auto describe = [](const Layout& from, const dnnl::memory::desc& to, int mask) {
    dnnl::primitive_attr attributes;
    if (mask != 0) attributes.set_scales_mask(DNNL_ARG_SRC, mask);
    return dnnl::reorder::primitive_desc(engine(), described(from), engine(), to, attributes);
  };
  const std::size_t bytes = layout.get_size();
  Value result = constant ? lasting(bytes) : temporary(u8, {static_cast<std::int64_t>(bytes)});
  Arguments arguments{{DNNL_ARG_FROM, address_of(weights)}, {DNNL_ARG_TO, result}};
  if (scales.buffer) arguments.emplace_back(scales_role, scales);
  prepared(constant ? nullptr : &call, describe, Layout(weights), layout,
           scales.buffer ? scaled_axes : 0)
      .run(arguments);
  return result;
}

const std::string& evaluate(const Call* call, const sdk::Formula& formula) {
  if (const std::optional<Layout> layout = transposition(formula)) {
    const auto address = [&](const sdk::Instruction& it) {
      return Address(formula.operands[it.operand], it.walk.offset);
    };
    const Arguments arguments{{DNNL_ARG_FROM, address(formula.code[0])},
                              {DNNL_ARG_TO, address(formula.code[1])}};
    const auto describe = [](const Layout& x, bool gathers) {
      return describe_transposition(x, gathers);
    };
    if (Primitive& reorder =
            prepared(call, describe, *layout, formula.code[1].walk.axes.size() == 1)) {
      reorder.run(arguments);
      return reorder.name();
    }
  }
  interpret(formula);
  static const std::string name = "formula";
  return name;
}

}  // namespace plumb::cpu
