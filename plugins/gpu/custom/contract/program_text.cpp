#include "plugins/gpu/custom/contract/program_text.h"

#include <algorithm>
#include <charconv>

#include "models/error.h"
#include "models/ir/names.h"
#include "models/schema.h"

namespace plumb::gpu::custom {
namespace {

std::string line_mark(int line, const std::filesystem::path& file) {
  std::string quoted;
  for (const char c : one_line(file.string())) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return text("#line {} \"{}\"\n", line, quoted);
}

std::string with_point(std::string digits) {
  const bool whole =
      !digits.empty() && digits.find_first_not_of("-0123456789") == std::string::npos;
  return whole ? digits + ".0" : std::move(digits);
}

struct Literal {
  std::string operator()(std::int64_t integer) const { return std::to_string(integer); }

  // With a double's digits, since the compiler may read it as either.
  std::string operator()(float real) const {
    if (std::isnan(real)) return "NAN";
    if (std::isinf(real)) return real > 0 ? "INFINITY" : "-INFINITY";
    return with_point(text("{}", static_cast<double>(real)));
  }

  std::string operator()(const std::string& word) const {
    if (word.find_first_of("\n\r\\") != std::string::npos) {
      fail<Unsupported>("a Define cannot hold a line break or a backslash");
    }
    return word;
  }

  template <class T>
  std::string operator()(const std::vector<T>& list) const {
    std::vector<std::string> items;
    items.reserve(list.size());
    for (const T& item : list) items.push_back((*this)(item));
    return join(items, ",");
  }

  std::string operator()(const auto& /*other*/) const {
    fail<Unsupported>("a Define cannot hold a tensor or a graph");
  }
};

std::optional<std::string> param_value(const Define& define, const Node& node) {
  if (define.param.empty()) return std::nullopt;
  if (node.has(define.param)) return std::visit(Literal(), node.attributes.at(define.param));
  if (node.schema == nullptr) return std::nullopt;
  if (node.schema->defaults.contains(define.param)) {
    return std::visit(Literal(), node.schema->defaults.at(define.param));
  }
  const std::optional<std::string> value = ir_attribute(node, define.param);
  if (!value) return std::nullopt;
  if (*value == "true" || *value == "false") return *value == "true" ? "1" : "0";
  return define.type == "float" ? with_point(*value) : Literal()(*value);
}

class Macros {
 public:
  explicit Macros(ArrayForm form) : form_(form) {}

  void add_array(const std::string& name, std::string_view type,
                 std::span<const std::int64_t> values) {
    const std::string items = join(values, ",");
    const std::string value =
        array(type, items, text("({} []){{ {}{} }} ", type, items, items.empty() ? "" : ","));
    code += text("#define {0}_SIZE {1}\n#define {0} {2}\n", name, values.size(), value);
  }

  void add_tensors(std::string_view role, const std::vector<TensorLayout>& layouts) {
    for (std::size_t port = 0; port < layouts.size(); ++port) {
      const TensorLayout& layout = layouts[port];
      if (layout.type == ElementType::undefined) continue;
      const std::string name = text("{}{}", role, port);
      add_array(name + "_DIMS", "int", layout.extents);
      code += text("#define {0}_TYPE {1}\n#define {0}_FORMAT_{2} \n", name,
                   opencl_type(layout.type), layout.format);
      add_array(name + "_LOWER_PADDING", "int", layout.lower_padding);
      add_array(name + "_UPPER_PADDING", "int", layout.upper_padding);
      add_array(name + "_PITCHES", "int", layout.pitches());
      code += text("#define {}_OFFSET {}\n", name, layout.offset());
    }
  }

  void add_define(const Define& define, std::string value, const std::filesystem::path& file) {
    code += line_mark(define.line, file);
    if (define.type == "int[]" || define.type == "float[]") {
      value = array(define.type.substr(0, define.type.find('[')), value,
                    text("({}) {{{}}}", define.type, value));
    }
    code += text("#define {} {}\n", define.name, value);
  }

  std::string code;

 private:
  std::string array(std::string_view type, const std::string& items, std::string literal) {
    if (form_ == ArrayForm::literal || items.empty()) return literal;
    code += text("__constant {} plumb_array_{}[] = {{{}}};\n", type, ++arrays_, items);
    return text("plumb_array_{}", arrays_);
  }

  ArrayForm form_;
  int arrays_ = 0;
};

}  // namespace

std::string program_text(const Layer& layer, const Node& node, const Plan& plan, ArrayForm form) {
  const auto omitted = std::ranges::count(plan.inputs, ElementType::undefined, &TensorLayout::type);
  Macros macros(form);
  macros.code = text("#define NUM_INPUTS {}\n", plan.inputs.size() - omitted);
  macros.add_array("GLOBAL_WORKSIZE", "ulong", plan.global);
  macros.add_array("LOCAL_WORKSIZE", "ulong", plan.local);
  macros.add_tensors("INPUT", plan.inputs);
  macros.add_tensors("OUTPUT", plan.outputs);
  for (const Define& define : layer.defines) {
    macros.add_define(define, param_value(define, node).value_or(define.fallback), layer.file);
  }
  std::string code = std::move(macros.code);
  for (const Source& source : layer.sources) code += line_mark(1, source.path) + source.code + "\n";
  return code;
}

std::string with_origins(std::string log, std::string_view program, std::string_view nameless) {
  constexpr std::string_view mark = "#line ";
  const std::vector<std::string_view> lines = split(program, '\n');
  for (auto at = log.find(nameless); at != std::string::npos; at = log.find(nameless, at + 1)) {
    std::size_t line = 0;
    const char* end =
        std::from_chars(&log[at + nameless.size()], log.data() + log.size(), line).ptr;
    for (std::size_t above = std::min(line, lines.size()); above-- > 1;) {
      const std::string_view directive = lines[above - 1];
      const std::size_t quote = directive.find('"');
      if (!directive.starts_with(mark) || quote == std::string_view::npos) continue;
      std::size_t first = 0;
      std::from_chars(directive.begin() + mark.size(), directive.end(), first);
      const std::string origin =
          text("{}:{}", directive.substr(quote + 1, directive.rfind('"') - quote - 1),
               first + line - above - 1);
      log.replace(at, end - &log[at], origin);
      at += origin.size() - 1;
      break;
    }
  }
  return log;
}

std::string missing_params(const Layer& layer, const Node& node) {
  std::string hints;
  for (const Define& define : layer.defines) {
    if (define.param.empty() || !define.fallback.empty() || param_value(define, node)) continue;
    hints += text(" ({}:{}: {} is empty, since the node has no attribute {})", layer.file.string(),
                  define.line, define.name, define.param);
  }
  return hints;
}

}  // namespace plumb::gpu::custom
