#include "models/ir/net.h"

#include <algorithm>

#include "models/error.h"
#include "models/ir/types.h"
#include "models/limits.h"
#include "models/parse_number.h"

namespace plumb::ir {
namespace {

std::string_view trimmed(std::string_view word, std::string_view junk = " \t\r\n") {
  word.remove_prefix(std::min(word.find_first_not_of(junk), word.size()));
  return word.substr(0, word.find_last_not_of(junk) + 1);
}

template <class Number>
Number parse(std::string_view given, std::string_view what, std::string_view kind) {
  std::string_view digits = trimmed(given);
  if (digits.starts_with('+')) digits.remove_prefix(1);
  if (const std::optional<Number> number = parse_number<Number>(digits)) return *number;
  fail("{} is '{}', not {}", what, given, kind);
}

template <class Item, class Spell>
std::string spell_each(const std::vector<Item>& items, Spell spell_one) {
  std::vector<std::string> parts;
  parts.reserve(items.size());
  for (const Item& item : items) parts.push_back(spell_one(item));
  return join(parts, ",");
}

}  // namespace

std::int64_t parse_integer(std::string_view digits, std::string_view what) {
  return parse<std::int64_t>(digits, what, "an integer");
}

const std::string& Data::required(std::string_view name) const {
  const auto found = find(name);
  if (found == end()) fail("the attribute {} is missing", name);
  return found->second;
}

std::int64_t Data::integer(std::string_view name) const {
  return parse_integer(required(name), name);
}

std::int64_t Data::integer(std::string_view name, std::int64_t absent) const {
  return contains(name) ? integer(name) : absent;
}

double Data::real(std::string_view name) const {
  return parse<double>(required(name), name, "a number");
}

double Data::real(std::string_view name, double absent) const {
  return contains(name) ? real(name) : absent;
}

bool Data::flag(std::string_view name, bool absent) const {
  if (!contains(name)) return absent;
  const std::string given = word(name, "true,false,1,0");
  return given == "true" || given == "1";
}

ElementType Data::type(std::string_view name, ElementType absent) const {
  if (!contains(name)) return absent;
  const StoredType& stored = type_named(required(name));
  if (stored.is_widened()) fail<Unsupported>("{} cannot be {}", name, stored.name);
  return stored.type;
}

std::vector<std::string> Data::words(std::string_view name) const {
  std::vector<std::string> all;
  if (!contains(name)) return all;
  for (const std::string_view part : split(trimmed(required(name), " \t\r\n[]"), ',')) {
    all.push_back(lower_case(trimmed(part)));
  }
  return all;
}

Integers Data::integers(std::string_view name) const {
  Integers numbers;
  for (const std::string& part : words(name)) {
    numbers.push_back(parse_integer(part, text("an entry of {}", name)));
  }
  return numbers;
}

std::string Data::word(std::string_view name, std::string_view choices) const {
  const std::vector<std::string_view> allowed = split(choices, ',');
  std::string given = lower_case(contains(name) ? trimmed(required(name)) : allowed.front());
  if (!std::ranges::contains(allowed, given)) {
    fail("{} is '{}', not one of {}", name, required(name), choices);
  }
  return given;
}

Form Data::form(std::string_view type_name, std::string_view shape_name) const {
  Form form{type_named(required(type_name)).type};
  if (trimmed(required(shape_name), " []") == "...") return {form.type, {}, false};
  for (const std::string& part : words(shape_name)) {
    const bool open = part == "?" || part.contains("..");
    form.shape.push_back(open ? dynamic : parse_integer(part, text("an entry of {}", shape_name)));
    if (form.shape.back() < dynamic) fail("{} has the extent {}", shape_name, part);
  }
  limits::check_shape(form.shape);
  return form;
}

std::string spell(std::int64_t number) { return std::to_string(number); }
std::string spell(const Integers& numbers) { return join(numbers, ","); }
std::string spell_real(double number) { return text("{}", number); }
std::string spell_flag(bool flag) { return flag ? "true" : "false"; }

std::string spell_shape(const Form& form) {
  if (!form.ranked) return "...";
  return spell_each(form.shape, [](std::int64_t n) { return n == dynamic ? "?" : spell(n); });
}

std::string spell(const Attribute& attribute, std::string_view name) {
  if (const auto* number = std::get_if<std::int64_t>(&attribute)) return spell(*number);
  if (const auto* number = std::get_if<float>(&attribute)) return spell_real(*number);
  if (const auto* word = std::get_if<std::string>(&attribute)) return *word;
  if (const auto* numbers = std::get_if<Integers>(&attribute)) return spell(*numbers);
  if (const auto* numbers = std::get_if<std::vector<float>>(&attribute)) {
    return spell_each(*numbers, spell_real);
  }
  if (const auto* words = std::get_if<std::vector<std::string>>(&attribute)) {
    return join(*words, ",");
  }
  fail<Unsupported>("the attribute {} cannot be written as text", name);
}

bool Layer::is(std::string_view wanted) const { return lower_case(type) == lower_case(wanted); }

std::int64_t Layer::opset() const {
  constexpr std::int64_t newest = 17;
  for (std::int64_t number = 1; number <= newest; ++number) {
    if (version == "opset" + spell(number)) return number;
  }
  return 0;
}

std::vector<std::size_t> live_layers(const std::vector<Layer>& layers) {
  enum class Mark : std::uint8_t { unseen, open, done };
  std::vector<Mark> marks(layers.size());
  std::vector<std::size_t> order;
  // Depth first, on a stack of our own: a model may be a chain of any length.
  const auto visit = [&](std::size_t root) {
    std::vector<std::pair<std::size_t, std::size_t>> path{{root, 0}};
    while (!path.empty()) {
      const auto [index, next] = path.back();
      if (next == layers[index].inputs.size()) {
        marks[index] = Mark::done;
        order.push_back(index);
        path.pop_back();
        continue;
      }
      marks[index] = Mark::open;
      ++path.back().second;
      const std::size_t source = layers[index].inputs[next].layer;
      if (marks[source] == Mark::open) {
        within(layers[source], [] { fail("its output leads back to its input"); });
      }
      if (marks[source] == Mark::unseen) path.emplace_back(source, 0);
    }
  };
  for (const std::string_view root : {"Parameter", "Result", "Assign"}) {
    for (std::size_t i = 0; i < layers.size(); ++i) {
      if (marks[i] == Mark::unseen && layers[i].is(root)) visit(i);
    }
  }
  return order;
}

void within(const std::string& where, const std::function<void()>& work) try {
  work();
} catch (const Unsupported& error) {
  fail<Unsupported>("{}: {}", where, error.what());
} catch (const Error& error) {
  fail("{}: {}", where, error.what());
} catch (const std::length_error&) {
  fail("{}: one of its lists is too long for the rank of its input", where);
} catch (const std::out_of_range&) {
  fail("{}: one of its lists is too short", where);
}

void within(const Layer& layer, const std::function<void()>& work) {
  within(text("{}{}{} layer '{}'", layer.place, layer.place.empty() ? "" : ", ", layer.type,
              layer.name),
         work);
}

}  // namespace plumb::ir
