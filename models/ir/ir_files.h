#pragma once

#include <filesystem>
#include <vector>

namespace plumb {

// A model of either format, and then the files of its weights.
std::vector<std::filesystem::path> files_of_model(const std::filesystem::path& model);

// Throws if writing a model to `to` would replace the weights of the model `from`.
void expect_weights_kept(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace plumb
