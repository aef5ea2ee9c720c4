// Discrete Fourier transforms along the last axis, of any length n, in time that grows as n log n.
#pragma once

#include <lamina/core/tensor.hpp>

#include <optional>

LAMINA_BEGIN_PUBLIC
namespace lamina {

/// Complex numbers, as two float tensors of one shape.
struct ComplexTensor {
  Tensor real;
  Tensor imaginary;
};

namespace ops {

ComplexTensor fft(const ComplexTensor& x);
/// The first length / 2 + 1 frequencies of a real signal, which is first cut or padded with zeros to `length`.
ComplexTensor rfft(const Tensor& x, std::optional<int> length = {});
/// The inverse of `rfft`. By default the length is the even one that has that many frequencies.
Tensor irfft(const ComplexTensor& x, std::optional<int> length = {});
/// Cuts the last axis into frames, which may overlap: (..., frames, length). A last, incomplete one is dropped.
Tensor extractSequences(const Tensor& x, int length, int stride);

}  // namespace ops
}  // namespace lamina
LAMINA_END_PUBLIC
