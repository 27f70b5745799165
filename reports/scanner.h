#pragma once

#include <charconv>
#include <cmath>
#include <string_view>

namespace plumb {

// Finds its way through JSON text without building anything, several times as fast as a parser.
// Throws Error where the text is not what is asked for.
class JsonScanner {
 public:
  explicit JsonScanner(std::string_view json, std::size_t offset = 0) : json_(json), at_(offset) {}

  [[nodiscard]] std::size_t offset() const { return at_; }

  // The next character that is not white space.
  char peek() {
    for (; at_ < json_.size(); ++at_) {
      const char c = json_[at_];
      if (c != ' ' && c != '\n' && c != '\r' && c != '\t') return c;
    }
    refuse("more");
  }

  bool take(char wanted) {
    const bool found = peek() == wanted;
    at_ += found ? 1 : 0;
    return found;
  }

  void expect(char wanted) {
    if (!take(wanted)) refuse({&wanted, 1});
  }

  // Without its quotes, and with its escapes as they are.
  std::string_view string();

  // The text of any value, whose structure is checked.
  std::string_view value();

  // Throws unless only white space is left.
  void expect_end();

  template <class T>
  T number() {
    peek();
    T result{};
    const auto [end, error] = std::from_chars(&json_[at_], json_.data() + json_.size(), result);
    if (error != std::errc() || !std::isfinite(result)) refuse("a number");
    at_ = end - json_.data();
    // Some tools write 3 back as 3.0.
    if (std::is_integral_v<T> && json_.substr(at_).starts_with(".0")) at_ += 2;
    return result;
  }

  // `visit` gets each key of an object, and must consume its value.
  void members(const auto& visit) {
    items('{', '}', [&] {
      const std::string_view key = string();
      expect(':');
      visit(key);
    });
  }

  void elements(const auto& visit) { items('[', ']', visit); }

 private:
  void items(char open, char close, const auto& visit) {
    expect(open);
    if (take(close)) return;
    do {
      visit();
    } while (take(','));
    expect(close);
  }

  [[noreturn]] void refuse(std::string_view wanted) const;

  std::string_view json_;
  std::size_t at_;
  int depth_ = 0;
};

}  // namespace plumb
