// Products by the instructions that take several narrow operands in each lane, or else by widening the weights.
#include "backends/cpu/simd/routines.hpp"
#include "core/system.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/narrow_products.cpp"
#include <hwy/foreach_target.h>  // before any other part of Highway

#include "backends/cpu/simd/tiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lamina::detail::simd::HWY_NAMESPACE {
namespace {

using Integers = hn::RebindToSigned<Floats>;

struct HalfWeightsMethod : FloatMethod {
  static constexpr int inputsPerWord = 2;

  static HWY_INLINE Vector weightsAt(Vector words, int input) {
    const auto bits = hn::BitCast(Integers(), words);
    return hn::BitCast(Floats(), input == 0 ? hn::ShiftLeft<16>(bits) : hn::And(bits, hn::Set(Integers(), -65536)));
  }
};

struct ByteWeightsMethod : FloatMethod {
  static constexpr int inputsPerWord = 4;
  static constexpr bool isScaled = true;

  static HWY_INLINE Vector weightsAt(Vector words, int input) {
    const auto bits = hn::BitCast(Integers(), words);
    const auto raised = input == 3 ? bits : hn::ShiftLeftSame(bits, 24 - 8 * input);
    return hn::ConvertTo(Floats(), hn::ShiftRight<24>(raised));
  }
};

#if LAMINA_AVX512 || LAMINA_AVX2 || LAMINA_NEON
struct IntegerMethod : FloatMethod {
  static constexpr bool isScaled = true;

  static HWY_INLINE Vector toFloats(Vector sums) { return hn::ConvertTo(Floats(), hn::BitCast(Integers(), sums)); }
};
#endif

#if LAMINA_AVX512
struct BFloat16Method : FloatMethod {
  static HWY_INLINE Vector mulAdd(Vector input, Vector weights, Vector sums) {
    auto raw = sums.raw;
    asm("vdpbf16ps %2, %1, %0" : "+v"(raw) : "v"(input.raw), "v"(weights.raw));
    return {raw};
  }
};

struct Int8Method : IntegerMethod {
  static HWY_INLINE Vector mulAdd(Vector input, Vector weights, Vector sums) {
    auto raw = sums.raw;
    asm("vpdpbusd %2, %1, %0" : "+v"(raw) : "v"(input.raw), "v"(weights.raw));
    return {raw};
  }
};
#elif LAMINA_AVX2
struct Int8InPairsMethod : IntegerMethod {
  static HWY_INLINE Vector mulAdd(Vector input, Vector weights, Vector sums) {
    const __m256i pairs = _mm256_maddubs_epi16(_mm256_castps_si256(input.raw), _mm256_castps_si256(weights.raw));
    const hn::Vec<Integers> products{_mm256_madd_epi16(pairs, _mm256_set1_epi16(1))};
    auto raw = hn::BitCast(Floats(), hn::Add(hn::BitCast(Integers(), sums), products)).raw;
    asm("" : "+x"(raw));  // or the compiler regroups the sums, and runs out of registers
    return {raw};
  }
};
#elif LAMINA_NEON
struct Int8SignedMethod : IntegerMethod {
  static HWY_INLINE Vector mulAdd(Vector input, Vector weights, Vector sums) {
    const hn::Repartition<std::uint8_t, Floats> bytes;
    const auto centred = hn::Xor(hn::BitCast(bytes, input), hn::Set(bytes, 128));
    auto raw = sums.raw;
    asm(".arch armv8.2-a+crypto+dotprod\nsdot %0.4s, %1.16b, %2.16b" : "+w"(raw) : "w"(centred.raw), "w"(weights.raw));
    return Vector(raw);
  }
};
#endif

Multiply narrowRoutine(Arithmetic arithmetic) {
  switch (arithmetic) {
    case Arithmetic::HalfWeights: return multiply<HalfWeightsMethod>;
    case Arithmetic::ByteWeights: return multiply<ByteWeightsMethod>;
#if LAMINA_AVX512
    case Arithmetic::BFloat16: return processorHas(Extension::Avx512BFloat16) ? multiply<BFloat16Method> : nullptr;
    case Arithmetic::Int8: return processorHas(Extension::Avx512Vnni) ? multiply<Int8Method> : nullptr;
#elif LAMINA_AVX2
    case Arithmetic::Int8InPairs: return multiply<Int8InPairsMethod>;
#elif LAMINA_NEON
    case Arithmetic::Int8Signed: return processorHas(Extension::NeonDotProduct) ? multiply<Int8SignedMethod> : nullptr;
#endif
    default: return nullptr;
  }
}

}  // namespace
}  // namespace lamina::detail::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamina::detail::simd {

HWY_EXPORT(narrowRoutine);
Multiply narrowProducts(Arithmetic arithmetic) { return HWY_DYNAMIC_DISPATCH(narrowRoutine)(arithmetic); }

}  // namespace lamina::detail::simd
#endif
