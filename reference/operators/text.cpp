// Operators on strings and tokens. All are exact, but for the one product in TfIdfVectorizer.

#include <re2/re2.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <unordered_map>

#include "reference/indexing.h"
#include "reference/operator.h"

namespace plumb::reference {
namespace {

using enum ElementType;

// Strings repeat, and equal ones have one number, so each is worked on once.
template <class Work>
auto once_for_each_string(Work work) {
  using Result = decltype(work(std::string()));
  return [work, done = std::unordered_map<std::int64_t, Result>()](
             std::int64_t number) mutable -> const Result& {
    const auto found = done.find(number);
    return found != done.end() ? found->second : done[number] = work(interned(number));
  };
}

Outputs string_concat(const Call& call) {
  const Value& x = call.input(0);
  const Value& y = call.input(1);
  Value z = Value::zeros(string, broadcast(x.shape, y.shape));
  const Integers from_x = broadcast_positions(x.shape, z.shape);
  const Integers from_y = broadcast_positions(y.shape, z.shape);
  std::unordered_map<std::int64_t, std::int64_t> joined;
  for (std::size_t i = 0; i < z.size(); ++i) {
    const std::int64_t front = x.integers[from_x[i]];
    const std::int64_t back = y.integers[from_y[i]];
    const auto [entry, fresh] = joined.try_emplace(front << 32 | back);
    if (fresh) entry->second = intern(interned(front) + interned(back));
    z.integers[i] = entry->second;
  }
  return only(std::move(z));
}

Integers split_once(std::string_view rest, std::string_view delimiter, std::int64_t splits) {
  constexpr std::string_view spaces = " \t\n\v\f\r";
  Integers parts;
  while (true) {
    if (delimiter.empty()) {
      rest.remove_prefix(std::min(rest.find_first_not_of(spaces), rest.size()));
      if (rest.empty()) return parts;
    }
    const std::size_t end = splits-- == 0       ? std::string_view::npos
                            : delimiter.empty() ? rest.find_first_of(spaces)
                                                : rest.find(delimiter);
    parts.push_back(intern(rest.substr(0, end)));
    if (end == std::string_view::npos) return parts;
    rest.remove_prefix(end + delimiter.size());
  }
}

// The text tells neither whether "" has a part, nor whether the suffix after maxsplit is trimmed.
constexpr Reading empty_string_has_no_part{"an empty string splits into no parts", true};
constexpr Reading suffix_is_trimmed{"the suffix after maxsplit loses its trailing white space",
                                    true};

Outputs string_split(const Call& call) {
  const Value& x = call.input(0);
  const std::string delimiter = call.node.word_or("delimiter", "");
  auto parts_of = once_for_each_string([&](std::string_view whole) {
    if (whole.empty() && !delimiter.empty() && call.follows(empty_string_has_no_part))
      return Integers();
    if (delimiter.empty() && call.node.has("maxsplit") && call.follows(suffix_is_trimmed)) {
      whole = whole.substr(0, whole.find_last_not_of(" \t\n\v\f\r") + 1);
    }
    return split_once(whole, delimiter, call.node.integer_or("maxsplit", -1));
  });
  Value counts = Value::zeros(i64, x.shape);
  std::vector<const Integers*> lists(x.size());
  std::int64_t most = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    lists[i] = &parts_of(x.integers[i]);
    most = std::max(most, counts.integers[i] = std::ssize(*lists[i]));
  }
  Shape shape = x.shape;
  shape.push_back(most);
  Value parts = Value::zeros(string, shape);
  for (std::size_t i = 0; i < x.size(); ++i) {
    std::ranges::copy(*lists[i], parts.integers.begin() + i * most);
  }
  Outputs outputs(2);
  outputs[0] = std::move(parts);
  outputs[1] = std::move(counts);
  return outputs;
}

Outputs regex_full_match(const Call& call) {
  const RE2 pattern(call.node.word("pattern"), RE2::Quiet);
  if (!pattern.ok()) fail("the pattern is not valid: {}", pattern.error());
  Value y = Value::zeros(boolean, call.input(0).shape);
  std::ranges::transform(
      call.input(0).integers, y.integers.begin(),
      once_for_each_string([&](const std::string& word) { return RE2::FullMatch(word, pattern); }));
  return only(std::move(y));
}

// By Unicode's simple case mapping.
std::int64_t in_case(std::string_view word, bool upper) {
  std::string changed;
  while (!word.empty()) {
    utf8proc_int32_t letter = 0;
    const auto length = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(word.data()),
                                         std::ssize(word), &letter);
    if (length < 0) fail("a string is not UTF-8");
    std::array<utf8proc_uint8_t, 4> bytes{};
    const auto written = utf8proc_encode_char(
        upper ? utf8proc_toupper(letter) : utf8proc_tolower(letter), bytes.data());
    changed.append(bytes.begin(), bytes.begin() + written);
    word.remove_prefix(length);
  }
  return intern(changed);
}

Outputs string_normalizer(const Call& call) {
  const Value& x = call.input(0);
  if (x.shape.empty() || x.shape.size() > 2 || (x.shape.size() == 2 && x.shape[0] != 1)) {
    fail("the shape must be [C] or [1,C], not {}", to_string(x.shape));
  }
  const std::string& action = call.node.word("case_change_action");
  if (action != "NONE" && action != "LOWER" && action != "UPPER")
    fail("there is no action {}", action);
  const std::string language = call.node.word_or("locale", "").substr(0, 2);
  if (language == "tr" || language == "az" || language == "lt") {
    call.undecidable("the locale has case rules of its own");
  }
  const bool exact = call.node.integer("is_case_sensitive") != 0;
  const auto key = [&](const std::string& word) {
    return exact ? intern(word) : in_case(word, false);
  };
  std::set<std::int64_t> stop_words;
  if (call.node.has("stopwords")) {
    for (const std::string& word : call.node.words("stopwords")) stop_words.insert(key(word));
  }
  constexpr std::int64_t dropped = -1;
  Value y = x;
  std::ranges::transform(
      x.integers, y.integers.begin(), once_for_each_string([&](const std::string& word) {
        if (stop_words.contains(key(word))) return dropped;
        return action == "NONE" ? intern(word) : in_case(word, action == "UPPER");
      }));
  std::erase(y.integers, dropped);
  if (y.integers.empty()) y.integers.push_back(intern(""));
  y.shape.back() = std::ssize(y.integers);
  return only(std::move(y));
}

// Each n-gram of the pool, with its place in it.
std::map<Integers, std::size_t> pooled_grams(const Call& call) {
  Integers pool;
  if (call.input(0).type == string) {
    for (const std::string& word : call.node.words("pool_strings")) pool.push_back(intern(word));
  } else {
    pool = call.node.integers("pool_int64s");
  }
  Integers starts = call.node.integers("ngram_counts");
  starts.push_back(std::ssize(pool));
  if (starts[0] < 0 || !std::ranges::is_sorted(starts)) fail("ngram_counts does not suit the pool");
  std::map<Integers, std::size_t> grams;
  std::size_t count = 0;
  for (std::int64_t n = 1; n < std::ssize(starts); ++n) {
    for (std::int64_t at = starts[n - 1]; at + n <= starts[n]; at += n) {
      grams[Integers(pool.begin() + at, pool.begin() + at + n)] = count++;
    }
  }
  if (count != call.node.integers("ngram_indexes").size())
    fail("ngram_indexes does not suit the pool");
  return grams;
}

// The text pairs weights with the pool, but ONNX's own reference and ONNX Runtime with the output.
constexpr Reading weights_follow_the_output{"weights are listed in the order of the output", true};

Outputs tf_idf_vectorizer(const Call& call) {
  const Value& x = call.input(0);
  const Node& node = call.node;
  if (x.shape.empty() || x.shape.size() > 2) fail("the input must have one or two axes");
  call.needs_exact(x);
  const auto grams = pooled_grams(call);
  const Integers& places = node.integers("ngram_indexes");
  if (places.empty() || std::ranges::min(places) < 0) fail("ngram_indexes must list coordinates");
  const std::string& mode = node.word("mode");
  const bool weighted = mode != "TF" && node.has("weights");
  if (weighted && node.reals("weights").size() != places.size())
    fail("weights does not suit the pool");
  const bool by_output = weighted && std::ranges::max(places) < std::ssize(places) &&
                         call.follows(weights_follow_the_output);
  const std::int64_t length = x.shape.back();
  const std::int64_t shortest = std::max<std::int64_t>(node.integer("min_gram_length"), 1);
  const std::int64_t longest = node.integer("max_gram_length");
  const std::int64_t skips = std::min(node.integer("max_skip_count"), length);

  Shape shape = x.shape;
  shape.back() = std::ranges::max(places) + 1;
  Value y = Value::zeros(f32, shape);
  Integers gram;
  for (std::int64_t row = 0; row < (shape.size() == 2 ? shape[0] : 1); ++row) {
    Reals counts(places.size());
    for (std::int64_t step = 1; step <= skips + 1; ++step) {
      for (std::int64_t first = 0; first < length; ++first) {
        gram.clear();
        for (std::int64_t at = first; at < length && std::ssize(gram) < longest; at += step) {
          gram.push_back(x.integers[row * length + at]);
          // A single token has nothing to skip, and counts once.
          if (std::ssize(gram) < shortest || (gram.size() == 1 && step > 1)) continue;
          if (const auto found = grams.find(gram); found != grams.end()) ++counts[found->second];
        }
      }
    }
    for (std::size_t i = 0; i < places.size(); ++i) {
      const double count = mode == "IDF" ? std::min(counts[i], 1.0) : counts[i];
      const double weight = weighted ? node.reals("weights")[by_output ? places[i] : i] : 1;
      const std::size_t at = row * shape.back() + places[i];
      y.reals[at] += count * weight;
      // The weight may be added once for each occurrence.
      if (weighted && count > 1)
        y.widen_bound(at, count * call.profile().roundoff(f32) * std::abs(count * weight));
    }
  }
  return only(std::move(y));
}

}  // namespace

std::span<const Operator> text_operators() {
  static constexpr std::array table{
      Operator{"StringConcat", 20, string_concat},
      Operator{"StringSplit", 20, string_split},
      Operator{"RegexFullMatch", 20, regex_full_match},
      Operator{"StringNormalizer", 10, string_normalizer},
      Operator{"TfIdfVectorizer", 9, tf_idf_vectorizer},
  };
  return table;
}

}  // namespace plumb::reference
