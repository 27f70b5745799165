#pragma once

#include <filesystem>
#include <vector>

namespace plumb {

// The other files in which an ONNX model keeps data. Throws FileError.
std::vector<std::filesystem::path> external_files(const std::filesystem::path& model);

}  // namespace plumb
