// Sequences and optionals. They hold values as they are, bounds included.

#include <algorithm>
#include <array>
#include <numeric>

#include "reference/copying.h"
#include "reference/indexing.h"
#include "reference/stacking.h"

namespace plumb::reference {
namespace {

Outputs sequence_of(Outputs items) {
  const auto differs = [&](const Value& item) { return item.type != items.front().type; };
  if (std::ranges::any_of(items, differs)) fail("the tensors of a sequence must have one type");
  return only(Value::container(ElementType::sequence, std::move(items)));
}

Outputs sequence_empty(const Call& /*call*/) { return sequence_of({}); }

Outputs sequence_construct(const Call& call) {
  Outputs items;
  for (std::size_t i = 0; i < call.inputs.size(); ++i) items.push_back(call.input(i));
  return sequence_of(std::move(items));
}

Outputs sequence_length(const Call& call) {
  return only({.type = ElementType::i64, .integers = {std::ssize(call.input(0).items)}});
}

Outputs sequence_at(const Call& call) {
  const Outputs& items = call.input(0).items;
  return only(items[normalize_index(exact_integer(call, 1), std::ssize(items))]);
}

Outputs sequence_insert(const Call& call) {
  Outputs items = call.input(0).items;
  const std::int64_t end = std::ssize(items);
  const std::int64_t position = call.optional_input(2) != nullptr ? exact_integer(call, 2) : end;
  items.insert(items.begin() + (position == end ? end : normalize_index(position, end)),
               call.input(1));
  return sequence_of(std::move(items));
}

Outputs sequence_erase(const Call& call) {
  Outputs items = call.input(0).items;
  const std::int64_t position = call.optional_input(1) != nullptr ? exact_integer(call, 1) : -1;
  items.erase(items.begin() + normalize_index(position, std::ssize(items)));
  return sequence_of(std::move(items));
}

Integers chunk_lengths(const Call& call, std::int64_t extent) {
  const Value* split = call.optional_input(1);
  if (split == nullptr) return Integers(extent, 1);
  if (split->shape.empty()) {
    const std::int64_t length = exact_integer(call, 1);
    if (length <= 0) fail("the length of a chunk must be positive");
    Integers lengths(extent / length, length);
    if (extent % length != 0) lengths.push_back(extent % length);
    return lengths;
  }
  const Integers& lengths = exact_integers(call, 1);
  if (std::ranges::any_of(lengths, [&](auto length) { return length < 0 || length > extent; }) ||
      std::reduce(lengths.begin(), lengths.end()) != extent) {
    fail("the lengths {} do not make up {}", to_string(lengths), extent);
  }
  return lengths;
}

Outputs split_to_sequence(const Call& call) {
  const std::size_t axis =
      normalize_axis(call.node.integer("axis"), call.unwidened(0).shape.size());
  // On any other axis, each chunk could widen all of it anew.
  const Value& x = axis == 0 ? call.streamed(0) : call.input(0);
  const bool drops_axis = call.optional_input(1) == nullptr && call.node.integer("keepdims") == 0;
  const Integers lengths = chunk_lengths(call, x.shape[axis]);
  Outputs items;
  items.reserve(lengths.size());
  std::int64_t first = 0;
  for (const std::int64_t length : lengths) {
    items.push_back(drops_axis ? layer_of(x, axis, first) : sliced(x, axis, {first, length}));
    first += length;
  }
  return sequence_of(std::move(items));
}

Outputs concat_from_sequence(const Call& call) {
  const Outputs& items = call.input(0).items;
  if (items.empty()) fail("the sequence is empty");
  const std::int64_t axis = call.node.integer("axis");
  return only(call.node.integer("new_axis") != 0 ? stacked(items, axis)
                                                 : concatenated(items, axis));
}

Outputs optional(const Call& call) {
  const Value* element = call.optional_input(0);
  return only(
      Value::container(ElementType::optional, element != nullptr ? only(*element) : Outputs()));
}

// A tensor or a sequence counts as an optional that holds it.
const Value* element_of(const Call& call) {
  const Value* input = call.optional_input(0);
  if (input == nullptr || input->type != ElementType::optional) return input;
  return input->items.empty() ? nullptr : &input->items.front();
}

Outputs optional_has_element(const Call& call) {
  return only({.type = ElementType::boolean, .integers = {element_of(call) != nullptr ? 1 : 0}});
}

Outputs optional_get_element(const Call& call) {
  const Value* element = element_of(call);
  if (element == nullptr) fail("the optional is empty");
  return only(*element);
}

}  // namespace

std::span<const Operator> containers_operators() {
  static constexpr std::array table{
      Operator{"SequenceEmpty", 11, sequence_empty},
      Operator{"SequenceConstruct", 11, sequence_construct},
      Operator{"SequenceLength", 11, sequence_length},
      Operator{"SequenceAt", 11, sequence_at},
      Operator{"SequenceInsert", 11, sequence_insert},
      Operator{"SequenceErase", 11, sequence_erase},
      Operator{"SplitToSequence", 11, split_to_sequence},
      Operator{"ConcatFromSequence", 11, concat_from_sequence},
      Operator{"Optional", 15, optional},
      Operator{"OptionalHasElement", 15, optional_has_element},
      Operator{"OptionalGetElement", 15, optional_get_element},
  };
  return table;
}

}  // namespace plumb::reference
