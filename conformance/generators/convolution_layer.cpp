#include "conformance/generators/convolution_layer.h"

#include <algorithm>
#include <bit>

namespace plumb {
namespace {

using enum ElementType;

bool is_quantized(std::string_view op) { return op == "ConvInteger" || op == "QLinearConv"; }

Shape after(Shape front, const Shape& back) {
  front.append_range(back);
  return front;
}

class Speller {
 public:
  Speller(const ConvolutionLayer& layer, const std::string& op)
      : layer_(layer), spec_{.op = op, .attributes = layer.window.attributes()} {
    if (layer.spelled_out) spec_.attributes["kernel_shape"] = layer.window.kernel;
    if (layer.spelled_out || layer.groups != 1) spec_.attributes["group"] = layer.groups;
  }

  CaseSpec real() {
    const ElementType type = std::array{f32, f16, bf16}[layer_.type % 3];
    spec_.opset = type == bf16 || layer_.opset == 0 ? 22 : layer_.opset;
    add_data("X", type);
    add("W", type, weights_shape(), layer_.weights);
    if (spec_.op != "DeformConv") {
      add("B", type, {outputs()}, layer_.bias);
      return spec_;
    }
    const std::int64_t offset_groups = offset_group_count();
    if (layer_.spelled_out || offset_groups != 1) spec_.attributes["offset_group"] = offset_groups;
    const std::int64_t samples = offset_groups * element_count(layer_.window.kernel);
    add_per_output("offset", type, samples * std::ssize(layer_.window.kernel));
    add("B", type, {outputs()}, layer_.bias);
    if (layer_.variant % 2 == 1) add_per_output("mask", type, samples);
    return spec_;
  }

  CaseSpec conv_integer() {
    spec_.opset = 10;
    add_data("x", x_type());
    add("w", w_type(), weights_shape(), layer_.weights);
    const int variant = layer_.variant % 6;
    if (variant % 2 == 0) add("x_zero_point", x_type(), {}, layer_.weights);
    if (variant < 4) add("w_zero_point", w_type(), per_channel_if(variant >= 2), layer_.weights);
    return spec_;
  }

  CaseSpec qlinear_conv() {
    spec_.opset = 10;
    const Given given = layer_.weights;
    const Shape per_weight = per_channel_if(layer_.variant % 2 == 1);
    const ElementType other = x_type() == u8 ? i8 : u8;
    add_data("x", x_type());
    add("x_scale", f32, {}, given);
    add("x_zero_point", x_type(), {}, given);
    add("w", w_type(), weights_shape(), given);
    add("w_scale", f32, per_weight, given);
    add("w_zero_point", w_type(), per_weight, given);
    add("y_scale", f32, {}, given);
    add("y_zero_point", layer_.variant % 6 < 4 ? x_type() : other, {}, given);
    add("B", i32, {outputs()}, layer_.bias);
    return spec_;
  }

 private:
  [[nodiscard]] std::int64_t inputs() const { return layer_.groups * layer_.group_inputs; }
  [[nodiscard]] std::int64_t outputs() const { return layer_.groups * layer_.group_outputs; }
  [[nodiscard]] ElementType x_type() const { return layer_.type % 4 < 2 ? u8 : i8; }
  [[nodiscard]] ElementType w_type() const { return layer_.type % 2 == 0 ? i8 : u8; }
  [[nodiscard]] Shape per_channel_if(bool yes) const { return yes ? Shape{outputs()} : Shape{}; }

  [[nodiscard]] Shape weights_shape() const {
    return after(spec_.op == "ConvTranspose" ? Shape{inputs(), layer_.group_outputs}
                                             : Shape{outputs(), layer_.group_inputs},
                 layer_.window.kernel);
  }

  // One, the channels' smallest factor, or one for each channel.
  [[nodiscard]] std::int64_t offset_group_count() const {
    const int kind = layer_.variant % 6 / 2;
    if (kind == 0 || inputs() < 2) return 1;
    std::int64_t factor = 2;
    while (inputs() % factor != 0) ++factor;
    return kind == 1 ? factor : inputs();
  }

  // The layer as each data set meets it. The third has the second's elements in another shape.
  [[nodiscard]] std::vector<ConvolutionLayer> steps() const {
    if (!layer_.dynamic) return {layer_};
    std::vector<ConvolutionLayer> steps(4, layer_);
    for (std::int64_t& length : steps[1].window.input) length = 2 * length + 2;
    steps[1].window.input.back() *= 2;
    steps[2] = steps[1];
    steps[2].window.input.back() /= 2;
    steps[2].batch *= 2;
    return steps;
  }

  void add(const char* name, ElementType type, const Shape& shape, Given given) {
    if (given != Given::absent) {
      spec_.operands.push_back({name, type, {shape}, given == Given::constant});
    }
  }

  void add_data(const char* name, ElementType type) {
    Operand& operand = spec_.operands.emplace_back(name, type);
    for (const auto& step : steps()) {
      operand.shapes.push_back(after({step.batch, inputs()}, step.window.input));
    }
  }

  void add_per_output(const char* name, ElementType type, std::int64_t channels) {
    Operand& operand = spec_.operands.emplace_back(name, type);
    for (const auto& step : steps()) {
      Shape& shape = operand.shapes.emplace_back(Shape{step.batch, channels});
      for (std::size_t axis = 0; axis < step.window.kernel.size(); ++axis) {
        shape.push_back(step.window.room(axis) / step.window.stride(axis) + 1);
      }
    }
  }

  const ConvolutionLayer& layer_;
  CaseSpec spec_;
};

std::int64_t term_count(const CaseSpec& spec) {
  const auto weights = std::ranges::find_if(spec.operands, [](const Operand& operand) {
    return operand.name == "W" || operand.name == "w";
  });
  if (weights == spec.operands.end() || weights->shape().size() < 2) return 1;
  const Shape& shape = weights->shape();
  return element_count(shape) /
         std::max<std::int64_t>(shape[spec.op == "ConvTranspose" ? 1 : 0], 1);
}

// Scales that bring a typical sum to about 40, so that few results saturate. With Fill::ints they
// are powers of two, which makes the scaling exact and ties common.
Tensor fill_scale(const CaseSpec& spec, std::string_view operand, const Draw& draw) {
  const bool exact = draw.fill == Fill::ints;
  const auto terms = static_cast<double>(term_count(spec) + 1);
  // Zero points far from the middle give every product the same sign.
  const double drift = draw.fill == Fill::extremes ? 16000 : 900;
  const double typical =
      exact ? 36 * std::sqrt(terms) + 8 * terms : 6000 * std::sqrt(terms) + drift * terms;
  const double y_scale = power_of_two(std::max(std::ilogb(typical / 40), 1)) / 1024;
  return draw.reals([&] {
    if (operand == "y_scale") return y_scale * (exact ? 1 : draw.random.uniform(1, 2));
    return (exact ? draw.random.pick({0.5, 1.0}) : draw.random.uniform(0.5, 1.5)) / 32;
  });
}

Tensor fill_quantized(const CaseSpec& spec, std::string_view operand, Draw draw) {
  if (operand.ends_with("scale") && is_real(draw.type)) return fill_scale(spec, operand, draw);
  if (operand == "B") {
    const std::int64_t limit = draw.fill == Fill::ints ? 40 : 20000;
    return draw.integers([&] { return draw.random.between(-limit, limit); });
  }
  // Zero points near the middle leave room on both sides; Fill::extremes has the others.
  const bool centered =
      operand == "y_zero_point" ||
      (operand.ends_with("zero_point") && spec.op == "QLinearConv" && draw.fill == Fill::random);
  if (centered) {
    const std::int64_t middle = is_signed(draw.type) ? 0 : 128;
    return draw.integers([&] { return middle + draw.random.between(-40, 40); });
  }
  return draw.tensor();
}

}  // namespace

CaseSpec ConvolutionLayer::spec(const std::string& op) const {
  Speller speller(*this, op);
  if (!is_quantized(op)) return speller.real();
  return op == "ConvInteger" ? speller.conv_integer() : speller.qlinear_conv();
}

int convolution_type_count(std::string_view op) { return is_quantized(op) ? 4 : 3; }

int convolution_variant_count(std::string_view op) {
  return op == "Conv" || op == "ConvTranspose" ? 1 : 6;
}

Tensor fill_convolution(const CaseSpec& spec, std::string_view operand, Draw draw) {
  if (is_quantized(spec.op)) return fill_quantized(spec, operand, draw);
  // Halves are interpolated exactly, and land on and just past the edges.
  if (operand == "offset") {
    return draw.reals([&] {
      return draw.fill == Fill::ints ? 0.5 * static_cast<double>(draw.random.between(-4, 4))
                                     : draw.random.uniform(-2.5, 2.5);
    });
  }
  if (operand == "mask") {
    return draw.reals([&] {
      return draw.fill == Fill::ints ? draw.random.pick({0.5, 1.0, 2.0})
                                     : draw.random.uniform(0.1, 1);
    });
  }
  return fill_factor(draw, term_count(spec), operand == "X" ? 0 : operand == "W" ? 1 : 2);
}

}  // namespace plumb
