#include "support/support.hpp"

#include <complex>
#include <numbers>

namespace lamina::test {
namespace {

/// The sum itself, for one row.
Tensors plainTransform(const Tensor& x) {
  const std::span<const float> samples = x.values();
  const std::int64_t length = std::ssize(samples);
  std::vector<std::complex<double>> turns;
  for (double step = 0; std::ssize(turns) < length; ++step)
    turns.push_back(std::polar(1.0, -2 * std::numbers::pi * step / static_cast<double>(length)));
  std::vector<float> real;
  std::vector<float> imaginary;
  for (std::int64_t frequency = 0; frequency <= length / 2; ++frequency) {
    std::complex<double> total;
    for (std::int64_t at = 0; at < length; ++at) total += double{samples[at]} * turns[frequency * at % length];
    real.push_back(static_cast<float>(total.real()));
    imaginary.push_back(static_cast<float>(total.imag()));
  }
  return {Tensor({real.size()}, real), Tensor({real.size()}, imaginary)};
}

TEST_CASE("Fourier transforms of smooth, prime and mixed lengths equal the sum, and invert") {
  for (const int length : {1, 2, 31, 37, 64, 400, 509, 521, 1042, 2048}) {
    CAPTURE(length);
    const Tensor rows = noise({2, length}, length);
    const ComplexTensor spectra = ops::rfft(rows);
    const auto second = [](const Tensor& x) { return ops::squeeze(ops::slice(x, {{1}}), 0); };
    CHECK_CLOSE(ops::stack({second(spectra.real), second(spectra.imaginary)}),
                ops::stack(plainTransform(second(rows))));
    CHECK_CLOSE(ops::irfft(spectra, length), rows);
  }
  CHECK_REFUSES(ShapeError, "positive length", ops::rfft(ramp({4}), 0));
}

}  // namespace
}  // namespace lamina::test
