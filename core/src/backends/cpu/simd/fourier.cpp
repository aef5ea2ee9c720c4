// A row's even and odd elements are the parts of a complex row of half the length. Stockham's method transforms that,
// in order, and one more step pulls the two apart.
#include "backends/cpu/simd/routines.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/fourier.cpp"
#include <hwy/foreach_target.h>  // before any other part of Highway

#include "backends/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lamina::detail::simd::HWY_NAMESPACE {
namespace {

struct Complex {
  Vector real;
  Vector imaginary;
};

HWY_INLINE Complex loadAt(const float* first, std::int64_t index) {
  return {load(first + 2 * index * lanes), load(first + (2 * index + 1) * lanes)};
}

HWY_INLINE void storeAt(const Complex& z, float* first, std::int64_t index) {
  store(z.real, first + 2 * index * lanes);
  store(z.imaginary, first + (2 * index + 1) * lanes);
}

HWY_INLINE Complex plus(const Complex& a, const Complex& b) {
  return {hn::Add(a.real, b.real), hn::Add(a.imaginary, b.imaginary)};
}
HWY_INLINE Complex minus(const Complex& a, const Complex& b) {
  return {hn::Sub(a.real, b.real), hn::Sub(a.imaginary, b.imaginary)};
}
HWY_INLINE Complex overI(const Complex& z) { return {z.imaginary, hn::Neg(z.real)}; }

HWY_INLINE Complex rotated(const Complex& z, const float* rotations, std::int64_t step) {
  const Vector real = splat(rotations[2 * step]);
  const Vector imaginary = splat(rotations[2 * step + 1]);
  return {hn::NegMulAdd(z.imaginary, imaginary, hn::Mul(z.real, real)),
          hn::MulAdd(z.real, imaginary, hn::Mul(z.imaginary, real))};
}

/// One stage, after radices whose product is `done`.
HWY_FLATTEN void stage(const Fourier::Rows& rows, int radix, std::int64_t done, const float* from, float* to) {
  const float* const rotations = rows.rotations;
  const std::int64_t apart = rows.length / 2 / radix;
  for (std::int64_t group = 0; group < apart; group += done) {
    for (std::int64_t place = 0; place < done; ++place) {
      const auto in = [&](int index) HWY_ATTR { return loadAt(from, group + place + index * apart); };
      const auto out = [&](int index, const Complex& z) HWY_ATTR {
        storeAt(index == 0 ? z : rotated(z, rotations, 2 * group * index), to, radix * group + place + index * done);
      };
      if (radix == 4) {
        const Complex evenSum = plus(in(0), in(2));
        const Complex evenDifference = minus(in(0), in(2));
        const Complex oddSum = plus(in(1), in(3));
        const Complex oddDifference = overI(minus(in(1), in(3)));
        out(0, plus(evenSum, oddSum));
        out(1, plus(evenDifference, oddDifference));
        out(2, minus(evenSum, oddSum));
        out(3, minus(evenDifference, oddDifference));
        continue;
      }
      for (int frequency = 0; frequency < radix; ++frequency) {
        Complex sum = in(0);
        for (int index = 1, turn = frequency; index < radix;
             ++index, turn += frequency - (turn + frequency >= radix ? radix : 0)) {
          sum = plus(sum, rotated(in(index), rotations, 2 * apart * turn));
        }
        out(frequency, sum);
      }
    }
  }
}

HWY_FLATTEN void transformRows(const Fourier::Rows& rows) {
  const std::int64_t half = rows.length / 2;
  float* from = rows.scratch;
  float* to = from + (rows.length + 2) * lanes;
  if (rows.count < lanes) std::fill_n(from, rows.length * lanes, 0.0F);
  transpose(rows.input, rows.length, rows.count, rows.length, from, lanes);
  std::int64_t done = 1;
  for (const int radix : rows.radices) {
    stage(rows, radix, std::exchange(done, done * radix), from, to);
    std::swap(from, to);
  }
  for (std::int64_t frequency = 0; frequency <= half; ++frequency) {
    const Complex own = loadAt(from, frequency < half ? frequency : 0);
    Complex mirrored = loadAt(from, frequency > 0 ? half - frequency : 0);
    mirrored.imaginary = hn::Neg(mirrored.imaginary);
    const Complex twice = plus(plus(own, mirrored), rotated(overI(minus(own, mirrored)), rows.rotations, frequency));
    storeAt({hn::Mul(twice.real, splat(0.5F)), hn::Mul(twice.imaginary, splat(0.5F))}, to, frequency);
  }
  transpose(to, 2 * lanes, half + 1, rows.count, rows.real, half + 1);
  transpose(to + lanes, 2 * lanes, half + 1, rows.count, rows.imaginary, half + 1);
}

Fourier fourierRoutines() { return {lanes, transformRows}; }

}  // namespace
}  // namespace lamina::detail::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamina::detail::simd {

HWY_EXPORT(fourierRoutines);
Fourier fourier() { return HWY_DYNAMIC_DISPATCH(fourierRoutines)(); }

}  // namespace lamina::detail::simd
#endif
