#include <iostream>

#include "conformance/cases/folder.h"
#include "conformance/extensions.h"
#include "models/functions.h"
#include "models/ir/ir.h"
#include "models/ir/ir_files.h"
#include "models/onnx_io.h"
#include "plugins/host/extension_file.h"
#include "tools/conformance/commands.h"

namespace plumb {
namespace fs = std::filesystem;
namespace {

void convert_file(const fs::path& from, const fs::path& to, bool compress) {
  if (!is_ir_file(to) && lower_case(to.extension().string()) != ".onnx") {
    fail("cannot tell the format of {}: its name must end in .xml or .onnx", to.string());
  }
  if (compress && !is_ir_file(to)) fail("--compress applies only to IR");
  expect_weights_kept(from, to);
  // An extension's operators stay whole, and get the types of their attributes.
  const CustomOperators& known = loaded_operators();
  const auto is_known = [&](const Node& node) {
    return known.find(node.domain, node.op) != nullptr;
  };
  const Model model = known.all().empty()
                          ? read_any_model(from)
                          : inline_functions(read_with_operators(from, known), is_known).model;
  if (is_ir_file(to)) return serialize(model, to, {compress});
  for (const auto* values : {&model.graph.inputs, &model.graph.outputs}) {
    for (const ValueInfo& value : *values) {
      if (value.dimensions || is_container(value.type)) continue;
      fail<Unsupported>("an ONNX file must state the rank of '{}', which is not known", value.name);
    }
  }
  write_model(model, to);
}

// A case that the other format cannot express is named and left out.
void convert_cases(const Conversion& conversion) {
  if (fs::weakly_canonical(conversion.from) == fs::weakly_canonical(conversion.to)) {
    fail("the converted cases need a folder of their own");
  }
  const std::vector<fs::path> folders = find_case_folders(conversion.from);
  std::size_t converted = 0;
  for (const fs::path& folder : folders) {
    const fs::path model = model_file(folder);
    const fs::path target = conversion.to / folder.lexically_relative(conversion.from);
    try {
      convert_file(model, target / (is_ir_file(model) ? "model.onnx" : "model.xml"),
                   conversion.compress);
    } catch (const FileError&) {
      throw;
    } catch (const Error& error) {
      std::cout << text("Left out {}: {}\n", folder.filename().string(), one_line(error.what()));
      continue;
    }
    for (const fs::path& entry : fs::directory_iterator(folder)) {
      if (entry.filename() != "data.json" && !fs::is_directory(entry)) continue;
      fs::copy(entry, target / entry.filename(),
               fs::copy_options::recursive | fs::copy_options::overwrite_existing);
    }
    ++converted;
  }
  if (converted == 0) fail("no case of {} could be converted", conversion.from.string());
  std::cout << text("Wrote {} of {} cases to {}\n", converted, folders.size(),
                    conversion.to.string());
}

}  // namespace

void convert(const Conversion& conversion) {
  if (fs::is_directory(conversion.from)) return convert_cases(conversion);
  convert_file(conversion.from, conversion.to, conversion.compress);
}

}  // namespace plumb
