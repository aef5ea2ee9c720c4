#include "backends/cpu/product/lone_queries.hpp"

#include "backends/cpu/product/attention_blocks.hpp"

#include <algorithm>
#include <numeric>

namespace lamina::detail::cpu {
namespace {

class LoneQueriesKernel : AttentionBlocks {
 public:
  LoneQueriesKernel(const op::Attention& op, const Signature& signature)
      : AttentionBlocks(op, signature.operands),
        zeroesHidden_(op.visibility.hiding == Visibility::Hiding::ReplaceAndZero),
        places_(keys.steps),
        offsetFloats_(Scratch::padded(2 * keys.steps)),
        workerFloats_(offsetFloats_ + Scratch::padded(keys.steps)) {
    std::iota(places_.begin(), places_.end(), 0);
  }

  std::int64_t scratchBytes() const { return mostWorkers(groups()) * workerFloats_ * std::int64_t{sizeof(float)}; }

  void operator()(const Launch& launch) const {
    forTasks(launch, groups(), workerFloats_, [&](std::int64_t group, Scratch scratch) {
      auto* const offsets = reinterpret_cast<std::int64_t*>(scratch.take(offsetFloats_));
      for (std::int64_t index = 0; index < blocksInGroup(); ++index) {
        attend(launch, group, blockOf(group, index), offsets, scratch.next);
      }
    });
  }

 private:
  void attend(const Launch& launch, std::int64_t group, const Block& block, std::int64_t* offsets,
              float* shares) const {
    float* const output = launch.result() + outputs.start(block.sample, block.head);
    std::fill_n(output, values.features, 0.0F);
    std::int64_t count = 0;
    for (std::int64_t key = 0; key < keys.steps; ++key) {
      offsets[count] = key * keys.rowStep();
      count += isShown(launch, block, key) ? 1 : 0;
    }
    if (count > 0) {
      const float* const query = launch.operand(0) + queries.start(block.sample, block.head);
      thin_.dot({{ofGroup(launch.operand(1), keys, group).first, offsets, places_.data(), static_cast<int>(count),
                  std::span(places_).first(1), 1},
                 keys.features,
                 query,
                 {shares}});
      reductions.softmax(shares, shares, count, false);
    } else if (!zeroesHidden_) {
      for (; count < keys.steps; ++count) offsets[count] = count * keys.rowStep();
      std::fill_n(shares, count, 1 / static_cast<float>(count));
    }
    thin_.addWeighted({ofGroup(launch.operand(2), values, group).first, std::span(offsets, count), values.features,
                       shares, 1, 0, 1, output, 0});
  }

  simd::ThinProducts thin_ = simd::thinProducts();
  bool zeroesHidden_;
  std::vector<std::int64_t> places_;  // 0, 1, 2, ...
  std::int64_t offsetFloats_;
  std::int64_t workerFloats_;
};

}  // namespace

std::optional<Kernel> loneQueriesKernel(const op::Attention& op, const Signature& signature) {
  const Shape& keys = signature.operands[1].shape;
  const Visibility& visibility = op.visibility;
  const bool suits = signature.operands[0].shape[1] == 1 && keys == signature.operands[2].shape &&
                     keys[3].value() >= simd::thinProducts().lanes && keys[1] != 0 &&
                     std::in_range<int>(keys[1].value()) && op.dropout == 0 && !visibility.isCausal &&
                     !visibility.window && visibility.hiding != Visibility::Hiding::Lower;
  if (!suits) return std::nullopt;
  const LoneQueriesKernel kernel(op, signature);
  return Kernel{.run = kernel, .scratchBytes = kernel.scratchBytes(), .name = "attention of one step"};
}

}  // namespace lamina::detail::cpu
