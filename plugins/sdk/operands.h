#pragma once

// Reading and checking what a node is given.

#include "plugins/sdk/primitives.h"

namespace plumb::sdk {

// Counted from the front. Throws unless the axis exists.
std::size_t axis_in(std::size_t rank, std::int64_t axis);

// The same for a list, in which none may repeat.
Integers axes_in(std::size_t rank, Integers axes);

// first, first + 1, ..., end - 1
Integers axes_between(std::size_t first, std::size_t end);

// The order of axes that moves one of them elsewhere.
Integers moving_axis(std::size_t rank, std::size_t from, std::size_t to);

// The number of elements on the axes from `first` up to `end`, by default the last.
std::int64_t size_between(const Shape& shape, std::size_t first, std::size_t end = SIZE_MAX);

// A list that old versions take as an attribute and new ones as an input. Empty when absent.
Integers list_of(const Call& call, std::string_view attribute, std::size_t input);

// Small inputs on the host, whatever their type. An absent one gives the default, or nothing.
std::int64_t integer_input(const Call& call, std::size_t index,
                           std::optional<std::int64_t> absent = {});
std::vector<double> real_inputs(const Call& call, std::size_t index);

ElementType type_or(const Node& node, std::string_view attribute, ElementType absent);

// An input as a scalar, or the default.
Expression scalar_or(const Call& call, std::size_t index, const Expression& absent);

// BatchNormalization's outputs in training: the running mean and variance, and those of the batch.
void emit_batch_moments(Call& call, const Value& mean, const Value& variance);

// The widest real type that the backend computes in.
ElementType widest_real(const Call& call);

void expect_rank(const Value& value, std::size_t lowest, std::size_t highest = SIZE_MAX);
void expect_shape(const Value& value, const Shape& shape);
void expect_positive(std::string_view name, std::int64_t number);

template <std::size_t rank>
std::array<std::int64_t, rank> extents(const Value& value) {
  expect_rank(value, rank, rank);
  std::array<std::int64_t, rank> result{};
  std::copy_n(value.shape.begin(), rank, result.begin());
  return result;
}

}  // namespace plumb::sdk
