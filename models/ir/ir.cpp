#include "models/ir/ir.h"

#include "models/error.h"
#include "models/files.h"
#include "models/ir/reading.h"
#include "models/ir/writing.h"
#include "models/ir/xml.h"
#include "models/onnx_io.h"

namespace plumb {
namespace fs = std::filesystem;
namespace {

fs::path weights_beside(fs::path path) { return path.replace_extension(".bin"); }

}  // namespace

Model read_ir(const fs::path& path) {
  const std::string xml = read_file(path);
  try {
    return ir::to_model(ir::parse_net(xml, weights_beside(path)));
  } catch (const Unsupported& error) {
    fail<Unsupported>("cannot read {}: {}", path.string(), error.what());
  } catch (const std::bad_alloc&) {
    fail<FileError>("cannot read {}: there is not enough memory", path.string());
  } catch (const std::exception& error) {
    fail<FileError>("cannot read {}: {}", path.string(), error.what());
  }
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

Model read_any_model(const fs::path& path) {
  return is_ir_file(path) ? read_ir(path) : read_model(path);
}

}  // namespace plumb
