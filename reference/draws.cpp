#include "reference/draws.h"

#include <atomic>
#include <random>

#include "reference/elementary.h"
#include "reference/strips.h"

namespace plumb::reference {
namespace {

std::uint64_t seed_of(const Node& node) {
  if (!node.has("seed")) {
    // Asking the system takes longer than a small case does.
    static std::atomic<std::uint64_t> next = std::uint64_t{std::random_device()()} << 32;
    return next++;
  }
  return node.op == "Dropout" ? node.integer("seed")
                              : std::bit_cast<std::uint32_t>(node.real("seed"));
}

}  // namespace

Draws::Draws(const Node& node) : state_(mixed(seed_of(node))) {}

void Draws::units(std::span<double> to) {
  in_lanes(to.size(), [to, start = *this](std::size_t i) {
    Draws own = start;
    own.state_ += i * step;
    to[i] = own.unit();
  });
  state_ += to.size() * step;
}

// Marsaglia's polar method: each point inside the unit circle gives two.
void Draws::normals(std::span<double> to) {
  const std::size_t pairs = (to.size() + 1) / 2;
  StripBuffer points;
  StripBuffer drawn;
  double* xs = points.data();
  double* ys = xs + pairs;
  for (std::size_t kept = 0; kept < pairs;) {
    const std::size_t count = 2 * (pairs - kept);
    units({drawn.data(), count});
    for (std::size_t i = 0; i < count; i += 2) {
      const double x = xs[kept] = 2 * drawn[i] - 1;
      const double y = ys[kept] = 2 * drawn[i + 1] - 1;
      const double square = x * x + y * y;
      kept += static_cast<std::size_t>(square < 1) & static_cast<std::size_t>(square > 0);
    }
  }
  in_lanes(pairs, [=](std::size_t i) {
    const double square = xs[i] * xs[i] + ys[i] * ys[i];
    const double scale = std::sqrt(-2 * elementary::log(square) / square);
    xs[i] *= scale;
    ys[i] *= scale;
  });
  std::copy_n(points.begin(), to.size(), to.begin());
}

}  // namespace plumb::reference
