// A transform is a few small matrix products, so it has a gradient and runs on any device.
#include <lamina/core/ops.hpp>

#include "core/fail.hpp"
#include "core/tensor_access.hpp"
#include "ops/composites.hpp"
#include "ops/rules.hpp"

#include <bit>
#include <cmath>
#include <functional>
#include <numbers>

namespace lamina::ops {

using namespace detail;

namespace {

/// Up to this length, a transform is one product.
constexpr std::int64_t longestRadix = 32;
/// And up to this one, that is still the quickest way for a length with no small factor.
constexpr std::int64_t longestPrime = 512;

/// exp(-2 pi i * steps(row, column) / perTurn).
ComplexTensor rotations(std::int64_t rows, std::int64_t columns, std::int64_t perTurn,
                        const std::function<std::int64_t(std::int64_t, std::int64_t)>& steps = std::multiplies()) {
  std::vector<float> real(rows * columns);
  std::vector<float> imaginary(real.size());
  for (std::int64_t index = 0; index < rows * columns; ++index) {
    const auto turns =
        static_cast<double>(steps(index / columns, index % columns) % perTurn) / static_cast<double>(perTurn);
    real[index] = static_cast<float>(std::cos(2 * std::numbers::pi * turns));
    imaginary[index] = static_cast<float>(-std::sin(2 * std::numbers::pi * turns));
  }
  return {Tensor({rows, columns}, std::move(real)), Tensor({rows, columns}, std::move(imaginary))};
}

template <class Function>
ComplexTensor onBothParts(const ComplexTensor& x, const Function& function) {
  return {function(x.real), function(x.imaginary)};
}

template <class Product>
ComplexTensor complexProduct(const ComplexTensor& a, const ComplexTensor& b, const Product& times) {
  return {times(a.real, b.real) - times(a.imaginary, b.imaginary),
          times(a.real, b.imaginary) + times(a.imaginary, b.real)};
}

ComplexTensor conjugate(const ComplexTensor& x) { return {x.real, -x.imaginary}; }

Tensor withLength(const Tensor& x, std::int64_t length) {
  const Dim size = x.shape().back();
  if (!size.isKnown()) return TensorAccess::abstract({x.shape().with(-1, length)});
  return size.value() > length ? sliceAxis(x, -1, {.stop = length})
                               : pad(x, {}, {paddingAmount(length - size.value())});
}

ComplexTensor transformRows(const ComplexTensor& x);

/// Bluestein's method: a convolution with a chirp, which any longer transform can compute.
ComplexTensor transformByChirp(const ComplexTensor& x, std::int64_t length) {
  const auto padded = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(2 * length - 1)));
  const auto square = [padded](std::int64_t /*row*/, std::int64_t at) {
    return std::min(at, padded - at) * std::min(at, padded - at);
  };
  const ComplexTensor chirp = rotations(1, length, 2 * length, square);
  const ComplexTensor filter = transformRows(conjugate(rotations(1, padded, 2 * length, square)));
  const ComplexTensor spectrum = transformRows(
      onBothParts(complexProduct(x, chirp, multiply), [&](const Tensor& part) { return withLength(part, padded); }));
  const ComplexTensor convolved = conjugate(transformRows(conjugate(complexProduct(spectrum, filter, multiply))));
  return complexProduct(onBothParts(convolved, [&](const Tensor& part) { return withLength(part, length) / padded; }),
                        chirp, multiply);
}

/// Of a matrix. By Cooley and Tukey: each row is folded, and transformed down its columns and then along its rows.
ComplexTensor transformRows(const ComplexTensor& x) {
  const std::int64_t length = x.real.shape().back().value();
  std::int64_t radix = std::min(length, longestRadix);
  while (length % radix != 0) --radix;
  if (radix == 1 && length > longestPrime) return transformByChirp(x, length);
  if (radix == 1 || radix == length) return complexProduct(x, rotations(length, length, length), matmul);

  const std::int64_t rest = length / radix;
  const auto turned = [](const Shape& from, const Shape& to) {
    return [=](const Tensor& part) { return reshape(moveAxis(reshape(part, from), 1, 2), to); };
  };
  const ComplexTensor down = transformRows(onBothParts(x, turned({-1, radix, rest}, {-1, radix})));
  const ComplexTensor twiddled = complexProduct(onBothParts(down, turned({-1, rest, radix}, {-1, radix, rest})),
                                                rotations(radix, rest, length), multiply);
  const ComplexTensor along =
      transformRows(onBothParts(twiddled, [&](const Tensor& part) { return reshape(part, {-1, rest}); }));
  return onBothParts(along, turned({-1, radix, rest}, {-1, length}));
}

void checkParts(const ComplexTensor& x) {
  if (x.real.shape() != x.imaginary.shape()) {
    fail<ShapeError>("the real part is {}, but the imaginary one is {}", x.real.shape(), x.imaginary.shape());
  }
}

void checkLength(Dim length) {
  if (length.valueOr(1) < 1) fail<ShapeError>("a Fourier transform needs a positive length, but got {}", length);
}

Tensor bareWithLength(const Tensor& x, Dim length) { return TensorAccess::abstract({x.shape().with(-1, length)}); }

}  // namespace

ComplexTensor fft(const ComplexTensor& x) {
  checkParts(x);
  const Shape& shape = x.real.shape();
  checkLength(shape.back());
  const bool onlyHasType = !x.real.hasValues() && !TensorAccess::graph(x.real);
  if (onlyHasType || !shape.back().isKnown()) {
    return onBothParts(x, [&](const Tensor& part) { return bareWithLength(part, shape.back()); });
  }
  const auto toRows = [&](const Tensor& part) { return reshape(toFloat(part), {-1, shape.back()}); };
  return onBothParts(transformRows(onBothParts(x, toRows)), [&](const Tensor& part) { return reshape(part, shape); });
}

ComplexTensor rfft(const Tensor& x, std::optional<int> length) {
  const Dim size = length ? Dim(*length) : x.shape().back();
  checkLength(size);
  const Tensor signal = size.isKnown() ? withLength(toFloat(x), size.value()) : x;
  const bool onlyHasType = !signal.hasValues() && !TensorAccess::graph(signal);
  if (onlyHasType || !size.isKnown())
    return {bareWithLength(signal, size / 2 + 1), bareWithLength(signal, size / 2 + 1)};
  const Tensors parts = applyComposite(op::RealFourier{}, {signal});
  return {parts[0], parts[1]};
}

Tensor irfft(const ComplexTensor& x, std::optional<int> length) {
  checkParts(x);
  const Dim size = length ? Dim(*length) : (x.real.shape().back() - 1) * 2;
  checkLength(size);
  if (!size.isKnown()) return bareWithLength(x.real, None);
  // Each frequency but the first, and an even length's last, also stands for its mirror image.
  const std::int64_t frequencies = size.value() / 2 + 1;
  const Tensor numbers = arange(frequencies);
  const Tensor weights = where(mod(numbers * 2, size.value()), 2.0F, 1.0F) / size.value();
  const auto spread = [&](const Tensor& part) {
    return withLength(withLength(part, frequencies) * weights, size.value());
  };
  return fft(conjugate(onBothParts(x, spread))).real;
}

Tensor extractSequences(const Tensor& x, int length, int stride) {
  if (length < 1 || stride < 1)
    fail<ValueError>("a frame's length and stride are positive, not {} and {}", length, stride);
  const Dim size = x.shape().back();
  const Dim frames = size.valueOr(length) < length ? 0 : (size - length) / stride + 1;
  return take(x, expandDims(arange(frames), -1) * stride + arange(length), -1);
}

}  // namespace lamina::ops

lamina::Tensors lamina::detail::define(const op::RealFourier& /*op*/, const Tensors& operands) {
  const Tensor& rows = operands[0];
  const ComplexTensor whole = ops::fft({rows, ops::broadcastTo(beside(rows, Tensor::zeros({})), rows.shape())});
  const Range half{.stop = rows.shape().back().value() / 2 + 1};
  return {ops::sliceAxis(whole.real, -1, half), ops::sliceAxis(whole.imaginary, -1, half)};
}
