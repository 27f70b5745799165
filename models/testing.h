#pragma once

// For the tests of every folder.

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>

#include "models/error.h"
#include "models/graph.h"

namespace plumb {

struct ScratchFolder {
  std::filesystem::path path;

  ScratchFolder() {
    // The space and the accent are on purpose.
    std::string name = testing::TempDir() + "plumbline é XXXXXX";
    path = mkdtemp(name.data());
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::string operator/(std::string_view name) const { return path / name; }
};

inline Tensor reals(Shape shape, const std::vector<double>& values,
                    ElementType type = ElementType::f32) {
  return Tensor::from_reals(type, std::move(shape), values);
}

inline Tensor integers(Shape shape, const Integers& values, ElementType type = ElementType::i64) {
  return Tensor::from_integers(type, std::move(shape), values);
}

template <class Kind = Error>
auto fails_with(const std::string& words) {
  return testing::ThrowsMessage<Kind>(testing::HasSubstr(words));
}

}  // namespace plumb
