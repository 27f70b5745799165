// CPU implementations in each layout, in place or not, and written for a wider type than they meet.

#include "conformance/suites/fixtures.h"

namespace plumb {
namespace {

using enum ElementType;

// Adds to each element the number of its channel, which it must work out from the layout.
class ChannelRamp : public CpuImplementation {
 public:
  ChannelRamp(Layout layout, bool in_place) : layout_(layout), in_place_(in_place) {}

  [[nodiscard]] std::vector<Configuration> configurations() const override {
    const Port output{f32, layout_, in_place_ ? std::optional(0UZ) : std::nullopt};
    return {{{{i32}}, {{i32}}}, {{{f32, layout_}}, {output}}};
  }

  void init(const Configuration& chosen, std::span<const TensorType> inputs) override {
    expect(chosen.inputs[0].type == f32, "the configuration for reals is chosen");
    shape_ = inputs[0].shape;
  }

  void execute(std::span<const PortMemory> inputs, std::span<const PortMemory> outputs) override {
    expect(shape_ == inputs[0].shape, "init has seen the shape");
    expect((inputs[0].data == outputs[0].data) == in_place_,
           "only in place do the ports share memory");
    const std::int64_t channels = shape_[1];
    const std::int64_t space = shape_[2] * shape_[3];
    const std::int64_t block = layout_ == Layout::blocked8 ? 8 : 16;
    const bool blocked = layout_ == Layout::blocked8 || layout_ == Layout::blocked16;
    const std::int64_t stored = blocked ? (channels + block - 1) / block * block : channels;
    for (std::int64_t i = 0; i < shape_[0] * stored * space; ++i) {
      const std::int64_t channel = blocked
                                       ? i / (space * block) % (stored / block) * block + i % block
                                   : layout_ == Layout::planar ? i / space % channels
                                                               : i % channels;
      expect(channel < channels || inputs[0].as<float>()[i] == 0, "a block is filled with zeros");
      outputs[0].as<float>()[i] = inputs[0].as<float>()[i] + static_cast<float>(channel);
    }
  }

 private:
  Layout layout_;
  bool in_place_;
  Shape shape_;
};

void check_layout(Lab& lab, Layout layout, bool in_place, ElementType type) {
  OperatorDefinition ramp = bare_operator("ChannelRamp");
  ramp.accuracy.kind = Accuracy::Class::exact;
  ramp.reference = [](const Attributes&, auto inputs, auto outputs) {
    const Shape& shape = inputs[0].shape;
    for (std::int64_t i = 0; i < inputs[0].size(); ++i) {
      const std::int64_t channel = i / (shape[2] * shape[3]) % shape[1];
      outputs[0].reals[i] = inputs[0].reals[i] + static_cast<double>(channel);
    }
  };
  const auto core = lab.new_core();
  if (!std::ranges::contains(core->available_devices(), "REFERENCE")) {
    fail<Unsupported>("it needs the device REFERENCE");
  }
  core->add_extension({{ramp}}, "REFERENCE");
  const Model model = model_of(*core, "ChannelRamp", {{type, {2, 19, 3, Dimension::dynamic}}});
  ramp.reference = nullptr;
  ramp.cpu = [=](const Attributes&) { return std::make_unique<ChannelRamp>(layout, in_place); };
  core->add_extension({{ramp}});
  const CompiledModel compiled = core->compile_model(model, lab.device());
  lab.judge(model, compiled, Fill::ints);

  const Tensor input = lab.draw(type, {2, 19, 3, 4}, Fill::ints);
  const std::vector<double> before = input.reals();
  InferRequest request = compiled.create_infer_request();
  lab.run(request, {&input, 1});
  expect(input.reals() == before, "the caller's input is left as it was");
}

}  // namespace

std::vector<Check> cpu_layout_checks() {
  constexpr std::array<std::string_view, 4> names{"planar", "channels-last", "blocked8",
                                                  "blocked16"};
  std::vector<Check> checks;
  for (std::size_t layout = 0; layout < names.size(); ++layout) {
    for (const bool in_place : {false, true}) {
      for (const ElementType type : {f32, f16}) {
        // A device that runs no CPU implementation hands the node on.
        checks.push_back(
            {text("extension/cpu/{}/{}{}/through=HETERO", names[layout], name_of(type),
                  in_place ? "/in-place" : ""),
             [=](Lab& lab) { check_layout(lab, static_cast<Layout>(layout), in_place, type); },
             Route::hetero, type, in_place == (type == f32)});
      }
    }
  }
  return checks;
}

}  // namespace plumb
