#pragma once

#include <functional>
#include <span>
#include <unordered_set>

#include "conformance/cases/spec.h"

namespace plumb {

// Each level holds all the cases of the one before it.
enum class Level : std::uint8_t { smoke, standard, nightly };

inline constexpr std::array<std::string_view, 3> level_names{"smoke", "standard", "nightly"};

// Where a generator puts its cases. They depend on the level alone; the seed changes only data.
class Cases {
 public:
  using Receive = std::function<void(const CaseSpec&, std::string id)>;

  Cases(std::string_view op, Level level, Receive receive);

  // Starts a group of cases with random numbers of its own, so that no other group moves it.
  // Its first `sharp` cases are added as by add_sharp.
  Random section(std::string_view name, int sharp = 0);

  // How often to repeat a random sweep that the standard level repeats this often.
  [[nodiscard]] int rounds(int standard) const;

  // Repeats are dropped. The smoke level keeps a sample. A spec without an operator gets `op`.
  void add(CaseSpec spec);

  // One of the cases most likely to show a fault, which the smoke level always keeps.
  void add_sharp(CaseSpec spec);

  // Runs a sum on exact and on random data: in one case, or in two if it has constant data.
  void add_exact_and_random(CaseSpec spec);

  // The opsets that changed the operator, with 7 standing for older ones. None is deprecated.
  [[nodiscard]] const std::vector<int>& versions() const { return versions_; }

  // Every element type that some version allows for the input.
  [[nodiscard]] std::vector<ElementType> all_types(std::size_t input = 0) const;

  // The common ones among them: 16-bit and 32-bit reals, integers of 8 bits or more, and bool.
  [[nodiscard]] std::vector<ElementType> types(std::size_t input = 0) const;

  // One of the versions in which the input allows the type.
  int opset_for(Random& random, ElementType type, std::size_t input = 0) const;

  // One of these opsets in which the first input allows it.
  int opset_for(Random& random, ElementType type, std::initializer_list<int> opsets) const;

  const std::string op;

 private:
  Level level_;
  Receive receive_;
  std::vector<int> versions_;
  int sharp_left_ = 0;
  std::unordered_set<std::uint64_t> seen_;
};

struct Generator {
  std::string_view op;        // As Node::full_op gives it.
  std::string_view family;    // None for chains, whose cases belong to several operators.
  std::string_view ir_names;  // OpenVINO's names for it, joined by commas.
  void (*generate)(Cases&);

  // For operands whose data needs care, such as a scale or a sum that must not overflow.
  Tensor (*fill)(const CaseSpec&, std::string_view operand, Draw) = nullptr;

  bool channels_first = false;  // Its output's axes are batch, channel and space.

  // An id names a subgraph by a word. This builds the one for an attribute.
  std::shared_ptr<const Graph> (*subgraph)(const CaseSpec&, const std::string& attribute) = nullptr;
};

// The tables of all families: operators/NAME.cpp defines NAME_generators().
std::vector<Generator> generator_rows();

const std::vector<Generator>& generators();
const Generator* find_generator(std::string_view op);

// Just below, at and above the usual widths of vectors and tiles, and even numbers between them.
inline constexpr std::array<std::int64_t, 19> tail_sizes{3,  4,  5,  6,  7,  8,  9,  12, 15, 16,
                                                         17, 24, 31, 32, 33, 48, 63, 64, 65};

// One past what 16 bits can count.
inline constexpr std::int64_t long_axis = 65537;

// Extents from 2 to 7 that differ from each other as far as they can.
Shape small_shape(Random& random, std::int64_t rank);

// Tunes a draw for a factor of a sum of this many products: exact for Fill::ints, in range for
// integers, and for Fill::scaled as large in the first factor as it is small in the second.
Tensor fill_factor(Draw draw, std::int64_t terms, int factor);

}  // namespace plumb
