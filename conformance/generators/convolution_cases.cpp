#include "conformance/generators/convolution_cases.h"

#include "models/text.h"

namespace plumb::convolution_cases {
namespace {

bool suits(const Cases& cases, const WindowSpec& window) {
  if (is_deformable(cases) && !window.auto_pad.empty()) return false;
  return is_transposed(cases) ? window.suits_transposed() : window.suits_sliding();
}

// Shapes that have kernels of their own, and each with one attribute changed, which a selection
// test may overlook.
void near_popular(Cases& cases) {
  Random random = cases.section("near popular");
  const auto dense = [](std::int64_t kernel, std::int64_t stride) {
    return Layer{square_window({9, 10}, kernel, stride, kernel / 2), 1, 1, 16, 32};
  };
  const auto depthwise = [](std::int64_t kernel, std::int64_t stride) {
    return Layer{square_window({9, 10}, kernel, stride, kernel / 2), 1, 16, 1, 1};
  };
  for (const Layer& popular : {dense(1, 1), dense(1, 2), dense(3, 1), dense(3, 2), depthwise(3, 1),
                               depthwise(3, 2), depthwise(5, 1)}) {
    std::vector<Layer> layers(11, popular);
    layers[1].window.dilations = {2, 2};
    layers[2].window.dilations = {1, 2};
    layers[3].window.strides[0] += 1;
    layers[4].window.pads = {0, 0, 0, 0};
    layers[5].window.pads[1] += 1;
    layers[6].window.pads[2] += 1;
    layers[7].groups *= 2;
    layers[8].group_outputs *= 2;
    layers[9].batch = 2;
    layers[10].bias = Given::absent;
    for (const Layer& layer : layers) {
      add(cases, layer);
      add(cases, with_constants(varied(cases, random, layer)));
    }
  }
}

// One small layer for each well-known slip, which a sample of the sweeps would mostly miss.
void known_slips(Cases& cases) {
  const auto square = [](std::int64_t kernel, std::int64_t stride, std::int64_t pad,
                         std::int64_t dilation) {
    WindowSpec window = square_window({6, 7}, kernel, stride, pad);
    window.dilations = {dilation, dilation};
    return window;
  };
  const auto same = [&](std::int64_t kernel, std::int64_t stride, std::int64_t dilation) {
    WindowSpec window = square(kernel, stride, 0, dilation);
    window.pads.clear();
    window.auto_pad = "SAME_UPPER";
    return window;
  };
  const std::vector<Layer> layers{{same(3, 1, 2)},
                                  {same(1, 3, 1)},
                                  {square(3, 2, 1, 2)},
                                  {square(1, 1, 1, 1)},
                                  {square(3, 1, 1, 1), 2, 2, 2, 3},
                                  {square(3, 1, 2, 2), 1, 4, 1, 1},
                                  {square(3, 2, 1, 1), 1, 4, 1, 1},
                                  {square(3, 1, 2, 2), 1, 1, 17, 19},
                                  {square_window({2, 3, 2}, 2, 1, 0), 16, 1, 3, 2},
                                  {square_window({2, 3, 2}, 2, 1, 0), 32, 1, 16, 16}};
  int turn = 0;
  for (Layer layer : layers) {
    cases.section("known slips", /*sharp=*/1);
    layer.variant = 1;
    if (is_quantized(cases)) layer.type = turn++;
    add(cases, layer);
  }
}

// A large run leaves NaN in buffers that a small one reuses, with lanes to spare.
void after_special_values(Cases& cases) {
  for (const std::int64_t channels : {21, 3, 85}) {
    for (const bool depthwise : {false, true}) {
      Layer layer{square_window({3, 4}, 3, 1, 1), 1, depthwise ? channels : 1,
                  depthwise ? 1 : channels, depthwise ? 1 : 5};
      layer.dynamic = true;
      CaseSpec spec = with_constants(layer).spec(cases.op);
      spec.fills = {Fill::random, Fill::special, Fill::special, Fill::random};
      cases.section("after special values", channels == 21 ? 1 : 0);
      cases.add(spec);
    }
  }
}

void empty_and_long(Cases& cases) {
  const Layer base{square_window({4, 5}, 3, 1, 1)};
  cases.section("empty", /*sharp=*/2);
  for (const Given bias : {Given::input, Given::absent}) {
    std::vector<Layer> layers(3, base);
    layers[0].batch = 0;
    layers[1].group_inputs = 0;
    layers[2].group_outputs = 0;
    if (!is_transposed(cases)) layers.push_back({square_window({0, 5}, 3, 1, 2)});
    for (Layer& layer : layers) {
      layer.bias = bias;
      add(cases, layer);
    }
  }
  cases.section("long");
  add(cases, {square_window({long_axis}, 3, 1, 1), 1, 1, 1, 2});
  cases.section("many channels", cases.op == "Conv" ? 1 : 0);
  add(cases, {square_window({3}, 1, 1, 0), 1, 1, 1, long_axis});
}

// Data that no other section has, on sums that are long enough for it to matter.
void provoking_data(Cases& cases) {
  const auto fills = is_quantized(cases) ? std::vector{Fill::extremes, Fill::positive}
                                         : std::vector{Fill::positive, Fill::scaled};
  for (int type = 0; type < convolution_type_count(cases.op); ++type) {
    cases.section(text("data of type {}", type), /*sharp=*/4);
    for (Layer layer : {Layer{square_window({4, 5}, 3, 1, 1), 1, 1, 450, 5},
                        Layer{square_window({6, 7}, 3, 1, 1), 1, 16, 1, 1},
                        Layer{square_window({5, 6}, 1, 1, 0), 1, 1, 4, 16},
                        Layer{square_window({6, 9}, 3, 1, 1), 2, 1, 32, 32}}) {
      layer.type = type;
      for (layer.variant = 0; layer.variant < convolution_variant_count(cases.op);
           layer.variant += 5) {
        CaseSpec spec = layer.spec(cases.op);
        spec.fills = fills;
        cases.add(spec);
      }
    }
  }
}

// Layers of well-known networks, and one with tails on every side of a large tile: only sizes
// like these reach the kernels that are tuned for speed.
void real_sizes(Cases& cases) {
  Random random = cases.section("real sizes");
  std::vector<Layer> layers{
      {square_window({56, 56}, 3, 1, 1), 1, 144, 1, 1},   // MobileNetV2
      {square_window({14, 14}, 3, 1, 1), 2, 32, 8, 8},    // ResNeXt
      {square_window({28, 28}, 3, 1, 1), 1, 1, 128, 32},  // DenseNet
  };
  if (cases.op == "Conv") {
    layers.insert(layers.end(),
                  {
                      {square_window({224, 224}, 7, 2, 3), 1, 1, 3, 64},  // ResNet, from here on.
                      {square_window({56, 56}, 3, 1, 1), 1, 1, 64, 64},
                      {square_window({56, 56}, 1, 1, 0), 2, 1, 64, 256},
                      {square_window({28, 28}, 3, 2, 1), 1, 1, 128, 256},
                      {square_window({7, 7}, 3, 1, 1), 1, 1, 512, 512},
                      {square_window({28, 28}, 7, 1, 3), 1, 192, 1, 1},     // ConvNeXt
                      {square_window({96, 96}, 16, 16, 0), 1, 1, 3, 384},   // ViT
                      {square_window({500}, 3, 2, 1), 1, 1, 80, 384},       // Whisper
                      {square_window({4, 14, 14}, 3, 1, 1), 1, 1, 32, 64},  // R3D
                  });
  } else if (is_transposed(cases)) {
    layers.insert(layers.end(), {
                                    {square_window({8, 8}, 4, 2, 1), 2, 1, 128, 64},    // DCGAN
                                    {square_window({28, 28}, 2, 2, 0), 1, 1, 128, 64},  // U-Net
                                    {square_window({40}, 16, 8, 4), 1, 1, 128, 64},     // HiFi-GAN
                                });
  }
  for (Layer& layer : layers) {
    if (is_quantized(cases)) layer = varied(cases, random, layer);
    add(cases, with_constants(layer));
  }
  for (int type = 0; type < convolution_type_count(cases.op); ++type) {
    for (Layer layer : {Layer{square_window({53, 59}, 3, 1, 1), 2, 1, 3, 131},
                        Layer{square_window({13, 15}, 3, 1, 1), 2, 1, 70, 70}}) {
      layer.type = type;
      add(cases, layer);
    }
  }
}

// Only products this large repay a pass that lays their input out in blocks of channels.
void blocked_sizes(Cases& cases) {
  add(cases, with_constants({square_window({65, 66}, 3, 1, 1), 2, 1, 36, 250}));
  // That pass may take over the padding of an axis with one tap.
  add(cases, with_constants({{{64, 72}, {1, 5}, {1, 1}, {1, 1}, {1, 0, 1, 0}}, 2, 1, 30, 250}));
  const auto in_f16 = [](Layer layer) {
    layer.type = 1;
    return with_constants(layer);
  };
  add(cases, in_f16({square_window({65, 66}, 2, 1, 1), 2, 1, 30, 250}));
  add(cases, in_f16({square_window({131, 129}, 1, 2, 0), 2, 1, 30, 250}));
  CaseSpec drifting = in_f16({square_window({65, 65}, 3, 1, 1), 2, 1, 90, 250}).spec(cases.op);
  drifting.fills = {Fill::positive};
  cases.add(drifting);
}

// A GPU takes its larger tiles only where they fill it, and has kernels for common small groups.
void tuned_sizes(Cases& cases) {
  if (is_deformable(cases)) return;
  cases.section("tuned sizes");
  std::vector<Layer> layers{{square_window({65, 67}, 1, 1, 0), 2, 1, 25, 120}};
  if (cases.op != "Conv") return add(cases, layers.front());
  blocked_sizes(cases);
  layers.push_back({square_window({66, 68}, 2, 1, 0), 2, 1, 33, 250});
  layers.push_back({square_window({131, 130}, 3, 1, 1), 3, 1, 3, 35});
  for (const std::int64_t stride : {1, 2}) {
    layers.push_back({square_window({17, 19}, 3, stride, 1), 2, 1, 3, 16});
    layers.push_back({square_window({17, 19}, 3, stride, 1), 2, 3, 4, 4});
    for (const std::int64_t side : {3, 5, 7}) {
      layers.push_back({square_window({17, 19}, side, stride, side / 2), 2, 3, 1, 1});
    }
  }
  layers.push_back({square_window({17, 20}, 3, 1, 1), 2, 3, 4, 4});
  for (const std::int64_t side : {3, 5, 7}) {
    layers.push_back({square_window({17, 20}, side, 1, side / 2), 2, 3, 1, 1});
  }
  for (int type = 0; type < convolution_type_count(cases.op); ++type) {
    for (Layer& layer : layers) {
      layer.type = type;
      add(cases, with_constants(layer));
    }
    // Tensor cores drift on long sums of like signs, and factors that are split lose infinities.
    for (const std::int64_t channels : {5, 100, 2200, 19000}) {
      const std::int64_t side = channels < 19000 ? 3 : 1;
      Layer layer{square_window({3, 4}, side, 1, side / 2), 1, 1, channels, 12};
      layer.type = type;
      CaseSpec spec = layer.spec(cases.op);
      spec.fills = {Fill::positive, Fill::scaled};
      cases.add(spec);
      spec = with_constants(layer).spec(cases.op);
      spec.fills = {Fill::random, Fill::special, Fill::special};
      cases.add(spec);
    }
  }
}

}  // namespace

void add(Cases& cases, const Layer& layer) {
  if (suits(cases, layer.window)) cases.add_exact_and_random(layer.spec(cases.op));
}

Layer varied(const Cases& cases, Random& random, Layer layer) {
  layer.type = static_cast<int>(random.between(0, convolution_type_count(cases.op) - 1));
  layer.variant = static_cast<int>(random.between(0, convolution_variant_count(cases.op) - 1));
  return layer;
}

Layer with_constants(Layer layer) {
  layer.weights = Given::constant;
  if (layer.bias != Given::absent) layer.bias = Given::constant;
  return layer;
}

// A GPU plugin once refused these because it widened the attributes to 2D.
void padded_1d(Cases& cases) {
  for (const bool dynamic : {false, true}) {
    cases.section(dynamic ? "padded 1D, dynamic" : "padded 1D", /*sharp=*/4);
    for (const std::int64_t pad : {0, 2}) {
      add(cases, {.window = square_window({30}, 5, 1, pad),
                  .group_inputs = 3,
                  .group_outputs = 2,
                  .weights = Given::constant,
                  .spelled_out = true,
                  .dynamic = dynamic});
    }
  }
}

void chosen_layers(Cases& cases) {
  near_popular(cases);
  known_slips(cases);
  if (cases.op == "Conv" || is_transposed(cases)) after_special_values(cases);
  empty_and_long(cases);
  provoking_data(cases);
  real_sizes(cases);
  tuned_sizes(cases);
}

}  // namespace plumb::convolution_cases
