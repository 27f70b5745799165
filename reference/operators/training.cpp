// One step of an optimiser. The bounds follow the standard's formulas, rounding by rounding.

#include <array>

#include "reference/functions.h"
#include "reference/indexing.h"
#include "reference/operator.h"

namespace plumb::reference {
namespace {

// {make(0), make(1), ...}
template <std::size_t Count, class Make>
auto make_array(const Make& make) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return std::array<decltype(make(0)), Count>{make(I)...};
  }(std::make_index_sequence<Count>());
}

// The steps of a device, with every special case.
struct Steps : Precision {
  Activation root;

  Steps(const Profile& profile, ElementType type)
      : Precision(profile, type), root(profile, type, function_named("Sqrt")) {}

  [[nodiscard]] Estimate sqrt(Estimate x) const {
    const double y = std::sqrt(x.value);
    return root.bounded(x, y, y, farthest(y, std::sqrt(x.low()), std::sqrt(x.high())));
  }
};

// The same without the special cases, which take most of the time. Where one would have applied,
// the bound is not finite, and stays so.
struct PlainSteps {
  Steps all;

  [[nodiscard]] Estimate rounded(Estimate x, double relative) const {
    const double reach = std::abs(x.value) + x.bound;
    const double bound = reach == 0 ? 0 : x.bound + relative * reach + all.step_floor;
    return {x.value, reach > all.largest ? infinity : bound};
  }
  [[nodiscard]] Estimate add(Estimate a, Estimate b) const { return rounded(a + b, all.roundoff); }
  [[nodiscard]] Estimate subtract(Estimate a, Estimate b) const { return add(a, -b); }
  [[nodiscard]] Estimate multiply(Estimate a, Estimate b) const {
    return rounded({a.value * b.value, product_error(a, b)}, all.roundoff);
  }
  [[nodiscard]] Estimate divide(Estimate a, Estimate b) const {
    const double error = b.bound < std::abs(b.value) ? quotient_error(a, b) : infinity;
    return rounded({a.value / b.value, error}, all.division_error());
  }
  [[nodiscard]] Estimate sqrt(Estimate x) const {
    const double y = std::sqrt(x.value);
    const double moved = std::max(y - std::sqrt(x.low()), std::sqrt(x.high()) - y);
    return {y, x.low() > all.step_floor ? moved + all.root.own_error(y, y + moved) : infinity};
  }
};

// What the optimisers share: the inputs R and T, and the steps of a device.
class Optimizer {
 public:
  explicit Optimizer(const Call& call)
      : device(call.profile(), call.unwidened(2).type),
        // The attributes are f32, and so may be all that is computed from them and R.
        scalar(call.profile(), ElementType::f32),
        rate(one_number(call.input(0), "R")),
        count(one_number(call.input(1), "T")),
        call_(call),
        norm_coefficient_(attribute("norm_coefficient")) {
    call.needs_exact(call.input(1));
  }

  [[nodiscard]] Estimate attribute(std::string_view name) const { return {call_.node.real(name)}; }

  [[nodiscard]] Estimate complement(Estimate x) const { return scalar.subtract({1}, x); }

  // The inputs are all tensors, then all gradients, then all of each state. `update` takes the
  // steps and one element of each, the gradient regularised, and gives the new tensor's and the new
  // states'.
  template <std::size_t Kinds, class Update>
  [[nodiscard]] Outputs step(Update update) const {
    const std::size_t tensors = (call_.inputs.size() - 2) / Kinds;
    if (2 + tensors * Kinds != call_.inputs.size()) fail("each tensor needs {} inputs", Kinds);
    Outputs outputs(tensors * (Kinds - 1));
    for (std::size_t tensor = 0; tensor < tensors; ++tensor) {
      const auto input = [&](std::size_t kind) -> const Value& {
        return call_.streamed(2 + kind * tensors + tensor);
      };
      Shape shape;
      for (std::size_t kind = 0; kind < Kinds; ++kind) {
        if (!is_real(input(kind).type)) {
          fail("input {} cannot be {}", 2 + kind * tensors + tensor, name_of(input(kind).type));
        }
        if (input(kind).shape != shape) shape = broadcast(shape, input(kind).shape);
      }
      auto readers = make_array<Kinds>([&](std::size_t k) { return StripReader(input(k), shape); });
      auto writers =
          make_array<Kinds - 1>([&](std::size_t) { return StripWriter(input(0).type, shape); });
      const double limit = flush_limit(input(0).type);
      std::array<StripScratch, Kinds - 1> results;
      for_each_strip(writers[0].size(), [&](std::size_t, std::size_t size) {
        const auto strips = make_array<Kinds>([&](std::size_t k) { return readers[k].next(size); });
        const auto updated = [=, norm = norm_coefficient_](const auto& f, std::size_t i) {
          auto old = make_array<Kinds>([&](std::size_t k) { return flushed(strips[k][i], limit); });
          old[1] = f.add(f.multiply(norm, old[0]), old[1]);
          return std::apply([&](auto... numbers) { return update(f, numbers...); }, old);
        };
        StripBuffer doubts;
        in_lanes(size, [updated, f = PlainSteps{device}, to = results.data(),
                        doubt = doubts.data()](std::size_t i) {
          const std::array<Estimate, Kinds - 1> fresh = updated(f, i);
          double total = 0;
#pragma GCC unroll 4
          for (std::size_t kind = 0; kind < Kinds - 1; ++kind) {
            to[kind].values[i] = fresh[kind].value;
            total += to[kind].bounds[i] = fresh[kind].bound;
          }
          doubt[i] = total < infinity ? 0 : not_a_number;
        });
        for_each_nan(size, doubts.data(), [&](std::size_t i) {
          const std::array<Estimate, Kinds - 1> fresh = updated(device, i);
          for (std::size_t kind = 0; kind < Kinds - 1; ++kind) results[kind].set(i, fresh[kind]);
        });
        for (std::size_t k = 0; k + 1 < Kinds; ++k) writers[k].append(size, results[k].strip());
      });
      for (std::size_t k = 0; k + 1 < Kinds; ++k)
        outputs[k * tensors + tensor] = writers[k].finish();
    }
    return outputs;
  }

  Steps device;
  Precision scalar;
  Estimate rate;
  Estimate count;

 private:
  const Call& call_;
  Estimate norm_coefficient_;
};

Outputs adagrad(const Call& call) {
  const Optimizer o(call);
  const Estimate decay = o.scalar.multiply(o.scalar.rounded(o.count), o.attribute("decay_factor"));
  const Estimate r = o.scalar.divide(o.scalar.rounded(o.rate), o.scalar.add({1}, decay));
  const Estimate epsilon = o.attribute("epsilon");
  return o.step<3>([=](const auto& f, Estimate x, Estimate g, Estimate h) {
    const Estimate h_new = f.add(h, f.multiply(g, g));
    const Estimate adaptive = f.add(f.sqrt(h_new), epsilon);
    return std::array{f.subtract(x, f.divide(f.multiply(r, g), adaptive)), h_new};
  });
}

Outputs adam(const Call& call) {
  const Optimizer o(call);
  const Estimate alpha = o.attribute("alpha");
  const Estimate beta = o.attribute("beta");
  const Estimate epsilon = o.attribute("epsilon");
  const Estimate new_alpha = o.complement(alpha);
  const Estimate new_beta = o.complement(beta);
  const Estimate post = o.complement(o.attribute("norm_coefficient_post"));
  Estimate r = o.scalar.rounded(o.rate);
  if (o.count.value > 0) {
    // pow is good to 2 units in the last place here, and the difference from 1 magnifies that.
    const auto correction = [&](Estimate base) {
      const double power = std::pow(base.value, o.count.value);
      return o.complement({power, 0x1p-22 * std::abs(power)});
    };
    const Estimate root = Steps(call.profile(), ElementType::f32).sqrt(correction(beta));
    r = o.scalar.divide(o.scalar.multiply(r, root), correction(alpha));
  }
  return o.step<4>([=](const auto& f, Estimate x, Estimate g, Estimate v, Estimate h) {
    const Estimate v_new = f.add(f.multiply(alpha, v), f.multiply(new_alpha, g));
    const Estimate h_new = f.add(f.multiply(beta, h), f.multiply(f.multiply(new_beta, g), g));
    const Estimate change = f.divide(f.multiply(r, v_new), f.add(f.sqrt(h_new), epsilon));
    return std::array{f.multiply(post, f.subtract(x, change)), v_new, h_new};
  });
}

Outputs momentum(const Call& call) {
  const Optimizer o(call);
  const std::string& mode = call.node.word("mode");
  if (mode != "standard" && mode != "nesterov") fail("mode cannot be '{}'", mode);
  const bool nesterov = mode == "nesterov";
  const Estimate alpha = o.attribute("alpha");
  const Estimate beta = o.count.value > 0 ? o.attribute("beta") : Estimate{1};
  const Estimate r = o.device.rounded(o.rate);
  return o.step<3>([=](const auto& f, Estimate x, Estimate g, Estimate v) {
    const Estimate v_new = f.add(f.multiply(alpha, v), f.multiply(beta, g));
    const Estimate ahead = f.add(g, f.multiply(alpha, v_new));
    const Estimate direction{nesterov ? ahead.value : v_new.value,
                             nesterov ? ahead.bound : v_new.bound};
    return std::array{f.subtract(x, f.multiply(r, direction)), v_new};
  });
}

}  // namespace

std::span<const Operator> training_operators() {
  static constexpr std::array table{
      Operator{"ai.onnx.preview.training.Adagrad", 1, adagrad},
      Operator{"ai.onnx.preview.training.Adam", 1, adam},
      Operator{"ai.onnx.preview.training.Momentum", 1, momentum},
  };
  return table;
}

}  // namespace plumb::reference
