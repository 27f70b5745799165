#include <algorithm>

#include "conformance/generators/sweep.h"

namespace plumb {
namespace {

using enum ElementType;

Operand number(const Draft& draft, std::string name, ElementType type, std::int64_t value) {
  return {std::move(name), type, {{}}, draft.constant, {{value}}};
}

// Powers of two, smooth lengths and primes each take another algorithm.
std::int64_t long_length(Draft& draft) {
  return draft.sizes.pick({128, 256, 97, 127, 100, 243, 400});
}

void dft(Draft& draft) {
  const std::int64_t rank = draft.rank(draft.opset() < 20 ? 2 : 1, 3) + 1;
  const std::int64_t axis = draft.random.between(0, rank - 2);
  const bool inverse = draft.in_turn({false, true});
  const bool onesided = draft.in_turn({false, false, true});
  Shape shape = draft.shape(rank - 1, axis);
  if (draft.extents == Extents::tiles) {
    shape.assign(rank - 1, 2);
    shape[axis] = long_length(draft);
  }
  // The bound of a direct sum of 65537 terms would be too wide to mean much.
  if (draft.extents == Extents::long_one) shape[axis] = draft.in_turn({4096, 1031});
  shape[axis] = std::max<std::int64_t>(shape[axis], inverse && onesided ? 2 : 1);
  shape.push_back(onesided ? (inverse ? 2 : 1) : draft.random.pick({1, 2, 2}));
  draft.add_data("input", shape);
  if (draft.random.one_in(2)) {
    const std::int64_t natural = inverse && onesided ? 2 * shape[axis] - 2 : shape[axis];
    const std::int64_t length = std::max<std::int64_t>(natural + draft.values.between(-3, 4), 2);
    draft.add(number(draft, "dft_length", draft.index_type(), length));
  }
  const std::int64_t spelled = draft.spelled(axis, rank);
  if (draft.opset() < 20) {
    draft.set("axis", spelled, 1);
  } else if (draft.random.one_in(2) || axis != rank - 2) {
    draft.add(number(draft, "axis", i64, spelled));
  }
  draft.set("inverse", inverse ? 1 : 0, 0);
  draft.set("onesided", onesided ? 1 : 0, 0);
  draft.spec.fills = {Fill::random, draft.random.pick({Fill::positive, Fill::ints})};
}

// A real signal's spectrum is real at its ends, and the text does not say what else means there.
Tensor fill_spectrum(const CaseSpec& spec, std::string_view operand, Draw draw) {
  if (operand != "input" || integer_of(spec, "inverse", 0) == 0 ||
      integer_of(spec, "onesided", 0) == 0 || draw.shape.size() < 2) {
    return draw.tensor();
  }
  const auto given = [&](std::string_view name, std::int64_t absent) {
    const Operand* found = find_operand(spec, name);
    if (found == nullptr || found->values.empty()) return absent;
    return found->values[draw.data_set % found->values.size()].at(0);
  };
  const std::int64_t rank = std::ssize(draw.shape);
  const std::int64_t axis =
      (given("axis", integer_of(spec, "axis", spec.opset < 20 ? 1 : -2)) + rank) % rank;
  const std::int64_t bins = draw.shape.at(axis);
  const std::int64_t length = given("dft_length", 2 * bins - 2);
  const std::int64_t stride = element_count(std::span(draw.shape).subspan(axis + 1));
  std::vector<double> spectrum = draw.tensor().reals();
  for (std::int64_t i = 1; i < std::ssize(spectrum); i += 2) {
    const std::int64_t bin = i / stride % bins;
    if (bin == 0 || 2 * bin == length) spectrum[i] = 0;
  }
  return Tensor::from_reals(draw.type, draw.shape, spectrum);
}

void stft(Draft& draft) {
  const bool large = draft.extents == Extents::long_one;
  const std::int64_t length =
      large ? draft.in_turn({400, 512})
            : draft.random.pick({1, 2, 4, 5, 7, 8, 8, 12, 16, 16, 17, 32, 37, 64});
  const std::int64_t step = draft.values.between(std::max<std::int64_t>(length / 4, 1), length + 2);
  const std::int64_t samples =
      length + (draft.extents == Extents::ones ? 0 : draft.sizes.between(0, 3 * length));
  const bool onesided = draft.in_turn({true, false});
  draft.add_data("signal",
                 {draft.sizes.between(1, 3), samples, onesided ? 1 : draft.random.between(1, 2)});
  const ElementType index_type = draft.index_type();
  draft.add(number(draft, "frame_step", index_type, step));
  const bool windowed = draft.in_turn({true, true, false});
  if (windowed) draft.add_data("window", {length}, draft.constant);
  if (!windowed || draft.random.one_in(2)) {
    draft.add(number(draft, "frame_length", index_type, length));
  }
  draft.set("onesided", onesided ? 1 : 0, 1);
  draft.spec.fills = {Fill::random, Fill::positive};
}

void set_output_type(Draft& draft) {
  draft.set("output_datatype", static_cast<std::int64_t>(draft.type),
            static_cast<std::int64_t>(f32));
  draft.spec.fills = {Fill::random};
}

void window(Draft& draft) {
  const bool periodic = draft.in_turn({true, false});
  std::int64_t size = draft.extents == Extents::tiles ? long_length(draft) : draft.shape(1)[0];
  // A shorter window is mostly its zeros and its peak, which a cast to integers leaves open.
  size = std::max<std::int64_t>(size, periodic ? 3 : 5);
  draft.spec.operands = {number(draft, "size", draft.index_type(), size)};
  draft.set("periodic", periodic ? 1 : 0, 1);
  set_output_type(draft);
}

void mel_weight_matrix(Draft& draft) {
  const bool large = draft.extents == Extents::long_one;
  const ElementType index_type = draft.index_type();
  const ElementType edge_type = draft.random.pick({f32, f32, f32, f32, f64, f16, bf16});
  const std::int64_t rate = draft.values.pick({8000, 16000, 22050, 44100});
  draft.spec.operands = {
      number(draft, "num_mel_bins", index_type, large ? 80 : draft.values.between(1, 12)),
      number(draft, "dft_length", index_type,
             large ? 400 : draft.values.pick({16, 31, 64, 65, 128})),
      number(draft, "sample_rate", index_type, rate)};
  const double lower = draft.values.pick({0.0, 20.0, 125.0, 300.0});
  const double upper = draft.values.pick({0.25, 0.4, 0.5}) * static_cast<double>(rate);
  for (const auto& [name, hertz] :
       {std::pair{"lower_edge_hertz", lower}, {"upper_edge_hertz", upper}}) {
    // Rounded down, so that the upper edge stays within the spectrum.
    const FloatFormat& format = info(edge_type).format;
    const double rounded = format.round(hertz);
    const double edge = rounded > hertz ? rounded - 2 * format.half_ulp(hertz) : rounded;
    draft.add({name, edge_type, {{}}, draft.constant, {}, {{edge}}});
  }
  set_output_type(draft);
}

void windows(Cases& cases) { Sweep{window, 100, Sweep::output}.add_to(cases); }
void mel_matrices(Cases& cases) { Sweep{mel_weight_matrix, 150, Sweep::output}.add_to(cases); }

}  // namespace

std::span<const Generator> signal_generators() {
  static constexpr std::array table{
      Generator{"DFT", "Signal", "IDFT,RDFT,IRDFT", sweep<dft, 600>, fill_spectrum},
      Generator{"STFT", "Signal", "", sweep<stft, 300>},
      Generator{"HannWindow", "Signal", "", windows},
      Generator{"HammingWindow", "Signal", "", windows},
      Generator{"BlackmanWindow", "Signal", "", windows},
      Generator{"MelWeightMatrix", "Signal", "", mel_matrices},
  };
  return table;
}

}  // namespace plumb
