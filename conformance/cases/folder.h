#pragma once

// ONNX's layout for a test: model.onnx, test_data_set_N/{input,output}_K.pb and maybe data.json.

#include <filesystem>

#include "conformance/cases/case.h"

namespace plumb {

// The folder itself if it holds a model, and otherwise those inside it that do, by name.
std::vector<std::filesystem::path> find_case_folders(const std::filesystem::path& root);

Case read_case_folder(const std::filesystem::path& folder);

// The stored outputs are the reference's, with a tolerance that covers their bounds.
void write_case_folder(const std::filesystem::path& folder, const std::string& id, const Case& test,
                       std::span<const reference::Evaluation> evaluations);

}  // namespace plumb
