// A row is everything from the last padded axis inwards. Its middle is one block copy, and only its ends need the mode.
#include "backends/cpu/kernel.hpp"
#include "backends/cpu/prefetch.hpp"
#include "core/tensor_access.hpp"
#include "ir/scalar.hpp"

#include <algorithm>

namespace lamina::detail::cpu {
namespace {

struct PaddedAxis {
  std::int64_t size;
  std::int64_t stride;
  Margin margin;

  std::int64_t paddedSize() const { return size + margin.before + margin.after; }

  /// The input position that fills an output position, or `outside`.
  std::int64_t source(std::int64_t position, PadMode mode) const {
    return paddedSource(position - margin.before, size, mode);
  }
};

template <class T>
class Padder {
 public:
  Padder(const op::Pad& op, const Shape& input) : mode_(op.mode), value_(convert<T>(op.value)) {
    const Strides strides = contiguousStrides(input);
    for (int axis = 0; axis < input.rank(); ++axis) {
      outer_.push_back({input[axis].value(), strides[axis], op.margins[axis]});
    }
    while (outer_.size() > 1 && outer_.back().margin == Margin{}) outer_.pop_back();
    row_ = outer_.back();
    outer_.pop_back();
    for (const PaddedAxis& axis : outer_) rows_ *= axis.paddedSize();
    if (mode_ == PadMode::Constant) return;
    for (int cell = 0; cell < row_.margin.before; ++cell) head_.push_back(row_.source(cell, mode_));
    for (int cell = row_.margin.after; cell > 0; --cell) tail_.push_back(row_.source(row_.paddedSize() - cell, mode_));
  }

  void operator()(const Launch& launch) const {
    const std::int64_t length = row_.paddedSize() * row_.stride;
    launch.pool->forRanges(rows_, length / 4 + 1, [&](std::int64_t first, std::int64_t last) {
      Strides position = positionOf(first);
      for (std::int64_t row = first; row < last; ++row, advance(position)) {
        T* target = launch.result<T>() + row * length;
        if (const std::int64_t start = sourceOf(position); start == outside) {
          std::fill_n(target, length, value_);
        } else {
          prefetchAfter(launch.operand<T>(0) + start, row_.size * row_.stride);
          prefetchAfter(target, length);
          padRow(launch.operand<T>(0) + start, target);
        }
      }
    });
  }

 private:
  /// The CPU follows one long copy by itself, but not a series of short ones, each of which starts with its ends.
  static void prefetchAfter(const T* row, std::int64_t count) {
    constexpr std::int64_t distance = 4096;
    if (const std::int64_t bytes = count * sizeof(T); bytes <= distance) prefetch(row, distance, bytes);
  }

  Strides positionOf(std::int64_t row) const {
    Strides position{};
    for (std::size_t axis = outer_.size(); axis-- > 0; row /= outer_[axis].paddedSize()) {
      position[axis] = row % outer_[axis].paddedSize();
    }
    return position;
  }

  void advance(Strides& position) const {
    for (std::size_t axis = outer_.size(); axis-- > 0;) {
      if (++position[axis] < outer_[axis].paddedSize()) return;
      position[axis] = 0;
    }
  }

  std::int64_t sourceOf(const Strides& position) const {
    std::int64_t start = 0;
    for (std::size_t axis = 0; axis < outer_.size(); ++axis) {
      const std::int64_t index = outer_[axis].source(position[axis], mode_);
      if (index == outside) return outside;
      start += index * outer_[axis].stride;
    }
    return start;
  }

  void padRow(const T* source, T* target) const {
    target = padEnd(source, target, row_.margin.before, head_);
    target = std::copy_n(source, row_.size * row_.stride, target);
    padEnd(source, target, row_.margin.after, tail_);
  }

  T* padEnd(const T* source, T* target, int cells, const std::vector<std::int64_t>& sources) const {
    const std::int64_t cell = row_.stride;
    if (mode_ == PadMode::Constant) return std::fill_n(target, cells * cell, value_);
    for (const std::int64_t index : sources) {
      if (cell == 1) {  // a call to copy one element would cost more than the element
        *target++ = source[index];
      } else {
        target = std::copy_n(source + index * cell, cell, target);
      }
    }
    return target;
  }

  PadMode mode_;
  T value_;
  std::vector<PaddedAxis> outer_;
  PaddedAxis row_{};
  std::int64_t rows_ = 1;
  std::vector<std::int64_t> head_;
  std::vector<std::int64_t> tail_;
};

}  // namespace

Kernel prepare(const op::Pad& op, const Signature& signature) {
  return visitNumeric(signature.result.dtype,
                      [&]<class T>(T) { return Kernel{Padder<T>(op, signature.operands[0].shape)}; });
}

}  // namespace lamina::detail::cpu
