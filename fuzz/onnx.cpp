// The bytes as an ONNX model, as each kind of .pb file, and as a .npy file.

#include "fuzz/target.h"
#include "models/files.h"
#include "models/functions.h"
#include "models/ir/ir.h"
#include "models/npy.h"
#include "models/onnx_io.h"
#include "models/sample_testing.h"

namespace plumb::fuzz {
namespace {

using enum ElementType;

std::string npy(std::string_view header, std::size_t bytes) {
  return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(header.size()) + '\0' +
         std::string(header) + std::string(bytes, '\x01');
}

std::vector<std::string> seeds(const Folder& folder) {
  put(folder / "wb", std::string(4096, '\x01'));
  std::string external = encode_model(sample_model()).bytes;
  std::vector all{external.replace(external.find("#0"), 2, "wb"),
                  npy("{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }\n", 24),
                  npy("{'descr': '>i2', 'fortran_order': True, 'shape': (3, 1, 2), }\n", 12),
                  npy("{'descr': '|b1', 'fortran_order': False, 'shape': (), }\n", 1)};
  write_model(sample_model(), folder / "seed");
  all.push_back(read_file(folder / "seed"));
  const Tensor small = Tensor::from_integers(i4, {3}, Integers{1, -2, 3});
  const Tensor list = Tensor::container(sequence, {small, small});
  for (const Tensor& tensor : {small, list, Tensor::container(optional, {list}),
                               Tensor::from_strings({2}, std::vector<std::string>{"a", "bc"}),
                               Tensor::from_reals(f32, {1025}, std::vector(1025, 0.5))}) {
    write_tensor(tensor, "t", folder / "seed");
    all.push_back(read_file(folder / "seed"));
  }
  return all;
}

bool run_model(const std::string& file, const Folder& folder) {
  Model model;
  if (!accepts(file, [&] { model = read_model(file, {}); })) return false;
  // What `convert` and a run go on to do.
  accepts("", [&] {
    model = inline_functions(model).model;
    const EncodedModel encoded = encode_model(model);
    expect(
        decode_model(encoded.bytes, encoded.weights).graph.nodes.size() == model.graph.nodes.size(),
        "the model changes on its way to a device");
    serialize(model, folder / "converted.xml");
  });
  return true;
}

bool run(std::string_view input, const Folder& folder) {
  const std::string file = put(folder / "input", input);
  if (input.starts_with('\x93'))
    return accepts(file, [&] { std::ignore = read_npy(file).clone(); });
  if (run_model(file, folder)) return true;
  bool any = false;
  for (const ElementType kind : {undefined, sequence, optional}) {
    any |= accepts(file, [&] { from_message(to_message(read_tensor(file, kind).tensor.clone())); });
  }
  return any;
}

}  // namespace

Target onnx_target() { return {"onnx", seeds, run}; }

}  // namespace plumb::fuzz
