// From sums in registers to their place in memory, in any encoding.
#if defined(LAMINA_SIMD_DELIVERY_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef LAMINA_SIMD_DELIVERY_INL
#undef LAMINA_SIMD_DELIVERY_INL
#else
#define LAMINA_SIMD_DELIVERY_INL
#endif

#include "backends/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lamina::detail::simd::HWY_NAMESPACE {

/// Calls `work` with the kind as a constant.
template <class Work>
HWY_INLINE void withKind(Encoding::Kind kind, const Work& work) {
  using enum Encoding::Kind;
  if (kind == Float32) return work(std::integral_constant<Encoding::Kind, Float32>());
  if constexpr (isAvx512) {
    if (kind == BFloat16) return work(std::integral_constant<Encoding::Kind, BFloat16>());
  }
  work(std::integral_constant<Encoding::Kind, UInt8>());
}

/// Bytes are given as their levels, from 0 to 255.
template <Encoding::Kind Kind, class Tag>
HWY_INLINE hn::Vec<Tag> loadAs(Tag tag, const void* first, std::int64_t at) {
  const hn::RebindToSigned<Tag> integers;
  if constexpr (Kind == Encoding::Kind::Float32) {
    return hn::LoadU(tag, static_cast<const float*>(first) + at);
  } else if constexpr (Kind == Encoding::Kind::BFloat16) {
    const auto halves = hn::LoadU(hn::Rebind<std::uint16_t, Tag>(), static_cast<const std::uint16_t*>(first) + at);
    return hn::BitCast(tag, hn::ShiftLeft<16>(hn::PromoteTo(integers, halves)));
  } else {
    const auto bytes = hn::LoadU(hn::Rebind<std::uint8_t, Tag>(), static_cast<const std::uint8_t*>(first) + at);
    return hn::ConvertTo(tag, hn::PromoteTo(integers, bytes));
  }
}

/// Rounds to the nearest. Bytes are taken as levels, which must be from 0 to 255.
template <Encoding::Kind Kind, class Tag>
HWY_INLINE void storeAs(hn::Vec<Tag> values, Tag tag, void* first, std::int64_t at) {
  if constexpr (Kind == Encoding::Kind::Float32) {
    hn::StoreU(values, tag, static_cast<float*>(first) + at);
  } else if constexpr (Kind == Encoding::Kind::BFloat16) {
#if LAMINA_AVX512
    const hn::Rebind<std::uint16_t, Tag> narrow;
    hn::Vec<decltype(narrow)> halves;
    asm("vcvtneps2bf16 %1, %0" : "=v"(halves.raw) : "v"(values.raw));
    hn::StoreU(halves, narrow, static_cast<std::uint16_t*>(first) + at);
#endif
  } else {
    // A sum of this size has no bits for a fraction, so its lowest byte is the level.
    const auto bits = hn::BitCast(hn::RebindToUnsigned<Tag>(), hn::Add(values, hn::Set(tag, 0x1.8p23F)));
    const hn::Rebind<std::uint8_t, Tag> narrow;
    auto* const target = static_cast<std::uint8_t*>(first) + at;
#if LAMINA_AVX512
    if constexpr (std::same_as<Tag, Floats>)
      return hn::StoreU({_mm512_maskz_cvtepi32_epi8(0xFFFF, bits.raw)}, narrow, target);
#endif
    hn::StoreU(hn::TruncateTo(narrow, bits), narrow, target);
  }
}

HWY_INLINE void storeEncoded(Vector values, const Encoding& encoding, void* first, std::int64_t at) {
  withKind(encoding.kind, [&](auto kind) HWY_ATTR {
    if (kind == Encoding::Kind::UInt8) {
      values = clip(hn::MulAdd(values, splat(encoding.levelsPerUnit), splat(encoding.zero)), splat(0), splat(255));
    }
    storeAs<kind()>(values, Floats(), first, at);
  });
}

/// Adds the bias and the residual to some sums, clips them and stores them. Each of `rows` rows has vectors for
/// `channel` on, and is for the pixel at `offsetOf(row)`. Only whole vectors are encoded, and the residual is plain.
template <bool MayEncode, class Tag, int Rows, int Vectors, class OffsetOf>
HWY_INLINE void deliver(Tag tag, hn::Vec<Tag> (&sums)[Rows][Vectors], int rows, const Destination& to,
                        std::int64_t channel, const OffsetOf& offsetOf) {
  constexpr int count = Rows * Vectors;
  if (const float* const bias = to.bias) {
    LAMINA_UNROLLED
    for (int index = 0; index < count; ++index) {
      auto& sum = sums[index % Rows][index / Rows];
      sum = hn::Add(sum, hn::LoadU(tag, bias + channel + index / Rows * lanes));
    }
  }
  if (const auto* const residual = static_cast<const float*>(to.residual)) {
    LAMINA_UNROLLED
    for (int index = 0; index < count; ++index) {
      if (index / Vectors >= rows) break;
      auto& sum = sums[index / Vectors][index % Vectors];
      sum = hn::Add(sum, hn::LoadU(tag, residual + channel + offsetOf(index / Vectors) + index % Vectors * lanes));
    }
  }
  if (to.clip != nullptr) {
    const auto low = hn::Set(tag, to.clip->alpha);
    const auto high = hn::Set(tag, to.clip->beta);
    LAMINA_UNROLLED
    for (int index = 0; index < count; ++index) {
      auto& sum = sums[index / Vectors][index % Vectors];
      sum = clip(sum, low, high);
    }
  }
  if constexpr (MayEncode && std::same_as<Tag, Floats>) {
    if (!to.encoding.isPlain()) {
      LAMINA_UNROLLED
      for (int index = 0; index < count; ++index) {
        if (index / Vectors >= rows) break;
        storeEncoded(sums[index / Vectors][index % Vectors], to.encoding, to.output,
                     channel + offsetOf(index / Vectors) + index % Vectors * lanes);
      }
      return;
    }
  }
  float* const output = to.floats() + channel;
  LAMINA_UNROLLED
  for (int row = 0; row < Rows; ++row) {
    if (row >= rows) break;
    float* const target = output + offsetOf(row);
    LAMINA_UNROLLED
    for (int vector = 0; vector < Vectors; ++vector) hn::StoreU(sums[row][vector], tag, target + vector * lanes);
  }
}

/// Sums that have left their registers, which `finish` may write over.
struct SpilledSums {
  float* values;
  int rows;
  std::int64_t rowStep;
  std::int64_t firstColumn;
  std::int64_t columns;
  const std::int64_t* offsets;  ///< Of each row's pixel
};

/// Does what `deliver` does, for any columns and any destination.
void finish(const SpilledSums& sums, const Destination& to);

/// As `Elementwise::map`.
void map(const op::Unary& function, const float* source, float* target, std::int64_t count);

}  // namespace lamina::detail::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
