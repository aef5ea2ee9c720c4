// Helpers for all the vector code. Highway includes this once for each target, hence the guard that toggles.
#if defined(LAMINA_SIMD_VECTOR_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LAMINA_SIMD_VECTOR_INL
#undef LAMINA_SIMD_VECTOR_INL
#else
#define LAMINA_SIMD_VECTOR_INL
#endif

#include "cpu/simd/routines.hpp"

#include <hwy/highway.h>

#include <array>
#include <cstring>

HWY_BEFORE_NAMESPACE();
namespace lamina::detail::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using OneFloat = hn::CappedTag<float, 1>;
using Vector = hn::Vec<Floats>;

/// A constant, since the build leaves out the targets whose width is only known at run time.
inline constexpr std::int64_t lanes = hn::MaxLanes(Floats());

/// Reads only `count` elements, and puts `filler` in the other lanes.
HWY_INLINE Vector loadFirst(const float* source, std::int64_t count, float filler = 0) {
  std::array<float, lanes> buffer{};
  for (std::int64_t lane = 0; lane < lanes; ++lane) buffer[lane] = lane < count ? source[lane] : filler;
  return hn::LoadU(Floats(), buffer.data());
}

HWY_INLINE void storeFirst(Vector values, float* target, std::int64_t count) {
  std::array<float, lanes> buffer{};
  hn::StoreU(values, Floats(), buffer.data());
  std::memcpy(target, buffer.data(), count * sizeof(float));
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

template <class Tag>
HWY_INLINE hn::Vec<Tag> clip(Tag tag, hn::Vec<Tag> x, float low, float high) {
  const auto raised = hn::IfThenElse(hn::Lt(x, hn::Set(tag, low)), hn::Set(tag, low), x);
  return hn::IfThenElse(hn::Gt(raised, hn::Set(tag, high)), hn::Set(tag, high), raised);
}

/// Adds the bias and the residual to the sums for `channel` on, clips them, and stores them in the pixel at `offset`.
template <class Tag>
HWY_INLINE void deliver(Tag tag, hn::Vec<Tag> sums, const Destination& to, std::int64_t offset, std::int64_t channel) {
  if (to.bias != nullptr) sums = hn::Add(sums, hn::LoadU(tag, to.bias + channel));
  if (to.residual != nullptr) sums = hn::Add(sums, hn::LoadU(tag, to.residual + offset + channel));
  if (to.clip != nullptr) sums = clip(tag, sums, to.clip->alpha, to.clip->beta);
  hn::StoreU(sums, tag, to.output + offset + channel);
}

}  // namespace lamina::detail::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
