#include "reference/fourier.h"

#include <bit>
#include <numbers>

#include "reference/vectors.h"

namespace plumb::reference {
namespace {

using Complex = std::complex<double>;

constexpr std::int64_t largest_factor = 31;

// The standard library's product also rescues infinities, which keeps it out of line.
Complex times(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

// exp(-2 pi i k / n)
Complex root(std::int64_t k, std::int64_t n) {
  const std::int64_t nearest = 2 * k > n ? k - n : k;
  return std::polar(1.0,
                    -2 * std::numbers::pi * static_cast<double>(nearest) / static_cast<double>(n));
}

// One pass of four-point transforms. It spells out the parts, so that it is vectorised.
void split_by_four(const Complex* x, Complex* y, const Complex* roots, std::int64_t part,
                   std::int64_t stride) {
  struct Parts {
    double real;
    double imag;
  };
  vectorized([=, from = reinterpret_cast<const double*>(x), to = reinterpret_cast<double*>(y),
              turns = reinterpret_cast<const double*>(roots)] {
    const auto at = [](const double* all, std::int64_t i) {
      return Parts{all[2 * i], all[2 * i + 1]};
    };
    const auto butterfly = [=](std::int64_t start, std::int64_t q, std::int64_t step) {
      const auto put = [=](std::int64_t k, double real, double imag) {
        const Parts turn = at(turns, k * start);
        double* result = to + 2 * (4 * start + k * step + q);
        result[0] = k == 0 ? real : real * turn.real - imag * turn.imag;
        result[1] = k == 0 ? imag : real * turn.imag + imag * turn.real;
      };
      const Parts a = at(from, start + q);
      const Parts b = at(from, start + q + part);
      const Parts c = at(from, start + q + 2 * part);
      const Parts d = at(from, start + q + 3 * part);
      put(0, (a.real + c.real) + (b.real + d.real), (a.imag + c.imag) + (b.imag + d.imag));
      put(1, (a.real - c.real) + (b.imag - d.imag), (a.imag - c.imag) - (b.real - d.real));
      put(2, (a.real + c.real) - (b.real + d.real), (a.imag + c.imag) - (b.imag + d.imag));
      put(3, (a.real - c.real) - (b.imag - d.imag), (a.imag - c.imag) + (b.real - d.real));
    };
    for (std::int64_t start = 0; start < part; start += stride) {
      if (stride == 1) {
        butterfly(start, 0, 1);
      } else {
        independently(stride, [=](std::int64_t q) { butterfly(start, q, stride); });
      }
    }
  });
}

}  // namespace

Fourier::Fourier(std::int64_t length) : length_(length) {
  std::int64_t rest = length;
  for (; rest % 4 == 0; rest /= 4) factors_.push_back(4);
  for (std::int64_t factor = 2; factor <= largest_factor; ++factor) {
    for (; rest % factor == 0; rest /= factor) factors_.push_back(factor);
  }
  if (rest == 1) {
    roots_.resize(length);
    for (std::int64_t k = 0; k < length; ++k) {
      // Where the circle has eighths, the first one gives all others.
      const bool eighths = length % 8 == 0;
      if (2 * k > length) {
        roots_[k] = std::conj(roots_[length - k]);
      } else if (eighths && 4 * k > length) {
        roots_[k] = -std::conj(roots_[length / 2 - k]);
      } else if (eighths && 8 * k > length) {
        roots_[k] = {-roots_[length / 4 - k].imag(), -roots_[length / 4 - k].real()};
      } else {
        roots_[k] = root(k, length);
      }
    }
    scratch_.resize(length);
    return;
  }
  const auto padded = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(2 * length - 1));
  padded_ = std::make_unique<Fourier>(padded);
  chirp_.resize(length);
  chirp_spectrum_.resize(padded);
  for (std::int64_t k = 0; k < length; ++k) {
    chirp_[k] = root(k * k % (2 * length), 2 * length);
    chirp_spectrum_[k] = std::conj(chirp_[k]) / static_cast<double>(padded);
    if (k > 0) chirp_spectrum_[padded - k] = chirp_spectrum_[k];
  }
  (*padded_)(chirp_spectrum_);
}

void Fourier::operator()(Complexes& x) { padded_ ? convolve_with_chirp(x) : split_into_factors(x); }

// Stockham's arrangement: each pass splits `stride` interleaved transforms by one factor.
void Fourier::split_into_factors(Complexes& x) {
  std::int64_t stride = 1;
  for (const std::int64_t factor : factors_) {
    const std::int64_t part = length_ / factor;
    if (factor == 4) split_by_four(x.data(), scratch_.data(), roots_.data(), part, stride);
    for (std::int64_t start = 0; start < part && factor != 4; start += stride) {
      const Complex* from = &x[start];
      Complex* to = &scratch_[start * factor];
      for (std::int64_t k = 0; k < factor; ++k) {
        for (std::int64_t q = 0; q < stride; ++q) {
          Complex sum = from[q];
          for (std::int64_t j = 1, turn = 0; j < factor; ++j) {
            turn += turn + k < factor ? k : k - factor;
            sum += times(from[q + j * part], roots_[turn * part]);
          }
          to[q + k * stride] = times(sum, roots_[k * start]);
        }
      }
    }
    x.swap(scratch_);
    stride *= factor;
  }
}

// Since 2kn = k² + n² - (k - n)², the transform is a convolution, which may have any longer length.
void Fourier::convolve_with_chirp(Complexes& x) {
  scratch_.assign(chirp_spectrum_.size(), 0);
  for (std::int64_t k = 0; k < length_; ++k) scratch_[k] = times(x[k], chirp_[k]);
  (*padded_)(scratch_);
  for (std::size_t k = 0; k < scratch_.size(); ++k) {
    scratch_[k] = std::conj(times(scratch_[k], chirp_spectrum_[k]));
  }
  (*padded_)(scratch_);
  for (std::int64_t k = 0; k < length_; ++k) x[k] = times(std::conj(scratch_[k]), chirp_[k]);
}

}  // namespace plumb::reference
