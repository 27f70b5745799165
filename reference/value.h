#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "models/tensor.h"

namespace plumb::reference {

using Reals = std::vector<double>;

struct Value;

// A choice that the standard leaves to the implementation, such as which of two equal maxima to
// index. It rewrites a valid answer into the reference's own and leaves a wrong one wrong.
// It is given a device's answer for each output of the node, or null where that is not known.
using Choice = std::function<void(std::span<Value* const> answers)>;

// A tensor widened for exact work, with what a right implementation may return in its place.
struct Value {
  ElementType type = ElementType::undefined;
  Shape shape;
  Reals reals;                         // Of a real type; not yet rounded to it.
  std::vector<std::int64_t> integers;  // Of the other types; see strings.h for strings.

  // How far each element may be off before its rounding to `type`. Empty means nowhere.
  // An infinite bound marks an element that the standard leaves undefined.
  Reals bound;

  // Only ever copied, so even the sign of a zero must survive.
  bool verbatim = false;

  std::shared_ptr<const Choice> choice;
  std::size_t choice_slot = 0;  // Which of the choice's answers this is.

  // No right answer lies outside these, whatever the bound.
  double lowest = -infinity;
  double highest = infinity;

  std::vector<Value> items;  // Of a sequence or an optional, which has no elements itself.

  // A tensor's own bytes, in place of `reals` or `integers`. Only an operator that asks its Call
  // for an operand like this meets one, and no evaluation gives one out.
  const std::byte* stored = nullptr;
  std::size_t stored_size = 0;  // In elements.

  static Value container(ElementType kind, std::vector<Value> items);
  static Value zeros(ElementType type, Shape shape);
  static Value of(const Tensor& tensor);
  [[nodiscard]] Tensor rounded() const;

  // Refers to the tensor's bytes where it can, until widen() is called.
  static Value view(const Tensor& tensor);
  void widen();

  [[nodiscard]] std::size_t size() const { return reals.size() + integers.size() + stored_size; }
  [[nodiscard]] double bound_at(std::size_t i) const { return bound.empty() ? 0 : bound[i]; }
  void widen_bound(std::size_t i, double extra);
  void leave_undefined(std::size_t i) { widen_bound(i, infinity); }

  // Widens the bounds by what a rounding to `type` on the way could add.
  void allow_storing();

  // Compares two elements as numbers, whatever the type; strings by their bytes.
  [[nodiscard]] bool less(std::size_t i, std::size_t j) const {
    if (type == ElementType::string) return interned(integers[i]) < interned(integers[j]);
    return is_real(type) ? reals[i] < reals[j]
                         : number_of(type, integers[i]) < number_of(type, integers[j]);
  }
  [[nodiscard]] bool is_nan(std::size_t i) const { return !reals.empty() && std::isnan(reals[i]); }

  // The elements at these row-major positions, with their bounds, in a new shape.
  [[nodiscard]] Value gather(std::span<const std::int64_t> positions, Shape new_shape) const;
};

// Makes the node's outputs share one choice.
void offer_choice(std::span<Value> outputs, std::initializer_list<std::size_t> affected,
                  Choice choice);

}  // namespace plumb::reference
