#pragma once

// What each fuzzer does with an input. libFuzzer drives these, and so does an ordinary test.

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace plumb::fuzz {

using Folder = std::filesystem::path;  // For a target's own files.

struct Target {
  std::string_view name;

  // Valid inputs.
  std::vector<std::string> (*seeds)(const Folder&);

  // Returns whether the input was accepted. Whatever it throws is a finding.
  bool (*run)(std::string_view input, const Folder&);
};

Target onnx_target();
Target ir_target();
Target reports_target();

// The next two in one, since both are small.
Target text_target();
Target layers_target();
Target ids_target();

// Whether the work succeeds. Its refusal must be in our own words, and must name `culprit`.
bool accepts(std::string_view culprit, const std::function<void()>& work);

void expect(bool holds, std::string_view what);

// Faster than write_file, which takes care that no fuzzer needs.
std::string put(const std::filesystem::path& file, std::string_view bytes);

}  // namespace plumb::fuzz
