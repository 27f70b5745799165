#include "models/ir/ir.h"

#include "models/input_file.h"
#include "models/ir/ir_files.h"
#include "models/ir/reading.h"
#include "models/ir/writing.h"
#include "models/ir/xml.h"
#include "models/model_files.h"
#include "models/onnx_io.h"

namespace plumb {
namespace fs = std::filesystem;
namespace {

fs::path weights_beside(fs::path path) { return path.replace_extension(".bin"); }

}  // namespace

Model read_ir(const fs::path& path) {
  return read_naming(path, [](const InputFile& file) {
    return ir::to_model(ir::parse_net(file.read(0, file.size()), weights_beside(file.path())));
  });
}

void serialize(const Model& model, const fs::path& path, const SerializeOptions& options) {
  if (!is_ir_file(path)) fail("the name of an IR file must end in .xml: {}", path.string());
  const ir::Net net = ir::to_net(model, options.compress);
  OutputFile xml(path);
  OutputFile weights(weights_beside(path));
  xml << ir::print_net(net, weights);
  weights.commit();
  xml.commit();
}

bool is_ir_file(const fs::path& path) { return lower_case(path.extension().string()) == ".xml"; }

std::vector<fs::path> files_of_model(const fs::path& model) {
  std::vector<fs::path> files{model};
  files.append_range(is_ir_file(model) ? std::vector{weights_beside(model)}
                                       : external_files(model));
  return files;
}

void expect_weights_kept(const fs::path& from, const fs::path& to) {
  std::error_code absent;
  if (fs::equivalent(from, to, absent)) return;
  const fs::path weights = is_ir_file(to) ? weights_beside(to) : fs::path(to.string() + ".data");
  for (const fs::path& file : files_of_model(from)) {
    if (fs::equivalent(file, to, absent) || fs::equivalent(file, weights, absent)) {
      fail<FileError>("{} belongs to {}, and would be overwritten", file.string(), from.string());
    }
  }
}

Model read_any_model(const fs::path& path) {
  return is_ir_file(path) ? read_ir(path) : read_model(path);
}

}  // namespace plumb
