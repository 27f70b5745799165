#pragma once

// OpenVINO's CustomLayer XML.

#include <filesystem>
#include <optional>

#include "plugins/gpu/custom/contract/expression.h"

namespace plumb::gpu::custom {

struct Define {
  std::string name;
  std::string param;
  std::string type;
  std::string fallback;
  int line = 0;
};

struct Source {
  std::filesystem::path path;
  std::string code;
};

// One argument of the kernel.
struct Binding {
  enum class Kind : std::uint8_t { input, output, internal, data };

  Kind kind = Kind::input;
  std::size_t port = 0;
  std::string format;              // "BFYX", outermost first, or "ANY".
  std::optional<Expression> size;  // Of an internal buffer.
  std::string name;                // Of data.
};

struct Layer {
  std::string name;
  std::filesystem::path file;
  int line = 0;

  std::string entry;
  std::vector<Source> sources;
  std::vector<Define> defines;
  std::vector<Binding> arguments;  // In the kernel's order.
  std::string options;

  std::vector<Expression> global;  // Empty for one work-item an element of output 0.
  std::vector<Expression> local;
  std::optional<std::size_t> sizing_input;  // Supplies B, F, Y and X in place of output 0.

  std::uint64_t digest = 0;  // Of its file and its sources.

  // "the custom layer Name (file.xml:3)"
  [[nodiscard]] std::string label() const;
};

// Also reads the layers' sources. Throws FileError, with the file and the line.
std::vector<Layer> read_layers(const std::filesystem::path& file);

}  // namespace plumb::gpu::custom
