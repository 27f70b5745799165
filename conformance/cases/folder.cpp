#include "conformance/cases/folder.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <functional>
#include <nlohmann/json.hpp>

#include "conformance/extensions.h"
#include "models/error.h"
#include "models/files.h"
#include "models/input_file.h"
#include "models/ir/ir.h"
#include "models/onnx_io.h"
#include "models/state.h"
#include "plugins/host/extension_file.h"

namespace plumb {
namespace fs = std::filesystem;
namespace {

// In natural order, so that 10 follows 9.
std::vector<fs::path> subfolders(const fs::path& folder) {
  std::error_code error;
  std::vector<fs::path> found;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (std::error_code broken; entry.is_directory(broken)) found.push_back(entry.path());
  }
  if (error) fail<FileError>("cannot read {}: {}", folder.string(), error.message());
  std::ranges::sort(found, [](const fs::path& a, const fs::path& b) {
    return strverscmp(a.c_str(), b.c_str()) < 0;
  });
  return found;
}

std::vector<fs::path> data_set_folders(const fs::path& folder) {
  std::vector<fs::path> found = subfolders(folder);
  std::erase_if(found, [](const fs::path& path) {
    return !path.filename().string().starts_with("test_data_set");
  });
  return found;
}

// Data without a model counts too, so that the missing file is reported and not passed over.
bool is_case(const fs::path& folder) {
  return !data_set_folders(folder).empty() || fs::exists(fs::symlink_status(model_file(folder)));
}

fs::path tensor_file(const fs::path& folder, std::string_view role, std::size_t index) {
  return folder / text("{}_{}.pb", role, index);
}

// Surplus input files may override initializers, by name or by position, which then become inputs.
void apply_overrides(const fs::path& folder, Graph& graph) {
  if (!fs::exists(tensor_file(folder, "input", graph.inputs.size()))) return;
  for (std::size_t i = 0; i <= graph.inputs.size() && fs::exists(tensor_file(folder, "input", i));
       ++i) {
    std::string name = read_tensor(tensor_file(folder, "input", i)).name;
    if (name.empty() && i < graph.listed_inputs.size()) name = graph.listed_inputs[i];
    const auto overridden = std::ranges::find(graph.initializers, name, &Initializer::name);
    if (overridden == graph.initializers.end()) continue;
    graph.inputs.insert(graph.inputs.begin() + i,
                        ValueInfo::of(name, overridden->tensor.type(), overridden->tensor.shape()));
    graph.initializers.erase(overridden);
  }
}

// Throws on a numbered file that the model has no place for, which would go unread.
bool has_stored_outputs(const fs::path& folder, const Graph& graph) {
  bool any = false;
  for (const fs::path& file : fs::directory_iterator(folder)) {
    const std::string stem = file.stem();
    const std::string role = stem.substr(0, stem.find('_'));
    std::size_t index = 0;
    std::from_chars(stem.data() + stem.find('_') + 1, stem.data() + stem.size(), index);
    if ((role != "input" && role != "output") || file != tensor_file(folder, role, index)) continue;
    if (index >= (role == "input" ? graph.inputs : graph.outputs).size()) {
      fail<FileError>("{} has no {} of the model to go to", file.string(), role);
    }
    any = any || role == "output";
  }
  return any;
}

DataSet read_data_set(const fs::path& folder, const Graph& graph) {
  DataSet data{folder.filename().string()};
  for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
    const fs::path file = tensor_file(folder, "input", i);
    data.inputs.push_back(read_tensor(file, graph.inputs[i].type).tensor);
    try {
      graph.inputs[i].check(data.inputs.back());
    } catch (const Error& error) {
      fail<FileError>("{} does not suit the model: {}", file.string(), error.what());
    }
  }
  if (!has_stored_outputs(folder, graph)) return data;
  for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
    data.stored.push_back(
        read_tensor(tensor_file(folder, "output", i), graph.outputs[i].type).tensor);
  }
  return data;
}

Tolerance read_tolerance(const fs::path& file) {
  const Tolerance usual;
  if (!fs::exists(file)) return usual;
  return read_naming(file, [&](const InputFile& input) {
    const auto json =
        nlohmann::json::parse(input.read(0, input.size()), nullptr, true, /*ignore_comments=*/true);
    if (!json.is_object()) fail("it is not a JSON object");
    const auto number = [&](const char* key, double absent) {
      if (!json.contains(key)) return absent;
      if (!json[key].is_number() || json[key] < 0) fail("{} must be a number from 0", key);
      return json[key].get<double>();
    };
    return Tolerance{number("rtol", usual.relative), number("atol", usual.absolute)};
  });
}

// The inputs and outputs that a caller sees, without those of the variables.
Graph boundary_of(const Graph& graph, const State& state) {
  Graph boundary{.inputs = graph.inputs, .outputs = graph.outputs};
  boundary.inputs.resize(graph.inputs.size() - 2 * state.variables().size());
  boundary.outputs.resize(graph.outputs.size() - state.variables().size());
  return boundary;
}

// Each run starts from the state that the reference reaches, so that an error does not spread.
void add_state(const Graph& graph, State& state, DataSet& data) {
  data.inputs.resize(graph.inputs.size());
  state.feed(data.inputs);
  std::vector<Tensor> outputs;
  for (const reference::Value& output : reference::evaluate(graph, data.inputs).outputs) {
    outputs.push_back(output.rounded());
  }
  state.keep(outputs);
  if (data.stored.empty()) return;
  data.stored.insert(data.stored.end(), outputs.begin() + std::ssize(data.stored), outputs.end());
}

void widen_to_cover(std::span<const reference::Value> outputs, Tolerance& tolerance) {
  for (const reference::Value& output : outputs) {
    widen_to_cover(output.items, tolerance);
    for (const double bound : output.bound) {
      if (bound == 0 || !std::isfinite(bound)) continue;
      if (!is_real(output.type)) {
        tolerance.absolute = std::max(tolerance.absolute, std::floor(bound));
        continue;
      }
      // The stored value and the runtime's each round once more.
      const FloatFormat& format = info(output.type).format;
      tolerance.absolute = std::max(tolerance.absolute, bound + 2 * format.half_ulp(bound));
      tolerance.relative = std::max(tolerance.relative, 4 * format.unit_roundoff());
    }
  }
}

}  // namespace

std::vector<fs::path> find_case_folders(const fs::path& root) {
  if (is_case(root)) return {root};
  std::vector<fs::path> folders = subfolders(root);
  std::erase_if(folders, std::not_fn(is_case));
  if (folders.empty())
    fail<FileError>("{} holds no folder with a model.onnx or model.xml", root.string());
  return folders;
}

fs::path model_file(const fs::path& folder) {
  const bool ir = !fs::exists(fs::symlink_status(folder / "model.onnx")) &&
                  fs::exists(fs::symlink_status(folder / "model.xml"));
  return folder / (ir ? "model.xml" : "model.onnx");
}

std::vector<std::string> read_case_operators(const fs::path& folder) {
  const fs::path file = model_file(folder);
  if (!is_ir_file(file)) return read_operators(file);
  std::vector<std::string> operators;
  try {
    for (const Node& node : read_ir(file).graph.nodes) {
      if (!std::ranges::contains(operators, node.op)) operators.push_back(node.op);
    }
  } catch (const Unsupported&) {
    // The case is still listed, and its result tells the cause.
    return {"IR"};
  }
  return operators;
}

Case read_case_folder(const fs::path& folder) {
  Case test{.model = read_with_operators(model_file(folder), loaded_operators()),
            .stored_tolerance = read_tolerance(folder / "data.json")};
  Graph& graph = test.model.graph;
  State state(graph.inputs, graph.outputs);
  for (const fs::path& data : data_set_folders(folder)) {
    if (test.data_sets.empty()) apply_overrides(data, graph);
    test.data_sets.push_back(read_data_set(data, boundary_of(graph, state)));
    if (!state.variables().empty()) add_state(graph, state, test.data_sets.back());
  }
  if (test.data_sets.empty()) fail<FileError>("{} has no test_data_set_0", folder.string());
  return test;
}

bool has_several_answers(std::span<const reference::Evaluation> evaluations) {
  const auto is_open = [](const reference::Value& output) {
    return output.choice || std::ranges::contains(output.bound, infinity);
  };
  return std::ranges::any_of(evaluations, [&](const reference::Evaluation& evaluation) {
    return std::ranges::any_of(evaluation.outputs, is_open) ||
           std::ranges::any_of(evaluation.other_readings, &reference::Reading::valid);
  });
}

void write_case_folder(const fs::path& folder, const std::string& id, const Case& test,
                       std::span<const reference::Evaluation> evaluations, int occurrences) {
  const Graph& graph = test.model.graph;
  write_model(test.model, folder / "model.onnx");
  for (std::size_t set = 0; set < test.data_sets.size(); ++set) {
    const fs::path data = folder / text("test_data_set_{}", set);
    for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
      write_tensor(test.data_sets[set].inputs[i], graph.inputs[i].name,
                   tensor_file(data, "input", i));
    }
    for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
      write_tensor(evaluations[set].outputs[i].rounded(), graph.outputs[i].name,
                   tensor_file(data, "output", i));
    }
  }
  Tolerance tolerance{0, 0};
  for (const auto& evaluation : evaluations) widen_to_cover(evaluation.outputs, tolerance);
  nlohmann::json json{{"id", id}, {"rtol", tolerance.relative}, {"atol", tolerance.absolute}};
  if (has_several_answers(evaluations)) json["several_answers"] = true;
  if (occurrences > 0) json["occurrences"] = occurrences;
  write_file(folder / "data.json", json.dump() + "\n");
}

}  // namespace plumb
