#include "reports/scanner.h"

#include "models/error.h"

namespace plumb {

std::string_view JsonScanner::string() {
  expect('"');
  const std::size_t start = at_;
  for (;;) {
    const std::size_t quote = json_.find('"', at_);
    at_ = quote == std::string_view::npos ? json_.size() : quote + 1;
    if (quote == std::string_view::npos) refuse("more");
    std::size_t backslashes = 0;
    while (json_[quote - 1 - backslashes] == '\\') ++backslashes;
    if (backslashes % 2 == 0) return json_.substr(start, quote - start);
  }
}

std::string_view JsonScanner::value() {
  // A parser that builds the value would recurse as deeply.
  constexpr int deepest = 64;
  const char first = peek();
  const std::size_t start = at_;
  if (++depth_ > deepest) fail("the JSON nests beyond the limit of {}", deepest);
  const auto take_word = [&](std::string_view word) {
    const bool found = json_.substr(at_).starts_with(word);
    at_ += found ? word.size() : 0;
    return found;
  };
  if (first == '"') {
    string();
  } else if (first == '{') {
    members([&](std::string_view) { value(); });
  } else if (first == '[') {
    elements([&] { value(); });
  } else if (first == '-' || (first >= '0' && first <= '9')) {
    number<double>();
  } else if (!take_word("true") && !take_word("false") && !take_word("null")) {
    refuse("a value");
  }
  --depth_;
  return json_.substr(start, at_ - start);
}

void JsonScanner::expect_end() {
  at_ = std::min(json_.find_first_not_of(" \n\r\t", at_), json_.size());
  if (at_ < json_.size()) refuse("the end");
}

void JsonScanner::refuse(std::string_view wanted) const {
  if (at_ >= json_.size()) fail("the JSON is cut short");
  fail("the JSON has '{}' where {} should be", one_line(json_.substr(at_, 20)), wanted);
}

}  // namespace plumb
