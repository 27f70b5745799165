// Each operator really draws. Its Choice then accepts any answer of the right range and
// distribution, since the standard fixes no generator, even with a seed.

#include <array>
#include <numbers>

#include "reference/draws.h"
#include "reference/frequencies.h"
#include "reference/operator.h"
#include "reference/precision.h"
#include "reference/strips.h"

namespace plumb::reference {
namespace {

ElementType result_type(const Call& call) {
  const std::int64_t code = call.node.integer_or("dtype", 0);
  return code == 0 ? call.unwidened(0).type : type_from_onnx(code);
}

// `check` throws WrongAnswer unless the answer is as good as the reference's own.
template <class Check>
Outputs any_like(Value y, Check check) {
  offer_choice({&y, 1}, {0}, [own = y, check = std::move(check)](auto answers) {
    check(*answers[0]);
    *answers[0] = own;
  });
  return only(std::move(y));
}

// A device may draw a fraction with no more bits than the type has.
double granularity(ElementType type) {
  return 2 * info(type == ElementType::f64 ? ElementType::f32 : type).format.unit_roundoff();
}

struct Distribution {
  std::function<double(double)> below;  // The probability of a draw up to this number.
  std::vector<double> marks;            // Where to test that. The first is the median.
  double lowest;
  double highest;
  double blur;  // How far rounding may move a draw.
};

void check_draws(const Distribution& law, const Value& answer) {
  for (const double x : answer.reals) {
    if (!(x >= law.lowest && x <= law.highest)) {
      fail<WrongAnswer>("the draw {:.9g} lies outside {:.9g} to {:.9g}", x, law.lowest,
                        law.highest);
    }
  }
  std::vector<Event> events(answer.size());
  for (std::size_t k = 0; k < law.marks.size(); ++k) {
    const double mark = law.marks[k];
    const double low = law.below(mark - law.blur);
    const double high = law.below(mark + law.blur);
    for (std::size_t i = 0; i < events.size(); ++i) {
      events[i] = {answer.reals[i] <= mark, (low + high) / 2, (high - low) / 2};
    }
    expect_frequency(text("are at most {:.6g}", mark), events);
    if (k == 0) expect_independence(events, answer.shape);
  }
}

// offset + scale * draw
Outputs draw_reals(const Call& call, Distribution law, void (Draws::*draw)(std::span<double>),
                   double offset, double scale) {
  const ElementType type = result_type(call);
  if (!is_real(type) || info(type).bits < 16) fail("the result cannot be {}", name_of(type));
  StripWriter y(type, call.inputs.empty() ? call.node.integers("shape") : call.unwidened(0).shape);
  const FloatFormat format = info(type).format;
  Draws source(call.node);
  for_each_strip(y.size(), [&](std::size_t, std::size_t count) {
    StripBuffer drawn;
    (source.*draw)({drawn.data(), count});
    y.append_exact(count, [=, x = drawn.data()](std::size_t i) {
      return format.round(offset + scale * x[i]);
    });
  });
  law.lowest = format.round(law.lowest);
  law.highest = format.round(law.highest);
  law.blur = law.blur * granularity(type) + format.half_ulp(0) + flush_limit(type);
  return any_like(y.finish(),
                  [law = std::move(law)](const Value& answer) { check_draws(law, answer); });
}

Outputs random_uniform(const Call& call) {
  const double low = call.node.real("low");
  const double high = call.node.real("high");
  const double width = high - low;
  if (!(width >= 0 && width < infinity)) fail("cannot draw from {} to {}", low, high);
  Distribution law{.below = [=](double x) { return std::clamp((x - low) / width, 0.0, 1.0); },
                   .lowest = low,
                   .highest = high,
                   .blur = width + std::max(std::abs(low), std::abs(high))};
  law.marks.reserve(9);
  for (const double share : {0.5, 0.02, 0.1, 0.25, 0.375, 0.625, 0.75, 0.9, 0.98}) {
    if (width > 0) law.marks.push_back(low + share * width);
  }
  return draw_reals(call, std::move(law), &Draws::units, low, width);
}

Outputs random_normal(const Call& call) {
  const double mean = call.node.real("mean");
  const double scale = std::abs(call.node.real("scale"));
  if (!std::isfinite(mean + scale)) fail("cannot draw around {} with the scale {}", mean, scale);
  // One draw in 1e23 lies further out than ten deviations.
  Distribution law{
      .below = [=](double x) { return std::erfc((mean - x) / scale / std::numbers::sqrt2) / 2; },
      .lowest = mean - 10 * scale,
      .highest = mean + 10 * scale,
      .blur = std::abs(mean) + 4 * scale};
  law.marks.reserve(11);
  for (const double deviations : {0.0, -3.0, -2.0, -1.5, -1.0, -0.5, 0.5, 1.0, 1.5, 2.0, 3.0}) {
    if (scale > 0) law.marks.push_back(mean + deviations * scale);
  }
  return draw_reals(call, std::move(law), &Draws::normals, mean, scale);
}

void check_trials(const Value& probabilities, const Value& answer) {
  std::vector<Event> events(answer.size());
  const double grain = granularity(probabilities.type);
  for (std::size_t i = 0; i < events.size(); ++i) {
    const double x = number_at(answer, i).value;
    if (x != 0 && x != 1) fail<WrongAnswer>("the draw {:.9g} is neither 0 nor 1", x);
    const Estimate p = estimate_at(probabilities, i);
    events[i] = {x == 1, p.value, p.bound + (p.value == 0 || p.value == 1 ? 0 : grain)};
  }
  expect_frequency("are 1", events);
  expect_independence(events, answer.shape);
}

Outputs bernoulli(const Call& call) {
  const Value& p = call.input(0);
  Value y = Value::zeros(result_type(call), p.shape);
  if (y.type == ElementType::string) fail("the result cannot be a string");
  Draws source(call.node);
  for (std::size_t i = 0; i < p.reals.size(); ++i) {
    if (!(p.reals[i] >= 0 && p.reals[i] <= 1)) {
      call.undecidable("a probability lies outside 0 to 1");
      return only(std::move(y));
    }
    if (source.unit() >= p.reals[i]) continue;
    if (y.reals.empty()) {
      y.integers[i] = 1;
    } else {
      y.reals[i] = 1;
    }
  }
  return any_like(std::move(y), [p](const Value& answer) { check_trials(p, answer); });
}

// For each row, the probability of each class or an earlier one.
struct Classes {
  std::int64_t count;
  Reals up_to;
  double slack;

  [[nodiscard]] std::span<const double> row(std::size_t index) const {
    return std::span(up_to).subspan(index * count, count);
  }
};

void check_samples(const Classes& classes, const Value& answer) {
  const std::size_t samples = answer.shape[1];
  std::vector<Event> lower_half;
  std::vector<Event> events(samples);
  for (std::int64_t row = 0; row < answer.shape[0]; ++row) {
    const auto drawn = std::span(answer.integers).subspan(row * samples, samples);
    const auto up_to = classes.row(row);
    for (const std::int64_t x : drawn) {
      if (x < 0 || x >= classes.count || up_to[x] == (x == 0 ? 0 : up_to[x - 1])) {
        fail<WrongAnswer>("row {} cannot draw the class {}", row, x);
      }
    }
    // At the classes that end each eighth of the probability.
    for (int eighth = 1; eighth < 8; ++eighth) {
      std::int64_t last = std::ranges::lower_bound(up_to, eighth / 8.0) - up_to.begin();
      if (last > 0 && up_to[last] - eighth / 8.0 > eighth / 8.0 - up_to[last - 1]) --last;
      for (std::size_t i = 0; i < samples; ++i)
        events[i] = {drawn[i] <= last, up_to[last], classes.slack};
      expect_frequency(text("of row {} are at most {}", row, last), events);
      if (eighth == 4) lower_half.append_range(events);
    }
  }
  expect_frequency("fall in their row's earlier classes", lower_half);
  expect_independence(lower_half, answer.shape);
}

Outputs multinomial(const Call& call) {
  const Value& x = call.input(0);
  if (x.shape.size() != 2 || x.shape[1] == 0)
    fail("{} is not [batch, classes]", to_string(x.shape));
  const ElementType type = result_type(call);
  if (type != ElementType::i32 && type != ElementType::i64)
    fail("the result cannot be {}", name_of(type));
  const std::int64_t samples = call.node.integer("sample_size");
  Value y = Value::zeros(type, {x.shape[0], samples});
  const double inherited = x.bound.empty() ? 0 : std::expm1(2 * std::ranges::max(x.bound));
  Classes classes{x.shape[1], x.reals, 2 * granularity(x.type) + inherited};
  Draws source(call.node);
  for (std::int64_t row = 0; row < x.shape[0]; ++row) {
    const auto sums = std::span(classes.up_to).subspan(row * classes.count, classes.count);
    const double peak = std::ranges::max(sums);
    double total = 0;
    for (double& sum : sums) sum = total += std::exp(sum - peak);
    if (!std::isfinite(total)) {
      call.undecidable("a row has no finite largest logarithm");
      return only(std::move(y));
    }
    for (double& sum : sums) sum /= total;
    for (std::int64_t& drawn : std::span(y.integers).subspan(row * samples, samples)) {
      drawn = std::ranges::upper_bound(sums, source.unit()) - sums.begin();
    }
  }
  return any_like(std::move(y), [classes](const Value& answer) { check_samples(classes, answer); });
}

// `kept` is what each element becomes if it stays. Without the mask, a zero counts as dropped.
void check_dropped(const Value& kept, const Event& stays, const Value* output, const Value* mask) {
  const FloatFormat& format = info(kept.type).format;
  const double limit = flush_limit(kept.type);
  std::vector<Event> events(kept.size(), stays);
  for (std::size_t i = 0; i < events.size(); ++i) {
    const Estimate scaled = estimate_at(kept, i);
    const double low = format.round(scaled.low());
    const double high = format.round(scaled.high());
    const bool may_vanish = !(low >= limit || high <= -limit);
    events[i].happened = mask != nullptr ? mask->integers[i] != 0 : output->reals[i] != 0;
    if (mask == nullptr && may_vanish) events[i].slack = 1;
    if (output == nullptr || !std::isfinite(low) || !std::isfinite(high)) continue;
    const double y = output->reals[i];
    if (events[i].happened ? !(y >= low && y <= high) && !(y == 0 && may_vanish) : y != 0) {
      fail<WrongAnswer>("element {} is {:.9g}, not {:.9g}", i, y,
                        events[i].happened ? scaled.value : 0);
    }
  }
  expect_frequency("are kept", events);
  expect_independence(events, kept.shape);
}

// A copy, unless it trains. Then a difference, a division and a product, and the scale may be
// stored in the data's type.
Outputs dropout(const Call& call) {
  const Value* training = call.optional_input(2);
  const bool trains = training != nullptr && one_number(*training, "training_mode").value != 0;
  if (!trains && !call.node.has_output(1)) return only(call.unwidened(0));
  const Value& x = call.input(0);
  Outputs outputs = only(x);
  outputs.push_back(Value::zeros(ElementType::boolean, x.shape));
  Value& y = outputs[0];
  Value& mask = outputs[1];
  std::ranges::fill(mask.integers, 1);
  if (call.node.version() < 12) {
    // These versions do not say what the mask holds outside training.
    if (call.node.version() < 10) mask = Value::zeros(x.type, x.shape);
    mask.bound.assign(mask.size(), infinity);
  }
  if (!trains) return outputs;
  const Value* given = call.optional_input(1);
  const Estimate ratio = given == nullptr ? Estimate{0.5} : one_number(*given, "ratio");
  if (!(ratio.value >= 0 && ratio.value < 1)) fail("the ratio cannot be {}", ratio.value);
  if (ratio.value == 0) return outputs;

  // Runtimes keep the ratio in f32, whatever the data's type.
  const Precision device(call.profile(), ElementType::f32);
  const FloatFormat& format = info(x.type).format;
  Estimate scale = device.divide({1}, device.subtract({1}, device.rounded(ratio)));
  scale.bound += format.half_ulp(scale.high());
  Value kept = Value::zeros(x.type, x.shape);
  y = kept;
  Draws source(call.node);
  for (std::size_t i = 0; i < x.reals.size(); ++i) {
    store(kept, i, device.multiply(flushed(estimate_at(x, i), flush_limit(x.type)), scale));
    mask.integers[i] = source.unit() >= ratio.value ? 1 : 0;
    if (mask.integers[i] != 0) y.reals[i] = format.round(kept.reals[i]);
  }
  const Event stays{true, 1 - ratio.value, ratio.bound + granularity(x.type)};
  offer_choice(outputs, {0, 1}, [kept, stays, own = outputs](auto answers) {
    check_dropped(kept, stays, answers[0], answers.size() > 1 ? answers[1] : nullptr);
    for (std::size_t slot = 0; slot < answers.size(); ++slot) {
      if (answers[slot] != nullptr) *answers[slot] = own[slot];
    }
  });
  return outputs;
}

}  // namespace

std::span<const Operator> random_operators() {
  static constexpr std::array table{
      Operator{"RandomNormal", 1, random_normal},
      Operator{"RandomNormalLike", 1, random_normal},
      Operator{"RandomUniform", 1, random_uniform},
      Operator{"RandomUniformLike", 1, random_uniform},
      Operator{"Bernoulli", 15, bernoulli},
      Operator{"Multinomial", 7, multinomial},
      Operator{"Dropout", 7, dropout},
  };
  return table;
}

}  // namespace plumb::reference
