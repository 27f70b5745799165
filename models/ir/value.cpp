#include "models/ir/value.h"

#include <algorithm>

#include "models/error.h"
#include "models/state.h"

namespace plumb::ir {
namespace {

const Tensor& elements(const Operand& operand) {
  if (!operand.is_known()) fail<Unsupported>("an input that must be a constant is not one");
  return operand.known;
}

void expect_one(const Operand& operand) {
  if (elements(operand).size() != 1) {
    fail("an input of shape {} must hold one number", to_string(operand.shape));
  }
}

}  // namespace

Form Form::of(const ValueInfo& value) {
  Form form{value.type, {}, value.dimensions.has_value()};
  if (!value.dimensions) return form;
  for (const Dimension& dimension : *value.dimensions) form.shape.push_back(dimension.extent);
  return form;
}

ValueInfo Form::named(std::string name) const {
  ValueInfo value = ValueInfo::of(std::move(name), type, shape);
  if (!ranked) value.dimensions.reset();
  return value;
}

bool Form::is_static() const { return ranked && !std::ranges::contains(shape, dynamic); }

std::int64_t Form::rank() const {
  if (!ranked) fail<Unsupported>("the rank of an input must be known");
  return std::ssize(shape);
}

std::int64_t Form::axis(std::int64_t index) const {
  if (index < -rank() || index >= rank()) fail("rank {} has no axis {}", rank(), index);
  return index < 0 ? index + rank() : index;
}

Integers Form::axes(Integers indices) const {
  for (std::int64_t& index : indices) index = axis(index);
  return indices;
}

std::int64_t Form::extent(std::int64_t index) const {
  if (shape[axis(index)] == dynamic) {
    fail<Unsupported>("axis {} of an input of shape {} must be static", index, to_string(shape));
  }
  return shape[axis(index)];
}

Form Form::joined(const Form& other) const {
  if (type != other.type) {
    fail("one value is both {} and {}", name_of(type), name_of(other.type));
  }
  if (!ranked || !other.ranked || shape.size() != other.shape.size()) return {type, {}, false};
  Form both = *this;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] != other.shape[i]) both.shape[i] = dynamic;
  }
  return both;
}

Tensor Form::least_zeros() const { return plumb::least_zeros(named("")); }

Integers Operand::integers() const { return elements(*this).integers(); }

std::vector<double> Operand::reals() const {
  if (is_real(type)) return elements(*this).reals();
  std::vector<double> numbers;
  for (const std::int64_t bits : integers()) {
    numbers.push_back(static_cast<double>(number_of(type, bits)));
  }
  return numbers;
}

std::int64_t Operand::integer() const {
  expect_one(*this);
  return integers().front();
}

double Operand::real() const {
  expect_one(*this);
  return reals().front();
}

Integers counting(std::int64_t first, std::int64_t last) {
  constexpr std::int64_t longest = 1 << 24;
  if (WideInteger{last} - first > longest) {
    fail<Unsupported>("it would take a list of more than {} indices", longest);
  }
  Integers numbers;
  for (std::int64_t i = first; i < last; ++i) numbers.push_back(i);
  return numbers;
}

Integers chain(std::initializer_list<Integers> parts) {
  Integers whole;
  for (const Integers& part : parts) whole.insert(whole.end(), part.begin(), part.end());
  return whole;
}

Integers other_axes(const Integers& listed, std::int64_t rank) {
  Integers others = counting(0, rank);
  std::erase_if(others, [&](std::int64_t axis) { return std::ranges::contains(listed, axis); });
  return others;
}

Integers moving(std::int64_t rank, std::int64_t from, std::int64_t to) {
  Integers order = other_axes({from}, rank);
  order.insert(order.begin() + to, from);
  return order;
}

Integers inverse(const Integers& order) {
  Integers undone(order.size());
  for (std::int64_t i = 0; i < std::ssize(order); ++i) undone[order[i]] = i;
  return undone;
}

}  // namespace plumb::ir
