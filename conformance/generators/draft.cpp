#include "conformance/generators/draft.h"

#include <algorithm>

#include "conformance/generators/reading.h"
#include "models/schema.h"

namespace plumb {

using enum ElementType;

Draft Draft::sharp_one(const Cases& cases, Random& random, ElementType type, std::size_t turn) {
  return {random, type, {.op = cases.op, .opset = cases.versions().back()}, turn, true};
}

void Draft::fills(std::initializer_list<std::vector<Fill>> lists) {
  spec.fills = sharp ? in_turn(lists) : random.one_in(2) ? *lists.begin() : random.pick(lists);
}

std::int64_t Draft::rank(std::int64_t least, std::int64_t most) {
  const std::int64_t first = random.between(least, most);
  const std::int64_t second = random.between(least, most);
  if (extents == Extents::long_one) return std::clamp<std::int64_t>(2, least, most);
  // Low ranks have few distinct forms, and high ones are slow.
  return first < 2 || first > 4 ? second : first;
}

Shape Draft::shape(std::int64_t rank, std::int64_t focus) {
  if (rank == 0) return {};
  Shape shape = small_shape(sizes, rank);
  const std::int64_t axis = sizes.between(0, rank - 1);
  const auto shrink = [&](std::int64_t most_elements) {
    while (element_count(shape) > most_elements) {
      std::int64_t& largest = *std::ranges::max_element(shape);
      largest -= largest / 2;
    }
  };
  switch (extents.value_or(Extents::small)) {
    case Extents::small: shrink(400); break;
    case Extents::equal: shape.assign(rank, rank > 3 ? sizes.between(2, 3) : shape[0]); break;
    case Extents::ones:
      for (std::int64_t& extent : shape) extent = sizes.one_in(2) ? 1 : extent;
      shape[axis] = 1;
      break;
    case Extents::tail: {
      shrink(60);
      const std::int64_t chosen = sizes.pick({axis, rank - 1, focus < 0 ? axis : focus});
      shape[chosen] = sizes.pick(tail_sizes);
      break;
    }
    case Extents::tiles:
      shrink(4);
      shape[axis] = sizes.pick({16, 17, 31, 33});
      shape.back() = sizes.pick({16, 35, 65});
      break;
    case Extents::empty:
      shrink(60);
      shape[axis] = 0;
      break;
    case Extents::long_one:
      shrink(rank > 2 ? 1 : 4);
      shape[focus < 0 ? axis : focus] = long_axis;
      break;
  }
  return shape;
}

Shape Draft::any_shape(std::int64_t rank, std::int64_t most_elements) {
  Shape shape = small_shape(random, rank);
  if (rank == 0) return shape;
  if (rarely(4)) shape[random.between(0, rank - 1)] = 1;
  std::int64_t tail = -1;
  if (sharp || random.one_in(2)) {
    tail = random.one_in(2) ? rank - 1 : random.between(0, rank - 1);
    shape[tail] = sharp ? random.pick({17, 33}) : random.pick(tail_sizes);
  }
  for (int cut = 0; cut < 12 && element_count(shape) > most_elements; ++cut) {
    const std::int64_t axis = random.between(0, rank - 1);
    if (axis != tail && shape[axis] > 2) shape[axis] = (shape[axis] + 1) / 2;
  }
  return shape;
}

std::vector<Shape> Draft::varied(const Shape& shape, const Integers& free_axes) {
  if (free_axes.empty() || !rarely(12)) return {shape};
  std::vector shapes(4, shape);
  shapes[1][free_axes.front()] += 1;
  shapes[1][free_axes.back()] += 9;
  std::swap(shapes[2][free_axes.front()], shapes[2][free_axes.back()]);
  return shapes;
}

Integers Draft::axes(std::int64_t count, std::int64_t rank) {
  Integers all = every_axis(rank);
  random.shuffle(all);
  all.resize(count);
  return all;
}

Integers Draft::some_axes(std::int64_t rank) {
  Integers all = axes(rank, rank);
  if (rank > 0) all.resize(random.one_in(3) ? 1 : random.between(1, rank));
  return all;
}

std::int64_t Draft::spelled(std::int64_t axis, std::int64_t rank, int since) {
  const bool allowed = opset() >= since;
  // A sweep that sets the extents takes the same numbers in every version.
  return (allowed || extents) && random.one_in(2) && allowed ? axis - rank : axis;
}

Integers Draft::spelled(Integers axes, std::int64_t rank) {
  for (std::int64_t& axis : axes) axis = spelled(axis, rank);
  return axes;
}

bool Draft::knows(std::string_view attribute) const {
  return schema_of(spec).attributes.contains(attribute);
}

void Draft::set(const std::string& attribute, Attribute value, const Attribute& fallback) {
  if (random.one_in(2) || !same_attribute(value, fallback)) {
    spec.attributes[attribute] = std::move(value);
  }
}

ElementType Draft::type_for(std::size_t input) {
  const Schema& schema = schema_of(spec);
  const bool tied = schema.inputs[input].type_variable == schema.inputs[0].type_variable;
  if (tied || (schema.allows(type, input) && !rarely(3))) return type;
  const ElementType other = random.pick({f32, f32, f32, f32, f16, bf16, f64});
  return schema.allows(other, input) ? other : f32;
}

void Draft::add_data(std::string name, Shape shape, bool is_constant) {
  add({std::move(name), type, {std::move(shape)}, is_constant});
}

Operand& Draft::input(std::size_t index, ElementType of_type, std::vector<Shape> shapes) {
  return spec.operands.emplace_back(
      Operand{schema_of(spec).inputs[index].name, of_type, std::move(shapes)});
}

Operand& Draft::parameter(std::size_t index, ElementType of_type, const Shape& shape) {
  Operand& operand = input(index, of_type, {shape});
  operand.constant = random.one_in(2);
  return operand;
}

Operand Draft::list(std::string name, Integers numbers, ElementType list_type) const {
  return {std::move(name), list_type, {{std::ssize(numbers)}}, constant, {std::move(numbers)}};
}

void Draft::add_list(const std::string& name, Integers numbers, int input_since,
                     ElementType list_type) {
  if (opset() < input_since) {
    spec.attributes[name] = std::move(numbers);
  } else {
    add(list(name, std::move(numbers), list_type));
  }
}

}  // namespace plumb
