#include "backends/cpu/product/staged_input.hpp"

#include "core/memory.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace lamina::detail::cpu {
namespace {

constexpr std::int64_t wordBytes = 4;

/// Gives each pixel a `Word` of its own, with zeros after its `bytes`. The source has room for a Word past its end.
template <class Word>
void spreadPixels(const std::byte* source, std::int64_t bytes, std::int64_t pixels, std::byte* target) {
  Word mask = 0;
  std::memset(&mask, 0xFF, bytes);
  for (std::int64_t pixel = 0; pixel < pixels; ++pixel) {
    Word word = 0;
    std::memcpy(&word, source + pixel * bytes, sizeof word);
    word &= mask;
    std::memcpy(target + pixel * sizeof word, &word, sizeof word);
  }
}

}  // namespace

StagedInput::StagedInput(const Shape& input, const op::Window& window, const Scheme& scheme, const Encoding& stored)
    : scheme_(scheme),
      stored_(stored),
      channels_(input.back().value()),
      pixelSize_(divideRoundingUp(channels_, scheme.depthsPerWord()) * scheme.depthsPerWord() * scheme.input.bytes() /
                 wordBytes) {
  Shape staged = input.with(-1, pixelSize_);
  for (int axis = 0; axis + 1 < input.rank(); ++axis) {
    const Axis along{input[axis].value(), axis > 0 && axis <= std::ssize(window) ? window[axis - 1].padding : Margin()};
    staged[axis] = along.paddedSize();
    if (axes_.empty() || along.margin != Margin() || axes_.back().margin != Margin()) {
      axes_.push_back(along);
    } else {
      axes_.back().size *= along.size;
    }
  }
  strides_ = contiguousStrides(staged);
  const bool isPadded = staged.slice(0, -1) != input.slice(0, -1) || channels_ % scheme.depthsPerWord() != 0;
  if (!isPadded && stored == scheme.input) return;
  checkMemoryBudget(byteCount({staged}), "a padded input");
  scratchBytes_ = alignedSize(byteCount({staged}));
  for (std::size_t axis = 0; axis + 1 < axes_.size(); ++axis) lines_ *= axes_[axis].paddedSize();
}

const float* StagedInput::stage(const Launch& launch) const {
  constexpr std::int64_t longestPiece = 4096;  // in words
  const std::int64_t length = axes_.back().paddedSize();
  const std::int64_t piecePixels = divideRoundingUp(longestPiece, pixelSize_);
  const std::int64_t pieces = divideRoundingUp(length, piecePixels);
  launch.pool->forEach(lines_ * pieces, std::min(length, piecePixels) * channels_ / 4 + 1, [&](std::int64_t task) {
    const std::int64_t line = task / pieces;
    const std::int64_t first = task % pieces * piecePixels;
    stageLine(launch.operands[0], line, first, std::min(first + piecePixels, length),
              static_cast<std::byte*>(launch.scratch) + (line * length + first) * pixelSize_ * wordBytes);
  });
  return static_cast<const float*>(launch.scratch);
}

/// Writes the pixels [first, last) of a padded line.
void StagedInput::stageLine(const void* source, std::int64_t line, std::int64_t first, std::int64_t last,
                            std::byte* target) const {
  const Axis& along = axes_.back();
  const std::int64_t begin = std::clamp<std::int64_t>(along.margin.before, first, last);
  const std::int64_t end = std::clamp(along.margin.before + along.size, first, last);
  bool isInside = begin < end;
  std::int64_t pixel = begin - along.margin.before;
  std::int64_t step = along.size;
  for (std::size_t axis = axes_.size() - 1; axis-- > 0; line /= axes_[axis].paddedSize()) {
    const std::int64_t position = line % axes_[axis].paddedSize() - axes_[axis].margin.before;
    isInside = isInside && position >= 0 && position < axes_[axis].size;
    pixel += position * std::exchange(step, step * axes_[axis].size);
  }
  if (!isInside) {
    fillWithZeros(target, last - first);
    return;
  }
  target = fillWithZeros(target, begin - first);
  stagePixels(stored_.at(source, pixel * channels_), end - begin, target);
  fillWithZeros(target + (end - begin) * pixelSize_ * wordBytes, last - end);
}

void StagedInput::stagePixels(const void* source, std::int64_t pixels, std::byte* target) const {
  const Encoding& encoding = scheme_.input;
  const std::int64_t bytes = channels_ * encoding.bytes();
  const std::int64_t paddedBytes = pixelSize_ * wordBytes;
  if (bytes == paddedBytes) return convert_(stored_, source, encoding, target, pixels * channels_);
  if (pixelSize_ > 2) {
    for (std::int64_t pixel = 0; pixel < pixels; ++pixel, target += paddedBytes) {
      convert_(stored_, stored_.at(source, pixel * channels_), encoding, target, channels_);
      std::fill(target + bytes, target + paddedBytes, std::byte());
    }
    return;
  }
  constexpr std::int64_t mostPixels = 256;
  std::array<std::uint64_t, mostPixels + 1> converted{};
  for (std::int64_t first = 0; first < pixels; first += mostPixels) {
    const std::int64_t count = std::min(mostPixels, pixels - first);
    convert_(stored_, stored_.at(source, first * channels_), encoding, converted.data(), count * channels_);
    (pixelSize_ == 1 ? spreadPixels<std::uint32_t>
                     : spreadPixels<std::uint64_t>)(reinterpret_cast<const std::byte*>(converted.data()), bytes, count,
                                                    target + first * paddedBytes);
  }
}

std::byte* StagedInput::fillWithZeros(std::byte* target, std::int64_t pixels) const {
  return std::fill_n(target, pixels * pixelSize_ * wordBytes,
                     static_cast<std::byte>(static_cast<int>(scheme_.input.zero)));
}

}  // namespace lamina::detail::cpu
