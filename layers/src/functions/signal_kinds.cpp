// Ops on the last axis of a signal. Complex numbers are a pair of tensors.
#include "functions/kinds.hpp"

#include <numbers>

namespace lamina::detail::kinds {
namespace {

ComplexTensor asComplex(const Tensors& parts) {
  if (parts.size() != 2)
    fail<ValueError>("expected a real and an imaginary part, but got {}", countOf(parts.size(), "tensor"));
  return {parts[0], parts[1]};
}

/// As TensorFlow's, which is periodic only if the length is even.
Tensor taper(const std::string& name, int length) {
  if (name != "hann" && name != "hamming") fail<ValueError>("the window is hann or hamming, but got {}", quote(name));
  if (length == 1) return Tensor::full({1}, 1);
  const float middle = name == "hann" ? 0.5F : 0.54F;
  return middle - (1 - middle) * ops::cos(ops::arange(length) * (2 * std::numbers::pi / (length - length % 2)));
}

ComplexTensor shortTimeTransform(const Tensor& x, int length, int stride, int fftLength,
                                 const std::optional<std::string>& window, bool isCentred) {
  if (length < 1 || fftLength < length) throw ValueError("sequence_length must be from 1 to fft_length");
  const int margin = isCentred ? fftLength / 2 : 0;
  const Tensor frames =
      ops::extractSequences(ops::pad(x, {margin}, {margin}, {.mode = PadMode::Reflection}), fftLength, stride);
  const int spare = fftLength - length;
  return ops::rfft(window ? frames * ops::pad(taper(*window, length), {spare / 2}, {spare - spare / 2}) : frames);
}

}  // namespace

Kinds signalKinds() {
  return {
      unary(
          "FFT", [](const Tensors& parts) { return ops::fft(asComplex(parts)); }, "math"),
      ofX("RFFT", {"fft_length"}, ops::rfft, "math"),
      ofX(
          "IRFFT", {"fft_length"},
          [](const Tensors& parts, std::optional<int> length) { return ops::irfft(asComplex(parts), length); }, "math"),
      ofX("ExtractSequences", {"sequence_length", "sequence_stride"}, ops::extractSequences, "math"),
      ofX("STFT", {"sequence_length", "sequence_stride", "fft_length", {"window", "hann"}, {"center", true}},
          shortTimeTransform, "math"),
  };
}

}  // namespace lamina::detail::kinds
