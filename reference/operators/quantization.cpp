#include <array>

#include "models/schema.h"
#include "reference/arithmetic.h"
#include "reference/copying.h"
#include "reference/indexing.h"
#include "reference/quantizer.h"

namespace plumb::reference {
namespace {

using enum ElementType;

// A scale or a zero point, made to broadcast to the data. There is one for the tensor, for each
// slice along the axis, or for each block.
Value laid_over(const Call& call, const Shape& data, Value parameter) {
  if (parameter.size() == 1) {
    parameter.shape.clear();
    return parameter;
  }
  const std::size_t axis = normalize_axis(call.node.integer_or("axis", 1), data.size());
  const std::int64_t block = call.node.integer_or("block_size", 0);
  if (block < 0) fail("block_size cannot be {}", block);
  if (block == 0) {
    check_shape(&parameter, "the scale", {data[axis]});
    parameter.shape.resize(data.size() - axis, 1);
    return parameter;
  }
  Shape blocks = data;
  blocks[axis] = data[axis] / block + (data[axis] % block == 0 ? 0 : 1);
  check_shape(&parameter, "the scale", blocks);
  std::vector<Walk> walks = whole_walks(blocks);
  walks[axis].runs.resize(blocks[axis]);
  for (std::int64_t b = 0; b < blocks[axis]; ++b) {
    walks[axis].runs[b] = {b, std::min(block, data[axis] - b * block), 0};
  }
  return walked(parameter, std::move(walks));
}

// Calls visit(first, count, data, scales, zero points) for each strip of the node's data.
template <class Visit>
void for_each_scaled_strip(const Call& call, Visit visit) {
  const Value& x = readable(call, 0);
  const Value& scale = call.input(1);
  const Value* zero_point = call.optional_input(2);
  if (zero_point != nullptr && zero_point->shape != scale.shape &&
      (zero_point->size() != 1 || scale.size() != 1)) {
    fail("the scale has the shape {}, but the zero point {}", to_string(scale.shape),
         to_string(zero_point->shape));
  }
  const Value factor = laid_over(call, x.shape, scale);
  const Value shift = zero_point == nullptr ? Value() : laid_over(call, x.shape, *zero_point);
  StripReader data(x);
  StripReader factors(factor, x.shape);
  StripReader shifts(zero_point == nullptr ? nullptr : &shift, x.shape);
  for_each_strip(x.size(), [&](std::size_t first, std::size_t count) {
    visit(first, count, data.next(count), factors.next(count), shifts.next(count));
  });
}

// The type that an attribute names, where 0 names none.
ElementType named_type(const Node& node, std::string_view attribute, ElementType otherwise) {
  const std::int64_t code = node.integer_or(attribute, 0);
  return code == 0 ? otherwise : type_from_onnx(code);
}

// An operand that a device may convert to this format, or keep as it is.
Estimate converted(Estimate x, const FloatFormat& format) {
  const double error = x.bound == 0 ? std::abs(format.round(x.value) - x.value)
                                    : format.half_ulp(std::abs(x.value) + x.bound);
  return {x.value, x.bound + (std::abs(x.value) < infinity ? error : 0)};
}

// Exact for a power of two. The division may be done in the given format, or in f32.
struct Division {
  FloatFormat format;
  double error;

  [[nodiscard]] Estimate operand(Estimate x) const {
    return converted(flushed(x, 0x1p-126), format);
  }

  [[nodiscard]] Estimate quotient(Estimate x, Estimate divisor, double relative) const {
    Estimate y = operand(x) / divisor;
    y.bound += relative * finite_size(y.value);
    // A quotient that overflows the format saturates like any other that large, or nearly so.
    const double beyond = y.bound + format.half_ulp(finite_size(y.value));
    const double bound = std::abs(y.value) <= format.max ? converted(y, format).bound : beyond;
    return {y.value, std::abs(y.value) < infinity ? bound : y.bound};
  }

  // Of exact data in f32, with bounds that are at least those of quotient(). Each scale may be off
  // by this share, which is under a quarter. The terms stand for the three conversions and the
  // flushing.
  Strip roughly(std::size_t count, Strip x, Strip scales, double share, StripScratch& room) const {
    return room.fill(count, [=, relative = 2 * (error + share + 0x1p-22)](std::size_t i) {
      const double y = x.values[i] / scales.values[i];
      const double floor = std::abs(scales.values[i]) >= 0x1p-100 ? 0x1p-24 : infinity;
      return Estimate{y, relative * std::abs(y) + floor};
    });
  }

  Strip operator()(std::size_t count, Strip x, Strip scales, StripScratch& room) const {
    return room.fill(count, [=, *this](std::size_t i) {
      return quotient(x[i], operand(scales[i]), is_power_of_two(scales.values[i]) ? 0 : error);
    });
  }
};

Outputs quantize_linear(const Call& call) {
  const Value& x = call.streamed(0);
  const Value& scale = call.input(1);
  const Value* zero_point = call.optional_input(2);
  const ElementType type =
      named_type(call.node, "output_dtype", zero_point == nullptr ? u8 : zero_point->type);
  if (zero_point != nullptr && zero_point->type != type) {
    fail("output_dtype is {}, but the zero point {}", name_of(type), name_of(zero_point->type));
  }
  if (!call.node.schema->allows(type, 2)) fail("the result cannot be {}", name_of(type));
  const ElementType precision = named_type(call.node, "precision", scale.type);
  if (precision == i32) call.undecidable("the standard does not say how integers are divided");
  const FloatFormat& format = info(precision == f16 || precision == bf16 ? precision : f32).format;
  const Division divide{format, Precision(call.profile(), f32).division_error()};

  Value y = Value::zeros(type, x.shape);
  const Quantizer quantize(call, y);
  for_each_scaled_strip(
      call, [&](std::size_t first, std::size_t count, Strip data, Strip scales, Strip shifts) {
        StripScratch room;
        if (format.bits == 32 && y.reals.empty() && data.is_exact() && scales.is_exact() &&
            quantize.settle(first, count, divide.roughly(count, data, scales, 0, room), shifts)) {
          return;
        }
        const Strip quotients = divide(count, data, scales, room);
        // Only a real zero point is added before rounding.
        for (std::size_t i = 0; i < count && !y.reals.empty(); ++i) {
          if (shifts.values[i] != 0)
            room.bounds[i] = converted(quotients[i] + shifts[i], format).bound;
        }
        quantize(first, count, quotients, shifts);
      });
  return only(std::move(y));
}

// The difference is exact. The product is rounded once, but both factors may first be converted
// to the result's type, and a 16-bit result may pass through f32.
Outputs dequantize_linear(const Call& call) {
  const Value& x = call.unwidened(0);
  const Value& scale = call.input(1);
  const ElementType type = named_type(call.node, "output_dtype", scale.type);
  if (type != f32 && type != f16 && type != bf16) fail("the result cannot be {}", name_of(type));
  const FloatFormat format = info(type).format;
  const FloatFormat single = info(f32).format;
  const double twice_below = type == f32 ? 0 : single.max;

  // Then no conversion changes a factor.
  const bool plain =
      type == f32 && is_integer(x.type) && info(x.type).bits <= 16 && is_plain(scale);

  StripWriter y(type, x.shape);
  for_each_scaled_strip(call, [&](std::size_t, std::size_t count, Strip data, Strip scales,
                                  Strip shifts) {
    if (plain && data.is_exact() && shifts.is_exact()) {
      return y.append_exact(count, [=](std::size_t i) {
        return (data.values[i] - shifts.values[i]) * scales.values[i];
      });
    }
    y.append(count, [=](std::size_t i) {
      const Estimate factor = flushed(scales[i], single.min_normal());
      const Estimate product = converted(data[i] - shifts[i], format) * converted(factor, format);
      const double twice = converted(product, single).bound;
      return Estimate{product.value, std::abs(product.value) < twice_below ? twice : product.bound};
    });
  });
  return only(y.finish());
}

// Of the elements and zero.
std::pair<Estimate, Estimate> range_with_zero(const Value& x) {
  Estimate lowest;
  Estimate highest;
  StripReader reader(x);
  for_each_strip(x.size(), [&](std::size_t, std::size_t count) {
    const Strip strip = reader.next(count);
    const auto take = [&](Estimate number) {
      lowest = minimum(lowest, number);
      highest = maximum(highest, number);
    };
    if (strip.is_exact()) {
      const auto [above, below, nans] = max_lanes<3>(count, [at = strip.values](std::size_t i) {
        return std::array{at[i], -at[i], std::isnan(at[i]) ? 1.0 : 0.0};
      });
      take({nans > 0 ? not_a_number : above});
      take({nans > 0 ? not_a_number : -below});
    } else {
      for (std::size_t i = 0; i < count; ++i) take(strip[i]);
    }
  });
  return {lowest, highest};
}

// The scale has the errors of a difference and a division, which the other results inherit.
Outputs dynamic_quantize_linear(const Call& call) {
  const Value& x = call.streamed(0);
  const auto [lowest, highest] = range_with_zero(x);
  const FloatFormat& single = info(f32).format;
  const Precision device(call.profile(), f32);
  const Estimate span = highest - lowest;
  const bool exact = span.bound == 0 && is_power_of_two(span.value / 255);
  Estimate scale = exact ? span / Estimate{255} : device.divide(device.rounded(span), {255});
  // The formulas divide by zero, and implementations pick a scale of their own.
  if (!(scale.low() >= single.min_normal() && scale.value < infinity)) scale = {1, infinity};

  Outputs outputs(3);
  outputs[0] = Value::zeros(u8, x.shape);
  outputs[1] = Value::zeros(f32, {});
  outputs[2] = Value::zeros(u8, {});
  store(outputs[1], 0, scale);
  const Division divide{single, is_power_of_two(scale.value) ? 0 : device.division_error()};
  const auto quotient = [divide, divisor = divide.operand(scale)](Estimate real) {
    return divide.quotient(real, divisor, divide.error);
  };
  Quantizer(call, outputs[2])(0, quotient(-lowest), 0);
  const auto repeated = [&](Estimate number, StripScratch& room) {
    return room.fill(std::min(x.size(), strip_length), [number](std::size_t) { return number; });
  };
  std::array<StripScratch, 3> rooms;
  const Strip shifts = repeated(number_at(outputs[2], 0), rooms[0]);
  const Strip scales = repeated(scale, rooms[1]);
  const double share = scale.bound / scale.value;
  const bool rough = share < 0.25 && scale.high() < single.max / 2 && x.bound.empty();
  const Quantizer quantize(call, outputs[0]);
  StripReader reader(x);
  for_each_strip(x.size(), [&](std::size_t first, std::size_t count) {
    const Strip data = reader.next(count);
    if (rough && quantize.settle(first, count, divide.roughly(count, data, scales, share, rooms[2]),
                                 shifts)) {
      return;
    }
    quantize(first, count, rooms[2].fill(count, [=](std::size_t i) { return quotient(data[i]); }),
             shifts);
  });
  return outputs;
}

}  // namespace

std::span<const Operator> quantization_operators() {
  static constexpr std::array table{
      Operator{"QuantizeLinear", 10, quantize_linear},
      Operator{"DequantizeLinear", 10, dequantize_linear},
      Operator{"DynamicQuantizeLinear", 11, dynamic_quantize_linear},
  };
  return table;
}

}  // namespace plumb::reference
