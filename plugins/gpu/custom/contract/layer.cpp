#include "plugins/gpu/custom/contract/layer.h"

#include <algorithm>
#include <map>
#include <pugixml.hpp>
#include <set>

#include "models/error.h"
#include "models/parse_number.h"
#include "models/text_file.h"

namespace plumb::gpu::custom {
namespace fs = std::filesystem;
namespace {

using Element = pugi::xml_node;

std::string required(const Element& element, const char* name) {
  std::string value = one_line(element.attribute(name).value());
  if (value.empty()) fail("{} needs the attribute {}", element.name(), name);
  return value;
}

std::size_t parse_index(const std::string& digits, std::string_view what) {
  if (const auto index = parse_number<std::uint16_t>(digits)) return *index;
  fail("{} must be a number from 0, not '{}'", what, digits);
}

std::size_t read_index(const Element& element, const char* name) {
  return parse_index(required(element, name), name);
}

Binding read_tensor(const Element& element) {
  const std::vector<std::string> kinds{"input", "output", "internal"};
  const std::vector<std::string> formats{"BFYX", "BYXF", "YXFB", "FYXB", "ANY"};
  const auto choose = [](const std::string& word, const std::vector<std::string>& choices,
                         std::string_view what) {
    const auto found = std::ranges::find(choices, word);
    if (found == choices.end()) fail("{} is '{}', not one of {}", what, word, join(choices, ", "));
    return found - choices.begin();
  };
  const std::string format = upper_case(one_line(element.attribute("format").as_string("BFYX")));
  Binding binding{static_cast<Binding::Kind>(choose(required(element, "type"), kinds, "type")),
                  read_index(element, "port-index"), formats[choose(format, formats, "format")]};
  if (binding.kind == Binding::Kind::internal) binding.size.emplace(required(element, "size"));
  return binding;
}

void read_work_sizes(const Element& element, Layer& layer) {
  layer.global = Expression::parse_list(element.attribute("global").value());
  layer.local = Expression::parse_list(element.attribute("local").value());
  if (layer.global.size() > 3) fail("there are at most 3 work sizes, not {}", layer.global.size());
  const std::size_t count = std::max<std::size_t>(layer.global.size(), 1);
  if (!layer.local.empty() && layer.local.size() != count) {
    fail("there are {} global sizes, but {} local ones", count, layer.local.size());
  }
  // OpenVINO's documentation writes "input 1", and its code reads "input,1".
  std::string dim = element.attribute("dim").as_string("output");
  std::ranges::replace(dim, ',', ' ');
  dim = one_line(dim);
  if (dim == "input") {
    layer.sizing_input = 0;
  } else if (dim.starts_with("input ")) {
    layer.sizing_input = parse_index(dim.substr(6), "the input in dim");
  } else if (dim != "output" && dim != "output 0" && !dim.empty()) {
    fail("dim must be output, input or input,N, not '{}'", element.attribute("dim").value());
  }
}

// Each element's children and attributes. One that is unknown is passed over, as in OpenVINO.
std::vector<std::string> names_in(std::string_view element) {
  const std::map<std::string_view, std::vector<std::string>> names{
      {"CustomLayer", {"Kernel", "Buffers", "CompilerOptions", "WorkSizes"}},
      {"Kernel", {"Source", "Define"}},
      {"Define", {"param", "type", "default"}},
      {"Buffers", {"Tensor", "Data"}},
      {"Tensor", {"format"}},
      {"CompilerOptions", {"options"}},
      {"WorkSizes", {"global", "local", "dim"}}};
  return names.contains(element) ? names.at(element) : std::vector<std::string>();
}

// But a slip of the pen would leave a default in force, and the kernel would get the blame.
void expect_spelled(const Element& parent, const std::string& name) {
  const std::vector<std::string> known = names_in(parent.name());
  if (std::ranges::contains(known, name)) return;
  if (const std::string hint = suggestion(name, known); !hint.empty()) {
    fail("{} has no {}{}", parent.name(), name, hint);
  }
}

class LayerFile {
 public:
  explicit LayerFile(const fs::path& path) : path_(path), bytes_(read_file(path)) {
    for (std::ptrdiff_t i = 0; i < std::ssize(bytes_); ++i) {
      if (bytes_[i] == '\n') line_ends_.push_back(i);
    }
  }

  std::vector<Layer> read() try {
    pugi::xml_document document;
    if (const auto parsed = document.load_buffer(bytes_.data(), bytes_.size()); !parsed) {
      offset_ = parsed.offset;
      fail("{}", parsed.description());
    }
    std::vector<Layer> layers;
    for (const Element& root : document.children()) {
      if (root.type() == pugi::node_element) layers.push_back(read_layer(visit(root)));
    }
    return layers;
  } catch (const Error& error) {
    fail<FileError>("{}:{}: {}", path_.string(), line(), error.what());
  }

 private:
  // Errors name the line of the element that was visited last.
  Element visit(const Element& element) {
    offset_ = element.offset_debug();
    return element;
  }

  [[nodiscard]] int line() const {
    return 1 + static_cast<int>(std::ranges::lower_bound(line_ends_, offset_) - line_ends_.begin());
  }

  void check_names(const Element& element) {
    std::set<std::string_view> seen;
    visit(element);
    for (const pugi::xml_attribute& attribute : element.attributes()) {
      expect_spelled(element, attribute.name());
      if (!seen.insert(attribute.name()).second) fail("{} is given twice", attribute.name());
    }
    for (const Element& inner : element.children()) {
      if (inner.type() != pugi::node_element) continue;
      const std::string_view name = visit(inner).name();
      expect_spelled(element, inner.name());
      const bool single = name == "Kernel" || name == "Buffers" || name == "WorkSizes";
      if (single && !seen.insert(name).second) fail("{} is given twice", name);
      if (std::ranges::contains(names_in(element.name()), name)) check_names(inner);
    }
  }

  Element child(const Element& parent, const char* name) {
    const Element found = visit(parent).child(name);
    if (!found) fail("{} needs a {} element", parent.name(), name);
    return visit(found);
  }

  Layer read_layer(const Element& root) {
    if (std::string_view(root.name()) != "CustomLayer") {
      fail("expected CustomLayer elements with nothing around them, but found {}", root.name());
    }
    check_names(root);
    Layer layer{required(visit(root), "name"), path_, line()};
    if (required(root, "type") != "SimpleGPU") fail("the type of a CustomLayer must be SimpleGPU");
    if (required(root, "version") != "1") fail("the version of a CustomLayer must be 1");
    read_kernel(child(root, "Kernel"), layer);
    read_buffers(child(root, "Buffers"), layer);
    for (const Element& element : root.children("CompilerOptions")) {
      layer.options += text(" {}", one_line(element.attribute("options").value()));
    }
    if (const Element sizes = root.child("WorkSizes")) read_work_sizes(visit(sizes), layer);
    layer.digest = digest_;
    for (const Source& source : layer.sources)
      layer.digest = layer.digest * 31 + stable_hash(source.code);
    return layer;
  }

  void read_kernel(const Element& kernel, Layer& layer) {
    layer.entry = required(kernel, "entry");
    child(kernel, "Source");
    for (const Element& element : kernel.children("Source")) {
      required(visit(element), "filename");
      const fs::path file =
          fs::canonical(path_).parent_path() / element.attribute("filename").value();
      layer.sources.emplace_back(file.lexically_normal(), read_text(file));
    }
    for (const Element& element : kernel.children("Define")) {
      visit(element);
      layer.defines.emplace_back(required(element, "name"), element.attribute("param").value(),
                                 element.attribute("type").value(),
                                 element.attribute("default").value(), line());
    }
  }

  void read_buffers(const Element& buffers, Layer& layer) {
    std::map<std::size_t, Binding> by_index;
    for (const Element& element : buffers.children()) {
      const std::string_view name = element.name();
      if (name != "Tensor" && name != "Data") continue;
      const std::size_t index = read_index(visit(element), "arg-index");
      Binding binding = name == "Tensor" ? read_tensor(element)
                                         : Binding{.kind = Binding::Kind::data,
                                                   .format = "BFYX",
                                                   .name = required(element, "name")};
      if (!by_index.emplace(index, std::move(binding)).second) {
        fail("arg-index {} is used twice", index);
      }
    }
    visit(buffers);
    for (auto& [index, binding] : by_index) {
      if (index != layer.arguments.size())
        fail("no buffer has arg-index {}", layer.arguments.size());
      layer.arguments.push_back(std::move(binding));
    }
    if (!std::ranges::contains(layer.arguments, Binding::Kind::output, &Binding::kind)) {
      fail("no Tensor is an output");
    }
  }

  fs::path path_;
  std::string bytes_;
  std::uint64_t digest_ = stable_hash(bytes_);
  std::vector<std::ptrdiff_t> line_ends_;
  std::ptrdiff_t offset_ = 0;
};

}  // namespace

std::string Layer::label() const {
  return text("the custom layer {} ({}:{})", name, file.string(), line);
}

std::vector<Layer> read_layers(const fs::path& file) { return LayerFile(file).read(); }

}  // namespace plumb::gpu::custom
