#include <algorithm>
#include <pugixml.hpp>
#include <sstream>
#include <unordered_map>

#include "models/ir/types.h"
#include "models/ir/xml.h"
#include "models/text.h"

namespace plumb::ir {
namespace {

using Element = pugi::xml_node;
using Pairs = std::initializer_list<std::pair<const char*, std::string>>;

// The reader needs no alignment, but a runtime that maps the file can then use it in place.
constexpr std::size_t alignment = 8;

Element append(Element parent, const std::string& name, Pairs first = {}, const Data& rest = {}) {
  Element element = parent.append_child(name.c_str());
  for (const auto& [key, value] : first) element.append_attribute(key) = value.c_str();
  for (const auto& [key, value] : rest) element.append_attribute(key.c_str()) = value.c_str();
  return element;
}

std::string id(std::size_t number) { return std::to_string(number); }

std::string spell_names(const std::vector<std::string>& names) {
  std::string list;
  for (const std::string& name : names) {
    if (!list.empty()) list += ',';
    for (const char letter : name) list += letter == ',' ? "\\," : std::string(1, letter);
  }
  return list;
}

Element append_port(Element ports, std::size_t number, const Form& form) {
  const Element port =
      append(ports, "port",
             {{"id", id(number)}, {"precision", std::string(stored_as(form.type).precision)}});
  for (const std::int64_t extent : form.shape) append(port, "dim").text() = spell(extent).c_str();
  return port;
}

class Printer {
 public:
  explicit Printer(OutputFile& weights) : weights_(weights) {}

  void graph(Element parent, const std::vector<Layer>& layers) {
    const Element listed = append(parent, "layers");
    const Element edges = append(parent, "edges");
    // The order of Parameters and of Results is that of the inputs and outputs.
    std::vector<std::size_t> live = live_layers(layers);
    std::ranges::sort(live);
    for (const std::size_t index : live) {
      const Layer& layer = layers[index];
      Element element = header(listed, index, layer);
      const Element inputs = layer.inputs.empty() ? Element() : append(element, "input");
      for (std::size_t i = 0; i < layer.inputs.size(); ++i) {
        const auto [from, output] = layer.inputs[i];
        append_port(inputs, i, layers[from].outputs[output]);
        append(edges, "edge",
               {{"from-layer", id(from)},
                {"from-port", id(layers[from].inputs.size() + output)},
                {"to-layer", id(index)},
                {"to-port", id(i)}});
      }
      if (!layer.is("Result")) {
        outputs(element, layer);
      } else if (!layer.outputs.empty()) {
        element.append_attribute("output_names") = spell_names(layer.outputs[0].names).c_str();
      }
      for (std::size_t i = 0; i < layer.bodies.size(); ++i) {
        body(element, layer, layer.bodies[i], body_prefixes(layer)[i]);
      }
    }
  }

 private:
  Element header(Element parent, std::size_t index, const Layer& layer) {
    const Element element = append(parent, "layer",
                                   {{"id", id(index)},
                                    {"name", layer.name},
                                    {"type", layer.type},
                                    {"version", layer.version}});
    if (layer.is("Const")) {
      append(element, "data",
             {{"element_type", spell(layer.constant.type())},
              {"shape", spell(layer.constant.shape())},
              {"offset", id(store(layer.constant))},
              {"size", id(layer.constant.bytes().size())}});
    } else if (!layer.data.empty()) {
      append(element, "data", {}, layer.data);
    }
    const Element blobs = layer.blobs.empty() ? Element() : append(element, "blobs");
    for (const auto& [name, blob] : layer.blobs) {
      append(blobs, name,
             {{"precision", std::string(stored_as(blob.type()).precision)},
              {"shape", spell(blob.shape())},
              {"offset", id(store(blob))},
              {"size", id(blob.bytes().size())}});
    }
    if (layer.decompresses) {
      append(append(element, "rt_info"), "attribute",
             {{"name", "decompression"}, {"version", "0"}});
    }
    return element;
  }

  static void outputs(Element element, const Layer& layer) {
    const Element ports = append(element, "output");
    for (std::size_t i = 0; i < layer.outputs.size(); ++i) {
      const Port& output = layer.outputs[i];
      Element port = append_port(ports, layer.inputs.size() + i, output);
      if (!output.names.empty()) port.append_attribute("names") = spell_names(output.names).c_str();
    }
  }

  void body(Element element, const Layer& layer, const Body& body, const std::string& prefix) {
    const Element map = append(element, prefix + "port_map");
    const auto entry = [&](const char* role, const PortRule& rule, std::int64_t first_id,
                           const char* purpose) {
      const bool inner = rule.outer == PortRule::inner;
      append(map, role,
             {{"external_port_id", spell(inner ? rule.outer : first_id + rule.outer)},
              {"internal_layer_id", id(rule.layer)}},
             inner ? Data{{"purpose", purpose}} : rule.slicing);
    };
    for (const PortRule& rule : body.inputs) entry("input", rule, 0, "current_iteration");
    for (const PortRule& rule : body.outputs) {
      entry("output", rule, std::ssize(layer.inputs), "execution_condition");
    }
    if (prefix.empty()) {
      const Element edges = append(element, "back_edges");
      for (const BackEdge& edge : body.back_edges) {
        append(edges, "edge", {{"from-layer", id(edge.result)}, {"to-layer", id(edge.parameter)}});
      }
    }
    graph(append(element, prefix + "body"), body.layers);
  }

  // Equal constants share their bytes.
  std::size_t store(const Tensor& tensor) {
    const std::string_view bytes(reinterpret_cast<const char*>(tensor.data()),
                                 tensor.bytes().size());
    const auto [entry, fresh] = offsets_.try_emplace(bytes);
    if (fresh && !bytes.empty()) {
      entry->second = (stored_ + alignment - 1) / alignment * alignment;
      weights_ << std::string(entry->second - stored_, '\0') << bytes;
      stored_ = entry->second + bytes.size();
    }
    return entry->second;
  }

  OutputFile& weights_;
  std::size_t stored_ = 0;
  std::unordered_map<std::string_view, std::size_t> offsets_;
};

}  // namespace

std::string print_net(const Net& net, OutputFile& weights) {
  pugi::xml_document document;
  Printer printer(weights);
  printer.graph(append(document, "net", {{"name", net.name}, {"version", spell(net.version)}}),
                net.layers);
  std::ostringstream xml;
  document.save(xml);
  return std::move(xml).str();
}

}  // namespace plumb::ir
