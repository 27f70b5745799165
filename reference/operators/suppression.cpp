#include <array>
#include <map>

#include "reference/accumulation.h"

namespace plumb::reference {
namespace {

constexpr Reading drops_equal_score{"a box whose score equals score_threshold may be removed",
                                    true};
constexpr Reading overlap_rounds_across{
    "an overlap within rounding of iou_threshold may fall on its other side", true};

struct Box {
  std::array<double, 2> low;
  std::array<double, 2> high;
  double error;  // Relative, of a side's length in f32.

  [[nodiscard]] double area() const { return (high[0] - low[0]) * (high[1] - low[1]); }
};

Box box_of(std::span<const double> numbers, bool centred) {
  Box box{.error = 0x1p-24};
  for (std::size_t k = 0; k < 2; ++k) {
    const double a = centred ? numbers[k] - numbers[k + 2] / 2 : numbers[k];
    const double b = centred ? numbers[k] + numbers[k + 2] / 2 : numbers[k + 2];
    box.low[k] = std::min(a, b);
    box.high[k] = std::max(a, b);
    if (centred) box.error += 0x1p-24 * (std::abs(a) + std::abs(b)) / std::abs(b - a);
  }
  return box;
}

// All that the selection depends on. A choice keeps a copy, to run it with ties in another order.
struct Suppression {
  std::vector<Box> boxes;
  Value scores;
  std::int64_t limit = 0;
  double iou_threshold = 0;
  double least_score = -infinity;
  bool exact_areas = false;
  bool rounds_across = false;

  bool met_tie = false;
  bool met_close_overlap = false;

  bool suppresses(const Box& a, const Box& b) {
    double shared = 1;
    for (std::size_t k = 0; k < 2; ++k) {
      shared *= std::max(std::min(a.high[k], b.high[k]) - std::max(a.low[k], b.low[k]), 0.0);
    }
    if (shared == 0) return false;
    const double overlap = shared / (a.area() + b.area() - shared);
    const bool above = overlap > iou_threshold;
    if (std::abs(overlap - iou_threshold) > 12 * (a.error + b.error) ||
        (exact_areas && overlap == iou_threshold)) {
      return above;
    }
    met_close_overlap = true;
    return (info(ElementType::f32).format.round(overlap) > iou_threshold) != rounds_across;
  }

  // Rows of batch, class and box. Among equal scores, boxes come in the order of `preferred`, and
  // then by index.
  Integers select(const Integers& preferred) {
    const std::int64_t count = scores.shape[2];
    std::map<std::array<std::int64_t, 3>, std::size_t> ranks;
    for (std::size_t i = 0; i < preferred.size(); i += 3) {
      ranks.try_emplace({preferred[i], preferred[i + 1], preferred[i + 2]}, i);
    }
    Integers rows;
    for (std::int64_t list = 0; list < scores.shape[0] * scores.shape[1]; ++list) {
      const std::int64_t batch = list / scores.shape[1];
      const std::int64_t label = list % scores.shape[1];
      std::vector<std::tuple<double, std::size_t, std::int64_t>> order;
      for (std::int64_t i = 0; i < count; ++i) {
        const double score = scores.reals[list * count + i];
        const auto rank = ranks.find({batch, label, i});
        if (score >= least_score) {
          order.emplace_back(-score, rank == ranks.end() ? preferred.size() : rank->second, i);
        }
      }
      std::ranges::sort(order);
      std::vector<Box> kept;
      for (std::size_t k = 0; k < order.size() && std::ssize(kept) < limit; ++k) {
        const auto [score, rank, i] = order[k];
        const Box& box = boxes[batch * count + i];
        if (std::ranges::any_of(kept, [&](const Box& other) { return suppresses(other, box); })) {
          continue;
        }
        met_tie = met_tie || (k + 1 < order.size() && std::get<0>(order[k + 1]) == score);
        kept.push_back(box);
        rows.insert(rows.end(), {batch, label, i});
      }
    }
    return rows;
  }
};

const Value* optional_number(const Call& call, std::size_t index) {
  const Value* value = call.optional_input(index);
  if (value == nullptr || value->size() == 0) return nullptr;
  if (value->size() > 1) fail("input {} must be one number", index);
  return value;
}

Suppression suppression_of(const Call& call) {
  const Value& boxes = call.input(0);
  const Value& scores = call.input(1);
  if (scores.shape.size() != 3 || boxes.shape != Shape{scores.shape[0], scores.shape[2], 4}) {
    fail("the boxes {} do not suit the scores {}", to_string(boxes.shape), to_string(scores.shape));
  }
  for (const Value* input : call.all_inputs()) {
    if (input == nullptr) continue;
    call.needs_exact(*input);
    if (std::ranges::any_of(input->reals, [](double x) { return std::isnan(x); })) {
      call.undecidable("the standard is silent on NaN");
    }
  }
  Suppression suppression{.scores = scores};
  const bool centred = call.node.integer("center_point_box") != 0;
  for (std::size_t i = 0; i < boxes.size(); i += 4) {
    if (centred && std::min(boxes.reals[i + 2], boxes.reals[i + 3]) < 0)
      call.undecidable("the standard is silent on a negative width or height");
    suppression.boxes.push_back(box_of(std::span(boxes.reals).subspan(i, 4), centred));
  }
  const Spread spread = Spread::of(boxes.reals);
  suppression.exact_areas =
      Spread{8 * spread.largest * spread.largest, spread.grain * spread.grain / 4}.fits(
          info(ElementType::f32).format);
  if (const Value* limit = optional_number(call, 2)) suppression.limit = limit->integers[0];
  if (const Value* iou = optional_number(call, 3)) suppression.iou_threshold = iou->reals[0];
  if (const Value* least = optional_number(call, 4)) {
    suppression.least_score = least->reals[0];
    if (std::ranges::contains(scores.reals, least->reals[0]) && call.follows(drops_equal_score)) {
      suppression.least_score = std::nextafter(least->reals[0], infinity);
    }
  }
  return suppression;
}

// Exact. No rule orders equal scores, so an answer is right if some order of them gives it.
Outputs non_max_suppression(const Call& call) {
  Suppression suppression = suppression_of(call);
  Integers rows = suppression.select({});
  if (suppression.met_close_overlap && call.follows(overlap_rounds_across)) {
    suppression.rounds_across = true;
    rows = suppression.select({});
  }
  Outputs outputs =
      only({.type = ElementType::i64, .shape = {std::ssize(rows) / 3, 3}, .integers = rows});
  if (!suppression.met_tie) return outputs;
  offer_choice(outputs, {0}, [suppression, rows](auto answers) {
    Integers& given = answers[0]->integers;
    if (Suppression(suppression).select(given) == given) given = rows;
  });
  return outputs;
}

}  // namespace

std::span<const Operator> suppression_operators() {
  static constexpr std::array table{
      Operator{"NonMaxSuppression", 10, non_max_suppression},
  };
  return table;
}

}  // namespace plumb::reference
