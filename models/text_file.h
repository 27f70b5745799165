#pragma once

#include "models/error.h"
#include "models/files.h"

namespace plumb {

// Some editors put it before UTF-8.
inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

// Where the text starts, past any such mark. Throws if it has that of UTF-16.
inline std::size_t utf8_start(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    fail("it is UTF-16, not UTF-8");
  }
  return bytes.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
}

// A file's bytes, without the mark.
inline std::string read_text(const std::filesystem::path& path) {
  std::string bytes = read_file(path);
  if (bytes.starts_with(byte_order_mark)) bytes.erase(0, byte_order_mark.size());
  return bytes;
}

}  // namespace plumb
