#include <algorithm>
#include <pugixml.hpp>
#include <set>
#include <utility>

#include "models/error.h"
#include "models/ir/types.h"
#include "models/ir/xml.h"
#include "models/limits.h"

namespace plumb::ir {
namespace {

using Element = pugi::xml_node;

constexpr std::size_t unconnected = -1;

Data attributes_of(const Element& element) {
  Data data;
  for (const pugi::xml_attribute& entry : element.attributes()) {
    if (!data.emplace(entry.name(), entry.value()).second) {
      fail("<{}> has the attribute {} twice", element.name(), entry.name());
    }
  }
  return data;
}

// A backslash keeps a comma inside a name.
std::vector<std::string> split_names(std::string_view list) {
  std::vector<std::string> names;
  for (const std::string_view part : split(list, ',')) {
    if (names.empty() || !names.back().ends_with('\\')) {
      names.emplace_back(part);
    } else {
      names.back().back() = ',';
      names.back() += part;
    }
  }
  std::erase(names, "");
  return names;
}

Port read_port(const Element& element) {
  Port port{{type_of_precision(attributes_of(element).required("precision"))},
            split_names(element.attribute("names").value())};
  for (const Element& dim : element.children("dim")) {
    port.shape.push_back(parse_integer(dim.text().get(), "a dim"));
    if (port.shape.back() < dynamic) fail("a dim is {}", port.shape.back());
  }
  limits::check_shape(port.shape);
  return port;
}

// The layers of one graph, with the ids by which edges and port maps refer to them.
struct Numbered {
  std::vector<Layer> layers;
  std::map<std::int64_t, std::size_t> positions;
  std::vector<Integers> input_ids;
  std::vector<Integers> output_ids;

  [[nodiscard]] std::size_t find(const Data& data, std::string_view name,
                                 std::string_view type = {}) const {
    const auto found = positions.find(data.integer(name));
    if (found == positions.end())
      fail("{} is {}, but no layer has that id", name, data.integer(name));
    if (!type.empty() && !layers[found->second].is(type)) {
      fail("{} must be a {}, not a {}", name, type, layers[found->second].type);
    }
    return found->second;
  }

  void connect(const Data& edge) {
    const auto port = [&](const Integers& ids, std::string_view name, std::size_t layer,
                          std::string_view role) {
      const auto found = std::ranges::find(ids, edge.integer(name));
      if (found == ids.end()) {
        fail("the layer '{}' has no {} port {}", layers[layer].name, role, edge.integer(name));
      }
      return static_cast<std::size_t>(found - ids.begin());
    };
    const std::size_t from = find(edge, "from-layer");
    const std::size_t to = find(edge, "to-layer");
    Source& source = layers[to].inputs[port(input_ids[to], "to-port", to, "input")];
    if (source.layer != unconnected) {
      fail("another edge leads to port {} of '{}'", edge.integer("to-port"), layers[to].name);
    }
    source = {from, port(output_ids[from], "from-port", from, "output")};
  }
};

class Parser {
 public:
  Parser(std::string_view xml, std::filesystem::path weights) : weights_file_(std::move(weights)) {
    const pugi::xml_parse_result result = document_.load_buffer(xml.data(), xml.size());
    // Offsets count in UTF-8, so they tell the line only in a file that is.
    if (result.encoding == pugi::encoding_utf8) {
      line_starts_.push_back(0);
      for (std::ptrdiff_t i = 0; i < std::ssize(xml); ++i) {
        if (xml[i] == '\n') line_starts_.push_back(i + 1);
      }
    }
    if (result.status == pugi::status_out_of_memory) throw std::bad_alloc();
    if (!result) {
      fail("{}: it is not well-formed XML ({})", place(result.offset),
           lower_case(result.description()));
    }
  }

  Net net() {
    const Element root = document_.document_element();
    if (lower_case(root.name()) != "net") fail("its root is <{}>, not <net>", root.name());
    Net net{root.attribute("name").value()};
    at(root, [&](const Data& data) { net.version = data.integer("version"); });
    if (net.version != 10 && net.version != 11) {
      fail<Unsupported>("it is IR version {}, and only 10 and 11 are supported", net.version);
    }
    net.layers = graph(root, 0).layers;
    return net;
  }

 private:
  [[nodiscard]] std::string place(std::ptrdiff_t offset) const {
    if (line_starts_.empty()) return text("character {}", offset);
    return text("line {}", std::ranges::upper_bound(line_starts_, offset) - line_starts_.begin());
  }

  void at(const Element& element, const std::function<void(const Data&)>& work) const {
    within(text("{}, <{}>", place(element.offset_debug()), element.name()),
           [&] { work(attributes_of(element)); });
  }

  static Element child(const Element& parent, const std::string& name) {
    const Element found = parent.child(name.c_str());
    if (!found) fail("<{}> has no <{}>", parent.name(), name);
    return found;
  }

  Numbered graph(const Element& parent, int depth) {
    limits::check_nesting(depth);
    Numbered all;
    for (const Element& element : child(parent, "layers").children("layer")) {
      limits::check_nodes(++layer_count_);
      Layer layer{.place = place(element.offset_debug())};
      at(element, [&](const Data& data) {
        layer.type = data.required("type");
        layer.version = data.required("version");
        layer.name = data.required("name");
        if (!all.positions.emplace(data.integer("id"), all.layers.size()).second) {
          fail("another layer has the id {}", data.integer("id"));
        }
      });
      within(layer, [&] {
        all.input_ids.push_back(port_ids(element.child("input")));
        all.output_ids.push_back(port_ids(element.child("output")));
        layer.inputs.resize(all.input_ids.back().size(), {unconnected});
        contents(element, layer, depth);
      });
      all.layers.push_back(std::move(layer));
    }
    for (const Element& edge : parent.child("edges").children("edge")) {
      at(edge, [&](const Data& data) { all.connect(data); });
    }
    for (std::size_t i = 0; i < all.layers.size(); ++i) {
      const std::vector<Source>& inputs = all.layers[i].inputs;
      const auto open = std::ranges::find(inputs, unconnected, &Source::layer);
      if (open == inputs.end()) continue;
      within(all.layers[i], [&] {
        fail("no edge leads to its port {}", all.input_ids[i][open - inputs.begin()]);
      });
    }
    return all;
  }

  static Integers port_ids(const Element& ports) {
    Integers ids;
    std::set<std::int64_t> seen;
    for (const Element& port : ports.children("port")) {
      ids.push_back(parse_integer(port.attribute("id").value(), "the id of a port"));
      if (!seen.insert(ids.back()).second) fail("two ports have the id {}", ids.back());
    }
    return ids;
  }

  void contents(const Element& element, Layer& layer, int depth) {
    layer.data = attributes_of(element.child("data"));
    for (const Element& port : element.child("output").children("port")) {
      layer.outputs.push_back(read_port(port));
    }
    layer.decompresses =
        !element.child("rt_info").find_child_by_attribute("name", "decompression").empty();
    if (layer.is("Result")) {
      layer.outputs = {{{}, split_names(element.attribute("output_names").value())}};
    }
    if (layer.is("Const")) {
      const Form form = layer.data.form("element_type", "shape");
      if (!form.is_static()) fail("its shape is not static");
      layer.constant =
          constant(layer.data, type_named(layer.data.required("element_type")), form.shape);
    }
    // On OpenVINO's own layers, blobs are leftovers.
    for (const Element& blob : layer.opset() == 0 ? element.child("blobs") : Element()) {
      const Data data = attributes_of(blob);
      const ElementType type = type_of_precision(blob.attribute("precision").as_string("FP32"));
      const std::int64_t count = data.integer("size") / std::max(info(type).bits / 8, 1);
      layer.blobs[blob.name()] = constant(
          data, stored_as(type), data.contains("shape") ? data.integers("shape") : Shape{count});
    }
    for (const std::string& prefix : body_prefixes(layer)) {
      layer.bodies.push_back(body(element, prefix, depth));
    }
  }

  Tensor constant(const Data& data, const StoredType& type, const Shape& shape) {
    limits::check_shape(shape);
    const std::size_t needed = type.bytes_for(shape);
    const std::int64_t offset = data.integer("offset");
    const std::int64_t size = data.integer("size");
    if (std::cmp_less(size, needed)) {
      fail("its size is {} bytes, but {} {} needs {}", size, type.name, to_string(shape), needed);
    }
    if (size == 0) return {type.type, shape};
    if (!weights_) weights_ = std::make_unique<InputFile>(weights_file_);
    if (!weights_->holds(offset, size)) {
      fail("its {} bytes at offset {} lie outside {}, which has {}", size, offset,
           weights_file_.filename().string(), weights_->size());
    }
    // Equal constants share their bytes.
    const auto [known, fresh] = constants_.try_emplace({offset, type.name, shape});
    if (fresh) known->second = type.read(shape, *weights_, offset);
    return known->second;
  }

  Body body(const Element& owner, const std::string& prefix, int depth) {
    Numbered inner = graph(child(owner, prefix + "body"), depth + 1);
    Body body;
    for (const Element& entry : child(owner, prefix + "port_map").children()) {
      const bool input = entry.name() == std::string_view("input");
      if (!input && entry.name() != std::string_view("output")) continue;
      at(entry, [&](const Data& data) {
        const PortRule rule{std::max(data.integer("external_port_id"), PortRule::inner),
                            inner.find(data, "internal_layer_id", input ? "Parameter" : "Result"),
                            data.contains("axis") ? data : Data()};
        (input ? body.inputs : body.outputs).push_back(rule);
      });
    }
    // Of an output's id only the order counts.
    std::ranges::stable_sort(body.outputs, {}, &PortRule::outer);
    std::int64_t position = 0;
    for (PortRule& rule : body.outputs) {
      if (rule.outer != PortRule::inner) rule.outer = position++;
    }
    for (const Element& edge : owner.child("back_edges").children("edge")) {
      at(edge, [&](const Data& data) {
        body.back_edges.push_back(
            {inner.find(data, "from-layer", "Result"), inner.find(data, "to-layer", "Parameter")});
      });
    }
    body.layers = std::move(inner.layers);
    return body;
  }

  pugi::xml_document document_;
  std::vector<std::ptrdiff_t> line_starts_;
  std::filesystem::path weights_file_;
  std::unique_ptr<InputFile> weights_;
  std::map<std::tuple<std::int64_t, std::string_view, Shape>, Tensor> constants_;
  std::int64_t layer_count_ = 0;
};

}  // namespace

Net parse_net(std::string_view xml, const std::filesystem::path& weights) {
  return Parser(xml, weights).net();
}

}  // namespace plumb::ir
