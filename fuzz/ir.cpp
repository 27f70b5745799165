// IR's XML, then a zero byte, then its weights.

#include "models/ir/ir.h"

#include "fuzz/target.h"
#include "models/files.h"
#include "models/onnx_io.h"
#include "models/sample_testing.h"

namespace plumb::fuzz {
namespace {

std::vector<std::string> seeds(const Folder& folder) {
  std::vector<std::string> all;
  for (const bool compress : {false, true}) {
    serialize(sample_model(), folder / "seed.xml", {compress});
    all.push_back(read_file(folder / "seed.xml") + '\0' + read_file(folder / "seed.bin"));
  }
  return all;
}

bool run(std::string_view input, const Folder& folder) {
  const std::string_view xml = input.substr(0, input.find('\0'));
  const std::string file = put(folder / "model.xml", xml);
  put(folder / "model.bin", input.substr(std::min(xml.size() + 1, input.size())));
  Model model;
  if (!accepts(file, [&] { model = read_ir(file); })) return false;
  accepts("", [&] { encode_model(model); });
  return true;
}

}  // namespace

Target ir_target() { return {"ir", seeds, run}; }

}  // namespace plumb::fuzz
