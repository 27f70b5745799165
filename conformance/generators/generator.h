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
  Random section(std::string_view name);

  // How often to repeat a random sweep that the standard level repeats this often.
  [[nodiscard]] int rounds(int standard) const;

  // Repeats are dropped. The smoke level keeps the first few of a section, and a sample.
  void add(CaseSpec spec);

  // Runs a sum on exact and on random data: in one case, or in two if it has constant data.
  void add_exact_and_random(CaseSpec spec);

  // The element types that generators cover, among those that an input allows.
  [[nodiscard]] std::vector<ElementType> types(int opset, std::size_t input = 0) const;

  // One of the opsets in which the first input allows the type.
  int opset_for(Random& random, ElementType type, std::initializer_list<int> opsets) const;

  const std::string op;

 private:
  Level level_;
  Receive receive_;
  int added_in_section_ = 0;
  std::unordered_set<std::uint64_t> seen_;
};

struct Generator {
  std::string_view op;
  std::string_view family;
  std::string_view ir_names;  // OpenVINO's names for it, joined by commas.
  void (*generate)(Cases&);

  // For operands whose data needs care, such as a scale or a sum that must not overflow.
  Tensor (*fill)(const CaseSpec&, std::string_view operand, Draw) = nullptr;

  bool channels_first = false;  // Its output's axes are batch, channel and space.
};

// One table for each family's file.
std::span<const Generator> convolution_generators();
std::span<const Generator> pooling_generators();
std::span<const Generator> matrix_generators();
std::span<const Generator> pointwise_generators();
std::span<const Generator> normalization_generators();
std::span<const Generator> search_generators();
std::span<const Generator> structure_generators();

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
