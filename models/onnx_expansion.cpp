// A few functions that each call the next twice stand for more nodes than any memory holds.

#include "models/error.h"
#include "models/limits.h"
#include "models/onnx_file.h"

namespace plumb {
namespace {

struct Size {
  std::int64_t nodes = 0;
  std::int64_t nesting = 0;
};

class Measure {
 public:
  explicit Measure(const onnx::ModelProto& proto) {
    for (const auto& function : proto.functions()) {
      const Key key{canonical_domain(function.domain()), function.name(), function.overload()};
      if (!functions_.try_emplace(key, &function).second) {
        fail("the function {} is defined twice", function.name());
      }
    }
  }

  Size of(const google::protobuf::RepeatedPtrField<onnx::NodeProto>& nodes, std::int64_t depth) {
    limits::check_nesting(depth);
    Size size{nodes.size()};
    const auto add = [&](const Size& inner) {
      limits::check_nodes(size.nodes += inner.nodes);
      size.nesting = std::max(size.nesting, inner.nesting + 1);
    };
    for (const auto& node : nodes) {
      for (const auto& attribute : node.attribute()) {
        if (attribute.has_g()) add(of(attribute.g().node(), depth + 1));
      }
      const auto callee =
          functions_.find({canonical_domain(node.domain()), node.op_type(), node.overload()});
      if (callee != functions_.end()) add(of(*callee->second, depth + 1));
    }
    limits::check_nesting(depth + size.nesting);
    return size;
  }

  Size of(const onnx::FunctionProto& function, std::int64_t depth) {
    const auto [entry, fresh] = sizes_.try_emplace(&function);
    std::optional<Size>& size = entry->second;
    if (fresh) size = of(function.node(), depth);
    if (!size) fail("the function {} calls itself", function.name());
    return *size;
  }

 private:
  using Key = std::tuple<std::string, std::string, std::string>;

  std::map<Key, const onnx::FunctionProto*> functions_;
  std::map<const onnx::FunctionProto*, std::optional<Size>> sizes_;  // Empty while it is measured.
};

}  // namespace

void check_expansion(const onnx::ModelProto& proto) {
  if (proto.functions().empty()) return;
  Measure measure(proto);
  measure.of(proto.graph().node(), 0);
  for (const auto& function : proto.functions()) measure.of(function, 1);
}

}  // namespace plumb
