// Helpers for all the vector code. Highway includes this once for each target, hence the guard that toggles.
//
// Vectors are kept in plain arrays, with their loops unrolled, so that they stay in registers: std::array's members
// are not compiled for the target.
#if defined(LAMINA_SIMD_VECTOR_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LAMINA_SIMD_VECTOR_INL
#undef LAMINA_SIMD_VECTOR_INL
#else
#define LAMINA_SIMD_VECTOR_INL
#endif

#include "backends/cpu/simd/routines.hpp"

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#define LAMINA_UNROLLED _Pragma("GCC unroll 36")
// An instruction that Highway lacks is written in assembly, which unlike an intrinsic needs no target of its own.
// MSVC has no assembly.
#define LAMINA_AVX512 (!HWY_COMPILER_MSVC && HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3)
#define LAMINA_AVX2 (!HWY_COMPILER_MSVC && HWY_ARCH_X86 && HWY_TARGET == HWY_AVX2)
#if defined(__linux__)
#define LAMINA_NEON (HWY_ARCH_ARM_A64 && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128)
#else
#define LAMINA_NEON 0
#endif

HWY_BEFORE_NAMESPACE();
namespace lamina::detail::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using OneFloat = hn::CappedTag<float, 1>;
using Vector = hn::Vec<Floats>;

/// A constant, since the build leaves out the targets whose width is only known at run time.
static_assert(!HWY_HAVE_SCALABLE);
inline constexpr std::int64_t lanes = hn::MaxLanes(Floats());
inline constexpr bool isAvx512 = LAMINA_AVX512;
/// Elsewhere, masked loads and stores are slow or may fault.
inline constexpr bool masksMemory = isAvx512 && !HWY_MEM_OPS_MIGHT_FAULT;
inline constexpr int registerCount = isAvx512 || HWY_ARCH_ARM_A64 ? 32 : 16;
/// A panel of packed weights is this many vectors wide.
inline constexpr int panelVectors = 2;
inline constexpr std::int64_t panelWidth = panelVectors * lanes;

inline constexpr float infinity = std::numeric_limits<float>::infinity();

HWY_INLINE Vector splat(float value) { return hn::Set(Floats(), value); }
HWY_INLINE Vector load(const float* source) { return hn::LoadU(Floats(), source); }
HWY_INLINE void store(Vector values, float* target) { hn::StoreU(values, Floats(), target); }

/// Reads only `count` elements, and puts `filler` in the other lanes.
HWY_INLINE Vector loadFirst(const float* source, std::int64_t count, float filler = 0) {
  if (count >= lanes) return load(source);
  if constexpr (masksMemory) {
    const auto wanted = hn::FirstN(Floats(), count);
    return hn::IfThenElse(wanted, hn::MaskedLoad(wanted, Floats(), source), splat(filler));
  }
  // Lane by lane, since a vector read of separate stores would have to wait until they reach the cache.
  const Vector places = hn::Iota(Floats(), 0);
  Vector values = splat(filler);
  for (std::int64_t lane = 0; lane < count; ++lane) {
    values = hn::IfThenElse(hn::Eq(places, splat(static_cast<float>(lane))), splat(source[lane]), values);
  }
  return values;
}

HWY_INLINE void storeFirst(Vector values, float* target, std::int64_t count) {
  if constexpr (masksMemory) return hn::BlendedStore(values, hn::FirstN(Floats(), count), Floats(), target);
  std::array<float, lanes> buffer;
  store(values, buffer.data());
  LAMINA_UNROLLED
  for (std::int64_t lane = 0; lane < lanes; ++lane) {
    if (lane < count) target[lane] = buffer[lane];
  }
}

/// Calls `work(tag, first)` for vectors that cover `count` elements. The last may overlap the one before it, so the
/// work must not read what it writes.
template <class Work>
HWY_INLINE void forEachVector(std::int64_t count, const Work& work) {
  const auto cover = [&](auto tag) HWY_ATTR {
    constexpr std::int64_t width = hn::MaxLanes(decltype(tag)());
    for (std::int64_t first = 0; first < count; first += width) work(tag, std::min(first, count - width));
  };
  if (count >= lanes) return cover(Floats());
  if constexpr (lanes > 4) {
    if (count >= 4) return cover(hn::CappedTag<float, 4>());
  }
  cover(OneFloat());
}

/// Calls `work(tag, first)` for ever narrower vectors that cover [first, last), which is less than a `Tag`, just once.
template <class Tag, class Work>
HWY_INLINE void forHalvesOf(Tag /*tag*/, std::int64_t first, std::int64_t last, const Work& work) {
  if constexpr (constexpr std::int64_t half = hn::MaxLanes(Tag()) / 2; half > 0) {
    if (last - first >= half) work(hn::Half<Tag>(), std::exchange(first, first + half));
    forHalvesOf(hn::Half<Tag>(), first, last, work);
  }
}

/// As `Copies::transpose`.
void transpose(const float* source, std::int64_t sourceStep, std::int64_t rows, std::int64_t columns, float* target,
               std::int64_t targetStep);

/// Calls `work` with a number from 1 to `Most` as a constant.
template <int Most, class Work>
HWY_INLINE void withCount(std::int64_t count, const Work& work) {
  if constexpr (Most > 1) {
    if (count < Most) return withCount<Most - 1>(count, work);
  }
  work(std::integral_constant<int, Most>());
}

template <class V>
HWY_INLINE V quotient(V dividend, V divisor) {
#if HWY_TARGET == HWY_EMU128
  // Highway's own gives 0 there for a divisor of 0, in its later releases.
  for (std::size_t lane = 0; lane < hn::MaxLanes(hn::DFromV<V>()); ++lane) dividend.raw[lane] /= divisor.raw[lane];
  return dividend;
#else
  return hn::Div(dividend, divisor);
#endif
}

// Highway's Max and Min treat NaN differently on each architecture. These always keep it, so that it stays visible.
template <class V>
HWY_INLINE V maximum(V left, V right) {
  return hn::IfThenElse(hn::Or(hn::Gt(left, right), hn::IsNaN(left)), left, right);
}

template <class V>
HWY_INLINE V minimum(V left, V right) {
  return hn::IfThenElse(hn::Or(hn::Lt(left, right), hn::IsNaN(left)), left, right);
}

template <class V>
HWY_INLINE V clip(V x, V low, V high) {
#if HWY_ARCH_X86 && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
  return hn::Min(high, hn::Max(low, x));  // these give their second operand where it is NaN
#else
  const V raised = hn::IfThenElse(hn::Lt(x, low), low, x);
  return hn::IfThenElse(hn::Gt(raised, high), high, raised);
#endif
}

}  // namespace lamina::detail::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
