#pragma once

// What RNN, GRU and LSTM share: one direction of a layer, and the walk through the sequence.

#include <functional>

#include "reference/functions.h"
#include "reference/operator.h"
#include "reference/product.h"

namespace plumb::reference {

// Rows of numbers, each with its bound.
struct Rectangle {
  std::int64_t columns = 0;
  Reals values;
  Reals bounds;

  static Rectangle zeros(std::int64_t rows, std::int64_t columns);

  [[nodiscard]] Estimate at(std::int64_t row, std::int64_t column) const {
    return {values[row * columns + column], bounds[row * columns + column]};
  }
  void set(std::int64_t row, std::int64_t column, Estimate x) {
    values[row * columns + column] = x.value;
    bounds[row * columns + column] = x.bound;
  }
};

// Wider types are stored as they are computed.
inline double storing_error(const FloatFormat& format, Estimate x) {
  if (format.bits != 16) return 0;
  const double reach = std::abs(x.value) + x.bound;
  return reach > format.max ? infinity : format.half_ulp(reach);
}

// Some rows of W or R with their bias, made ready once for all steps.
class Projection {
 public:
  // `relative` is the error of the whole sum that the products are part of.
  Projection(const Value& weights, std::int64_t first_row, std::int64_t rows, const Value* bias,
             std::int64_t first_bias, double relative);

  // x times the transposed weights, plus the bias. Both steps may be stored in the type.
  [[nodiscard]] Rectangle operator()(const Rectangle& x, std::int64_t rows) const;

 private:
  ElementType type_;
  double relative_;
  PreparedMatrix weights_;
  PreparedMatrix reaches_;
  PreparedMatrix bounds_;
  Rectangle bias_;
};

// The result of one operation, which a device may also keep in the data's type.
struct Storing {
  Precision precision;
  FloatFormat format;

  Estimate operator()(Estimate x) const {
    x = precision.rounded(x);
    return {x.value, x.bound + storing_error(format, x)};
  }
};

struct Direction {
  const Call& call;
  std::int64_t index;
  std::int64_t gates;
  std::int64_t batch;
  std::int64_t hidden;
  Storing stored;
  std::vector<Activation> activations;
  double clip;

  // Of the hidden state, for some gates.
  [[nodiscard]] Projection recurrence(std::int64_t first_gate, std::int64_t count) const;

  // Adds the projected inputs of as many gates as the sums have.
  void add_inputs(Rectangle& sums, const Rectangle& x, std::int64_t first_gate = 0) const;

  // In place, on the columns of some gates.
  void activate(std::size_t function, Rectangle& x, std::int64_t first_gate = 0,
                std::int64_t count = 1, bool clips = true) const;

  // Calls visit(item, unit).
  template <class Visit>
  void for_each_unit(Visit visit) const {
    for (std::int64_t item = 0; item < batch; ++item) {
      for (std::int64_t j = 0; j < hidden; ++j) visit(item, j);
    }
  }
};

// Takes the projected inputs of one step, and updates the states: the hidden one, then the cell.
using Step = std::function<void(const Rectangle& inputs, std::vector<Rectangle>& states)>;

struct Cell {
  std::int64_t gates;
  std::size_t states;
  std::vector<std::string> activations;  // The defaults, for one direction.
  Step (*prepare)(const Direction&);
};

// Y, and the last value of each state.
Outputs run_layer(const Call& call, const Cell& cell);

}  // namespace plumb::reference
