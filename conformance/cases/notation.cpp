#include "conformance/cases/notation.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "models/error.h"
#include "models/limits.h"

namespace plumb::notation {
namespace {

constexpr std::string_view no_numbers = "scalar";
constexpr std::string_view empty_word = "%";

template <class T>
T parse_number(std::string_view digits, auto... base) {
  T number{};
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number, base...);
  if (error == std::errc::result_out_of_range) fail("{} is out of range", digits);
  if (error != std::errc() || end != digits.end()) fail("'{}' is not a number", digits);
  return number;
}

template <class T>
std::string format_number(T number) {
  std::string digits = text("{}", number);
  std::erase(digits, '+');  // Of an exponent. A plus joins data sets.
  return digits;
}

template <class T>
std::string format_list(const std::vector<T>& list, char separator) {
  if (list.empty()) return std::string(no_numbers);
  std::string joined;
  for (const T number : list) {
    if (!joined.empty()) joined += separator;
    if constexpr (std::is_integral_v<T>) {
      joined += std::to_string(number);
    } else {
      joined += format_number(number);
    }
  }
  return joined;
}

template <class T>
std::vector<T> parse_list(std::string_view list, char separator) {
  std::vector<T> numbers;
  if (list == no_numbers) return numbers;
  for (const auto digits : split(list, separator)) numbers.push_back(parse_number<T>(digits));
  return numbers;
}

template <class T>
std::string format_lists(const std::vector<std::vector<T>>& lists, char separator) {
  std::string joined;
  for (const auto& list : lists)
    joined += (joined.empty() ? "" : "+") + format_list(list, separator);
  return joined;
}

template <class T>
std::vector<std::vector<T>> parse_lists(std::string_view lists, char separator) {
  std::vector<std::vector<T>> result;
  for (const auto list : split(lists, '+')) result.push_back(parse_list<T>(list, separator));
  return result;
}

// Percent-encoded, but an equation stays readable: "ij,jk->ik" is ij+jk~ik.
std::string format_word(std::string_view word, bool in_list = false) {
  if (word.empty()) return std::string(empty_word);
  std::string encoded;
  for (std::size_t i = 0; i < word.size(); ++i) {
    const auto letter = static_cast<unsigned char>(word[i]);
    if (word.substr(i).starts_with("->")) {
      encoded += '~';
      ++i;
    } else if (letter == ',') {
      encoded += '+';
    } else if (std::isalnum(letter) != 0 || letter == '.' || letter == '-' ||
               (letter == '_' && !in_list)) {
      encoded += word[i];
    } else {
      encoded += text("%{:02X}", letter);
    }
  }
  return encoded;
}

std::string parse_word(std::string_view encoded) {
  std::string word;
  for (std::size_t i = 0; i < encoded.size() && encoded != empty_word; ++i) {
    if (encoded[i] == '%') {
      word += static_cast<char>(parse_number<std::uint8_t>(encoded.substr(i + 1, 2), 16));
      i += 2;
    } else {
      word += encoded[i] == '~' ? "->" : encoded[i] == '+' ? "," : encoded.substr(i, 1);
    }
  }
  return word;
}

std::string format_words(std::span<const std::string> words) {
  std::string joined;
  for (const std::string& word : words)
    joined += (joined.empty() ? "" : "_") + format_word(word, true);
  return joined;
}

std::vector<std::string> parse_words(std::string_view list) {
  std::vector<std::string> words;
  for (const auto word : split(list, '_')) words.push_back(parse_word(word));
  return words;
}

// Strings are spelled out, since their numbers differ from one process to the next.
std::string format_integers(ElementType type, const std::vector<Integers>& lists) {
  if (type != ElementType::string) return format_lists(lists, '_');
  if (lists.size() > 1) fail("given strings are the same in all data sets");
  std::vector<std::string> words(lists.front().size());
  std::ranges::transform(lists.front(), words.begin(), interned);
  return format_words(words);
}

std::vector<Integers> parse_integers(ElementType type, std::string_view lists) {
  if (type != ElementType::string) return parse_lists<std::int64_t>(lists, '_');
  Integers numbers;
  for (const std::string& word : parse_words(lists)) numbers.push_back(intern(word));
  return {numbers};
}

// A number that its type cannot hold would silently become another.
void check_operand(const Operand& operand) {
  std::ranges::for_each(operand.shapes, [](const Shape& shape) {
    limits::check_shape(shape);
    element_count(shape);
  });
  const auto expect_fit = [&](bool fits, auto number) {
    if (!fits) fail("{} is {}, which cannot hold {}", operand.name, name_of(operand.type), number);
  };
  for (const Integers& list : operand.values) {
    if (operand.type == ElementType::string) break;
    const auto [least, most] = range_of(operand.type);
    for (const std::int64_t x : list) {
      expect_fit(number_of(operand.type, x) >= least && number_of(operand.type, x) <= most, x);
    }
  }
  for (const std::vector<double>& list : operand.reals) {
    const FloatFormat& format = info(operand.type).format;
    for (const double x : list) {
      expect_fit(!std::isfinite(x) || std::abs(x) <= format.max + format.half_ulp(format.max), x);
    }
  }
}

std::string format_tensor(const Tensor& tensor) {
  Operand operand{.type = tensor.type(), .shapes = {tensor.shape()}};
  if (is_real(tensor.type())) {
    operand.reals = {tensor.reals()};
  } else {
    operand.values = {tensor.integers()};
  }
  return format_operand(operand);
}

Tensor parse_tensor(std::string_view name, std::string_view description) {
  const Operand operand = parse_operand(name, description);
  if (!operand.reals.empty())
    return Tensor::from_reals(operand.type, operand.shape(), operand.reals[0]);
  if (operand.values.empty()) fail("{} should read like f32:2@1.5_3", name);
  return Tensor::from_integers(operand.type, operand.shape(), operand.values[0]);
}

// sequence:f32
std::string format_type(const ValueInfo& value) {
  return std::string(name_of(value.type)) + (value.item ? ":" + format_type(*value.item) : "");
}

std::shared_ptr<const ValueInfo> parse_type(std::string_view description) {
  constexpr std::string_view prefix = "sequence:";
  const bool sequence = description.starts_with(prefix);
  auto tensor = std::make_shared<const ValueInfo>(
      ValueInfo{.type = type_from_name(description.substr(sequence ? prefix.size() : 0))});
  if (!sequence) return tensor;
  return std::make_shared<const ValueInfo>(
      ValueInfo{.type = ElementType::sequence, .item = tensor});
}

}  // namespace

std::string format_operand(const Operand& operand) {
  if (!operand.source.empty()) return "@" + operand.source;
  std::string description =
      std::string(name_of(operand.type)) + ":" + format_lists(operand.shapes, 'x');
  if (operand.constant) description += ":const";
  if (operand.fill) description += text(":{}", name_of(*operand.fill));
  if (!operand.values.empty()) description += "@" + format_integers(operand.type, operand.values);
  if (!operand.reals.empty()) description += "@" + format_lists(operand.reals, '_');
  return description;
}

Operand parse_operand(std::string_view name, std::string_view description) {
  const std::size_t at = description.find('@');
  if (at == 0 && description.size() > 1) {
    return Operand::from(std::string(name), std::string(description.substr(1)));
  }
  const auto parts = split(description.substr(0, at), ':');
  if (parts.size() < 2 || parts[1].empty()) {
    fail("{} should read like f32:1x4x7 or f32:1x4x7:const", name);
  }
  Operand operand{std::string(name), type_from_name(parts[0]),
                  parse_lists<std::int64_t>(parts[1], 'x')};
  for (const auto mark : std::span(parts).subspan(2)) {
    if (mark == "const") {
      operand.constant = true;
    } else {
      operand.fill = parse_fill(mark);
    }
  }
  if (at != std::string_view::npos) {
    const std::string_view lists = description.substr(at + 1);
    if (lists.empty() && operand.type != ElementType::string) fail("{} has nothing after @", name);
    if (is_real(operand.type)) {
      operand.reals = parse_lists<double>(lists, '_');
    } else {
      operand.values = parse_integers(operand.type, lists);
    }
  }
  check_operand(operand);
  return operand;
}

std::string format_attribute(std::string_view name, const Attribute& value) {
  if (const auto* list = std::get_if<Integers>(&value)) return format_list(*list, '_');
  if (const auto* real = std::get_if<float>(&value)) return format_number(*real);
  if (const auto* word = std::get_if<std::string>(&value)) return format_word(*word);
  if (const auto* list = std::get_if<std::vector<float>>(&value)) return format_list(*list, '_');
  if (const auto* list = std::get_if<std::vector<std::string>>(&value)) return format_words(*list);
  if (const auto* tensor = std::get_if<Tensor>(&value)) return format_tensor(*tensor);
  if (const auto* type = std::get_if<std::shared_ptr<const ValueInfo>>(&value))
    return format_type(**type);
  const auto integer = std::get<std::int64_t>(value);
  return names_a_type(name) && integer != 0 ? std::string(name_of(type_from_onnx(integer)))
                                            : std::to_string(integer);
}

Attribute parse_attribute(Schema::AttributeType type, std::string_view name,
                          std::string_view value) {
  switch (type) {
    case Schema::AttributeType::integer:
      return names_a_type(name) && value != "0" ? static_cast<std::int64_t>(type_from_name(value))
                                                : parse_number<std::int64_t>(value);
    case Schema::AttributeType::real: return parse_number<float>(value);
    case Schema::AttributeType::integers: return parse_list<std::int64_t>(value, '_');
    case Schema::AttributeType::reals: return parse_list<float>(value, '_');
    case Schema::AttributeType::words: return parse_words(value);
    case Schema::AttributeType::tensor: return parse_tensor(name, value);
    case Schema::AttributeType::other: return parse_type(value);
    default: return parse_word(value);
  }
}

bool names_a_type(std::string_view attribute) {
  return attribute == "to" || attribute == "stash_type" || attribute.ends_with("dtype") ||
         attribute.ends_with("datatype") || attribute.ends_with("precision");
}

Fill parse_fill(std::string_view name) {
  const auto* found = std::ranges::find(fill_names, name);
  if (found == fill_names.end()) fail("'{}' is not a kind of data", name);
  return static_cast<Fill>(found - fill_names.begin());
}

int parse_count(std::string_view digits) { return parse_number<std::uint8_t>(digits); }

}  // namespace plumb::notation
