#include <algorithm>
#include <array>
#include <cctype>
#include <map>

#include "reference/accumulation.h"
#include "reference/copying.h"
#include "reference/estimate.h"
#include "reference/stacked_product.h"

namespace plumb::reference {
namespace {

// A letter, or for the axes of the ellipsis a negative number that counts from its end.
using Labels = std::vector<int>;

// An ellipsis takes the axes that the letters leave of `rank`, or else `dotted` of them.
Labels labels_of(std::string_view term, std::int64_t rank, std::int64_t dotted = 0) {
  const std::size_t dots = term.find("...");
  if (rank >= 0) dotted = rank - (std::ssize(term) - 3);
  Labels labels;
  for (std::size_t i = 0; i < term.size(); ++i) {
    if (i == dots) {
      for (std::int64_t axis = -dotted; axis < 0; ++axis) labels.push_back(static_cast<int>(axis));
      i += 2;
    } else if (std::isalpha(static_cast<unsigned char>(term[i])) != 0) {
      labels.push_back(term[i]);
    } else {
      fail("the term '{}' holds more than letters and one ellipsis", term);
    }
  }
  if (rank >= 0 && std::ssize(labels) != rank) fail("'{}' does not suit rank {}", term, rank);
  return labels;
}

class Equation {
 public:
  explicit Equation(const Call& call) {
    std::string equation = call.node.word("equation");
    std::erase(equation, ' ');
    const std::size_t arrow = equation.find("->");
    std::string_view left = std::string_view(equation).substr(0, arrow);
    if (std::ranges::count(left, ',') + 1 != std::ssize(call.inputs)) {
      fail("'{}' does not have {} terms", equation, call.inputs.size());
    }
    std::map<int, int> uses;
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      const std::string_view term = left.substr(0, left.find(','));
      left.remove_prefix(std::min(term.size() + 1, left.size()));
      const Value& x = call.input(i);
      if (x.type != call.input(0).type) fail("the operands differ in type");
      terms_.push_back(labels_of(term, std::ssize(x.shape)));
      for (std::size_t axis = 0; axis < x.shape.size(); ++axis) {
        const int label = terms_.back()[axis];
        ++uses[label];
        std::int64_t& extent = extents_.try_emplace(label, 1).first->second;
        if (extent == 1) extent = x.shape[axis];
        if (x.shape[axis] != 1 && x.shape[axis] != extent) {
          fail("one index has the extents {} and {}", extent, x.shape[axis]);
        }
      }
    }
    if (arrow != std::string::npos) {
      output_ = labels_of(equation.substr(arrow + 2), -1,
                          uses.empty() ? 0 : std::max(-uses.begin()->first, 0));
    }
    for (const auto& [label, count] : uses) {
      if (arrow == std::string::npos && (label < 0 || count == 1)) output_.push_back(label);
    }
    for (const int label : output_) {
      if (!uses.contains(label) || std::ranges::count(output_, label) > 1) {
        fail("an index of the output of '{}' is new or repeated", equation);
      }
    }
  }

  [[nodiscard]] Shape shape() const { return shape_of(output_); }

  // The indices that are summed over.
  [[nodiscard]] Labels summed() const {
    Labels labels;
    for (const auto& [label, extent] : extents_) {
      if (!std::ranges::contains(output_, label)) labels.push_back(label);
    }
    return labels;
  }
  [[nodiscard]] std::int64_t terms() const { return element_count(shape_of(summed())); }

  // How many intermediate tensors an implementation may store: sums within one operand, and
  // products of some.
  [[nodiscard]] std::int64_t intermediates() const {
    if (terms_.size() == 1) return 0;
    return std::ssize(terms_) - 2 + std::ranges::count_if(summed(), [&](int label) {
             return std::ranges::count_if(terms_, [&](const Labels& term) {
                      return std::ranges::contains(term, label);
                    }) == 1;
           });
  }

  [[nodiscard]] Value copied(const Value& x) const { return arranged(x, terms_[0], {output_}); }

  // From left to right, each step a stack of matrix products. A last operand beyond the terms is a
  // scalar. Integers are exact modulo 2^64.
  [[nodiscard]] Value contracted(const std::vector<Value>& operands) const {
    Value y;
    Labels labels = terms_[0];
    for (std::size_t next = 1; next < operands.size(); ++next) {
      const Labels other = next < terms_.size() ? terms_[next] : Labels();
      Labels needed = output_;
      for (std::size_t i = next + 1; i < terms_.size(); ++i) needed.append_range(terms_[i]);
      Labels batch;
      Labels rows;
      Labels inner;
      Labels columns;
      for (const auto& [label, extent] : extents_) {
        const bool left = std::ranges::contains(labels, label);
        const bool right = std::ranges::contains(other, label);
        if (!left && !right) continue;
        (!std::ranges::contains(needed, label) ? inner
         : !right                              ? rows
         : left                                ? batch
                                               : columns)
            .push_back(label);
      }
      const Value a = arranged(next == 1 ? operands[0] : y, labels, {batch, rows, inner});
      const Value b = arranged(operands[next], other, {batch, inner, columns});
      const StackedProduct product(a.shape, b.shape);
      labels = batch;
      labels.append_range(rows);
      labels.append_range(columns);
      y = Value::zeros(a.type, shape_of(labels));
      is_real(y.type) ? product(Factor{a}, Factor{b}, y.reals)
                      : product(a.integers, b.integers, y.integers);
    }
    return labels == output_ ? y : arranged(y, labels, {output_});
  }

 private:
  [[nodiscard]] Shape shape_of(const Labels& labels) const {
    Shape shape;
    shape.reserve(labels.size());
    for (const int label : labels) shape.push_back(extents_.at(label));
    return shape;
  }

  // Walks x along other indices, which takes diagonals and broadcasts. With several groups of
  // them, each group is one axis.
  [[nodiscard]] Value arranged(const Value& x, const Labels& own,
                               const std::vector<Labels>& groups) const {
    const Integers strides = strides_of(x.shape);
    std::vector<Walk> walks;
    Shape grouped;
    for (const Labels& group : groups) {
      grouped.push_back(element_count(shape_of(group)));
      for (const int label : group) {
        walks.push_back({0, {{0, extents_.at(label)}}});
        for (std::size_t axis = 0; axis < own.size(); ++axis) {
          if (own[axis] == label && x.shape[axis] > 1) walks.back().stride += strides[axis];
        }
      }
    }
    Value y = walked(x, std::move(walks));
    if (groups.size() > 1) y.shape = grouped;
    return y;
  }

  std::vector<Labels> terms_;
  Labels output_;
  std::map<int, std::int64_t> extents_;
};

// The equation on a function of each element, in doubles.
template <class Map>
Reals mapped(const Equation& equation, const std::vector<Value>& operands, Map map) {
  std::vector<Value> images;
  images.reserve(operands.size());
  for (const Value& x : operands) {
    Value& image = images.emplace_back(Value::zeros(ElementType::f64, x.shape));
    for (std::size_t i = 0; i < x.size(); ++i) image.reals[i] = map(number_at(x, i));
  }
  return equation.contracted(images).reals;
}

// The standard does not say whether a result past the type wraps or saturates.
Value of_integers(const Equation& equation, const std::vector<Value>& operands) {
  Value y = equation.contracted(operands);
  const Reals estimate = mapped(equation, operands, [](Estimate x) { return x.value; });
  for (std::size_t i = 0; i < y.size(); ++i) {
    y.integers[i] = wrap_to(y.type, y.integers[i]);
    if (std::abs(estimate[i] - number_at(y, i).value) > power_of_two(info(y.type).bits - 1)) {
      y.leave_undefined(i);
    }
  }
  return y;
}

// In any order of the operands: one long sum, and a rounding to the type for each intermediate,
// all relative to the equation on magnitudes.
Value with_intermediates(const Call& call, const Equation& equation,
                         const std::vector<Value>& operands) {
  Value y{operands[0].type, equation.shape(),
          mapped(equation, operands, [](Estimate x) { return x.value; })};
  const FloatFormat& format = info(y.type).format;
  // No intermediate of any order exceeds this.
  Spread reach{std::max(static_cast<double>(equation.terms()), 1.0), 1};
  for (const Value& x : operands) {
    const Spread own = Spread::of(x.reals);
    reach = {reach.largest * std::max(own.largest, 1.0), reach.grain * std::min(own.grain, 1.0)};
  }
  const bool uncertain =
      std::ranges::any_of(operands, [](const Value& x) { return !x.bound.empty(); });
  const bool cut = call.profile().tf32_operands && y.type == ElementType::f32;
  if (!uncertain && !cut && reach.fits(format)) return y;

  const auto stored = static_cast<double>(equation.intermediates());
  const double relative =
      accumulation_error(call, y.type, equation.terms() + 2 * std::ssize(operands)) +
      stored * format.unit_roundoff() + (cut ? 2 * (stored + 1) * 0x1p-10 : 0);
  const double floor = stored * std::max(flush_limit(y.type), format.half_ulp(0)) * reach.largest;
  y.bound = mapped(equation, operands, [](Estimate x) { return std::abs(x.value) + x.bound; });
  const Reals magnitudes =
      uncertain ? mapped(equation, operands, [](Estimate x) { return std::abs(x.value); })
                : y.bound;
  for (std::size_t i = 0; i < y.size(); ++i) {
    double& bound = y.bound[i];
    if (bound == 0) continue;
    bound = bound < format.max ? bound - magnitudes[i] + relative * bound + floor : infinity;
  }
  return y;
}

Outputs einsum(const Call& call) {
  const Equation equation(call);
  const Value& first = call.input(0);
  if (call.inputs.size() == 1 && equation.summed().empty()) return only(equation.copied(first));
  Value one = Value::zeros(first.type, {});
  std::ranges::fill(one.reals, 1);
  std::ranges::fill(one.integers, 1);
  const Value& second = call.inputs.size() == 1 ? one : call.input(1);
  if (is_real(first.type) && equation.intermediates() == 0) {
    const auto add_sums = [&](const Factor& a, const Factor& b, Reals& y) {
      std::vector<Value> pair(2);
      pair[0] = {first.type, first.shape, a.all()};
      pair[1] = {first.type, second.shape, b.all()};
      y = equation.contracted(pair).reals;
    };
    return only(accumulate(call, {first, second, equation.shape(), equation.terms(), add_sums}));
  }
  std::vector<Value> operands{first, second};
  for (std::size_t i = 2; i < call.inputs.size(); ++i) operands.push_back(call.input(i));
  if (is_real(first.type)) return only(with_intermediates(call, equation, operands));
  for (const Value& operand : operands) call.needs_exact(operand);
  return only(of_integers(equation, operands));
}

}  // namespace

std::span<const Operator> einsum_operators() {
  static constexpr std::array table{Operator{"Einsum", 12, einsum}};
  return table;
}

}  // namespace plumb::reference
