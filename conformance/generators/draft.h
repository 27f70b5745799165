#pragma once

// One random case while it is being drawn, and the choices that most operators share.

#include "conformance/generators/generator.h"

namespace plumb {

enum class Extents : std::uint8_t { small, equal, ones, tail, tiles, empty, long_one };

struct Draft {
  // Ranks and attributes come from this, so it is the same in all drawings of one case.
  Random& random;
  ElementType type;
  CaseSpec spec;         // Has its operator and opset from the start.
  std::size_t turn = 0;  // Counts the cases of a section.
  bool sharp = false;
  bool dropped = false;

  // Set by a sweep that draws a case again for another data set.
  std::optional<Extents> extents;
  bool constant = false;  // Whether the operands that steer the operator are constants.
  Random sizes{0};        // Differs between the drawings of a dynamic case.
  Random values{0};       // Differs between them where the steering operands are inputs.

  // At the latest version, and with none of the rare choices.
  static Draft sharp_one(const Cases& cases, Random& random, ElementType type,
                         std::size_t turn = 0);

  [[nodiscard]] int opset() const { return spec.opset; }

  // The sweep then draws another in its place.
  void drop() { dropped = true; }

  // True now and then, and never in the sharp cases.
  bool rarely(std::int64_t one_in) { return !sharp && random.one_in(one_in); }

  // Takes the choices one after another, so that even the few sharp cases meet them all.
  template <class T>
  [[nodiscard]] T in_turn(std::initializer_list<T> choices) const {
    return choices.begin()[turn % choices.size()];
  }

  // The first list serves most cases. The sharp cases take each in turn.
  void fills(std::initializer_list<std::vector<Fill>> lists);

  // Shapes and axes.

  std::int64_t rank(std::int64_t least, std::int64_t most = 5);

  // With the extents that the sweep asks for. A long one goes to the axis `focus`, if there is one.
  Shape shape(std::int64_t rank, std::int64_t focus = -1);

  // Small, often with a vector's tail on one axis, and sometimes with an axis of 1.
  Shape any_shape(std::int64_t rank, std::int64_t most_elements = 500);

  // Mostly the shape alone. Or it with the free axes larger, then exchanged, then as at first.
  std::vector<Shape> varied(const Shape& shape, const Integers& free_axes);

  // Distinct, in any order: this many, or at least one.
  Integers axes(std::int64_t count, std::int64_t rank);
  Integers some_axes(std::int64_t rank);

  // Half the time counted from the back, in the versions that allow it.
  std::int64_t spelled(std::int64_t axis, std::int64_t rank, int since = 11);
  Integers spelled(Integers axes, std::int64_t rank);

  // Attributes.

  [[nodiscard]] bool knows(std::string_view attribute) const;

  // Gives the attribute, or half the time leaves it out if it has its default value.
  void set(const std::string& attribute, Attribute value, const Attribute& fallback);

  // Omits the attribute, or gives it one of the values. It is omitted where the version lacks it.
  template <class T>
  void maybe(const std::string& attribute, std::initializer_list<T> choices) {
    if (knows(attribute) && !random.one_in(std::ssize(choices) + 1)) {
      spec.attributes[attribute] = random.pick(choices);
    }
  }
  void maybe_flag(const std::string& attribute) { maybe<std::int64_t>(attribute, {0, 1, 1}); }

  // Operands.

  // A type that the version allows for the input: mostly the case's own, or else f32.
  ElementType type_for(std::size_t input);
  ElementType index_type() { return random.pick({ElementType::i32, ElementType::i64}); }

  // Data has the case's own type.
  void add_data(std::string name, Shape shape, bool is_constant = false);
  void add(Operand operand) { spec.operands.push_back(std::move(operand)); }

  // By their place in the schema. A parameter is a constant in half of the cases.
  Operand& input(std::size_t index, ElementType of_type, std::vector<Shape> shapes);
  Operand& parameter(std::size_t index, ElementType of_type, const Shape& shape);

  [[nodiscard]] Operand list(std::string name, Integers numbers,
                             ElementType list_type = ElementType::i64) const;

  // As an attribute before the opset `input_since`, and as an input from then on.
  void add_list(const std::string& name, Integers numbers, int input_since,
                ElementType list_type = ElementType::i64);
};

}  // namespace plumb
