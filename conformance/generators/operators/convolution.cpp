#include <numeric>

#include "conformance/generators/convolution_cases.h"
#include "conformance/generators/pairs.h"
#include "models/text.h"

namespace plumb {
namespace {

using namespace convolution_cases;

std::vector<int> indices(int count) {
  std::vector<int> values(count);
  std::ranges::iota(values, 0);
  return values;
}

WindowSpec draw_window(const Cases& cases, Random& random, const WindowStyle& style) {
  WindowSpec window =
      is_transposed(cases) ? draw_transposed(random, style) : draw_sliding(random, style);
  if (is_deformable(cases)) window.auto_pad.clear();
  return window;
}

void every_small_1d(Cases& cases) {
  Random random = cases.section("1D");
  if (!is_transposed(cases)) {
    const bool main = cases.op == "Conv";
    for (const WindowSpec& window :
         all_1d_windows(main ? Limits1D{7, 4, 3, 3, 2} : Limits1D{4, 3, 2, 2, 1})) {
      add(cases, main ? Layer{window} : varied(cases, random, {window}));
      // Windows of padding alone give the bias, which runtimes treat apart when it is constant.
      if (main && window.input[0] == 1 && window.pad_total(0) > 0) {
        add(cases, {.window = window, .bias = Given::constant});
      }
    }
    return;
  }
  for (const WindowSpec& window : all_1d_windows({3, 4, 3, 3, 2})) {
    for (std::int64_t extra = 0; extra < window.stride(0); ++extra) {
      Layer layer{window};
      if (extra > 0) layer.window.output_padding = {extra};
      add(cases, layer);
      if (window.auto_pad.empty() || window.input[0] != 2 || window.dilation(0) == 2) continue;
      if (window.auto_pad == "VALID") layer.window.auto_pad.clear();
      for (std::int64_t cut = 0; cut <= 3; ++cut) {
        layer.window.output_shape = {layer.window.full_length(0) - cut};
        add(cases, layer);
      }
    }
  }
}

enum class Grouping : std::uint8_t {
  none,
  single_input,
  two,
  many,
  depthwise,
  multiplier,
  single_output
};

void draw_channels(Random& random, Grouping grouping, Layer& layer) {
  const Shape counts = small_shape(random, 3);
  layer.groups = grouping <= Grouping::single_input ? 1 : grouping == Grouping::two ? 2 : counts[0];
  const bool depthwise = grouping == Grouping::depthwise || grouping == Grouping::multiplier;
  layer.group_inputs = depthwise || grouping == Grouping::single_input ? 1 : counts[1];
  layer.group_outputs =
      grouping == Grouping::depthwise || grouping == Grouping::single_output ? 1 : counts[2];
  // Vector kernels are chosen only from some number of channels on.
  if (layer.window.kernel.size() == 3 || !random.one_in(4)) return;
  (depthwise ? layer.groups : layer.group_outputs) *= random.pick({4, 8});
  if (grouping == Grouping::none) layer.group_inputs *= 4;
}

void attribute_pairs(Cases& cases, std::int64_t rank, int rounds) {
  Random random = cases.section(text("pairs in {}D", rank), /*sharp=*/4);
  const auto paddings = paddings_through(is_transposed(cases)   ? Padding::output_shape_lower
                                         : is_deformable(cases) ? Padding::beyond_kernel
                                                                : Padding::same_lower);
  const auto output_paddings = is_transposed(cases)
                                   ? std::vector(dilations.begin(), dilations.end())
                                   : std::vector{Step::omitted};
  const auto opsets = is_deformable(cases) ? std::vector{19, 22} : std::vector{10, 11, 22};
  for (const auto& [kernel, stride, dilation, padding, output_padding, grouping, batch, bias,
                    weights, type, opset, spelled_out, variant] :
       all_pairs(random, cases.rounds(rounds), kernels, strides, dilations, paddings,
                 output_paddings, indices(static_cast<int>(Grouping::single_output) + 1),
                 std::array{1, 2, 3}, std::array{Given::absent, Given::input, Given::constant},
                 std::array{Given::input, Given::constant},
                 indices(convolution_type_count(cases.op)), opsets, std::array{false, true},
                 indices(convolution_variant_count(cases.op)))) {
    const WindowStyle style{rank, kernel, stride, dilation, padding, output_padding};
    Layer layer{.window = draw_window(cases, random, style),
                .batch = batch,
                .bias = bias,
                .weights = weights,
                .type = type,
                .opset = opset,
                .spelled_out = spelled_out,
                .variant = variant};
    // The first ConvTranspose contradicts itself on where automatic padding goes.
    if (is_transposed(cases) && opset == 10 && padding > Padding::valid) layer.opset = 11;
    draw_channels(random, static_cast<Grouping>(grouping), layer);
    layer.dynamic = random.one_in(16) && rank < 3 && layer.window.output_shape.empty();
    add(cases, layer);
  }
}

// Kernels merge or drop what has an extent of 1, and pairs seldom bring several of those together.
void plain(Cases& cases, int count) {
  Random random = cases.section("plain");
  const auto one_or_few = [&] { return random.one_in(2) ? 1 : random.between(2, 4); };
  for (int i = 0; i < cases.rounds(count); ++i) {
    const Layer layer{.window = draw_plain(random, random.pick({2, 2, 3}), is_transposed(cases)),
                      .batch = random.between(1, 2),
                      .groups = random.one_in(4) ? random.between(2, 3) : 1,
                      .group_inputs = one_or_few(),
                      .group_outputs = one_or_few(),
                      .bias = random.pick({Given::absent, Given::input})};
    add(cases, random.one_in(8) ? with_constants(varied(cases, random, layer)) : layer);
  }
}

// One window along one axis, and enough along another for a kernel to block it.
void lopsided(Cases& cases, int rounds) {
  Random random = cases.section("lopsided", /*sharp=*/2);
  for (const auto& [rank, short_axis, kernel, stride, padding, inputs, outputs, bias, batch] :
       all_pairs(random, cases.rounds(rounds), std::array{2, 3}, std::array{0, 1}, kernels,
                 std::array{Step::ones, Step::twos, Step::mixed},
                 std::array{Padding::omitted, Padding::end_only, Padding::asymmetric},
                 std::array{1, 3}, std::array{1, 5}, std::array{Given::absent, Given::constant},
                 std::array{1, 2})) {
    Layer layer{
        .window = draw_window(cases, random, {rank, kernel, stride, Step::omitted, padding}),
        .batch = batch,
        .group_inputs = inputs,
        .group_outputs = outputs,
        .bias = bias};
    WindowSpec& window = layer.window;
    const std::int64_t few = rank - 1 - short_axis;
    const std::int64_t many = rank - 2 + short_axis;
    const std::int64_t least =
        is_transposed(cases) ? 1 : window.extent(few) - window.pad_total(few);
    window.input[few] = std::max<std::int64_t>(least, 1);
    window.input[many] += window.stride(many) * random.between(12, 32);
    add(cases, random.one_in(4) ? varied(cases, random, layer) : layer);
  }
}

// Each axis in turn gets a size around a vector's or a tile's width.
void tails(Cases& cases) {
  Random random = cases.section("tails");
  for (const std::int64_t size : tail_sizes) {
    for (const std::int64_t kernel : {1, 3}) {
      const Layer base{.window = square_window({3, 4}, kernel, 1, kernel / 2)};
      std::vector<Layer> layers(6, base);
      layers[0].group_inputs = size;
      layers[1].group_outputs = size;
      layers[2].group_inputs = layers[2].group_outputs = size;
      layers[3].groups = size;
      layers[3].group_inputs = layers[3].group_outputs = 1;
      layers[4].window.input.back() = size;
      layers[5].batch = size;
      for (const Layer& layer : layers) {
        add(cases, layer);
        add(cases, with_constants(varied(cases, random, layer)));
      }
      // Full blocks and tails of channels also meet other ranks, dilation and automatic padding.
      for (const std::int64_t rank : {random.between(1, 2), std::int64_t{3}}) {
        Layer layer = varied(cases, random, layers[kernel == 1 ? 3 : 2]);
        const Padding padding = is_deformable(cases)
                                    ? Padding::asymmetric
                                    : random.pick({Padding::same_upper, Padding::same_lower});
        layer.window = draw_window(cases, random,
                                   {rank, rank == 3 ? Kernel::even : Kernel::threes,
                                    random.pick({Step::ones, Step::twos}), Step::mixed, padding});
        // Three axes multiply the work, so their input stays short.
        if (rank == 3 && !is_deformable(cases)) layer.window.input = {2, 1, 3};
        add(cases, rank == 3 ? layer : with_constants(layer));
      }
    }
  }
}

// Few runtimes have these kernels, and those are plain, so a small sweep serves.
void doubles(Cases& cases) {
  Random random = cases.section("f64");
  for (const auto& [rank, kernel, stride, grouping] :
       all_pairs(random, cases.rounds(1), std::array{1, 2, 3}, kernels, strides,
                 indices(static_cast<int>(Grouping::single_output) + 1))) {
    const WindowStyle style{rank,
                            kernel,
                            stride,
                            random.pick(dilations),
                            random.pick(paddings_through(Padding::beyond_kernel)),
                            Step::omitted};
    Layer layer{.window = draw_window(cases, random, style), .batch = random.between(1, 2)};
    draw_channels(random, static_cast<Grouping>(grouping), layer);
    CaseSpec spec = layer.spec(cases.op);
    for (Operand& operand : spec.operands) operand.type = ElementType::f64;
    cases.add_exact_and_random(spec);
  }
}

void generate(Cases& cases) {
  if (cases.op == "Conv") padded_1d(cases);
  every_small_1d(cases);
  const int weight = cases.op == "Conv" ? 3 : is_transposed(cases) ? 2 : 1;
  attribute_pairs(cases, 1, 1);
  attribute_pairs(cases, 2, 2 * weight);
  attribute_pairs(cases, 3, weight);
  plain(cases, 100 * weight * weight);
  lopsided(cases, 2 * weight * weight);
  tails(cases);
  chosen_layers(cases);
  if (!is_quantized(cases)) doubles(cases);
}

constexpr Generator convolution(std::string_view op, std::string_view ir_names) {
  return {op, "Convolution", ir_names, generate, fill_convolution, true};
}

}  // namespace

std::span<const Generator> convolution_generators() {
  static constexpr std::array table{
      convolution("Conv", "GroupConvolution"),
      convolution("ConvTranspose", "ConvolutionBackpropData,GroupConvolutionBackpropData"),
      convolution("ConvInteger", ""),
      convolution("QLinearConv", ""),
      convolution("DeformConv", "DeformableConvolution"),
  };
  return table;
}

}  // namespace plumb
