#pragma once

#include <stdexcept>

#include "models/text.h"

namespace plumb {

// Bad input, or a step that failed. The message names the culprit.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Valid input that the code at hand does not handle.
class Unsupported : public Error {
 public:
  using Error::Error;
};

// A file that is missing or damaged.
class FileError : public Error {
 public:
  using Error::Error;
};

template <class Kind = Error, class... Args>
[[noreturn]] void fail(std::format_string<const Args&...> format, const Args&... arguments) {
  throw Kind(text(format, arguments...));
}

}  // namespace plumb
