#include "plugins/cpu/onednn.h"

namespace plumb::cpu {

const dnnl::engine& engine() {
  static const dnnl::engine processor(dnnl::engine::kind::cpu, 0);
  return processor;
}

dnnl::memory::data_type data_type(ElementType type) {
  switch (type) {
    case ElementType::f32: return dnnl::memory::data_type::f32;
    case ElementType::f16: return dnnl::memory::data_type::f16;
    case ElementType::bf16: return dnnl::memory::data_type::bf16;
    default: fail("oneDNN is not used for {}", name_of(type));
  }
}

dnnl::memory::desc plain_layout(ElementType type, const Shape& shape, Shape strides) {
  if (strides.empty()) {
    for (std::size_t i = 1; i <= shape.size(); ++i) {
      strides.push_back(element_count(std::span(shape).subspan(i)));
    }
  }
  return {shape, data_type(type), strides};
}

dnnl::memory plain(const Value& value, const Shape& shape, Shape strides) {
  return {plain_layout(value.type, shape, std::move(strides)), engine(), data(value)};
}

void execute(const dnnl::primitive& primitive, const Arguments& arguments) {
  thread_local dnnl::stream stream(engine());
  primitive.execute(stream, arguments);
  stream.wait();
}

void reorder(const dnnl::memory& from, const dnnl::memory& to) {
  execute(dnnl::reorder(from, to), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
}

dnnl::memory in_layout(const dnnl::memory& memory, const dnnl::memory::desc& layout) {
  if (memory.get_desc() == layout) return memory;
  dnnl::memory result(layout, engine());
  reorder(memory, result);
  return result;
}

}  // namespace plumb::cpu
