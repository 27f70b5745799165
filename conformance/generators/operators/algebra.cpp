#include <algorithm>
#include <map>
#include <numeric>

#include "conformance/generators/sweep.h"
#include "models/text.h"

namespace plumb {
namespace {

// A star stands for the ellipsis.
constexpr std::array usual_equations{
    "bhqd,bhkd->bhqk", "ij,jk->ik",     "*ij,*jk->*ik", "*ii->*i", "ij,jk,kl->il", "bij->jb",
    "ji,kj",           "bqhd,hdo->bqo", "ij->ji",       "ii",      "i,i",          "i,j->ij",
    "ij,j->i",         "ij,ij->ij",     "ij->",         "ba",      "*i,*i->*",     "i*j,j->*i",
    "ij,kj->",         "iji->j",        ",ij->ij",      "*ij,jk",  "bi,ij,bj->b",  "ij,ik->jk"};

std::string random_equation(Random& random) {
  std::string letters = "abcde";
  std::string used;
  std::vector<std::string> terms(random.pick({1, 2, 2, 2, 2, 3, 4}));
  const bool dotted = random.one_in(5);
  for (std::string& term : terms) {
    random.shuffle(letters);
    term = letters.substr(0, random.between(1, terms.size() > 2 ? 2 : 3));
    if (random.one_in(8)) term += term.front();
    used += term;
    if (dotted) term.insert(random.between(0, std::ssize(term)), "*");
  }
  if (random.one_in(4)) return join(terms, ",");
  random.shuffle(letters);
  std::erase_if(letters, [&](char letter) { return !used.contains(letter) || random.one_in(2); });
  if (dotted) letters.insert(random.between(0, std::ssize(letters)), "*");
  return join(terms, ",") + "->" + letters;
}

void einsum(Draft& draft) {
  const bool usual = draft.turn < 8 || draft.random.one_in(2);
  const std::string equation = draft.extents == Extents::long_one ? draft.in_turn({"i,i", "ij->i"})
                               : usual ? usual_equations[draft.turn % usual_equations.size()]
                                       : random_equation(draft.random);
  const std::string left = equation.substr(0, equation.find('-'));
  std::map<char, std::int64_t> extents;
  for (const char letter : left) {
    if (letter != ',' && letter != '*') extents[letter] = 0;
  }
  // 8 bits hold only a short sum of small products.
  const bool tiny = info(draft.type).bits == 8;
  Shape shape = draft.shape(std::ssize(extents));
  for (auto& [letter, extent] : extents) {
    const bool diagonal =
        std::ranges::count(left, letter) > 2 || left.contains(std::string(2, letter));
    extent = std::min<std::int64_t>(shape.back(), tiny ? 2 : diagonal ? 17 : 4099);
    shape.pop_back();
  }
  Shape dotted = small_shape(draft.sizes, draft.random.pick({0, 1, 1, 2}));
  for (std::int64_t& extent : dotted) extent = 2 + extent % 2;

  draft.spec.fills = {Fill::ints, Fill::random};
  for (const std::string_view term : split(left, ',')) {
    Shape own;
    for (const char letter : term) {
      if (letter != '*') own.push_back(extents[letter]);
      for (const std::int64_t extent : letter == '*' ? dotted : Shape()) {
        own.push_back(draft.random.one_in(4) ? 1 : extent);
      }
    }
    const bool constant = !draft.spec.operands.empty() && draft.constant;
    draft.add({text("Inputs.{}", draft.spec.operands.size()), draft.type, {own}, constant});
  }
  if (draft.constant && draft.random.one_in(2)) std::ranges::reverse(draft.spec.fills);
  const bool spaced = draft.random.one_in(8);
  std::string written;
  for (const char letter : equation) {
    if (spaced && letter == '-') written += ' ';
    written += letter == '*' ? "..." : std::string(1, letter);
    if (spaced && (letter == ',' || letter == '>')) written += ' ';
  }
  draft.spec.attributes["equation"] = written;
}

// Integer results stay inside their type.
Tensor fill_operand(const CaseSpec& spec, std::string_view, Draw draw) {
  const int bits = info(draw.type).bits;
  const auto count = static_cast<int>(spec.operands.size());
  draw.largest_int = count > 2 || bits == 8 ? 2 : 4;
  if (!is_real(draw.type)) {
    draw.spare_bits = bits - std::max((bits - 11) / count, bits == 8 && count > 2 ? 1 : 2);
    if (bits == 8) draw.fill = Fill::random;
  }
  return draw.tensor();
}

void determinant(Draft& draft) {
  Shape shape = draft.shape(draft.rank(1, 3));
  std::int64_t order = std::max<std::int64_t>(shape.back(), 1);
  if (draft.extents == Extents::long_one)
    order = std::min<std::int64_t>(order, draft.in_turn({65, 3}));
  if (draft.extents != Extents::long_one) order = std::min<std::int64_t>(order, 33);
  shape.back() = order;
  for (std::int64_t& extent : std::span(shape).first(shape.size() - 1)) {
    if (order > 7) extent = std::min<std::int64_t>(extent, 2);
    if (order > 2) extent = std::min<std::int64_t>(extent, 257);
  }
  shape.push_back(order);
  draft.add_data("X", shape);
  draft.spec.fills = {Fill::random,
                      order > 7 ? Fill::peak : draft.in_turn({Fill::ties, Fill::peak, Fill::ints})};
}

// Random elements are scaled so that the determinant is near 1. Ties make zero pivots and singular
// matrices. Peaks lie on a permutation, among numbers so small that only they can be the pivots.
Tensor fill_matrices(const CaseSpec&, std::string_view, Draw draw) {
  if (draw.shape.empty() || element_count(draw.shape) == 0) return draw.tensor();
  const std::int64_t order = draw.shape.back();
  draw.largest_int = 2;
  if (draw.fill == Fill::random) {
    draw.fill = Fill::scaled;
    draw.scale = std::sqrt(8 / static_cast<double>(order + 1));
  }
  if (draw.fill != Fill::peak) return draw.tensor();
  Integers columns(order);
  std::ranges::iota(columns, 0);
  std::int64_t position = 0;
  return draw.reals([&] {
    if (position % (order * order) == 0) draw.random.shuffle(columns);
    const bool peak = columns[position / order % order] == position % order;
    ++position;
    const int sign = draw.random.sign();
    return sign * draw.random.uniform(0.75, 1.25) * (peak ? 1 : 0x1p-12);
  });
}

}  // namespace

std::span<const Generator> algebra_generators() {
  static constexpr std::array table{
      Generator{"Einsum", "Matrix", "", sweep<einsum, 900>, fill_operand},
      Generator{"Det", "Matrix", "", sweep<determinant, 300>, fill_matrices},
  };
  return table;
}

}  // namespace plumb
