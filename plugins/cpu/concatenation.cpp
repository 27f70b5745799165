#include <algorithm>

#include "plugins/cpu/layers.h"
#include "plugins/sdk/layouts.h"
#include "plugins/sdk/operands.h"

namespace plumb::cpu {
namespace {

using enum ElementType;

// A concatenation's memory, which holds a row of channels for each pixel.
struct JoinedBuffer : HostBuffer {
  JoinedBuffer(Value storage, std::int64_t room) : memory(std::move(storage)), pitch(room) {
    bytes = static_cast<HostBuffer&>(*memory.buffer).bytes;
  }

  std::shared_ptr<sdk::Buffer> backing() override { return memory.buffer; }

  Value memory;
  std::int64_t pitch;
  std::int64_t channels = 0;  // That are taken.
};

View joined_view(const std::shared_ptr<sdk::Buffer>& buffer, const Shape& shape) {
  const auto& joined = static_cast<const JoinedBuffer&>(*buffer);
  Shape roomy = shape;
  roomy[1] = joined.pitch;
  View view = Value{f32, joined.memory.shape, buffer};
  view.shape = shape;
  view.strides = channels_last(f32, roomy).strides;
  return view;
}

// Channels that are joined to an earlier concatenation's get room for more, as in a vector. So a
// block of DenseNet copies each layer's result about twice, and not once for every later layer.
bool append(Call& call, std::span<const Value> parts, const Shape& shape) {
  const View first = sdk::in_memory(parts[0]);
  std::shared_ptr<sdk::Buffer> buffer = first.value.buffer;
  auto* joined = dynamic_cast<JoinedBuffer*>(buffer.get());
  if (joined == nullptr) return false;
  const std::int64_t pixels = element_count(shape) / shape[1];
  const bool fits = shape[1] <= joined->pitch && first.shape[1] == joined->channels &&
                    pixels * joined->pitch == joined->memory.size() && first.offset == 0 &&
                    sdk::has_strides(first, joined_view(buffer, first.shape).strides);
  if (fits) {
    parts = parts.subspan(1);
  } else {
    const std::int64_t pitch = 2 * shape[1] + 16;
    buffer = std::make_shared<JoinedBuffer>(temporary(f32, {pixels, pitch}), pitch);
    joined = static_cast<JoinedBuffer*>(buffer.get());
  }
  call.name_kernel(fits ? "append_in_place" : "append");
  const View whole = joined_view(buffer, shape);
  for (const Value& part : parts) {
    assign(call, whole.sliced(1, joined->channels, part.shape[1]), part);
    joined->channels += part.shape[1];
  }
  call.outputs[0] = sdk::alias(call, whole);
  return true;
}

}  // namespace

// Row-major parts are copied as fast the shared way.
bool concat(Call& call) {
  if (call.type(0) != f32 || call.inputs.size() > most_operands ||
      std::ranges::none_of(call.inputs, [](const Value* x) { return has_channels_last(*x); }))
    return false;
  std::vector<Value> parts;
  parts.reserve(call.inputs.size());
  for (const Value* part : call.inputs) parts.push_back(*part);
  const std::size_t axis = sdk::axis_in(parts[0].rank(), call.node.integer_or("axis", 1));
  const Layout whole = channels_last(f32, sdk::joined_shape(parts, axis));
  const bool may_grow = axis == 1 && !call.is_graph_output(0);
  if (may_grow && append(call, parts, whole.shape)) return true;
  std::vector<Layout> layouts;
  layouts.reserve(parts.size());
  Arguments arguments;
  for (Value& part : parts) {
    const View memory = arranged(call, part, layouts.emplace_back(channels_last(f32, part.shape)));
    arguments.emplace_back(DNNL_ARG_MULTIPLE_SRC + arguments.size(), address_of(memory));
    part = memory.value;
  }
  const auto describe = [](const std::vector<Layout>& from, const Layout& to, std::size_t along) {
    std::vector<dnnl::memory::desc> sources(from.size());
    std::ranges::transform(from, sources.begin(), described);
    return optimized(dnnl::concat::primitive_desc(engine(), described(to), static_cast<int>(along),
                                                  sources, {}, or_empty));
  };
  Primitive& primitive = prepared(&call, describe, layouts, whole, axis);
  if (!primitive || !may_grow) return run(call, primitive, whole, std::move(arguments));
  const auto buffer = std::make_shared<JoinedBuffer>(temporary(f32, whole.shape), whole.shape[1]);
  buffer->channels = buffer->pitch;
  arguments.emplace_back(DNNL_ARG_DST, buffer->memory);
  call.name_kernel(primitive.name());
  primitive.run(arguments);
  call.outputs[0] = sdk::alias(call, joined_view(buffer, whole.shape));
  return true;
}

}  // namespace plumb::cpu
