#pragma once

// The functions of one number, with what a right implementation of each may lose.

#include <array>
#include <optional>
#include <string_view>

#include "reference/precision.h"
#include "reference/strips.h"

namespace plumb::reference {

// An operator's attributes, in the order of Function::attributes.
struct Parameters {
  double alpha = 0;
  double beta = 0;
};

// A function without captures, which is compiled as a loop over arrays of operands.
template <class... Operands>
struct Formula {
  void (*loop)(std::size_t count, const Operands*..., Parameters, double* results) = nullptr;
  double (*elsewhere)(Operands...) = nullptr;  // Asked where the function gives NaN.

  constexpr Formula() = default;

  // NOLINTNEXTLINE(google-explicit-constructor): a table's row spells only the function.
  constexpr Formula(std::invocable<Operands..., Parameters> auto function,
                    double (*library)(Operands...) = nullptr)
      : loop(loop_of<decltype(function)>), elsewhere(library) {}

  // The results may not overwrite the operands.
  void over(std::size_t count, const Operands*... operands, Parameters p, double* results) const {
    loop(count, operands..., p, results);
    if (elsewhere == nullptr) return;
    for_each_nan(count, results, [&](std::size_t i) { results[i] = elsewhere(operands[i]...); });
  }

  double operator()(Operands... operands, Parameters p) const {
    double result = 0;
    over(1, &operands..., p, &result);
    return result;
  }

 private:
  template <class F>
  static void loop_of(std::size_t count, const Operands*... operands, Parameters p,
                      double* results) {
    in_lanes(count, [=](std::size_t i) { results[i] = F()(operands[i]..., p); });
  }
};

struct Function {
  enum class Method : std::uint8_t {
    exact,       // Or correctly rounded.
    arithmetic,  // A few sums and products, which no profile makes worse.
    relative,    // Fast versions keep a relative error.
    absolute,    // Fast versions promise only an absolute error near zero.
  };

  std::string_view op;
  Formula<double> value;
  Method method = Method::exact;

  // The limit is this many units in the last place of `scale`, which is |y| where there is none.
  // A larger scale stands for the conditioning, or for the terms that cancel in the usual formula.
  double ulps = 0;
  Formula<double, double> scale;  // Of x and y.

  // How far an error in x can move the value. Null where the ends of the interval tell.
  double (*spread)(Estimate x, Parameters) = nullptr;

  double lowest = -infinity;
  double highest = infinity;

  bool by_cases = false;       // Defined by comparisons, which leave NaN open.
  bool f32_constants = false;  // The standard's own definition holds constants rounded to f32.

  // Nothing where the standard does not say.
  std::optional<WideInteger> (*integer)(WideInteger x, Parameters) = nullptr;

  std::array<std::string_view, 2> attributes{};
};

std::span<const Function> functions();

// Also knows the activations that only recurrent layers have, Affine and ScaledTanh.
const Function& function_named(std::string_view op);

// A function as a device applies it to data of one type.
class Activation {
 public:
  Activation(const Profile& profile, ElementType type, const Function& function,
             Parameters parameters = {});

  // The bounds leave out the last rounding, to the type. A whole value may be streamed, and a strip
  // may be overwritten by its results.
  Value operator()(const Value& x) const;
  void operator()(std::size_t count, Strip x, double* values, double* bounds) const;

  // For a caller that computes y = f(x) itself, with its scale and how far it moves within x's
  // bound.
  [[nodiscard]] Estimate bounded(Estimate x, double y, double scale, double moved) const {
    const double inherited = inherited_error(x, y, moved);
    const double bound = inherited + own_error(y, scale + inherited);
    // An infinite operand can make the formula NaN where the function has a limit.
    const double of_infinity = std::isnan(y) ? infinity : bound;
    const double of_number = std::abs(x.value) == infinity ? of_infinity : bound;
    return {y, std::isnan(x.value) ? std::max(bound, of_nan_) : of_number};
  }

  [[nodiscard]] double own_error(double y, double scale) const {
    return std::abs(y) < rounds_below_ ? relative_error_ * scale + absolute_error_ : 0;
  }

 private:
  void apply(std::size_t count, Strip x, bool plain, double* values, double* bounds) const;

  [[nodiscard]] double inherited_error(Estimate x, double y, double moved) const {
    const double of_interval = x.bound == infinity ? infinity : moved;
    // Many functions turn at zero.
    const double turn = x.bound < std::abs(x.value) ? 0 : distance(y, of_zero_);
    const double error = x.bound > 0 ? std::max(of_interval, turn) : 0;
    // A subnormal operand may be read as zero. A result that small may be zero anyway.
    const double of_zero = x.value < 0 ? of_negative_zero_ : of_zero_;
    const double negligible = of_zero == 0 ? flush_limit_ : 0;
    const double flush = std::abs(y) < negligible ? 0 : distance(y, of_zero);
    const double size = x.value == 0 ? infinity : std::abs(x.value);
    return size < flush_limit_ ? std::max(error, flush) : error;
  }

  [[nodiscard]] Value of_integers(const Value& x) const;
  void measure_moves(std::size_t count, Strip x, const double* y, double* moves) const;

  const Function* function_;
  Parameters parameters_;
  double flush_limit_;
  double of_zero_ = 0;
  double of_negative_zero_ = 0;
  double of_nan_;            // The least bound.
  double rounds_below_ = 0;  // Infinite, unless the function is exact.
  double relative_error_ = 0;
  double absolute_error_ = 0;
};

}  // namespace plumb::reference
