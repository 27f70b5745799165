#include "fuzz/target.h"

#include <algorithm>
#include <fstream>

#include "models/error.h"

namespace plumb::fuzz {

bool accepts(std::string_view culprit, const std::function<void()>& work) try {
  work();
  return true;
} catch (const std::bad_alloc&) {
  return false;
} catch (const Error& error) {
  const std::string_view message = error.what();
  expect(message.contains(culprit), text("the refusal does not name {}: {}", culprit, message));
  for (const std::string_view word :
       {"_M_range_check: ", "std::vector larger", "std::get: wrong", "map::at"}) {
    // Not by memcmp, from which libFuzzer would learn the words and put them into its inputs.
    const auto same = [](char a, char b) { return a == b; };
    expect(!std::ranges::contains_subrange(message, word, same),
           text("the refusal gives no cause: {}", message));
  }
  return false;
}

void expect(bool holds, std::string_view what) {
  if (!holds) throw std::logic_error(std::string(what));
}

std::string put(const std::filesystem::path& file, std::string_view bytes) {
  std::filesystem::remove(file);
  expect(!(std::ofstream(file, std::ios::binary) << bytes).flush().fail(), "the disk is full");
  return file;
}

}  // namespace plumb::fuzz
