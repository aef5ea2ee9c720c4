// Resizing and its gradient both make each place along an axis from a few others.
#include "backends/cpu/shares.hpp"
#include "backends/cpu/simd/routines.hpp"
#include "ir/resize_table.hpp"

#include <algorithm>
#include <numeric>

namespace lamina::detail::cpu {
namespace {

/// One axis, each of whose places has `inner` elements.
class ResampledAxis {
 public:
  ResampledAxis(const op::Resize& op, const Shape& input, std::int64_t inner)
      : axis(op.axis), from(input[axis].value()), to(op.size.value()) {
    ResizeTable table(op, from);
    for (std::int64_t place = 0; place <= to; ++place) starts_.push_back(place * table.taps);
    sources_ = std::move(table.sources);
    weights_ = std::move(table.weights);
    readFrom(from, inner);
  }

  /// The transpose of that table.
  ResampledAxis(const op::ResizeGradient& op, const Shape& input, std::int64_t inner)
      : axis(op.of.axis), from(input[axis].value()), to(op.inputSize), starts_(to + 1) {
    const ResizeTable table(op.of, to);
    for (const std::int64_t source : table.sources) ++starts_[source + 1];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    sources_.resize(table.sources.size());
    weights_.resize(table.sources.size());
    std::vector<std::int64_t> next = starts_;
    for (std::int64_t tap = 0; tap < std::ssize(table.sources); ++tap) {
      const std::int64_t place = next[table.sources[tap]]++;
      sources_[place] = tap / table.taps;
      weights_[place] = table.weights[tap];
    }
    readFrom(from, inner);
  }

  /// The input is a ring of `length` places, in which each of the axis's own stands at its remainder.
  void readFrom(std::int64_t length, std::int64_t inner) {
    offsets_.clear();
    for (const std::int64_t source : sources_) offsets_.push_back(source % length * inner);
    const auto cramped = std::ranges::find_if(offsets_, [=](std::int64_t at) { return at + 4 > length * inner; });
    roomyPlaces_ = std::ranges::upper_bound(starts_, cramped - offsets_.begin()) - starts_.begin() - 1;
  }

  simd::Resampling table() const { return {starts_, offsets_.data(), weights_.data(), roomyPlaces_}; }
  std::int64_t taps() const { return std::ssize(sources_) / to + 1; }

  std::span<const std::int64_t> sourcesOf(std::int64_t place) const {
    return std::span(sources_).subspan(starts_[place], starts_[place + 1] - starts_[place]);
  }

  /// The shortest ring that holds all the sources of any one place.
  std::int64_t reach() const {
    std::int64_t longest = 1;
    for (std::int64_t place = 0; place < to; ++place) {
      if (sourcesOf(place).empty()) continue;
      const auto [first, last] = std::ranges::minmax(sourcesOf(place));
      longest = std::max(longest, last - first + 1);
    }
    return longest;
  }

  int axis;
  std::int64_t from;
  std::int64_t to;

 private:
  std::vector<std::int64_t> starts_;
  std::vector<std::int64_t> sources_;
  std::vector<std::int64_t> offsets_;
  std::vector<float> weights_;
  std::int64_t roomyPlaces_ = 0;
};

int axisOf(const op::Resize& op) { return op.axis; }
int axisOf(const op::ResizeGradient& op) { return op.of.axis; }

ResampledAxis resampled(const native::Resizes::Step& step, const Shape& input) {
  return std::visit(
      [&](const auto& op) { return ResampledAxis(op, input, input.slice(axisOf(op) + 1).elementCount()); }, step);
}

Kernel resamplingKernel(const native::Resizes::Step& step, const Shape& input) {
  return {[input, along = resampled(step, input), resample = simd::windows().resample](const Launch& launch) {
    const std::int64_t inner = input.slice(along.axis + 1).elementCount();
    const std::int64_t places = input.slice(0, along.axis).elementCount() * along.to;
    launch.pool->forRanges(places, inner * along.taps() / 4 + 1, [&](std::int64_t first, std::int64_t last) {
      for (std::int64_t count = 0; first < last; first += count) {
        count = std::min(last - first, along.to - first % along.to);
        resample(along.table(), launch.operand(0) + first / along.to * along.from * inner, first % along.to, count,
                 launch.result() + first * inner, inner);
      }
    });
  }};
}

/// Each line is blended from the input's, and then resampled along its length while it is in cache.
Kernel downThenAcross(const ResampledAxis& down, const ResampledAxis& across, const Shape& input) {
  const std::int64_t inner = input.slice(across.axis + 1).elementCount();
  const std::int64_t lineSize = across.from * inner;
  const Shares shares(input.slice(0, down.axis).elementCount() * down.to,
                      (lineSize * down.taps() + across.to * inner * across.taps()) / 4,
                      lineSize * std::int64_t{sizeof(float)});
  const auto run = [=, resample = simd::windows().resample](const Launch& launch) {
    shares.run(launch, [&](std::int64_t first, std::int64_t last, std::byte* scratch) {
      auto* const blended = reinterpret_cast<float*>(scratch);
      for (std::int64_t line = first; line < last; ++line) {
        resample(down.table(), launch.operand(0) + line / down.to * down.from * lineSize, line % down.to, 1, blended,
                 lineSize);
        resample(across.table(), blended, 0, across.to, launch.result() + line * across.to * inner, inner);
      }
    });
  };
  return {run, shares.scratchBytes()};
}

/// Each line of the input is resampled along its length once, into a ring from which the result's are blended.
Kernel acrossThenDown(ResampledAxis down, const ResampledAxis& across, const Shape& input) {
  const std::int64_t inner = input.slice(across.axis + 1).elementCount();
  const std::int64_t lineSize = across.to * inner;
  const std::int64_t length = down.reach();
  down.readFrom(length, lineSize);
  const Shares shares(input.slice(0, down.axis).elementCount() * down.to, lineSize * down.taps() / 2,
                      length * (std::int64_t{sizeof(std::int64_t)} + lineSize * std::int64_t{sizeof(float)}));
  const auto run = [=, resample = simd::windows().resample](const Launch& launch) {
    shares.run(launch, [&](std::int64_t first, std::int64_t last, std::byte* scratch) {
      auto* const held = reinterpret_cast<std::int64_t*>(scratch);  // the line in each place of the ring
      auto* const ring = reinterpret_cast<float*>(std::fill_n(held, length, -1));
      for (std::int64_t line = first; line < last; ++line) {
        for (const std::int64_t source : down.sourcesOf(line % down.to)) {
          const std::int64_t wanted = line / down.to * down.from + source;
          if (std::exchange(held[source % length], wanted) == wanted) continue;
          resample(across.table(), launch.operand(0) + wanted * across.from * inner, 0, across.to,
                   ring + source % length * lineSize, inner);
        }
        resample(down.table(), ring, line % down.to, 1, launch.result() + line * lineSize, lineSize);
      }
    });
  };
  return {run, shares.scratchBytes()};
}

}  // namespace

Kernel prepare(const op::Resize& op, const Signature& signature) {
  return resamplingKernel(op, signature.operands[0].shape);
}

Kernel prepare(const op::ResizeGradient& op, const Signature& signature) {
  return resamplingKernel(op, signature.operands[0].shape);
}

// Resampling across is the slower of the two, so it is done where there are fewer lines.
Kernel prepare(const native::Resizes& op, const Signature& signature) {
  const Shape& input = signature.operands[0].shape;
  const ResampledAxis down = resampled(op.steps[0], input);
  const ResampledAxis across = resampled(op.steps[1], input);
  return down.to > down.from ? acrossThenDown(down, across, input) : downThenAcross(down, across, input);
}

}  // namespace lamina::detail::cpu
